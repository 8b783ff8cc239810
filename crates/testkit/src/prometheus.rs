//! Starts a real Prometheus on loopback.

use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::app::http_agent;
use crate::process::{Process, free_port};

pub struct Prometheus {
    port: u16,
    _process: Process,
    _folder: TempDir,
}

impl Prometheus {
    /// Starts a Prometheus that scrapes each path every second. Each job is named after its path.
    pub fn start(url: &str, paths: &[&str]) -> Self {
        let folder = TempDir::with_prefix("tidemark-prometheus-").expect("a temporary folder can be created");
        let port = free_port();
        let targets = json!([{"targets": [url.trim_start_matches("http://")]}]);
        let jobs = Vec::from_iter(
            paths.iter().map(|path| json!({"job_name": path, "metrics_path": path, "static_configs": targets})),
        );
        let settings = json!({"global": {"scrape_interval": "1s"}, "scrape_configs": jobs});
        std::fs::write(folder.path().join("prometheus.yml"), settings.to_string())
            .expect("the settings can be written");
        let mut command = Command::new("prometheus");
        command.args([
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            &format!("--web.listen-address=127.0.0.1:{port}"),
        ]);
        let process =
            Process::start(command.current_dir(folder.path()).stderr(Stdio::null())).expect("Prometheus starts");
        Self { port, _process: process, _folder: folder }
    }

    /// Runs an instant query. Returns null while Prometheus does not respond.
    pub fn query(&self, expression: &str) -> Value {
        let response =
            http_agent().get(format!("http://127.0.0.1:{}/api/v1/query", self.port)).query("query", expression).call();
        let text = response.and_then(|mut response| response.body_mut().read_to_string()).unwrap_or_default();
        serde_json::from_str(&text).unwrap_or_default()
    }
}
