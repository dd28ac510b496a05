//! The project as a whole: its shape, its docs, and what it promises later releases will keep.

mod cost;
mod dist;
mod docs;
mod frozen;

use std::path::PathBuf;

use crate::support::repo;

/// Each file with this extension under a folder of the repository, and its text.
fn files(folder: &str, extension: &str) -> Vec<(PathBuf, String)> {
    let entries =
        walkdir::WalkDir::new(repo(folder)).into_iter().map(|entry| entry.unwrap().into_path());
    let wanted = entries.filter(|path| path.extension().is_some_and(|found| found == extension));
    wanted.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}
