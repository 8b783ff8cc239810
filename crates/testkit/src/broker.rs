//! Starts a real Kafka cluster on loopback, in a temporary folder.

use std::fs::File;
use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use tempfile::TempDir;

use crate::clients::Kafka;
use crate::distribution::{Distribution, NEWEST, OLDEST};
use crate::process::{Process, free_port};
use crate::proxy::Proxy;
use crate::wait::DEADLINE;

/// Broker settings that let one small node serve every feature, with short delays.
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
    /// The number of brokers. Only the first is a controller, so a test can stop the others.
    pub brokers: usize,
    /// Lines of `server.properties`, which override the defaults above.
    pub settings: String,
    /// Extra listeners on each broker, as name and protocol. Each is behind a proxy.
    pub listeners: Vec<(&'static str, &'static str)>,
    pub java_options: Vec<String>,
}

impl Default for ClusterOptions {
    fn default() -> Self {
        Self { version: NEWEST, brokers: 1, settings: String::new(), listeners: Vec::new(), java_options: Vec::new() }
    }
}

impl ClusterOptions {
    /// Java's optimising compiler and a larger heap, as in production.
    pub fn production_java_options() -> Vec<String> {
        ["-Xmx3g", "-Xms3g", "-XX:TieredStopAtLevel=4"].map(String::from).into()
    }

    /// Turns on the authorizer. A resource that has no ACL is open to everyone.
    pub fn with_acls() -> Self {
        let authorizer = "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer";
        Self { settings: format!("{authorizer}\nallow.everyone.if.no.acl.found=true"), ..Self::default() }
    }
}

pub struct Cluster {
    // Fields drop in order, so the processes stop before their folder is removed.
    nodes: Vec<Node>,
    _zookeeper: Option<Process>,
    quorum_port: u16,
    distribution: Distribution,
    java_options: Vec<String>,
    _folder: TempDir,
}

struct Node {
    process: Option<Process>,
    port: u16,
    settings: PathBuf,
    proxies: Vec<(&'static str, Proxy)>,
}

impl Cluster {
    /// A listener of this name advertises a port that nothing listens on.
    pub const MISADVERTISED: &str = "MISADVERTISED";

    pub fn start(options: &ClusterOptions) -> Result<Self> {
        let distribution = Distribution::get(options.version)?;
        let folder = TempDir::with_prefix("tidemark-kafka-")?;
        let quorum_port = free_port();
        let cluster_id = BASE64_URL_SAFE_NO_PAD.encode(format!("tidemark{:08x}", rand::random::<u32>()));
        let zookeeper =
            (options.version == OLDEST).then(|| start_zookeeper(&distribution, &folder, quorum_port)).transpose()?;
        let mut nodes = Vec::new();
        for id in 1..=options.brokers {
            let port = free_port();
            let settings = folder.path().join(format!("{id}.properties"));
            let (listener_settings, proxies) = extra_listeners(&options.listeners);
            let role = if zookeeper.is_some() {
                zookeeper_settings(id, port, quorum_port)
            } else {
                kraft_settings(id, port, quorum_port, &listener_settings)
            };
            let data = folder.path().join(id.to_string());
            std::fs::write(
                &settings,
                format!("{role}\nlog.dirs={}\n{SETTINGS}\n{}", data.display(), options.settings),
            )?;
            if zookeeper.is_none() {
                distribution.run_tool(
                    "kafka.tools.StorageTool",
                    &["format", "-t", &cluster_id, "-c", &settings.to_string_lossy()],
                )?;
            }
            nodes.push(Node { process: None, port, settings, proxies });
        }
        let mut cluster = Self {
            nodes,
            _zookeeper: zookeeper,
            quorum_port,
            distribution,
            java_options: options.java_options.clone(),
            _folder: folder,
        };
        (1..=options.brokers).try_for_each(|id| cluster.start_broker(id))?;
        Ok(cluster)
    }

    /// The address of the first broker.
    pub fn address(&self) -> String {
        self.broker_address(1)
    }

    pub fn broker_address(&self, id: usize) -> String {
        format!("127.0.0.1:{}", self.nodes[id - 1].port)
    }

    pub fn listener(&self, id: usize, name: &str) -> &Proxy {
        &self.nodes[id - 1].proxies.iter().find(|(listener, _)| *listener == name).expect("the listener exists").1
    }

    /// The address of the controller, or of ZooKeeper in the oldest version.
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
        java.args(&self.java_options);
        // A separate process group keeps Ctrl-C from the broker, so that clients can still leave their groups.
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

    /// Kills the broker with SIGKILL.
    pub fn kill_broker(&mut self, id: usize) {
        self.nodes[id - 1].process = None;
    }

    pub fn process(&self, id: usize) -> &Process {
        self.nodes[id - 1].process.as_ref().expect("the broker runs")
    }
}

/// Starts a proxy for each listener. Returns the text to append to `listener.security.protocol.map`, `listeners` and
/// `advertised.listeners`, and the proxies.
fn extra_listeners(listeners: &[(&'static str, &str)]) -> ([String; 3], Vec<(&'static str, Proxy)>) {
    let mut lists = <[String; 3]>::default();
    let mut proxies = Vec::new();
    for (name, protocol) in listeners {
        let port = free_port();
        let proxy = Proxy::start(port);
        let advertised = if *name == Cluster::MISADVERTISED { free_port() } else { proxy.port };
        lists[0] += &format!(",{name}:{protocol}");
        lists[1] += &format!(",{name}://127.0.0.1:{port}");
        lists[2] += &format!(",{name}://127.0.0.1:{advertised}");
        proxies.push((*name, proxy));
    }
    (lists, proxies)
}

fn kraft_settings(
    id: usize,
    port: u16,
    controller_port: u16,
    [protocols, listeners, advertised]: &[String; 3],
) -> String {
    let (role, listener) = if id == 1 {
        (",controller", format!(",CONTROLLER://127.0.0.1:{controller_port}"))
    } else {
        ("", String::new())
    };
    format!(
        "node.id={id}\nprocess.roles=broker{role}\ncontroller.quorum.voters=1@127.0.0.1:{controller_port}\n\
         controller.listener.names=CONTROLLER\nlistener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT{protocols}\n\
         listeners=PLAINTEXT://127.0.0.1:{port}{listener}{listeners}\nadvertised.listeners=PLAINTEXT://127.0.0.1:{port}{advertised}"
    )
}

fn zookeeper_settings(id: usize, port: u16, zookeeper_port: u16) -> String {
    format!("broker.id={id}\nzookeeper.connect=127.0.0.1:{zookeeper_port}\nlisteners=PLAINTEXT://127.0.0.1:{port}")
}

fn start_zookeeper(distribution: &Distribution, folder: &TempDir, port: u16) -> Result<Process> {
    let settings = folder.path().join("zookeeper.properties");
    let data = folder.path().join("zookeeper");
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
    let started_at = Instant::now();
    while TcpStream::connect(("127.0.0.1", port)).is_err() {
        if process.exit_status().is_some() || started_at.elapsed() > DEADLINE {
            bail!("nothing listens on port {port}");
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    Ok(())
}
