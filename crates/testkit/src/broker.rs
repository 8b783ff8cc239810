//! A real Kafka cluster on loopback, in a temporary folder.

use std::fs::File;
use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use crate::distribution::{Distribution, NEWEST, OLDEST};
use crate::process::{Process, free_port};
use crate::stage::Kafka;
use crate::wait::DEADLINE;

const CLUSTER_ID: &str = "dGlkZW1hcmstdGVzdGtpdA";

/// What lets one small node do everything, and do it quickly.
const SETTINGS: &str = "
offsets.topic.replication.factor=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=2
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
share.coordinator.state.topic.num.partitions=2
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
group.streams.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
group.consumer.min.heartbeat.interval.ms=500
group.consumer.heartbeat.interval.ms=500
group.share.min.heartbeat.interval.ms=500
group.share.heartbeat.interval.ms=500
group.streams.min.heartbeat.interval.ms=500
group.streams.heartbeat.interval.ms=500
log.index.size.max.bytes=65536
log.cleaner.backoff.ms=500
log.cleaner.dedupe.buffer.size=4194304
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=6000
";

#[derive(Clone, Debug)]
pub struct ClusterOptions {
    pub version: &'static str,
    /// Only the first is a controller, so the others can be stopped at will.
    pub brokers: usize,
    /// Lines of `server.properties`, which win over the usual ones.
    pub settings: String,
}

impl Default for ClusterOptions {
    fn default() -> Self {
        Self { version: NEWEST, brokers: 1, settings: String::new() }
    }
}

impl ClusterOptions {
    /// Everything that has no ACL is allowed.
    pub fn with_acls() -> Self {
        let authorizer = "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer";
        Self { settings: format!("{authorizer}\nallow.everyone.if.no.acl.found=true"), ..Self::default() }
    }
}

pub struct Cluster {
    // The processes go before their folder.
    nodes: Vec<Node>,
    _zookeeper: Option<Process>,
    quorum_port: u16,
    distribution: Distribution,
    _folder: TempDir,
}

struct Node {
    process: Option<Process>,
    port: u16,
    settings: PathBuf,
}

impl Cluster {
    pub fn start(options: &ClusterOptions) -> Result<Self> {
        let (distribution, folder) = (Distribution::get(options.version)?, TempDir::with_prefix("tidemark-kafka-")?);
        let quorum_port = free_port();
        let zookeeper =
            (options.version == OLDEST).then(|| start_zookeeper(&distribution, &folder, quorum_port)).transpose()?;
        let mut nodes = Vec::new();
        for id in 1..=options.brokers {
            let (port, settings) = (free_port(), folder.path().join(format!("{id}.properties")));
            let role = if zookeeper.is_some() {
                zookeeper_role(id, port, quorum_port)
            } else {
                kraft_role(id, port, quorum_port)
            };
            let data = folder.path().join(id.to_string());
            std::fs::write(
                &settings,
                format!("{role}\nlog.dirs={}\n{SETTINGS}\n{}", data.display(), options.settings),
            )?;
            if zookeeper.is_none() {
                distribution.run_tool(
                    "kafka.tools.StorageTool",
                    &["format", "-t", CLUSTER_ID, "-c", &settings.to_string_lossy()],
                )?;
            }
            nodes.push(Node { process: None, port, settings });
        }
        let mut cluster = Self { nodes, _zookeeper: zookeeper, quorum_port, distribution, _folder: folder };
        (1..=options.brokers).try_for_each(|id| cluster.start_broker(id))?;
        Ok(cluster)
    }

    /// Of the first broker.
    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.nodes[0].port)
    }

    /// Of ZooKeeper, in the oldest version.
    pub fn quorum_address(&self) -> String {
        format!("127.0.0.1:{}", self.quorum_port)
    }

    pub fn kafka(&self) -> Kafka {
        Kafka::new(&self.address(), self.distribution.version)
    }

    pub fn start_broker(&mut self, id: usize) -> Result<()> {
        let node = &mut self.nodes[id - 1];
        let log = node.settings.with_extension("log");
        let mut java = self.distribution.java("1g", "warn");
        // In a group of its own, so that on Ctrl-C it outlasts the clients that are leaving it.
        java.process_group(0)
            .arg("kafka.Kafka")
            .arg(&node.settings)
            .stdout(File::create(&log)?)
            .stderr(File::options().append(true).open(&log)?);
        let process = node.process.insert(Process::start(&mut java)?);
        await_port(process, node.port)
            .with_context(|| format!("Kafka did not start: {}", std::fs::read_to_string(log).unwrap_or_default()))?;
        Kafka::new(&format!("127.0.0.1:{}", node.port), self.distribution.version).await_broker(id as i32);
        Ok(())
    }

    /// As `kill -9` does.
    pub fn kill_broker(&mut self, id: usize) {
        self.nodes[id - 1].process = None;
    }

    pub fn process(&self, id: usize) -> &Process {
        self.nodes[id - 1].process.as_ref().expect("the broker runs")
    }
}

fn kraft_role(id: usize, port: u16, controller_port: u16) -> String {
    let (role, listener) = if id == 1 {
        (",controller", format!(",CONTROLLER://127.0.0.1:{controller_port}"))
    } else {
        ("", String::new())
    };
    format!(
        "node.id={id}\nprocess.roles=broker{role}\ncontroller.quorum.voters=1@127.0.0.1:{controller_port}\n\
         controller.listener.names=CONTROLLER\nlistener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT\n\
         listeners=PLAINTEXT://127.0.0.1:{port}{listener}\nadvertised.listeners=PLAINTEXT://127.0.0.1:{port}"
    )
}

fn zookeeper_role(id: usize, port: u16, zookeeper_port: u16) -> String {
    format!("broker.id={id}\nzookeeper.connect=127.0.0.1:{zookeeper_port}\nlisteners=PLAINTEXT://127.0.0.1:{port}")
}

fn start_zookeeper(distribution: &Distribution, folder: &TempDir, port: u16) -> Result<Process> {
    let (settings, data) = (folder.path().join("zookeeper.properties"), folder.path().join("zookeeper"));
    std::fs::write(
        &settings,
        format!(
            "dataDir={}\nclientPort={port}\nclientPortAddress=127.0.0.1\nadmin.enableServer=false\n",
            data.display()
        ),
    )?;
    let mut process = Process::start(
        distribution.java("128m", "error").arg("org.apache.zookeeper.server.ZooKeeperServerMain").arg(settings),
    )?;
    await_port(&mut process, port).context("ZooKeeper did not start")?;
    Ok(process)
}

fn await_port(process: &mut Process, port: u16) -> Result<()> {
    let began = Instant::now();
    while TcpStream::connect(("127.0.0.1", port)).is_err() {
        if process.exit_status().is_some() || began.elapsed() > DEADLINE {
            bail!("nothing listens on port {port}");
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    Ok(())
}
