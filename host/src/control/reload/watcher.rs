//! Noticing that files have changed and then stopped changing.
//!
//! It polls: network volumes send no events, and kubelet changes a file by moving a link further up
//! its path. A file is read when its [`Stamp`] moves, and only other content counts as a change.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{self, Read},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use sha2::{Digest, Sha256};
use wadmit_core::limits::MODULE_BYTES;

pub const POLL: Duration = Duration::from_millis(200);

/// How long content must stay the same to count as whole. With two polls and the time to compile,
/// this is what fits in the two seconds that a reload may take.
const QUIET: Duration = Duration::from_millis(800);

/// File times can be as coarse as this, so a write soon after another may not move them. A file is
/// read once more when its stamp is this old, and once halfway.
const COARSE: Duration = Duration::from_secs(2);

/// A file that looks the same is read again anyway, for file systems whose times mean nothing.
const REREAD: Duration = Duration::from_secs(300);

/// A digest, or why there is none.
type Content = Result<[u8; 32], io::ErrorKind>;

/// Device, inode, size, and the two times. No program can set the second of those.
type Stamp = (u64, u64, u64, [i64; 4]);

struct Watched {
    stamp: Option<Stamp>,
    /// When the stamp last moved, and when the content was last read.
    stamped: Instant,
    read: Instant,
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
        let paths = BTreeSet::from_iter(paths);
        self.0.retain(|path, _| paths.contains(path));
        self.add(paths);
    }

    /// Watches these files too.
    pub fn add(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        for path in paths {
            self.0.entry(path).or_insert_with_key(|path| {
                let file = Watched::new(path);
                Watched { taken: file.content, ..file }
            });
        }
    }

    /// The same, but one that was not watched yet counts as changed.
    pub fn discover(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        for path in paths {
            self.0.entry(path).or_insert_with_key(|path| Watched::new(path));
        }
    }

    pub fn poll(&mut self, now: Instant) {
        // One file at a time, so that no poll is slow.
        let stale = self.0.values().position(|file| now - file.read >= REREAD);
        for (index, (path, file)) in self.0.iter_mut().enumerate() {
            file.poll(path, now, stale == Some(index));
        }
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
    /// As if it had been missing until now.
    fn new(path: &Path) -> Self {
        let (content, now) = (Err(io::ErrorKind::NotFound), Instant::now());
        let mut file =
            Self { stamp: None, stamped: now, read: now, content, since: now, taken: content };
        file.poll(path, now, false);
        file
    }

    fn poll(&mut self, path: &Path, now: Instant, is_stale: bool) {
        let opened = open(path);
        let stamp = opened.as_ref().ok().map(|(_, stamp)| *stamp);
        let is_unsure = self.read - self.stamped < COARSE && now - self.read >= COARSE / 2;
        if stamp.is_none() || stamp != self.stamp {
            (self.stamp, self.stamped) = (stamp, now);
        } else if !is_stale && !is_unsure {
            return;
        }
        self.read = now;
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

/// A piece at a time and only so far, since anything at all may have been copied to a module's place.
fn content(file: impl Read) -> Content {
    let mut file = file.take(MODULE_BYTES as u64 + 1);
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

        fn write_without_trace(&mut self, text: &str) {
            fs::write(&self.file, text).unwrap();
            self.watcher.0.get_mut(&self.file).unwrap().stamp = Some(open(&self.file).unwrap().1);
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
            assert!(rig.taken_within(3_000).is_empty());
            // File times advance in ticks of a few milliseconds.
            std::thread::sleep(Duration::from_millis(20));
            change(&rig);
            assert_eq!(rig.taken_within(1_000), ["new"]);
            assert!(rig.taken_within(5_000).is_empty());
        }
    }

    #[test]
    fn a_write_within_the_same_tick_of_the_file_times_is_found_within_two_seconds() {
        let mut rig = Rig::new();
        rig.write_without_trace("new");
        assert_eq!(rig.taken_within(1_800), ["new"]);
    }

    #[test]
    fn a_file_that_looks_the_same_is_read_only_every_five_minutes() {
        let mut rig = Rig::new();
        assert!(rig.taken_within(3_000).is_empty());
        rig.write_without_trace("new");
        assert!(rig.taken_within(295_000).is_empty());
        assert_eq!(rig.taken_within(10_000), ["new"]);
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
