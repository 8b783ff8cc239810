//! Starts a real PgBouncer on loopback, with its default settings, in front of a test's PostgreSQL database.

use std::fs::Permissions;
use std::net::TcpStream;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::connection::Database;
use super::server::find_program;
use crate::process::{Process, free_port};
use crate::wait::eventually;

pub struct PgBouncer {
    /// The value for `--db`.
    pub address: String,
    _process: Process,
    _folder: TempDir,
}

impl PgBouncer {
    /// `mode` is `session` or `transaction`. Sessions are used in turn, so that a client which relies on one fails.
    pub fn start(database: &Database, mode: &str) -> Result<Self> {
        let folder = TempDir::with_prefix("tidemark-pgbouncer-")?;
        let (server_port, port) = (database.port().context("the database has no port")?, free_port());
        let settings = format!(
            "[databases]\n* = host=127.0.0.1 port={server_port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n\
            unix_socket_dir =\nauth_type = trust\nauth_file = users\npool_mode = {mode}\nserver_round_robin = 1\n"
        );
        std::fs::write(folder.path().join("settings.ini"), settings)?;
        std::fs::write(folder.path().join("users"), "\"postgres\" \"\"\n")?;
        std::fs::set_permissions(folder.path(), Permissions::from_mode(0o755))?;
        let mut command = Command::new(find_program("pgbouncer"));
        if folder.path().metadata()?.uid() == 0 {
            command.args(["--user", "nobody"]);
        }
        let process = Process::start(command.arg("settings.ini").current_dir(folder.path()).stderr(Stdio::null()))?;
        eventually(|| TcpStream::connect(("127.0.0.1", port)).is_ok(), |is_listening| *is_listening);
        Ok(Self { address: database.address_at_port(port), _process: process, _folder: folder })
    }
}
