//! The docs' links lead somewhere, and their configs, commands and metrics exist.

use std::{collections::BTreeSet, path::PathBuf};

use wadmit::config::Config;

use super::files;
use crate::support::{repo, wadmit};

fn pages() -> Vec<(PathBuf, String)> {
    let readme = (repo("README.md"), std::fs::read_to_string(repo("README.md")).unwrap());
    ["docs", "plugins", "sdk", "deploy"]
        .into_iter()
        .flat_map(|folder| files(folder, "md"))
        .chain([readme])
        .collect()
}

/// The fenced blocks in this language.
fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

fn anchor(heading: &str) -> String {
    let kept = heading
        .trim_start_matches('#')
        .trim()
        .chars()
        .filter(|c| c.is_alphanumeric() || " -_".contains(*c));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for (path, page) in pages() {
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
    assert_eq!(broken, [""; 0]);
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
    for (path, page) in pages() {
        for block in blocks(&page, "yaml")
            .filter(|block| block.lines().any(|line| line.starts_with("webhooks:")))
        {
            Config::parse(block.as_bytes(), &path)
                .unwrap_or_else(|problems| panic!("{problems}\n{block}"));
            checked += 1;
        }
    }
    assert!(checked >= 8, "only {checked} configs were found");
}

#[test]
fn every_command_has_the_flags_that_it_is_shown_with() {
    let mut shown = BTreeSet::new();
    for (_, page) in pages() {
        for block in blocks(&page, "sh").chain(blocks(&page, "console")) {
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
