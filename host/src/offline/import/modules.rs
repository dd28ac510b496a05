//! A file name for each module's URL. wadmit downloads nothing.

use percent_encoding::percent_decode_str;

/// Each URL with its file.
#[derive(Clone, Default)]
pub(super) struct Modules(Vec<(String, String)>);

impl Modules {
    pub fn file(&mut self, url: &str) -> String {
        if let Some(path) = url.strip_prefix("file://").filter(|path| path.ends_with(".wasm")) {
            return percent_decode_str(path).decode_utf8_lossy().into_owned();
        }
        let url = if url.contains("://") { url.into() } else { format!("registry://{url}") };
        if let Some((_, file)) = self.0.iter().find(|(known, _)| *known == url) {
            return file.clone();
        }
        let file = unused(&stem(&url), ".wasm", self.0.iter().map(|(_, file)| file));
        self.0.push((url, file.clone()));
        file
    }

    pub fn downloads(&self) -> Vec<String> {
        let command = |(url, file): &(String, String)| {
            format!("kwctl pull --output-path {file} '{}'", url.replace('\'', r"'\''"))
        };
        self.0.iter().map(command).collect()
    }
}

/// `pod-privileged-v1.0.0` for `registry://ghcr.io/kubewarden/policies/pod-privileged:v1.0.0`.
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
