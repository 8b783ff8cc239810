//! Puts the settings together: flags and variables win over the file, and the file over the defaults.

mod access;
mod alerting;
mod clusters;
mod file;
mod receiver;
#[cfg(test)]
mod reference;
mod reload;
mod rule;
mod source;
mod tls;
pub mod values;

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use tidemark_adapters::offset_monitor::graphite;
use tidemark_core::Rules;
use tidemark_engine::{ClusterSettings, Location};
use tidemark_types::{DAY, Millis, SECOND};

pub use self::access::unknown_limit;
use self::alerting::Fixed;
pub use self::alerting::rules_to_try;
pub use self::clusters::check_connection;
use self::clusters::{NO_CLUSTER, all_clusters};
use self::file::File;
use self::reload::Files;
pub use self::source::Source;
use self::source::{Text, given};
use self::tls::TlsFiles;
use self::values::{BasePath, Listen, Span, WebAddress};
use crate::cli::ServeFlags;
use crate::http::{Compatibility, Door, Provider};

pub const DEFAULT_CLUSTER: &str = "default";
const MIN_REFRESH: Millis = 100;

#[derive(Debug)]
pub struct Settings {
    pub listen: Listen,
    pub base_path: BasePath,
    pub public_url: Option<WebAddress>,
    pub files: Files,
    pub door: Door,
    pub provider: Option<Provider>,
    pub tls: Option<TlsFiles>,
    pub compatibility: Compatibility,
    pub graphite: Option<graphite::Settings>,
    pub predecessor_file: Option<PathBuf>,
    pub engine: tidemark_engine::Settings,
}

impl Settings {
    /// Where links in messages lead. `--public-url` may be given with the base path or without.
    pub fn link_base(&self, bound: &str) -> String {
        let origin = self.public_url.as_ref().map_or(bound, |url| &url.0);
        let (origin, base) = (origin.trim_end_matches('/'), &self.base_path.0);
        format!("{}{base}", origin.strip_suffix(base).unwrap_or(origin))
    }
}

fn read(flags: &ServeFlags) -> Result<(Source, File)> {
    let source = flags.reach.config.as_deref().map(Source::read).transpose()?.unwrap_or_default();
    let file = source.parse()?;
    Ok((source, file))
}

pub fn resolve(flags: &ServeFlags, needs_cluster: bool) -> Result<Settings> {
    let (source, file) = read(flags)?;
    let (refresh, retain) = (refresh(flags.refresh, &file)?, span(flags.retain, &file.retain).unwrap_or(30 * DAY));
    ensure!(retain >= refresh, "--retain must be at least as long as --refresh");
    let clusters = all_clusters(flags, &source, &file)?;
    ensure!(!clusters.is_empty() || !needs_cluster, NO_CLUSTER);
    let fixed = Fixed {
        clusters: clusters.iter().map(|cluster| cluster.name.clone()).collect(),
        webhook: flags.webhook.clone(),
        heartbeat: flags.heartbeat.clone(),
    };
    let (files, alerting) = Files::load(fixed, flags.reach.config.clone().zip(Some(teams_folder(&source, &file)?)))?;
    let (database, access) = (database(flags, &file)?, file.auth.access(&source, flags, retain)?);
    file.auth.check_limits(&source, &clusters, &alerting.policy)?;
    let public_url = flags.public_url.clone().or(given(&file.public_url));
    let hosts =
        public_url.iter().map(WebAddress::host).chain(file.allowed_hosts.clone()).map(|host| host.to_lowercase());
    let replica = format!("{}/{}", gethostname::gethostname().display(), std::process::id()).into();
    Ok(Settings {
        listen: listen(flags, &file),
        compatibility: Compatibility {
            metrics_page: flags.metrics_page.or(given(&file.metrics_page)).unwrap_or_default(),
            partition_metrics: flags.partition_metrics.unwrap_or(file.partition_metrics),
            storage: flags.reach.storage(),
        },
        graphite: graphite(flags, &file),
        predecessor_file: predecessor_file(flags),
        base_path: flags.base_path.clone().or(given(&file.base_path)).unwrap_or_default(),
        door: Door { hosts: hosts.collect(), ..file.auth.door(&source)? },
        provider: file.auth.provider(&source)?,
        tls: tls(flags, &source, &file)?,
        public_url,
        files,
        engine: tidemark_engine::Settings {
            database,
            replica,
            retain,
            clusters,
            alerting,
            access,
            public_url: String::new(),
        },
    })
}

/// The log starts first, so a file that cannot be read is left for `resolve` to report.
pub fn log_format(flags: &ServeFlags) -> crate::log::Format {
    flags.log_format.or_else(|| read(flags).ok()?.1.log_format).unwrap_or_default()
}

