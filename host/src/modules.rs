//! Where a plugin's module comes from.

use std::{fs::File, path::Path};

use wadmit_sandbox::{LoadError, ModuleFile};

/// Reads the module at `path`, which must have the digest `wanted` if that is given.
pub fn read(path: &Path, wanted: Option<&str>) -> Result<ModuleFile, LoadError> {
    // Opening a pipe would wait for ever.
    if !path.metadata()?.is_file() {
        return Err(LoadError::NotWasm("it is not a file"));
    }
    ModuleFile::new(&ModuleFile::read_bounded(File::open(path)?)?)?.verify(wanted)
}
