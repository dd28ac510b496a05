//! A file whose text is one of a plugin's settings.

use std::{
    collections::BTreeMap,
    path::{Component, Path, PathBuf},
};

use serde::Deserialize;
use serde_json::Value;

use crate::validate::Field;

/// By the setting that each gives.
pub type SettingsFiles = BTreeMap<String, SettingsFile>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(transparent)]
pub struct SettingsFile {
    pub path: PathBuf,
    /// That of the config which names it. A plugin can pass the text on, so no link may lead out.
    #[serde(skip)]
    pub folder: PathBuf,
    /// In the last good config, the text that it had then. The file is not read.
    #[serde(skip)]
    pub kept: Option<String>,
}

pub(super) fn resolve(files: &mut SettingsFiles, settings: &Value, at: &Field<'_>, folder: &Path) {
    for (key, file) in files {
        let at = at.get(key);
        if !settings.is_object() {
            at.problem("needs `settings` to be a map");
        } else if settings.get(key).is_some() {
            at.problem("is in `settings` too; keep one");
        }
        if !file.path.components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir))
        {
            at.problem("must be a file in or beneath this one's folder, with no `..` or leading /");
        }
        // The dot is for a config in the current folder, whose parent is the empty path.
        *file =
            SettingsFile { path: folder.join(&file.path), folder: folder.join("."), kept: None };
    }
}
