//! Starts a real Alertmanager, which forwards each firing and resolved alert to a webhook.

use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::webhook::WebhookServer;
use crate::process::{Process, free_port};
use crate::wait::eventually_ok;

pub struct Alertmanager {
    pub url: String,
    pub webhook: WebhookServer,
    _process: Process,
    _folder: TempDir,
}

impl Alertmanager {
    pub fn start() -> Self {
        let webhook = WebhookServer::start();
        let folder = TempDir::with_prefix("tidemark-alertmanager-").expect("a temporary folder can be created");
        let route = "{receiver: hook, group_by: ['...'], group_wait: 0s, group_interval: 1s, repeat_interval: 4h}";
        let receivers = format!("[{{name: hook, webhook_configs: [{{url: '{}'}}]}}]", webhook.url);
        std::fs::write(folder.path().join("settings.yml"), format!("route: {route}\nreceivers: {receivers}\n"))
            .expect("the settings can be written");
        let address = format!("127.0.0.1:{}", free_port());
        // Debian installs the program under the longer name.
        let started = ["prometheus-alertmanager", "alertmanager"].into_iter().find_map(|program| {
            let mut command = Command::new(program);
            command.args(["--config.file=settings.yml", "--storage.path=data", "--cluster.listen-address="]);
            Process::start(
                command.arg(format!("--web.listen-address={address}")).current_dir(&folder).stderr(Stdio::null()),
            )
            .ok()
        });
        let process = started.expect("Alertmanager is installed");
        eventually_ok(|| std::net::TcpStream::connect(&address), |_| true);
        Self { url: format!("http://{address}"), webhook, _process: process, _folder: folder }
    }
}
