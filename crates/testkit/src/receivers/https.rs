//! Starts an HTTPS server that accepts every request. Its certificate is from an authority of its own.

use std::process::{Command, Stdio};

use crate::certificate::Certificate;
use crate::distribution::crate_folder;
use crate::process::{Process, free_port};

pub struct HttpsServer {
    pub url: String,
    _process: Process,
    pub certificate: Certificate,
}

impl HttpsServer {
    pub fn start() -> Self {
        let port = free_port();
        let certificate = Certificate::for_loopback();
        let mut node = Command::new("node");
        node.arg(crate_folder().join("../../end2end/servers/https.js")).arg(port.to_string()).arg(certificate.path(""));
        let mut process = Process::start(node.stdout(Stdio::piped())).expect("node starts");
        assert_eq!(process.first_line().ok().as_deref(), Some("ready"), "the HTTPS server did not start");
        Self { url: format!("https://127.0.0.1:{port}"), _process: process, certificate }
    }

    /// The path of the last request, if there was one.
    pub fn last_path(&self) -> Option<String> {
        std::fs::read_to_string(self.certificate.path("last-path")).ok()
    }
}
