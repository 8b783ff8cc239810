//! Reloads teams, rules and receivers when their files change. An invalid file keeps its last valid version, and
//! does not block changes to other files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tidemark_core::MAX_PATTERN_SIZE;
use tidemark_engine::{AlertingSettings, Engine};

use super::alerting::{StartupInputs, build_alerting};
use super::error::{Result, SettingsError};
use super::pattern_budget::check_pattern_budget;
use super::source::SettingsText;
use super::teams::list_team_files;

/// The files are read at an interval, because change notifications from the operating system do not work on network
/// mounts, or through the symbolic links that Kubernetes swaps.
const SCAN_INTERVAL: Duration = Duration::from_secs(1);

type Sources = BTreeMap<PathBuf, SettingsText>;

#[derive(Debug)]
pub struct WatchedPaths {
    pub main_file: PathBuf,
    pub teams_folder: PathBuf,
}

/// The state of the files at one time.
#[derive(Default, PartialEq)]
struct Scan {
    sources: Sources,
    /// The error message for each path that cannot be read.
    unreadable: BTreeMap<PathBuf, String>,
}

#[derive(Debug)]
pub struct Reloader {
    startup: StartupInputs,
    /// `None` if there is no settings file.
    paths: Option<WatchedPaths>,
    /// The version of each file that is in use.
    loaded: Sources,
}

impl Reloader {
    /// Loads the files at startup. There is no earlier version to keep, so any invalid file is an error.
    pub fn load(startup: StartupInputs, paths: Option<WatchedPaths>) -> Result<(Self, AlertingSettings)> {
        let mut reloader = Self { startup, paths, loaded: Sources::new() };
        let sources = reloader.read_files().into_iter().map(|(path, source)| Ok((path, source?)));
        let sources = sources.collect::<Result<Sources>>()?;
        let alerting = reloader.build(&sources)?;
        reloader.loaded = sources;
        Ok((reloader, alerting))
    }

    pub fn spawn(mut self, engine: Arc<Engine>) -> std::io::Result<()> {
        engine.supervisor().clone().spawn_thread("settings-reload", move || self.watch(&engine))
    }

    /// Watches the files until shutdown, on the calling thread. A change is applied only when two scans in a row agree,
    /// so that a half-written file is not loaded.
    fn watch(&mut self, engine: &Engine) {
        let mut previous_scan = Scan::default();
        let mut errors = Vec::new();
        while self.paths.is_some() && engine.supervisor().sleep(SCAN_INTERVAL) {
            let scan = self.scan();
            let is_loaded = scan.unreadable.is_empty() && scan.sources == self.loaded;
            if scan == previous_scan && !(is_loaded && errors.is_empty()) {
                errors = self.reload(&scan, &errors, engine);
            }
            previous_scan = scan;
        }
    }

    /// Gives the engine the valid changes. Returns an error message for each of the others.
    fn reload(&mut self, scan: &Scan, previous_errors: &[String], engine: &Engine) -> Vec<String> {
        let before = self.loaded.clone();
        let errors = self.apply_changes(scan);
        if self.loaded != before
            && let Ok(alerting) = self.build(&self.loaded)
        {
            engine.reload(alerting);
            tracing::info!("reloaded the teams, rules and receivers");
        }
        for error in errors.iter().filter(|error| !previous_errors.contains(error)) {
            tracing::error!("cannot reload a settings file, so its previous version stays in use: {error}");
        }
        engine.set_reload_errors(errors.clone());
        errors
    }

    fn build(&self, sources: &Sources) -> Result<AlertingSettings> {
        let main = self.paths.as_ref().and_then(|paths| sources.get(&paths.main_file)).cloned().unwrap_or_default();
        check_pattern_budget(sources.values(), MAX_PATTERN_SIZE)?;
        let team_files = sources.values().filter(|source| source.path != main.path);
        build_alerting(&self.startup, &main, team_files, &|source| self.loaded.get(&source.path) != Some(source))
    }

    fn read_files(&self) -> BTreeMap<PathBuf, Result<SettingsText>> {
        let Some(WatchedPaths { main_file, teams_folder }) = &self.paths else { return BTreeMap::new() };
        let read = |path: &PathBuf| (path.clone(), SettingsText::read(path));
        match list_team_files(teams_folder) {
            Ok(paths) => paths.iter().chain([main_file]).map(read).collect(),
            Err(error) => self.loaded.keys().map(read).chain([(teams_folder.clone(), Err(error))]).collect(),
        }
    }

    fn scan(&self) -> Scan {
        let mut scan = Scan::default();
        for (path, source) in self.read_files() {
            match source {
                Ok(source) => _ = scan.sources.insert(path, source),
                Err(error) => _ = scan.unreadable.insert(path, error.to_string()),
            }
        }
        scan
    }

    /// Applies every valid change to `loaded`. Returns an error message for each of the others.
    fn apply_changes(&mut self, scan: &Scan) -> Vec<String> {
        let mut wanted = self.loaded.clone();
        wanted.retain(|path, _| scan.unreadable.contains_key(path));
        wanted.extend(scan.sources.clone());
        let mut errors = Vec::from_iter(scan.unreadable.values().cloned());
        match self.build(&wanted) {
            Ok(_) => self.loaded = wanted,
            Err(_) => errors.extend(self.apply_file_by_file(&wanted)),
        }
        errors
    }

    /// A change to one file can make another file valid, so this repeats until a round applies no change.
    fn apply_file_by_file(&mut self, wanted: &Sources) -> Vec<String> {
        loop {
            let removed = self.loaded.keys().filter(|path| !wanted.contains_key(*path));
            let mut changed = Vec::from_iter(wanted.keys().chain(removed).cloned());
            changed.retain(|path| wanted.get(path) != self.loaded.get(path));
            let mut errors = Vec::new();
            for path in &changed {
                if let Err(error) = self.apply_file(path, wanted.get(path)) {
                    errors.push(describe_rejection(path, &error));
                }
            }
            if errors.len() == changed.len() {
                return errors;
            }
        }
    }

    /// `source` is `None` if the file was removed.
    fn apply_file(&mut self, path: &Path, source: Option<&SettingsText>) -> Result<()> {
        let mut candidate = self.loaded.clone();
        candidate.remove(path);
        candidate.extend(source.map(|source| (path.to_owned(), source.clone())));
        self.build(&candidate)?;
        self.loaded = candidate;
        Ok(())
    }
}

/// A change can cause an error in another file. The message then names both files.
fn describe_rejection(changed_file: &Path, error: &SettingsError) -> String {
    match error {
        SettingsError::AtLine { path, .. } if path.as_path() == changed_file => error.to_string(),
        _ => format!("the change to {} conflicts with {error}", changed_file.display()),
    }
}
