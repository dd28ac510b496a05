//! Turns Kubewarden's policies into a config. `docs/kubewarden.md` has the mapping.

mod fields;
mod grants;
mod modules;
mod policy;
mod read;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use read::Source;
use serde_json::{Value, json};
use wadmit_core::{config, yaml};

use self::{modules::Modules, read::Entry};

pub struct Imported {
    /// YAML that [`config::Source::parse`] accepts.
    pub config: String,
    /// The policies that are not in it, each with the reason.
    pub left_out: Vec<String>,
    /// What was not carried over, and what now behaves otherwise.
    pub warnings: Vec<String>,
    /// Shell commands that fetch the modules.
    pub downloads: Vec<String>,
}

/// What is gathered while the policies are converted.
#[derive(Clone)]
struct Import<'a> {
    /// Where Kubewarden is installed.
    home: &'a str,
    modules: Modules,
    paths: Vec<String>,
    /// Each text once, with the policies that it is about.
    warnings: Vec<(String, Vec<String>)>,
}

/// Why a policy cannot be converted.
enum Refusal {
    /// Kubewarden would not take it either.
    Invalid(String),
    Unsupported(String),
}

impl Import<'_> {
    fn warn(&mut self, label: &str, text: impl Into<String>) {
        let text = text.into();
        match self.warnings.iter_mut().find(|(known, _)| *known == text) {
            Some((_, labels)) if labels.iter().any(|known| known == label) => {}
            Some((_, labels)) => labels.push(label.into()),
            None => self.warnings.push((text, vec![label.into()])),
        }
    }
}

/// `home` is the namespace that Kubewarden is installed in. An error has one problem a line.
pub fn kubewarden(sources: &[Source], home: &str) -> Result<Imported, String> {
    let mut import =
        Import { home, modules: Modules::default(), paths: Vec::new(), warnings: Vec::new() };
    let (mut entries, mut invalid) = (Vec::new(), Vec::new());
    for source in sources {
        match read::entries(source, &mut import) {
            Ok(found) => entries.extend(found),
            Err(problem) => invalid.push(problem.to_string()),
        }
    }
    if entries.is_empty() && invalid.is_empty() {
        return Err("found no policies; give a policies.yml or manifests of policies".into());
    }
    // Kubernetes calls mutating webhooks by the names of their configurations, which these were.
    entries.sort_by(|a, b| a.id.cmp(&b.id));

    let (mut webhooks, mut left_out) = (Vec::new(), Vec::new());
    for entry in &entries {
        // A policy that is left out must leave no warnings or downloads behind.
        let mut attempt = import.clone();
        match policy::webhook(entry, &mut attempt).and_then(loadable) {
            Ok(webhook) => {
                webhooks.push(webhook);
                import = attempt;
            }
            Err(Refusal::Unsupported(why)) => left_out.push(format!("{}: {why}", entry.describe())),
            Err(Refusal::Invalid(why)) => invalid.push(format!("{}: {why}", entry.describe())),
        }
    }
    if !invalid.is_empty() {
        return Err(invalid.join("\n"));
    }

    let mut config = json!({"version": 1});
    if entries.iter().any(Entry::is_manifest) {
        config["exempt"] = json!({"system": false});
        import.warn("all policies", EXEMPTIONS);
    }
    config["webhooks"] = webhooks.into();
    let warnings = import.warnings.iter();
    Ok(Imported {
        config: yaml::to_string(&config),
        left_out,
        warnings: warnings.map(|(text, labels)| format!("{}: {text}", labels.join(", "))).collect(),
        downloads: import.modules.downloads(),
    })
}

const EXEMPTIONS: &str = "they still cover kube-system, as in Kubewarden; take out `exempt.system: \
    false` to spare it, which is safer. They no longer see wadmit's own namespace, updates that only \
    remove finalizers, or, under failurePolicy: Fail, what a cluster needs to start";

/// Kubernetes takes some rules and selectors that wadmit refuses as mistakes.
fn loadable(webhook: Value) -> Result<Value, Refusal> {
    let text = yaml::to_string(&json!({"webhooks": [&webhook]}));
    let Err(problems) = config::Source::parse(text.as_bytes(), Path::new("")) else {
        return Ok(webhook);
    };
    // The place is in a file that nobody sees.
    let reasons = problems
        .lines()
        .iter()
        .map(|line| line.split_once("webhooks[0].").map_or(line.as_str(), |(_, reason)| reason));
    Err(Refusal::Unsupported(reasons.collect::<Vec<_>>().join("; ")))
}

/// `stem` and `ending` with a number between them, if that is needed to differ from all of `taken`.
fn unused<'a>(stem: &str, ending: &str, taken: impl Iterator<Item = &'a String> + Clone) -> String {
    let numbered = (2..).map(|number| format!("{stem}-{number}{ending}"));
    let mut names = std::iter::once(format!("{stem}{ending}")).chain(numbered);
    names.find(|name| taken.clone().all(|used| used != name)).expect("numbers never run out")
}
