//! Reads the parts of a team that need no secret: its groups, its clusters and its tolerances.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use tidemark_core::alerts::{Policy, TeamPolicy};
use tidemark_types::{Name, Team};

use super::error::{Result, SettingsError};
use super::file::{self, File};
use super::source::{SettingsText, parsed_value, parsed_values};

/// The name of the team in a file that gives no `name`.
pub fn file_stem(source: &SettingsText) -> String {
    source.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The team has no receivers yet, and its names are not checked.
pub fn build_team(table: &file::Team, default_name: &str) -> TeamPolicy {
    TeamPolicy {
        team: Team {
            name: table.name.as_deref().unwrap_or(default_name).into(),
            contact: table.contact.clone(),
            runbook: parsed_value(&table.runbook).map(|url| url.0),
        },
        groups: parsed_values(&table.groups),
        clusters: table.clusters.iter().map(|name| Name::from(name.get_ref().as_str())).collect(),
        receivers: None,
        tolerances: table.group.iter().map(file::Group::build).collect(),
    }
}

/// A policy that has only the teams, in the order in which the server loads them.
///
/// A file that cannot be read is left out with a warning. A running server goes on without the change too, and one
/// team's mistake must not stop the commands of the others.
pub fn read_teams(main: &File, folder: Result<PathBuf>) -> Policy {
    let mut teams = Vec::from_iter(main.team.iter().map(|table| build_team(table.get_ref(), "")));
    let mut paths = folder.and_then(|folder| list_team_files(&folder)).unwrap_or_else(|error| {
        tracing::warn!("the teams' files are ignored: {error}");
        Vec::new()
    });
    paths.sort();
    for path in paths {
        match read_team_file(&path) {
            Ok(team) => teams.push(team),
            Err(error) => tracing::warn!("a team's file is ignored: {error}"),
        }
    }
    Policy { teams, ..Policy::default() }
}

fn read_team_file(path: &Path) -> Result<TeamPolicy> {
    let source = SettingsText::read(path)?;
    Ok(build_team(&source.parse()?, &file_stem(&source)))
}

/// Skips hidden files, which are an editor's temporary files or belong to a mounted volume.
pub fn list_team_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = std::fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = match listed {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        listed => listed.map_err(|cause| SettingsError::ReadFolder { path: folder.into(), cause })?,
    };
    let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    paths.retain(|path| {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) && !is_hidden(path)
    });
    Ok(paths)
}
