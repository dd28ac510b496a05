//! The manual's pages and their links.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::tools::repo;

/// A page in `docs/`.
pub fn page(name: &str) -> String {
    fs::read_to_string(repo("docs").join(name)).unwrap()
}

/// The pages beneath `root`, which is the repository or its archive.
pub fn pages_in(root: &Path) -> Vec<(PathBuf, String)> {
    let readme = root.join("README.md");
    let text = std::fs::read_to_string(&readme).unwrap();
    let folders = ["docs", "plugins", "sdk", "deploy"].map(|folder| root.join(folder));
    let folders = folders.iter().filter(|folder| folder.exists());
    let pages = folders.flat_map(|folder| files(folder.to_str().unwrap(), "md"));
    pages.filter(|(path, _)| !path.is_symlink()).chain([(readme, text)]).collect()
}

fn anchor(heading: &str) -> String {
    let kept = heading
        .trim_start_matches('#')
        .trim()
        .chars()
        .filter(|c| c.is_alphanumeric() || " -_".contains(*c));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

pub fn broken_links(root: &Path) -> Vec<String> {
    let mut broken = Vec::new();
    for (path, page) in pages_in(root) {
        let prose: String = page.split("```").step_by(2).collect();
        let links = prose.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target =
                if file.is_empty() { path.clone() } else { path.with_file_name("").join(file) };
            let text = std::fs::read_to_string(&target).unwrap_or_default();
            let has_heading =
                text.lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            if !target.exists() || !(heading.is_empty() || has_heading) {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    broken
}

/// Each file with this extension under a folder of the repository, and its text.
fn files(folder: &str, extension: &str) -> Vec<(PathBuf, String)> {
    let entries =
        walkdir::WalkDir::new(repo(folder)).into_iter().map(|entry| entry.unwrap().into_path());
    let wanted = entries.filter(|path| path.extension().is_some_and(|found| found == extension));
    wanted.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}
