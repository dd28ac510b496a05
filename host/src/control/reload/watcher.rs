//! Noticing that files have changed and then stopped changing.
//!
//! It polls, and goes by content: network volumes send no events, kubelet changes a file by moving
//! a link further up its path, and a copy can keep both size and modification time.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Read},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use sha2::{Digest, Sha256};

pub const POLL: Duration = Duration::from_millis(200);

/// How long content must stay the same to count as whole. With two polls and the time to compile,
/// this is what fits in the two seconds that a reload may take.
const QUIET: Duration = Duration::from_millis(800);

/// A file that looks the same is read again anyway, for file systems whose times cannot be
/// trusted: after a second, or longer if that would read it faster than this.
const REREAD_BYTES_PER_SECOND: u64 = 2 << 20;

/// A digest, or why there is none.
type Content = Result<[u8; 32], io::ErrorKind>;

/// Device, inode, size, and the two times. No program can set the second of those.
type Stamp = (u64, u64, u64, [i64; 4]);

struct Watched {
    stamp: Option<Stamp>,
    next_read: Instant,
    content: Content,
    since: Instant,
    /// What was last handed over.
    taken: Content,
}

/// Its methods block on the file system.
#[derive(Default)]
pub struct Watcher(BTreeMap<PathBuf, Watched>);

impl Watcher {
    /// Watches these files and no others. Call it before reading them, so that no change falls
    /// between the two.
    pub fn watch(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        let (mut before, now) = (std::mem::take(&mut self.0), Instant::now());
        for path in paths {
            self.0.entry(path).or_insert_with_key(|path| {
                before.remove(path).unwrap_or_else(|| {
                    let content = Err(io::ErrorKind::NotFound);
                    let mut file = Watched {
                        stamp: None,
                        next_read: now,
                        content,
                        since: now,
                        taken: content,
                    };
                    file.poll(path, now);
                    Watched { taken: file.content, ..file }
                })
            });
        }
    }

    pub fn poll(&mut self, now: Instant) {
        self.0.iter_mut().for_each(|(path, file)| file.poll(path, now));
    }

    /// The files that have changed and come to rest since they were last taken.
    pub fn take(&mut self, now: Instant) -> Vec<PathBuf> {
        let mut settled = Vec::new();
        for (path, file) in &mut self.0 {
            if file.content != file.taken && now - file.since >= QUIET {
                file.taken = file.content;
                settled.push(path.clone());
            }
        }
        settled
    }

    /// The files that have changed and have not been taken yet.
    pub fn changing(&self) -> Vec<PathBuf> {
        let changing = self.0.iter().filter(|(_, file)| file.content != file.taken);
        changing.map(|(path, _)| path.clone()).collect()
    }

    pub fn is_at_rest(&self, now: Instant) -> bool {
        self.0.values().all(|file| now - file.since >= QUIET)
    }

    /// Every file as it is now, at rest or not.
    pub fn take_all(&mut self) -> Vec<PathBuf> {
        let paths: Vec<_> = std::mem::take(&mut self.0).into_keys().collect();
        self.watch(paths.clone());
        paths
    }

    /// The content that was last taken, or `None` if the file has moved on. In that case it will
    /// be handed over again, whatever it comes to rest as.
    pub fn read(&mut self, path: &Path) -> Option<io::Result<Vec<u8>>> {
        let bytes = open(path).and_then(|(file, _)| read_all(file));
        let file = self.0.get_mut(path)?;
        if file.taken == bytes.as_deref().map_err(io::Error::kind).and_then(content) {
            return Some(bytes);
        }
        (file.taken, file.since) = (Err(io::ErrorKind::Interrupted), Instant::now());
        None
    }
}

impl Watched {
    fn poll(&mut self, path: &Path, now: Instant) {
        let opened = open(path);
        let stamp = opened.as_ref().ok().map(|(_, stamp)| *stamp);
        if stamp.is_some() && stamp == self.stamp && now < self.next_read {
            return;
        }
        let size = stamp.map_or(0, |(_, _, size, _)| size);
        self.next_read = now + Duration::from_secs((size / REREAD_BYTES_PER_SECOND).max(1));
        self.stamp = stamp;
        let content = opened.map_err(|error| error.kind()).and_then(|(file, _)| content(file));
        if content != self.content {
            (self.content, self.since) = (content, now);
        }
    }
}

/// The stamp comes from the open file because opening is what makes NFS drop its cached attributes.
fn open(path: &Path) -> io::Result<(File, Stamp)> {
    // Opening a pipe would block, and reading it would take what it holds.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "not a regular file"));
    }
    let file = File::open(path)?;
    let it = file.metadata()?;
    Ok((
        file,
        (it.dev(), it.ino(), it.size(), [it.mtime(), it.mtime_nsec(), it.ctime(), it.ctime_nsec()]),
    ))
}

