//! Where the config comes from.

use std::{fs, io, path::Path};

use wadmit_core::config::{Problems, Source};

use crate::manifest_files::FileError;

pub fn read(file: &Path) -> Result<Source, Problems> {
    from_read(fs::read(file), file)
}

/// The config in what came of reading `file`.
pub(crate) fn from_read(read: io::Result<Vec<u8>>, file: &Path) -> Result<Source, Problems> {
    let text = read.map_err(|cause| FileError::Unreadable { file: file.to_owned(), cause })?;
    Source::parse(&text, file)
}