/// For a command that must work without the server's secrets, as must `one_cluster`.
pub fn database_of(flags: &ServeFlags) -> Result<Location> {
    database(flags, &read(flags)?.1)
}

/// The one that is named, or that of `--brokers`, or the only one.
pub fn one_cluster(flags: &ServeFlags, name: Option<&str>) -> Result<ClusterSettings> {
    let (source, file) = read(flags)?;
    let cluster = clusters::choose(all_clusters(flags, &source, &file)?, &flags.reach, name)?;
    check_connection(&cluster).map(|_| cluster)
}

/// The database, and the rules by which imported history is judged. History under a name that the settings do not
/// have would never be shown.
pub fn import_target(flags: &ServeFlags, cluster: &str) -> Result<(Location, Rules)> {
    let (source, file) = read(flags)?;
    let known = all_clusters(flags, &source, &file)?;
    if !known.is_empty() {
        clusters::choose(known, &flags.reach, Some(cluster))?;
    }
    Ok((database(flags, &file)?, clusters::rules(flags, &file)))
}

/// KafkaOffsetMonitor's `--pluginsArgs` may be for another plugin, and so are no error.
fn graphite(flags: &ServeFlags, file: &File) -> Option<graphite::Settings> {
    let arguments = flags.graphite.clone().or(given(&file.graphite))?;
    if arguments.0.is_none() {
        tracing::warn!("nothing is sent to Graphite, since its arguments have no key such as graphiteHost");
    }
    arguments.0
}

fn listen(flags: &ServeFlags, file: &File) -> Listen {
    match (flags.listen.clone().or(given(&file.listen)), flags.port) {
        (listen, Some(port)) => {
            let host = listen.as_ref().and_then(|listen| listen.0.rsplit_once(':')).map_or("0.0.0.0", |(host, _)| host);
            Listen(format!("{host}:{port}"))
        }
        (listen, None) => listen.unwrap_or_else(|| Listen("127.0.0.1:8080".to_owned())),
    }
}

/// Where KafkaOffsetMonitor would have kept its history, if these are its flags.
fn predecessor_file(flags: &ServeFlags) -> Option<PathBuf> {
    let are_its_own = flags.reach.zk.is_some() || flags.port.is_some() || flags.db_name.is_some();
    are_its_own.then(|| format!("{}.db", flags.db_name.as_deref().unwrap_or("offsetapp")).into())
}

fn refresh(given: Option<Span>, file: &File) -> Result<Millis> {
    let refresh = span(given, &file.refresh).unwrap_or(10 * SECOND);
    ensure!(refresh >= MIN_REFRESH, "--refresh must be at least {MIN_REFRESH}ms");
    Ok(refresh)
}

fn tls(flags: &ServeFlags, source: &Source, file: &File) -> Result<Option<TlsFiles>> {
    let path = |flag: &Option<PathBuf>, setting: &Option<PathBuf>| {
        flag.clone().or_else(|| Some(source.beside(setting.as_ref()?)))
    };
    match (path(&flags.tls_cert, &file.tls_cert), path(&flags.tls_key, &file.tls_key)) {
        (Some(certificate), Some(key)) => Ok(Some(TlsFiles { certificate, key })),
        (None, None) => Ok(None),
        _ => bail!("HTTPS needs both --tls-cert and --tls-key"),
    }
}

/// The usual one need not exist; one that is named must, or a misspelling would leave every team unpaged.
fn teams_folder(source: &Source, file: &File) -> Result<PathBuf> {
    let folder = source.beside(file.teams_folder.as_deref().unwrap_or("teams".as_ref()));
    ensure!(
        file.teams_folder.is_none() || folder.is_dir(),
        "`teams_folder` names {}, which is no folder",
        folder.display()
    );
    Ok(folder)
}

fn span(flag: Option<Span>, setting: &Option<Text<Span>>) -> Option<Millis> {
    flag.or(given(setting)).map(|span| span.0)
}

fn database(flags: &ServeFlags, file: &File) -> Result<Location> {
    let usual = || flags.db_name.as_ref().map_or("tidemark.db".to_owned(), |name| format!("{name}.tidemark.db"));
    flags.db.clone().or(file.db.clone()).unwrap_or_else(usual).parse().map_err(anyhow::Error::msg)
}

/// For a command that only SQLite needs.
pub fn sqlite_file_of(flags: &ServeFlags, otherwise: &str) -> Result<PathBuf> {
    match database_of(flags)? {
        Location::File(path) => Ok(path),
        server => bail!("{server} is no SQLite file; {otherwise}"),
    }
}
