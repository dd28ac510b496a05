//! What is gathered while the policies are converted.

use super::modules::Modules;

#[derive(Clone, Default)]
pub(super) struct ImportState<'a> {
    pub kubewarden_namespace: &'a str,
    pub modules: Modules,
    pub paths: Vec<String>,
    /// Each text once, with the policies that it is about.
    pub warnings: Vec<(String, Vec<String>)>,
}

impl ImportState<'_> {
    pub fn warn(&mut self, label: &str, text: impl Into<String>) {
        let text = text.into();
        match self.warnings.iter_mut().find(|(known, _)| *known == text) {
            Some((_, labels)) if labels.iter().any(|known| known == label) => {}
            Some((_, labels)) => labels.push(label.into()),
            None => self.warnings.push((text, vec![label.into()])),
        }
    }
}
