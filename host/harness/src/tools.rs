//! Programs and modules, from the same scripts that `make` uses.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use parking_lot::Mutex;

use crate::command::{Cmd, Output};

/// A path in the repository.
pub fn repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().join(path)
}

/// `PATH` with a set of tools from `deploy/local/tools.sh` in front.
pub fn tool_path(set: &str) -> String {
    static FOUND: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
    let find = || {
        let folders = Cmd::new(repo("deploy/local/tools.sh")).arg(set).run().ok().stdout;
        format!("{}:{}", folders.trim(), env::var("PATH").unwrap())
    };
    FOUND.lock().entry(set.into()).or_insert_with(find).clone()
}

/// One program of such a set: `tool("helm", "helm")`.
pub fn tool(set: &str, program: &str) -> PathBuf {
    env::split_paths(&tool_path(set))
        .map(|folder| folder.join(program))
        .find(|file| file.is_file())
        .unwrap_or_else(|| panic!("the tool set {set} has no {program}"))
}

/// The bundled plugin in `plugins/<name>`, built once a run.
pub fn plugin(name: &str) -> Vec<u8> {
    static BUILD: LazyLock<Output> = LazyLock::new(|| build("plugins"));
    built(&BUILD, "plugins", name)
}

/// The test guest in `tests/guests/<name>`, built once a run.
pub fn guest(name: &str) -> Vec<u8> {
    static BUILD: LazyLock<Output> = LazyLock::new(|| build("guests"));
    built(&BUILD, "guests", name)
}

/// The Kubewarden policy in `tests/policies/<name>`, built once a run.
pub fn policy(name: &str) -> Vec<u8> {
    static BUILD: LazyLock<Output> = LazyLock::new(|| build("policies"));
    built(&BUILD, "policies", name)
}

/// A module from WebAssembly text.
pub fn wat(text: &str) -> Vec<u8> {
    wat::parse_str(text).unwrap_or_else(|error| panic!("{error}"))
}

fn build(kind: &str) -> Output {
    Cmd::new(repo("deploy/local/modules.sh")).arg(kind).run()
}

fn built(build: &Output, kind: &str, name: &str) -> Vec<u8> {
    build.clone().ok();
    let file = repo(&format!("target/{kind}/{name}.wasm"));
    fs::read(&file).unwrap_or_else(|error| panic!("{}: {error}", file.display()))
}

/// Each fenced block's info string and text.
pub fn fenced(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

/// The fenced blocks in this language, of a page at a path in the repository.
pub fn blocks(page: impl AsRef<Path>, language: &str) -> Vec<String> {
    let page = fs::read_to_string(repo("").join(page)).unwrap();
    fenced(&page).filter(|(info, _)| *info == language).map(|(_, text)| text.into()).collect()
}

/// The shell block of a page in `docs/` that has this text.
pub fn documented(page: &str, text: &str) -> String {
    let page = format!("docs/{page}.md");
    let block = blocks(&page, "sh").into_iter().find(|block| block.contains(text));
    block.unwrap_or_else(|| panic!("{page} has no shell block with `{text}`"))
}
