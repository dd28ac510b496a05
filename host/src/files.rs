//! Writing a file that someone may be reading, and reading one that someone else has named.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use flate2::{Compression, write::GzEncoder};

/// The same bytes always give the same result, since it holds no name or time.
pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::best());
    gzip.write_all(bytes).and_then(|()| gzip.finish()).expect("writing to memory cannot fail")
}

/// Writes by rename, so that neither a reader nor a full disk can meet half a file.
pub fn replace(file: &Path, bytes: &[u8]) -> io::Result<()> {
    // A device or a pipe must stay what it is.
    if fs::metadata(file).is_ok_and(|it| !it.is_file()) {
        return fs::write(file, bytes);
    }
    // Through a link, not over it.
    let file = fs::canonicalize(file).unwrap_or_else(|_| file.to_owned());
    let draft = file.with_added_extension("new");
    fs::write(&draft, bytes)?;
    if let Ok(old) = fs::metadata(&file) {
        fs::set_permissions(&draft, old.permissions())?;
    }
    fs::rename(draft, file)
}

/// Where `file` really is, unless a link leads it out of `folder`. The kubelet's links stay inside.
pub fn resolve_within(folder: &Path, file: &Path) -> io::Result<PathBuf> {
    // The folder may itself be a link that moves, so it is resolved once for both.
    let outside = || io::Error::other(format!("it leads out of {}", folder.display()));
    let (real_folder, rest) = (folder.canonicalize()?, file.strip_prefix(folder).unwrap_or(file));
    let real = real_folder.join(rest).canonicalize()?;
    if real.starts_with(real_folder) { Ok(real) } else { Err(outside()) }
}

/// A regular file in `folder`, of at most `most` bytes.
pub fn read_within(folder: &Path, file: &Path, most: usize) -> io::Result<Vec<u8>> {
    let real = resolve_within(folder, file)?;
    // Opening a pipe would wait for ever.
    if !real.metadata()?.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    let mut bytes = Vec::new();
    if File::open(real)?.take(most as u64 + 1).read_to_end(&mut bytes)? > most {
        return Err(io::Error::other(format!("it is larger than {} KiB", most >> 10)));
    }
    Ok(bytes)
}
