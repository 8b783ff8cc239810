//! Starts a real Kerberos KDC on loopback, for the realm `TIDEMARK.TEST`.

use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::process::{Process, free_port};
use crate::wait::eventually;

pub struct Kdc {
    _process: Process,
    folder: TempDir,
}

impl Kdc {
    /// Creates the principals, and puts the keys of all of them into one keytab.
    pub fn start(principals: &[&str]) -> Result<Self> {
        let folder = TempDir::with_prefix("tidemark-kdc-")?;
        let (path, port) = (folder.path(), free_port());
        let settings = format!(
            "[libdefaults]\ndefault_realm = TIDEMARK.TEST\nudp_preference_limit = 1\nrdns = false\n\
            dns_canonicalize_hostname = false\ndns_lookup_kdc = false\nqualify_shortname = \"\"\n\
            [realms]\nTIDEMARK.TEST = {{\nkdc = 127.0.0.1:{port}\nkdc_listen = 127.0.0.1:{port}\nkdc_tcp_listen = 127.0.0.1:{port}\n\
            database_name = {0}/principals\nkey_stash_file = {0}/stash\n}}\n",
            path.display()
        );
        std::fs::write(path.join("krb5.conf"), settings)?;
        run(command(path, "kdb5_util").args(["create", "-s", "-P", "master password"]))?;
        for principal in principals {
            run(command(path, "kadmin.local").args(["addprinc", "-randkey", principal]))?;
            run(command(path, "kadmin.local").args(["ktadd", "-k", "keytab", principal]))?;
        }
        let process = Process::start(command(path, "krb5kdc").arg("-n"))?;
        eventually(|| TcpStream::connect(("127.0.0.1", port)).is_ok(), |is_listening| *is_listening);
        Ok(Self { _process: process, folder })
    }

    /// The `krb5.conf` for clients.
    pub fn settings(&self) -> PathBuf {
        self.folder.path().join("krb5.conf")
    }

    pub fn keytab(&self) -> PathBuf {
        self.folder.path().join("keytab")
    }
}

fn command(folder: &Path, program: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).envs(["KRB5_CONFIG", "KRB5_KDC_PROFILE"].map(|name| (name, folder.join("krb5.conf"))));
    command
}

fn run(command: &mut Command) -> Result<()> {
    let output = command.output().context("MIT Kerberos is not installed")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}
