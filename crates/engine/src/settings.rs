use std::sync::Arc;

use tidemark_core::Rules;
use tidemark_core::access::Openness;
use tidemark_core::alerts::Policy;
use tidemark_kafka::CollectorSettings;
use tidemark_notify::{Receiver, Secret};
use tidemark_store::Location;
use tidemark_types::{Millis, Name};

use crate::AccessSettings;

#[derive(Clone, Debug)]
pub struct Settings {
    pub database: Location,
    /// What this process is called among replicas.
    pub replica: Name,
    pub retain: Millis,
    pub clusters: Vec<ClusterSettings>,
    pub alerting: Alerting,
    pub access: AccessSettings,
    /// Where links in messages lead: with the base path, and no slash at the end.
    pub public_url: String,
}

#[derive(Clone, Debug)]
pub struct ClusterSettings {
    pub name: Name,
    pub collector: CollectorSettings,
    /// The engine adds the teams.
    pub rules: Rules,
    pub openness: Openness,
}

/// The settings that can change while Tidemark runs.
#[derive(Clone, Debug, Default)]
pub struct Alerting {
    pub policy: Arc<Policy>,
    pub receivers: Vec<Receiver>,
    /// An address, and how often to ask for it.
    pub heartbeat: Option<(Secret, Millis)>,
}
