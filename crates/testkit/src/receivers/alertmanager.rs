//! A real Alertmanager, which passes each firing and each resolution on to a hook.

use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::Hook;
use crate::process::{Process, free_port};
use crate::wait::insist;

pub struct Alertmanager {
    pub url: String,
    pub hook: Hook,
    _process: Process,
    _folder: TempDir,
}

impl Alertmanager {
    pub fn start() -> Self {
        let (hook, folder) =
            (Hook::start(), TempDir::with_prefix("tidemark-alertmanager-").expect("there is a folder"));
        let route = "{receiver: hook, group_by: ['...'], group_wait: 0s, group_interval: 1s, repeat_interval: 4h}";
        let receivers = format!("[{{name: hook, webhook_configs: [{{url: '{}'}}]}}]", hook.url);
        std::fs::write(folder.path().join("settings.yml"), format!("route: {route}\nreceivers: {receivers}\n"))
            .expect("it is written");
        let address = format!("127.0.0.1:{}", free_port());
        // Debian gives it a longer name.
        let started = ["prometheus-alertmanager", "alertmanager"].into_iter().find_map(|program| {
            let mut command = Command::new(program);
            command.args(["--config.file=settings.yml", "--storage.path=data", "--cluster.listen-address="]);
            Process::start(
                command.arg(format!("--web.listen-address={address}")).current_dir(&folder).stderr(Stdio::null()),
            )
            .ok()
        });
        let process = started.expect("Alertmanager is installed");
        insist(|| std::net::TcpStream::connect(&address), |_| true);
        Self { url: format!("http://{address}"), hook, _process: process, _folder: folder }
    }
}
