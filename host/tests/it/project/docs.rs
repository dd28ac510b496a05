//! The docs' links lead somewhere, and their configs, commands and metrics exist.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use wadmit_core::config::Source;

use super::files;
use crate::support::{blocks, repo, wadmit};

/// The pages beneath `root`, which is the repository or its archive.
fn pages_in(root: &Path) -> Vec<(PathBuf, String)> {
    let readme = root.join("README.md");
    let text = std::fs::read_to_string(&readme).unwrap();
    let folders = ["docs", "plugins", "sdk", "deploy"].map(|folder| root.join(folder));
    let folders = folders.iter().filter(|folder| folder.exists());
    let pages = folders.flat_map(|folder| files(folder.to_str().unwrap(), "md"));
    pages.filter(|(path, _)| !path.is_symlink()).chain([(readme, text)]).collect()
}

fn pages() -> impl Iterator<Item = PathBuf> {
    pages_in(&repo("")).into_iter().map(|(path, _)| path)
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

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    assert_eq!(broken_links(&repo("")), [""; 0]);
}

#[test]
fn the_readmes_plugin_is_the_one_that_the_sdks_doctests_compile() {
    assert_eq!(blocks("README.md", "rust"), blocks("docs/sdk.md", "rust")[..1]);
}

#[test]
fn the_readme_lists_every_page() {
    let readme = std::fs::read_to_string(repo("README.md")).unwrap();
    for (path, _) in files("docs", "md") {
        let link = format!("(docs/{})", path.file_name().unwrap().display());
        assert!(readme.contains(&link), "{link}");
    }
}

#[test]
fn every_config_is_valid() {
    let mut checked = 0;
    for path in pages() {
        for mut block in blocks(&path, "yaml") {
            let has = |key| block.lines().any(|line| line.starts_with(key));
            match (has("webhooks:"), has("exempt:")) {
                (true, _) => {}
                (false, true) => block += "webhooks: []\n",
                (false, false) => continue,
            }
            Source::parse(block.as_bytes(), &path)
                .unwrap_or_else(|problems| panic!("{problems}\n{block}"));
            checked += 1;
        }
    }
    assert!(checked >= 8, "only {checked} configs were found");
}

#[test]
fn every_command_has_the_flags_that_it_is_shown_with() {
    let mut shown = BTreeSet::new();
    for page in pages() {
        for block in [blocks(&page, "sh"), blocks(&page, "console")].concat() {
            for command in block.replace("\\\n", " ").split(['\n', '|']) {
                let mut words =
                    command.trim_start_matches("$ ").split(" #").next().unwrap().split_whitespace();
                if let (Some("wadmit"), Some(name)) = (words.next(), words.next()) {
                    let name = if name == "import" { "import kubewarden" } else { name };
                    let flags = words
                        .filter(|word| word.starts_with("--"))
                        .map(|flag| flag.split('=').next().unwrap());
                    shown.extend(
                        flags.chain(["--help"]).map(|flag| (name.to_owned(), flag.to_owned())),
                    );
                }
            }
        }
    }
    assert!(shown.len() >= 15, "only {shown:?} were found");
    for (name, flag) in shown {
        wadmit(name.split(' ')).arg("--help").run().ok().says(&flag);
    }
}
