//! Starts a real PostgreSQL or MariaDB on loopback, with TLS, in a temporary folder.

use std::fs::{File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::connection::Database;
use crate::certificate::Certificate;
use crate::process::{Process, free_port};
use crate::wait::{eventually, eventually_ok, unique_name};

/// The user id of `nobody`. The servers refuse to run as root.
const NOBODY: u32 = 65_534;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DatabaseKind {
    Postgres,
    MariaDb,
}

pub struct DatabaseServer {
    // Fields drop in order, so the process stops before its folder is removed.
    process: Option<Process>,
    pub port: u16,
    pub certificate: Certificate,
    kind: DatabaseKind,
    folder: TempDir,
}

impl DatabaseKind {
    pub const ALL: [DatabaseKind; 2] = [DatabaseKind::Postgres, DatabaseKind::MariaDb];

    /// The environment variable that holds the shared server's address.
    pub fn address_env_var(self) -> String {
        format!("TESTKIT_{self:?}").to_uppercase()
    }

    /// Creates a database on the shared server. Without one, this process starts a server.
    pub fn new_database(self) -> Database {
        static STARTED_HERE: Mutex<[Option<DatabaseServer>; 2]> = Mutex::new([None, None]);
        let start = || DatabaseServer::start(self).expect("the database server starts");
        let start_here = |_| {
            STARTED_HERE.lock().unwrap_or_else(PoisonError::into_inner)[self as usize]
                .get_or_insert_with(start)
                .address()
        };
        create_database_on(&std::env::var(self.address_env_var()).unwrap_or_else(start_here))
    }
}

fn create_database_on(server: &str) -> Database {
    let name = unique_name("test").replace('-', "_");
    Database { address: server.to_owned() }.run(&format!("CREATE DATABASE {name}"));
    Database { address: format!("{}/{name}", server.rsplit_once('/').map_or(server, |(host, _)| host)) }
}

impl DatabaseServer {
    pub fn start(kind: DatabaseKind) -> Result<Self> {
        let certificate = Certificate::for_loopback();
        let folder = TempDir::with_prefix("tidemark-database-")?;
        let mut server = Self { process: None, port: free_port(), certificate, kind, folder };
        server.write_certificate()?;
        let output = server
            .command(server.init_command_line())
            .output()
            .with_context(|| format!("{kind:?} is not installed"))?;
        ensure!(
            output.status.success(),
            "{kind:?} cannot create its data folder: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        server.start_process()?;
        Ok(server)
    }

    pub fn address(&self) -> String {
        match self.kind {
            DatabaseKind::Postgres => format!("postgres://postgres@127.0.0.1:{}/postgres", self.port),
            DatabaseKind::MariaDb => format!("mysql://root@127.0.0.1:{}/mysql", self.port),
        }
    }

    pub fn new_database(&self) -> Database {
        create_database_on(&self.address())
    }

    /// Stops the server without a clean shutdown.
    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            // PostgreSQL's child processes would survive a KILL.
            process.signal(if self.kind == DatabaseKind::Postgres { "QUIT" } else { "KILL" });
            eventually(|| process.exit_status(), Option::is_some);
        }
    }

    pub fn start_process(&mut self) -> Result<()> {
        let log = File::create(self.folder.path().join("log"))?;
        self.process = Some(Process::start(
            self.command(self.server_command_line()).process_group(0).stdout(log.try_clone()?).stderr(log),
        )?);
        eventually_ok(|| Database { address: self.address() }.try_run("SELECT 1"), |()| true);
        Ok(())
    }

    fn init_command_line(&self) -> String {
        match self.kind {
            DatabaseKind::Postgres => "initdb --no-sync --username=postgres --auth=trust --locale=C data".to_owned(),
            DatabaseKind::MariaDb => "mariadb-install-db --no-defaults --datadir=@/data --auth-root-authentication-method=normal --skip-test-db".to_owned(),
        }
    }

    fn server_command_line(&self) -> String {
        let port = self.port;
        match self.kind {
            DatabaseKind::Postgres => format!(
                "postgres -D data -p {port} -h 127.0.0.1 -k @ -N 300 --ssl=on --ssl_cert_file=@/server.pem --ssl_key_file=@/server.key"
            ),
            DatabaseKind::MariaDb => format!(
                "mariadbd --no-defaults --datadir=@/data --port={port} --bind-address=127.0.0.1 --socket=@/socket \
                --max-connections=300 --ssl-cert=@/server.pem --ssl-key=@/server.key"
            ),
        }
    }

    /// Builds a command from `line`, in which `@` stands for the server's folder.
    fn command(&self, line: String) -> Command {
        let folder = self.folder.path();
        let mut words = line.split(' ').map(|word| word.replace('@', &folder.to_string_lossy()));
        let mut command = Command::new(find_program(&words.next().unwrap_or_default()));
        command.args(words).current_dir(folder);
        if folder.metadata().is_ok_and(|folder| folder.uid() == NOBODY) {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    fn write_certificate(&self) -> Result<()> {
        let folder = self.folder.path();
        let key = self.folder.path().join("server.key");
        std::fs::copy(self.certificate.path("cert.pem"), folder.join("server.pem"))?;
        std::fs::copy(self.certificate.path("key.pem"), &key)?;
        std::fs::set_permissions(&key, Permissions::from_mode(0o600))?;
        if folder.metadata()?.uid() == 0 {
            [folder, &key].into_iter().try_for_each(|path| chown(path, Some(NOBODY), Some(NOBODY)))?;
        }
        Ok(())
    }
}

impl Drop for DatabaseServer {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Also looks in the folders that Debian leaves out of `PATH`.
pub(super) fn find_program(name: &str) -> PathBuf {
    let versions = Path::new("/usr/lib/postgresql").read_dir().into_iter().flatten().flatten();
    let folders = versions.map(|version| version.path().join("bin")).chain(["/usr/sbin".into()]);
    folders.map(|folder| folder.join(name)).filter(|path| path.exists()).max().unwrap_or_else(|| name.into())
}
