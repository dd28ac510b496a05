//! A private folder of what is slow to make or to fetch.
//!
//! Compiled code is native code, so whoever can write an entry can run anything as the host. The
//! folder must therefore belong to this user and be closed to writes by others. It is opened once and
//! used by its descriptor, so nobody can put another in its place. Each entry must still be closed to
//! others altogether, as it was written: a file that came with a checkout or a download is not.

use std::{
    fs::{DirBuilder, File},
    io::{self, Read, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::Path,
    time::SystemTime,
};

use rustix::fs::{AtFlags, Dir, Mode, OFlags, openat, renameat, statat, unlinkat};
use sha2::{Digest, Sha256};
use wadmit_core::{
    digest::sha256,
    limits::{CACHED_CODE_BYTES, CACHED_PULL_BYTES},
};

/// Each entry starts with the digest of its name and its content.
const CHECKSUM_BYTES: usize = 32;

/// The permissions that others must not have.
const WRITING: u32 = 0o022;
const ANYTHING: u32 = 0o077;

/// Each has its own bound, so that code, which can be made again, never pushes out a pulled module.
#[derive(Clone, Copy)]
pub enum EntryKind {
    Code,
    Pulled,
}

impl EntryKind {
    fn prefix(self) -> &'static str {
        match self {
            Self::Code => "code-",
            Self::Pulled => "pulled-",
        }
    }

    fn limit(self) -> usize {
        match self {
            Self::Code => CACHED_CODE_BYTES,
            Self::Pulled => CACHED_PULL_BYTES,
        }
    }

    fn name(self, key: &str) -> String {
        format!("{}{}", self.prefix(), sha256(key.as_bytes()))
    }

    /// Whether this is the name of an entry, or of one that was being written.
    fn owns(self, name: &str) -> bool {
        let digest = name.strip_prefix(self.prefix()).and_then(|rest| rest.get(..64));
        digest.is_some_and(|digest| digest.bytes().all(|byte| byte.is_ascii_hexdigit()))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum CacheError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(
        "another user owns it or can write to it; name a new folder for wadmit to make, or if \
         nothing else uses this one, run `chmod 700` on it"
    )]
    NotPrivate,
    #[error("it is not a folder")]
    NotAFolder,
}

/// Its methods block on the file system.
#[derive(Debug)]
pub struct Cache {
    folder: File,
}

impl Cache {
    /// Makes the folder if there is none.
    pub fn open(path: &Path) -> Result<Self, CacheError> {
        if path.is_file() {
            return Err(CacheError::NotAFolder);
        }
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        let folder = File::open(path)?;
        if is_closed(&folder, WRITING) { Ok(Self { folder }) } else { Err(CacheError::NotPrivate) }
    }

    /// How much memory [`get`](Self::get) would take.
    pub fn size(&self, kind: EntryKind, key: &str) -> Option<usize> {
        self.entry(kind, &kind.name(key)).map(|(_, bytes)| bytes)
    }

    /// What was put under this key, unless that has been damaged.
    pub fn get(&self, kind: EntryKind, key: &str) -> Option<Vec<u8>> {
        let name = kind.name(key);
        let (mut file, bytes) = self.entry(kind, &name)?;
        let (mut stored, mut content) = ([0; CHECKSUM_BYTES], vec![0; bytes]);
        file.read_exact(&mut stored).and_then(|()| file.read_exact(&mut content)).ok()?;
        if stored != checksum(&name, &[&content]) {
            tracing::warn!(entry = name, "passing over a damaged entry of the cache");
            return None;
        }
        // The time says which entry has been unused longest. A read-only cache still serves.
        _ = file.set_modified(SystemTime::now());
        Some(content)
    }

    /// Keeps the `parts`, joined, and says whether it could. A failure is logged and is no error.
    pub fn put(&self, kind: EntryKind, key: &str, parts: &[&[u8]]) -> bool {
        let name = kind.name(key);
        let draft = format!("{name}.{:x}", getrandom::u64().unwrap_or_default());
        let write = || {
            self.make_room(kind, CHECKSUM_BYTES + parts.iter().map(|it| it.len()).sum::<usize>())?;
            let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
            let mut file =
                File::from(openat(&self.folder, &draft, flags, Mode::RUSR | Mode::WUSR)?);
            file.write_all(&checksum(&name, parts))?;
            parts.iter().try_for_each(|part| file.write_all(part))?;
            io::Result::Ok(renameat(&self.folder, &draft, &self.folder, &name)?)
        };
        let Err(error) = write() else { return true };
        _ = unlinkat(&self.folder, &draft, AtFlags::empty());
        tracing::warn!(%error, "cannot write to the cache");
        false
    }

    /// The file and the size of its content, if it can be trusted.
    fn entry(&self, kind: EntryKind, name: &str) -> Option<(File, usize)> {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = File::from(openat(&self.folder, name, flags, Mode::empty()).ok()?);
        let bytes = file.metadata().ok().filter(|it| it.is_file())?.len() as usize;
        let is_sound =
            is_closed(&self.folder, WRITING) && is_closed(&file, ANYTHING) && bytes <= kind.limit();
        is_sound.then_some((file, bytes.checked_sub(CHECKSUM_BYTES)?))
    }

    /// Removes the entries that have been unused longest, until `bytes` more would fit.
    fn make_room(&self, kind: EntryKind, bytes: usize) -> io::Result<()> {
        let room = kind.limit().checked_sub(bytes).ok_or(io::ErrorKind::FileTooLarge)?;
        let mut entries = Vec::new();
        for entry in Dir::read_from(&self.folder)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if kind.owns(&name)
                && let Ok(stat) = statat(&self.folder, &name, AtFlags::SYMLINK_NOFOLLOW)
            {
                entries.push((stat.st_mtime, stat.st_size as usize, name));
            }
        }
        entries.sort_unstable();
        let mut kept = 0;
        for (_, bytes, name) in entries.iter().rev() {
            kept += bytes;
            if kept > room {
                // Another process may have got there first.
                _ = unlinkat(&self.folder, name, AtFlags::empty());
            }
        }
        Ok(())
    }
}

/// Whether it is this user's, and others have none of these `permissions`.
fn is_closed(file: &File, permissions: u32) -> bool {
    let user = rustix::process::geteuid().as_raw();
    file.metadata().is_ok_and(|it| it.uid() == user && it.mode() & permissions == 0)
}

fn checksum(name: &str, parts: &[&[u8]]) -> [u8; CHECKSUM_BYTES] {
    let digest = Sha256::new_with_prefix(name);
    parts.iter().fold(digest, |digest, part| digest.chain_update(part)).finalize().into()
}