fn read_all(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map(|_| bytes)
}

/// A piece at a time, since anything at all may have been copied to a module's place.
fn content(mut file: impl Read) -> Content {
    let (mut digest, mut piece) = (Sha256::new(), vec![0; 64 << 10]);
    loop {
        match file.read(&mut piece).map_err(|error| error.kind())? {
            0 => return Ok(digest.finalize().into()),
            length => digest.update(&piece[..length]),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use tempfile::TempDir;

    use super::*;

    /// One watched file, and a clock that moves only when told to.
    struct Rig {
        folder: TempDir,
        file: PathBuf,
        watcher: Watcher,
        now: Instant,
    }

    impl Rig {
        /// Laid out as kubelet lays out a volume.
        fn new() -> Self {
            let folder = TempDir::new().unwrap();
            let file = folder.path().join("file");
            symlink("..data/file", &file).unwrap();
            let mut rig = Self { folder, file, watcher: Watcher::default(), now: Instant::now() };
            rig.swap_data("old");
            rig.watcher.watch([rig.file.clone()]);
            rig.now = Instant::now();
            rig
        }

        fn swap_data(&self, text: &str) {
            let root = self.folder.path();
            let version = TempDir::new_in(root).unwrap().keep();
            fs::write(version.join("file"), text).unwrap();
            symlink(version, root.join("..tmp")).unwrap();
            fs::rename(root.join("..tmp"), root.join("..data")).unwrap();
        }

        /// What is handed over in this many milliseconds of polling.
        fn taken_within(&mut self, millis: u128) -> Vec<String> {
            let mut taken = Vec::new();
            for _ in 0..millis / POLL.as_millis() {
                self.now += POLL;
                self.watcher.poll(self.now);
                for path in self.watcher.take(self.now) {
                    let bytes = self.watcher.read(&path).unwrap();
                    taken.push(bytes.map_or("gone".into(), |it| String::from_utf8(it).unwrap()));
                }
            }
            taken
        }
    }

    #[test]
    fn every_way_of_changing_a_file_is_handed_over_once_within_a_second() {
        let changes: [fn(&Rig); 4] = [
            |rig| rig.swap_data("new"),
            |rig| fs::write(&rig.file, "new").unwrap(),
            |rig| {
                fs::write(rig.file.with_extension("tmp"), "new").unwrap();
                fs::rename(rig.file.with_extension("tmp"), &rig.file).unwrap();
            },
            |rig| {
                let modified = fs::metadata(&rig.file).unwrap().modified().unwrap();
                fs::write(&rig.file, "new").unwrap();
                File::options()
                    .write(true)
                    .open(&rig.file)
                    .unwrap()
                    .set_modified(modified)
                    .unwrap();
            },
        ];
        for change in changes {
            let mut rig = Rig::new();
            // File times advance in ticks of a few milliseconds.
            std::thread::sleep(Duration::from_millis(20));
            change(&rig);
            assert_eq!(rig.taken_within(1_000), ["new"]);
            assert!(rig.taken_within(5_000).is_empty());
        }
    }

    #[test]
    fn a_change_that_leaves_no_trace_in_the_metadata_is_found_within_two_seconds() {
        let mut rig = Rig::new();
        fs::write(&rig.file, "new").unwrap();
        rig.watcher.0.get_mut(&rig.file).unwrap().stamp = Some(open(&rig.file).unwrap().1);
        assert_eq!(rig.taken_within(1_800), ["new"]);
    }

    #[test]
    fn a_file_is_not_handed_over_while_it_is_still_being_written() {
        let mut rig = Rig::new();
        for length in 0..=5 {
            fs::write(&rig.file, &"whole"[..length]).unwrap();
            assert!(rig.taken_within(800).is_empty());
            assert_eq!(rig.watcher.changing(), [rig.file.clone()]);
        }
        assert_eq!(rig.taken_within(200), ["whole"]);
    }

    #[test]
    fn the_same_content_is_no_change_but_a_files_loss_and_return_are() {
        let mut rig = Rig::new();
        rig.swap_data("old");
        assert!(rig.taken_within(3_000).is_empty());
        fs::remove_file(rig.folder.path().join("..data")).unwrap();
        assert_eq!(rig.taken_within(1_000), ["gone"]);
        rig.swap_data("old");
        assert_eq!(rig.taken_within(1_000), ["old"]);
    }

    #[test]
    fn a_file_that_moves_on_just_before_it_is_read_comes_round_again() {
        let mut rig = Rig::new();
        rig.swap_data("half");
        assert!(rig.watcher.read(&rig.file).is_none());
        rig.swap_data("old");
        assert_eq!(rig.taken_within(60_000), ["old"]);
    }
}
