//! The docs' links lead somewhere, and their configs, commands and metrics exist.

use std::{collections::BTreeSet, path::PathBuf};

use wadmit_core::config::Source;

use crate::support::{
    blocks,
    docs::{broken_links, pages_in},
    repo, wadmit,
};

fn pages() -> impl Iterator<Item = PathBuf> {
    pages_in(&repo("")).into_iter().map(|(path, _)| path)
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
                    let from = if name == "import" { words.next() } else { None };
                    let name = Vec::from_iter([name].into_iter().chain(from)).join(" ");
                    let flags = words
                        .filter(|word| word.starts_with("--"))
                        .map(|flag| flag.split('=').next().unwrap());
                    shown.extend(
                        flags.chain(["--help"]).map(|flag| (name.clone(), flag.to_owned())),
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
