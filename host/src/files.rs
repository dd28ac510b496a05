//! Writing a file that someone may be reading.

use std::{fs, io, path::Path};

/// Writes by rename, so that neither a reader nor a full disk can meet half a file.
pub fn replace(file: &Path, bytes: &[u8]) -> io::Result<()> {
    // Through a link, not over it.
    let file = fs::canonicalize(file).unwrap_or_else(|_| file.to_owned());
    let draft = file.with_added_extension("new");
    fs::write(&draft, bytes)?;
    if let Ok(old) = fs::metadata(&file) {
        fs::set_permissions(&draft, old.permissions())?;
    }
    fs::rename(draft, file)
}
