//! What the config calls each policy's module: an `oci://` reference, or a file to download.

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use wadmit_core::oci::{self, ModuleReference};

#[derive(Clone, Default)]
pub(super) struct Modules {
    /// Each URL with its file.
    files: Vec<(String, String)>,
    /// The host and folder of each reference.
    prefixes: BTreeSet<String>,
}

impl Modules {
    pub fn name(&mut self, url: &str) -> String {
        if let Some(path) = url.strip_prefix("file://").filter(|path| path.ends_with(".wasm")) {
            return percent_decode_str(path).decode_utf8_lossy().into_owned();
        }
        let url = if url.contains("://") { url.into() } else { format!("registry://{url}") };
        if let Some(reference) = url.strip_prefix("registry://").and_then(reference) {
            let folder = reference.repository.strip_suffix(reference.name()).unwrap_or_default();
            self.prefixes.insert(format!("{}/{folder}", reference.host));
            return reference.to_string();
        }
        if let Some((_, file)) = self.files.iter().find(|(known, _)| *known == url) {
            return file.clone();
        }
        let file = unused(&stem(&url), ".wasm", self.files.iter().map(|(_, file)| file));
        self.files.push((url, file.clone()));
        file
    }

    /// The config's `sources`.
    pub fn sources(&self) -> Vec<Value> {
        self.prefixes.iter().map(|prefix| json!({"prefix": prefix})).collect()
    }

    pub fn downloads(&self) -> Vec<String> {
        let command = |(url, file): &(String, String)| {
            format!("kwctl pull --output-path {file} '{}'", url.replace('\'', r"'\''"))
        };
        self.files.iter().map(command).collect()
    }
}

/// Kubewarden reads it as an image's name, in which the host may be left out.
fn reference(image: &str) -> Option<ModuleReference> {
    format!("{}{}", oci::SCHEME, wadmit_sdk::Image::parse(image)?).parse().ok()
}

/// `pod-privileged` for `https://example.com/policies/pod-privileged.wasm`.
fn stem(url: &str) -> String {
    let path = url.split(['?', '#']).next().unwrap_or_default();
    let last = path.rsplit('/').next().unwrap_or_default();
    let last = last.strip_suffix(".wasm").unwrap_or(last);
    let safe = last.replace(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c), "-");
    match safe.trim_matches(['-', '.']) {
        "" => "policy".into(),
        stem => stem[..stem.len().min(128)].into(),
    }
}

/// `stem` and `ending` with a number between them, if that is needed to differ from all of `taken`.
pub(super) fn unused<'a>(
    stem: &str,
    ending: &str,
    taken: impl Iterator<Item = &'a String> + Clone,
) -> String {
    let numbered = (2..).map(|number| format!("{stem}-{number}{ending}"));
    let mut names = std::iter::once(format!("{stem}{ending}")).chain(numbered);
    names.find(|name| taken.clone().all(|used| used != name)).expect("numbers never run out")
}
