//! A real PostgreSQL or MariaDB on loopback, with TLS, in a temporary folder.

use std::fs::{File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::Database;
use crate::wait::{eventually, insist, unique};
use crate::{Certificate, Process, free_port};

/// Neither server runs as root.
const NOBODY: u32 = 65_534;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Make {
    Postgres,
    MariaDb,
}

pub struct DatabaseServer {
    // The process goes before its folder.
    process: Option<Process>,
    pub port: u16,
    pub certificate: Certificate,
    make: Make,
    folder: TempDir,
}

impl Make {
    pub const ALL: [Make; 2] = [Make::Postgres, Make::MariaDb];

    /// Has the address of the server that tests share.
    pub fn variable(self) -> String {
        format!("TESTKIT_{self:?}").to_uppercase()
    }

    /// On the shared server. A test that is run by itself starts its own.
    pub fn new_database(self) -> Database {
        static OWN: Mutex<[Option<DatabaseServer>; 2]> = Mutex::new([None, None]);
        let start = || DatabaseServer::start(self).expect("the database server starts");
        let of_own =
            |_| OWN.lock().unwrap_or_else(PoisonError::into_inner)[self as usize].get_or_insert_with(start).address();
        create_on(&std::env::var(self.variable()).unwrap_or_else(of_own))
    }
}

fn create_on(server: &str) -> Database {
    let name = unique("test").replace('-', "_");
    Database { address: server.to_owned() }.run(&format!("CREATE DATABASE {name}"));
    Database { address: format!("{}/{name}", server.rsplit_once('/').map_or(server, |(host, _)| host)) }
}

impl DatabaseServer {
    pub fn start(make: Make) -> Result<Self> {
        let (certificate, folder) = (Certificate::for_loopback(), TempDir::with_prefix("tidemark-database-")?);
        let mut server = Self { process: None, port: free_port(), certificate, make, folder };
        server.write_certificate()?;
        let output =
            server.command(server.creation()).output().with_context(|| format!("{make:?} is not installed"))?;
        ensure!(
            output.status.success(),
            "{make:?} cannot make its folder: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        server.resume()?;
        Ok(server)
    }

    pub fn address(&self) -> String {
        match self.make {
            Make::Postgres => format!("postgres://postgres@127.0.0.1:{}/postgres", self.port),
            Make::MariaDb => format!("mysql://root@127.0.0.1:{}/mysql", self.port),
        }
    }

    pub fn new_database(&self) -> Database {
        create_on(&self.address())
    }

    /// As a crash does.
    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            // PostgreSQL's other processes would outlive a KILL.
            process.signal(if self.make == Make::Postgres { "QUIT" } else { "KILL" });
            eventually(|| process.exit_status(), Option::is_some);
        }
    }

    pub fn resume(&mut self) -> Result<()> {
        let log = File::create(self.folder.path().join("log"))?;
        self.process =
            Some(Process::start(self.command(self.serving()).process_group(0).stdout(log.try_clone()?).stderr(log))?);
        insist(|| Database { address: self.address() }.try_run("SELECT 1"), |()| true);
        Ok(())
    }

    fn creation(&self) -> String {
        match self.make {
            Make::Postgres => "initdb --no-sync --username=postgres --auth=trust --locale=C data".to_owned(),
            Make::MariaDb => "mariadb-install-db --no-defaults --datadir=@/data --auth-root-authentication-method=normal --skip-test-db".to_owned(),
        }
    }

    fn serving(&self) -> String {
        let port = self.port;
        match self.make {
            Make::Postgres => format!(
                "postgres -D data -p {port} -h 127.0.0.1 -k @ -N 300 --ssl=on --ssl_cert_file=@/server.pem --ssl_key_file=@/server.key"
            ),
            Make::MariaDb => format!(
                "mariadbd --no-defaults --datadir=@/data --port={port} --bind-address=127.0.0.1 --socket=@/socket \
                --max-connections=300 --ssl-cert=@/server.pem --ssl-key=@/server.key"
            ),
        }
    }

    /// In `line`, @ stands for its folder.
    fn command(&self, line: String) -> Command {
        let folder = self.folder.path();
        let mut words = line.split(' ').map(|word| word.replace('@', &folder.to_string_lossy()));
        let mut command = Command::new(program(&words.next().unwrap_or_default()));
        command.args(words).current_dir(folder);
        if folder.metadata().is_ok_and(|folder| folder.uid() == NOBODY) {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    fn write_certificate(&self) -> Result<()> {
        let (folder, key) = (self.folder.path(), self.folder.path().join("server.key"));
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

/// Debian keeps these off the path.
fn program(name: &str) -> PathBuf {
    let versions = Path::new("/usr/lib/postgresql").read_dir().into_iter().flatten().flatten();
    let folders = versions.map(|version| version.path().join("bin")).chain(["/usr/sbin".into()]);
    folders.map(|folder| folder.join(name)).filter(|path| path.exists()).max().unwrap_or_else(|| name.into())
}
