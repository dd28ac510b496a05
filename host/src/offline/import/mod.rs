//! Turns Kubewarden's policies into a config. `docs/kubewarden.md` has the mapping.

mod error;
mod fields;
pub(super) mod gatekeeper;
mod grants;
mod modules;
mod output;
mod policy;
mod read;
mod state;
#[cfg(test)]
mod tests;

pub use gatekeeper::gatekeeper;
pub use output::Imported;
pub use read::Source;
use serde_json::json;
use wadmit_core::yaml;

use self::{
    error::{ImportError, PolicyError},
    output::{EXEMPTIONS, loadable, warn_of_kube_system},
    read::Entry,
    state::ImportState,
};

pub fn kubewarden(sources: &[Source], kubewarden_namespace: &str) -> Result<Imported, ImportError> {
    let mut import = ImportState { own_namespace: kubewarden_namespace, ..ImportState::default() };
    let (mut entries, mut invalid) = (Vec::new(), Vec::new());
    for source in sources {
        match read::entries(source, &mut import) {
            Ok(found) => entries.extend(found),
            Err(problem) => invalid.push(problem.to_string()),
        }
    }
    if entries.is_empty() && invalid.is_empty() {
        return Err(ImportError::NoPolicies);
    }
    // Kubernetes calls mutating webhooks by the names of their configurations, which these were.
    entries.sort_by(|a, b| a.id.cmp(&b.id));

    let (mut webhooks, mut left_out) = (Vec::new(), Vec::new());
    for entry in &entries {
        // A policy that is left out must leave no warnings or downloads behind.
        let mut draft = import.clone();
        match policy::webhook(entry, &mut draft).and_then(|webhook| loadable(webhook, &draft)) {
            Ok((webhook, loaded)) => {
                webhooks.push(webhook);
                import = draft;
                warn_of_kube_system(&loaded, &entry.label(), &mut import);
            }
            Err(PolicyError::Unsupported(why)) => {
                left_out.push(format!("{}: {why}", entry.describe()))
            }
            Err(PolicyError::Invalid(why)) => invalid.push(format!("{}: {why}", entry.describe())),
        }
    }
    if !invalid.is_empty() {
        return Err(ImportError::Invalid(invalid));
    }

    let mut config = json!({"version": 1});
    if entries.iter().any(Entry::is_manifest) {
        config["exempt"] = json!({"system": false});
        import.warn("all policies", EXEMPTIONS);
    }
    let sources = import.modules.sources();
    if !sources.is_empty() {
        config["sources"] = sources.into();
        import.warn("all policies", SOURCES);
    }
    config["webhooks"] = webhooks.into();
    Ok(Imported {
        config: yaml::to_string(&config),
        left_out,
        warnings: import.warning_lines(),
        downloads: import.modules.downloads(),
    })
}

const SOURCES: &str =
    "`sources` has no login, CA or `verify`; add those that the policy server had";
