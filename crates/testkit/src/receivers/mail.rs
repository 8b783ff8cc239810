//! Starts a real SMTP server with its own certificate.

use std::process::{Command, Stdio};

use crate::certificate::Certificate;
use crate::distribution::crate_folder;
use crate::process::{Process, free_port};

pub struct MailServer {
    pub port: u16,
    _process: Process,
    pub certificate: Certificate,
}

impl MailServer {
    /// The password of the user `tidemark`.
    pub const PASSWORD: &str = "a$b\"c";

    /// `encryption` is `starttls` or `tls`. The server refuses mail to the user `unknown` permanently, to `full`
    /// temporarily, and to `busy-once` only the first time.
    pub fn start(encryption: &str) -> Self {
        let port = free_port();
        let certificate = Certificate::for_loopback();
        let mut node = Command::new("node");
        node.arg(crate_folder().join("../../end2end/servers/smtp.js"))
            .args([&port.to_string(), encryption])
            .arg(certificate.path(""));
        let mut process = Process::start(node.stdout(Stdio::piped())).expect("node starts");
        assert_eq!(
            process.first_line().ok().as_deref(),
            Some("ready"),
            "the mail server needs `npm --prefix end2end ci`"
        );
        Self { port, _process: process, certificate }
    }

    /// The raw emails received so far, with their headers.
    pub fn mails(&self) -> Vec<String> {
        self.read_numbered_files("eml")
    }

    /// For each email, the addresses that it was delivered to, separated by spaces.
    pub fn recipients(&self) -> Vec<String> {
        self.read_numbered_files("to")
    }

    fn read_numbered_files(&self, extension: &str) -> Vec<String> {
        (0..)
            .map_while(|number| std::fs::read_to_string(self.certificate.path(&format!("{number}.{extension}"))).ok())
            .collect()
    }
}
