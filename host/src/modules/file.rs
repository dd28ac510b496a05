//! Modules that are files.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use wadmit_core::{config::Plugin, limits::MODULE_BYTES};
use wadmit_sandbox::{LoadError, ModuleFile};

/// The files that loading `plugin` reads, and that must be watched for it.
pub fn files(plugin: &Plugin) -> impl Iterator<Item = &PathBuf> {
    let cas = plugin.registries.iter().flat_map(|it| [&it.ca_file, &it.trusted_root]).flatten();
    let settings = plugin.settings_files.values().map(|file| &file.path);
    let trust = plugin.pull.iter().flat_map(|pull| pull.source.files());
    cas.chain(settings).chain(trust).chain(plugin.pull.is_none().then_some(&plugin.module))
}

/// About the memory that [`read`] takes: the file, and the module in it. gzip packs one to a fifth.
pub fn reading_bytes(path: &Path) -> usize {
    let stored = path.metadata().map_or(0, |file| file.len().min(MODULE_BYTES as u64) as usize);
    let is_packed = path.extension().is_some_and(|extension| extension == "gz");
    stored + if is_packed { MODULE_BYTES.min(5 * stored) } else { stored }
}

/// Reads the module at `path`, which must have the digest `wanted` if that is given.
pub fn read(path: &Path, wanted: Option<&str>) -> Result<ModuleFile, LoadError> {
    // Opening a pipe would wait for ever.
    if !path.metadata()?.is_file() {
        return Err(LoadError::NotWasm("it is not a file"));
    }
    ModuleFile::new(&ModuleFile::read_bounded(File::open(path)?)?)?.verify(wanted)
}
