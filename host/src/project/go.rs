//! Running `go build` as a plugin needs it.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail};

use super::build::{Build, Written, save};

/// The folder of the project's `go.mod`, unless a `Cargo.toml` is as near.
pub fn root(project: &Path) -> Option<PathBuf> {
    let project = fs::canonicalize(project).ok()?;
    let mut folders = project.ancestors().take_while(|it| !it.join("Cargo.toml").is_file());
    folders.find(|folder| folder.join("go.mod").is_file()).map(Path::to_owned)
}

pub fn build(build: &Build<'_>, root: &Path) -> Result<Option<Written>> {
    // Given a folder, Go names the module as it would name a command.
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let mut go = Command::new("go");
    // With no paths and no commit in it, the same source gives the same module anywhere.
    go.args(["build", "-buildmode=c-shared", "-trimpath", "-buildvcs=false", "-ldflags=-s", "-o"]);
    go.arg(scratch.path()).args(build.compiler_args).current_dir(build.project);
    let status = match go.envs([("GOOS", "wasip1"), ("GOARCH", "wasm")]).status() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("go is not on PATH; install Go 1.24 or later")
        }
        status => status.context("cannot run go")?,
    };
    if !status.success() {
        return Ok(None);
    }
    let built = fs::read_dir(&scratch)?.next().context("go built no module")??;
    let name = built.file_name().to_string_lossy().into_owned();
    save(build, root, [(name, built.path())]).map(Some)
}
