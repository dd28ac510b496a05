//! Modules that are files.

use std::{
    env,
    fs::File,
    path::{Path, PathBuf},
};

use wadmit_core::{config::Plugin, limits::MODULE_BYTES};
use wadmit_sandbox::{LoadError, ModuleFile};

/// Where the image has the bundled plugins.
const BUNDLED: &str = "/plugins";

/// A bundled plugin's file. The archive, the image and `make build` each have a folder `plugins`
/// beside or above the binary.
pub fn bundled(name: impl AsRef<Path>) -> Option<PathBuf> {
    let binary = env::current_exe().ok()?;
    binary.ancestors().map(|above| above.join("plugins").join(&name)).find(|file| file.is_file())
}

/// The file that a config's `module` means, so that one config serves in the image and outside it.
pub fn locate(module: &Path) -> PathBuf {
    let name = module.strip_prefix(BUNDLED).ok().filter(|_| !Path::new(BUNDLED).exists());
    name.and_then(bundled).unwrap_or_else(|| module.into())
}

/// How to get the file of a `module` that has none.
pub fn advice_if_missing(module: &Path) -> Option<&'static str> {
    (!locate(module).exists()).then(|| match module.starts_with(BUNDLED) {
        true => {
            "Outside the image, bundled plugins come from a folder `plugins` beside or above the \
             wadmit binary. The release's archive has it, and `make plugins` builds target/plugins."
        }
        false => "If the module is your own, `wadmit build` makes it.",
    })
}

/// The files that loading `plugin` reads, and that must be watched for it.
pub fn files(plugin: &Plugin) -> impl Iterator<Item = PathBuf> {
    let cas = plugin.registries.iter().flat_map(|it| [&it.ca_file, &it.trusted_root]).flatten();
    let settings = plugin.settings_files.values().map(|file| &file.path);
    let trust = plugin.pull.iter().flat_map(|pull| pull.source.files());
    let module = plugin.pull.is_none().then(|| locate(&plugin.module));
    cas.chain(settings).chain(trust).cloned().chain(module)
}

/// About the memory that [`read`] takes: the file, and the module in it. gzip packs one to a fifth.
pub fn reading_bytes(path: &Path) -> usize {
    let path = locate(path);
    let stored = path.metadata().map_or(0, |file| file.len().min(MODULE_BYTES as u64) as usize);
    let is_packed = path.extension().is_some_and(|extension| extension == "gz");
    stored + if is_packed { MODULE_BYTES.min(5 * stored) } else { stored }
}

/// Reads the module at `path`, which must have the digest `wanted` if that is given.
pub fn read(path: &Path, wanted: Option<&str>) -> Result<ModuleFile, LoadError> {
    let path = locate(path);
    // Opening a pipe would wait for ever.
    if !path.metadata()?.is_file() {
        return Err(LoadError::NotWasm("it is not a file"));
    }
    ModuleFile::new(&ModuleFile::read_bounded(File::open(path)?)?)?.verify(wanted)
}
