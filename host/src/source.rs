//! Where the config and the teams' files come from.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use wadmit_core::{
    config::{Excess, Problems, Source, Team, TeamFiles, TeamSource},
    limits::{TEAM_BYTES, TEAM_FILES},
    yaml,
};

use crate::{files, manifest_files::FileError};

/// The config with its teams. A team whose files do not load is left out, and is among the
/// [`team_problems`].
pub fn read(file: &Path) -> Result<Source, Problems> {
    let mut source = from_read(fs::read(file), file)?;
    for team in source.config.include.clone() {
        let parse = |files| TeamSource::parse(files, &team, &source.config, Excess::Refuse);
        let read = read_team(&team).and_then(parse).map(Arc::new);
        source.include(&team.name, read);
    }
    Ok(source)
}

/// The config in what came of reading `file`, without its teams.
pub(crate) fn from_read(read: io::Result<Vec<u8>>, file: &Path) -> Result<Source, Problems> {
    let text = read.map_err(|cause| FileError::Unreadable { file: file.to_owned(), cause })?;
    Source::parse(&text, file)
}

/// Each team whose files do not load, and why.
pub(crate) fn team_problems(source: &Source) -> impl Iterator<Item = (&Team, &Problems)> {
    let teams = source.config.include.iter();
    teams.filter_map(|team| Some((team, source.teams.get(&team.name)?.as_ref().err()?)))
}

/// For each team that has no files. A command may well be run where only some teams' are.
pub(crate) fn absent_teams(source: &Source) -> impl Iterator<Item = String> {
    let is_absent = |team: &&Team| {
        source
            .teams
            .get(&team.name)
            .is_some_and(|it| it.as_ref().is_ok_and(|it| it.files.is_empty()))
    };
    source.config.include.iter().filter(is_absent).map(no_files)
}

pub(crate) fn no_files(team: &Team) -> String {
    let (name, files) = (&team.name, team.files.display());
    format!("team {name} has no file at {files}; to serve nothing, write `webhooks: []` in one")
}

/// The team's files in the order of their names, up to one more than it may have.
pub(crate) fn list_team(team: &Team) -> io::Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(team.folder()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let names = entries.map(|entry| Ok(entry?.file_name()));
    let names = names.filter(|name| name.as_ref().ok().is_none_or(|name| team.has_file(name)));
    let mut names: Vec<_> = names.take(TEAM_FILES + 1).collect::<io::Result<_>>()?;
    names.sort();
    Ok(names.iter().map(|name| team.files.with_file_name(name)).collect())
}

pub(crate) fn read_team(team: &Team) -> Result<TeamFiles, Problems> {
    let folder = team.folder();
    let listed = list_team(team);
    let listed = listed.map_err(|cause| FileError::Unreadable { file: folder.into(), cause })?;
    let (mut texts, mut bytes) = (TeamFiles::new(), 0);
    for file in listed {
        let read = files::read_within(folder, &file, TEAM_BYTES);
        let read = read.map_err(|cause| FileError::Unreadable { file: file.clone(), cause })?;
        let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        bytes += read.len();
        if bytes > TEAM_BYTES || texts.len() == TEAM_FILES {
            let (files, most) = (team.files.display(), TEAM_BYTES >> 10);
            let why = format!("a team may have at most {TEAM_FILES} files, of {most} KiB together");
            return Err(Problems::one(format!("{files}: {why}")));
        }
        texts
            .insert(name, yaml::decode(&read).map_err(|cause| FileError::Invalid { file, cause })?);
    }
    Ok(texts)
}
