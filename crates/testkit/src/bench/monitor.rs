//! Starts Tidemark or a peer on loopback, and reads every partition's lag from it.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::Value;
use tempfile::TempDir;

use super::fleet::Scene;
use crate::{Process, free_port};

const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Tidemark,
    Kminion,
    Burrow,
    KafkaExporter,
}

pub struct Monitor {
    pub process: Process,
    pub began: Instant,
    pub folder: TempDir,
    kind: Kind,
    address: String,
}

/// One scrape, checked.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scrape {
    pub seconds: f64,
    /// From the monitor's start to the answer's last byte.
    pub age_seconds: f64,
    pub series: usize,
    pub wrong: usize,
}

impl Kind {
    /// Its family of lags, and the label that has the group.
    fn lags(self) -> (&'static str, &'static str) {
        match self {
            Kind::Tidemark => ("tidemark_partition_lag{", "group=\""),
            Kind::Kminion => ("kminion_kafka_consumer_group_topic_partition_lag{", "group_id=\""),
            Kind::Burrow => ("burrow_kafka_consumer_partition_lag{", "consumer_group=\""),
            Kind::KafkaExporter => ("kafka_consumergroup_lag{", "consumergroup=\""),
        }
    }

    fn configure(self, command: &mut Command, folder: &Path, brokers: &str, port: u16) -> Result<()> {
        let listen = format!("127.0.0.1:{port}");
        match self {
            Kind::Tidemark => command.args(["--brokers", brokers, "--listen", &listen, "--partition-metrics"]),
            Kind::Kminion => command
                .envs([("KAFKA_BROKERS", brokers), ("EXPORTER_HOST", "127.0.0.1"), ("MINION_LOGDIRS_ENABLED", "false")])
                .env("EXPORTER_PORT", port.to_string()),
            Kind::KafkaExporter => {
                command.args(["--kafka.server", brokers, "--web.listen-address", &listen, "--kafka.version", "3.6.0"])
            }
            Kind::Burrow => {
                let source = format!("class-name = 'kafka'\nclient-profile = 'p'\nservers = ['{brokers}']");
                let settings = format!(
                    "[client-profile.p]\nkafka-version = '3.6.0'\n[cluster.fleet]\n{source}\n\
                    [consumer.fleet]\ncluster = 'fleet'\n{source}\n[httpserver.default]\naddress = '{listen}'\n"
                );
                std::fs::write(folder.join("burrow.toml"), settings)?;
                command.arg("--config-dir").arg(folder)
            }
        };
        Ok(())
    }
}

impl Monitor {
    pub fn start(kind: Kind, binary: &Path, brokers: &str, flags: &[&str]) -> Result<Self> {
        let (folder, port, mut command) = (TempDir::with_prefix("tidemark-bench-")?, free_port(), Command::new(binary));
        kind.configure(&mut command, folder.path(), brokers, port)?;
        command.args(flags).current_dir(folder.path()).stdout(Stdio::null()).stderr(Stdio::null());
        let (began, process) = (Instant::now(), Process::start(&mut command)?);
        Ok(Self { process, began, folder, kind, address: format!("http://127.0.0.1:{port}") })
    }

    pub fn open(&self, path: &str) -> Result<ureq::Body> {
        let agent: ureq::Agent =
            ureq::Agent::config_builder().proxy(None).timeout_global(Some(PATIENCE)).build().into();
        Ok(agent.get(format!("{}{path}", self.address)).call()?.into_body())
    }

    /// The body, and the seconds that it took.
    pub fn get(&self, path: &str) -> Result<(Vec<u8>, f64)> {
        let began = Instant::now();
        let body = self.open(path)?.with_config().limit(u64::MAX).read_to_vec()?;
        Ok((body, began.elapsed().as_secs_f64()))
    }

    /// Of Tidemark's API.
    pub fn api(&self, route: &str) -> Result<Value> {
        Ok(serde_json::from_slice(&self.get(&format!("/api/v1/{route}"))?.0)?)
    }

    pub fn scrape(&self, scene: &Scene<'_>) -> Result<Scrape> {
        let (page, seconds) = self.get("/metrics")?;
        let mut scrape = Scrape { seconds, age_seconds: self.began.elapsed().as_secs_f64(), ..Scrape::default() };
        let (family, group_label) = self.kind.lags();
        // Burrow also lists a group of its own.
        for line in str::from_utf8(&page)?.lines().filter(|line| line.starts_with(family) && line.contains("\"team-")) {
            scrape.series += 1;
            scrape.wrong += usize::from(is_right(line, group_label, scene) != Some(true));
        }
        Ok(scrape)
    }
}

fn is_right(line: &str, group_label: &str, scene: &Scene<'_>) -> Option<bool> {
    let number_in = |label: &str| line.split_once(label)?.1.split('"').next()?.rsplit('-').next()?.parse().ok();
    let topic = number_in("topic=\"").or_else(|| number_in("topic_name=\""))?;
    Some(scene.right_lags(number_in(group_label)?, topic).contains(&line.rsplit(' ').next()?.parse().ok()?))
}
