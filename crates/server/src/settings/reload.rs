//! Follows the files of teams, rules and receivers. A bad one keeps its last good version, and costs no other.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use tidemark_engine::{Alerting, Engine};

use super::alerting::{Fixed, assemble};
use super::source::Source;

/// Files are read rather than watched, which also works through Kubernetes' swapped links and on network mounts.
const LOOK_EVERY: Duration = Duration::from_secs(1);

type Sources = BTreeMap<PathBuf, Source>;
/// Each file's text, or why it cannot be read.
type Look = BTreeMap<PathBuf, Result<Source, String>>;

#[derive(Debug)]
pub struct Files {
    fixed: Fixed,
    /// The main file, and the folder of teams.
    places: Option<(PathBuf, PathBuf)>,
    in_force: Sources,
}

impl Files {
    /// At the start there is no old version to keep, so any bad file is an error.
    pub fn load(fixed: Fixed, places: Option<(PathBuf, PathBuf)>) -> Result<(Self, Alerting)> {
        let mut files = Self { fixed, places, in_force: Sources::new() };
        let read = files.look().into_iter().map(|(path, source)| Ok((path, source.map_err(anyhow::Error::msg)?)));
        let sources = read.collect::<Result<_>>()?;
        let alerting = files.assemble(&sources)?;
        files.in_force = sources;
        Ok((files, alerting))
    }

    fn assemble(&self, sources: &Sources) -> Result<Alerting> {
        let main = self.places.as_ref().and_then(|(main, _)| sources.get(main)).cloned().unwrap_or_default();
        assemble(&self.fixed, &main, sources.values().filter(|source| source.path != main.path), &|source| {
            self.in_force.get(&source.path) != Some(source)
        })
    }

    fn look(&self) -> Look {
        let Some((main, folder)) = &self.places else { return Look::new() };
        let read = |path: &PathBuf| (path.clone(), Source::read(path).map_err(|error| error.to_string()));
        match team_files(folder) {
            Ok(paths) => paths.iter().chain([main]).map(read).collect(),
            Err(error) => self.in_force.keys().map(read).chain([(folder.clone(), Err(error.to_string()))]).collect(),
        }
    }

    /// Takes every change that it can. Returns why it refuses the others.
    fn take(&mut self, look: &Look) -> Vec<String> {
        let mut wanted = self.in_force.clone();
        wanted.retain(|path, _| look.contains_key(path));
        wanted.extend(look.iter().filter_map(|(path, source)| Some((path.clone(), source.clone().ok()?))));
        let mut refusals: Vec<_> = look.values().filter_map(|source| source.clone().err()).collect();
        match self.assemble(&wanted) {
            Ok(_) => self.in_force = wanted,
            Err(_) => refusals.extend(self.take_one_by_one(&wanted)),
        }
        refusals
    }

    /// One change may make another good, so it goes on until none does.
    fn take_one_by_one(&mut self, wanted: &Sources) -> Vec<String> {
        loop {
            let mut changed: Vec<_> =
                wanted.keys().chain(self.in_force.keys().filter(|path| !wanted.contains_key(*path))).cloned().collect();
            changed.retain(|path| wanted.get(path) != self.in_force.get(path));
            let refusals: Vec<_> =
                changed.iter().filter_map(|path| self.take_one(path, wanted.get(path)).err()).collect();
            if refusals.len() == changed.len() {
                return refusals;
            }
        }
    }

    fn take_one(&mut self, path: &Path, source: Option<&Source>) -> Result<(), String> {
        let mut candidate = self.in_force.clone();
        candidate.remove(path);
        candidate.extend(source.map(|source| (path.to_owned(), source.clone())));
        let shown = path.display().to_string();
        self.assemble(&candidate).map_err(|error| match error.to_string() {
            cause if cause.starts_with(&shown) => cause,
            cause => format!("{shown} no longer fits {cause}"),
        })?;
        self.in_force = candidate;
        Ok(())
    }

    /// A file counts once two looks agree, so that one that is half written is never taken.
    pub fn follow(mut self, engine: Arc<Engine>) {
        let (mut last_look, mut refused) = (Look::new(), Vec::new());
        while self.places.is_some() {
            std::thread::sleep(LOOK_EVERY);
            let look = self.look();
            let is_steady = look == std::mem::replace(&mut last_look, look.clone());
            let is_in_force = look.values().map(|source| source.as_ref().ok()).eq(self.in_force.values().map(Some));
            if is_steady && !(is_in_force && refused.is_empty()) {
                refused = self.reload(&look, &refused, &engine);
            }
        }
    }

    fn reload(&mut self, look: &Look, refused_before: &[String], engine: &Engine) -> Vec<String> {
        let before = self.in_force.clone();
        let refused = self.take(look);
        if self.in_force != before
            && let Ok(alerting) = self.assemble(&self.in_force)
        {
            engine.adopt(alerting);
            tracing::info!("teams, rules and receivers are reloaded");
        }
        for refusal in refused.iter().filter(|refusal| !refused_before.contains(refusal)) {
            tracing::error!("a changed file is refused, and its old version stays in force: {refusal}");
        }
        engine.note_refusals(refused.clone());
        refused
    }
}

/// Hidden files are editors' scraps, or a mounted volume's own.
fn team_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = std::fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = match listed {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        listed => listed.map_err(|error| anyhow!("cannot read the folder {}: {error}", folder.display()))?,
    };
    let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    paths.retain(|path| {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) && !is_hidden(path)
    });
    Ok(paths)
}
