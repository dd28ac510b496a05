//! What is gathered while the policies are converted.

use super::modules::{Modules, unused};

#[derive(Clone, Default)]
pub(super) struct ImportState<'a> {
    /// Where the engine that the policies come from is installed.
    pub own_namespace: &'a str,
    pub modules: Modules,
    pub paths: Vec<String>,
    /// Each text once, with the policies that it is about.
    pub warnings: Vec<(String, Vec<String>)>,
}

impl ImportState<'_> {
    /// `/validate/ID`, or one like it that is free and valid for Kubernetes.
    pub fn new_path(&mut self, id: &str) -> String {
        let id = id.to_ascii_lowercase();
        let labels = id.split('.').map(|part| {
            part.replace(|c: char| !c.is_ascii_alphanumeric(), "-").trim_matches('-').to_owned()
        });
        let labels: Vec<_> = labels.filter(|label| !label.is_empty()).collect();
        let stem = if labels.is_empty() { "policy".into() } else { labels.join(".") };
        let path = unused(&format!("/validate/{stem}"), "", self.paths.iter());
        self.paths.push(path.clone());
        path
    }

    pub fn warning_lines(&self) -> Vec<String> {
        self.warnings
            .iter()
            .map(|(text, labels)| format!("{}: {text}", labels.join(", ")))
            .collect()
    }

    pub fn warn(&mut self, label: &str, text: impl Into<String>) {
        let text = text.into();
        match self.warnings.iter_mut().find(|(known, _)| *known == text) {
            Some((_, labels)) if labels.iter().any(|known| known == label) => {}
            Some((_, labels)) => labels.push(label.into()),
            None => self.warnings.push((text, vec![label.into()])),
        }
    }
}
