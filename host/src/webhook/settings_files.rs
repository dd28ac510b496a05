//! Adding the text of a plugin's `settingsFiles` to its settings.

use serde_json::{Map, Value};
use wadmit_core::{
    config::{SettingsFile, SettingsFiles},
    limits::SETTINGS_FILES_BYTES,
    yaml,
};
use wadmit_sandbox::{LoadError, Spec};

use crate::files;

pub(super) async fn add(mut spec: Spec, files: SettingsFiles) -> Result<Spec, LoadError> {
    if files.is_empty() {
        return Ok(spec);
    }
    let reading = tokio::task::spawn_blocking(move || {
        let mut settings: Map<_, _> = serde_json::from_str(&spec.settings).unwrap_or_default();
        let mut room = SETTINGS_FILES_BYTES;
        for (key, file) in files {
            // Only a test case's own settings can have the key, and they are meant to win.
            settings.entry(key).or_insert(text(&file, &mut room)?.into());
        }
        spec.settings = Value::from(settings).to_string();
        Ok(spec)
    });
    reading.await.unwrap_or(Err(LoadError::Panicked))
}

fn text(
    SettingsFile { path, folder, kept }: &SettingsFile,
    room: &mut usize,
) -> Result<String, LoadError> {
    if let Some(text) = kept {
        return Ok(text.clone());
    }
    let unreadable = |why: String| LoadError::SettingsFile { file: path.clone(), why };
    let bytes = files::read_within(folder, path, SETTINGS_FILES_BYTES);
    let bytes = bytes.map_err(|error| unreadable(error.to_string()))?;
    let over =
        || unreadable(format!("with it the files are over {} KiB", SETTINGS_FILES_BYTES >> 10));
    *room = room.checked_sub(bytes.len()).ok_or_else(over)?;
    yaml::decode(&bytes).map_err(|error| unreadable(error.to_string()))
}
