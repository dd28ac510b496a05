//! A temporary folder with a config and its modules.

use std::{
    ffi::OsStr,
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use crate::{
    command::{Cmd, wadmit},
    objects::unique,
    tools::{guest, plugin, policy, repo},
};

pub struct Site(TempDir);

impl Site {
    pub fn empty() -> Self {
        Self(TempDir::with_prefix("wadmit-test-").unwrap())
    }

    /// With this JSON value or YAML text as `config.yaml`.
    pub fn new(config: impl ToString) -> Self {
        let site = Self::empty();
        site.write_config(config);
        site
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    /// Writes a file in one step, by rename, making its folders.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let (draft, file) = (self.path(".draft"), self.path(name));
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&draft, contents).unwrap();
        fs::rename(draft, &file).unwrap();
        file
    }

    /// Writes `config.yaml`, after any test guest or bundled plugin that it names and lacks.
    pub fn write_config(&self, config: impl ToString) {
        let config = config.to_string();
        self.supply(&config, "host/tests/guests", guest);
        self.supply(&config, "host/tests/policies", policy);
        self.supply(&config, "plugins", plugin);
        self.write("config.yaml", config);
    }

    /// Replaces the files in `folder` as the kubelet does: each is a link through `..data`, and
    /// that link is renamed into place.
    pub fn swap_volume(&self, folder: &str, files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) {
        let (root, version) = (self.path(folder), unique("..version"));
        fs::create_dir_all(root.join(&version)).unwrap();
        for (name, contents) in files {
            fs::write(root.join(&version).join(name), contents).unwrap();
        }
        let link = |target: &Path, name: &Path| {
            symlink(target, root.join("..link")).unwrap();
            fs::rename(root.join("..link"), root.join(name)).unwrap();
        };
        link(version.as_ref(), "..data".as_ref());
        for (name, _) in files.iter().filter(|(name, _)| !root.join(name).is_symlink()) {
            link(&Path::new("..data").join(name), name.as_ref());
        }
    }

    /// `wadmit`, run in this folder.
    pub fn wadmit(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Cmd {
        wadmit(args).dir(self.root())
    }

    fn supply(&self, config: &str, sources: &str, build: fn(&str) -> Vec<u8>) {
        for source in fs::read_dir(repo(sources)).into_iter().flatten() {
            let name = source.unwrap().file_name().into_string().unwrap();
            let file = format!("{name}.wasm");
            if config.contains(&file) && !self.path(&file).exists() {
                self.write(&file, build(&name));
            }
        }
    }
}
