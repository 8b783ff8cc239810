use std::path::PathBuf;

use tidemark_core::Rules;
use tidemark_kafka::CollectorSettings;
use tidemark_types::{Millis, Name, Team};

#[derive(Clone, Debug)]
pub struct Settings {
    pub database: PathBuf,
    pub retain: Millis,
    pub clusters: Vec<ClusterSettings>,
    pub teams: Vec<Team>,
}

#[derive(Clone, Debug)]
pub struct ClusterSettings {
    pub name: Name,
    pub collector: CollectorSettings,
    pub rules: Rules,
}
