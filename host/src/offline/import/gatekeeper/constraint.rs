//! One constraint as a webhook.

use serde::Deserialize;
use serde_json::{Value, json};
use wadmit_core::config::Mode;

use super::{inventory, matching, template::Template};
use crate::offline::{
    import::{
        error::PolicyError, fields::Fields, grants::ContextAwareResource, state::ImportState,
    },
    manifest::text,
};

/// What Gatekeeper's Config and SyncSets say for every constraint.
#[derive(Default)]
pub(super) struct Surroundings {
    excluded_namespaces: Vec<String>,
    synced: Vec<ContextAwareResource>,
}

impl Surroundings {
    pub fn learn(&mut self, spec: &Value) {
        let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
        for entry in items(&spec["match"]) {
            if items(&entry["processes"]).iter().any(|it| it == "*" || it == "webhook") {
                let names = items(&entry["excludedNamespaces"]);
                self.excluded_namespaces
                    .extend(names.iter().filter_map(|it| it.as_str().map(Into::into)));
            }
        }
        for kind in [items(&spec["sync"]["syncOnly"]), items(&spec["gvks"])].concat() {
            let [group, version, kind] = ["/group", "/version", "/kind"].map(|it| text(&kind, it));
            self.synced.push(inventory::kind(group, version, kind));
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ScopedAction {
    action: String,
    enforcement_points: Vec<Value>,
}

pub(super) fn webhook(
    constraint: &Value,
    label: &str,
    template: &Template,
    surroundings: &Surroundings,
    import: &mut ImportState<'_>,
) -> Result<Value, PolicyError> {
    let (kind, name) = (text(constraint, "/kind"), text(constraint, "/metadata/name"));
    if name.is_empty() {
        return Err(PolicyError::Invalid("it has no `metadata.name`".into()));
    }
    let path = import.new_path(&format!("{kind}-{name}"));
    let mut webhook = json!({"path": path, "type": "validating"});
    let exempt = json!({"namespaces": [import.own_namespace]});
    let mut warn = |text: String| import.warn(label, text);

    let mut spec =
        Fields::of(constraint.get("spec").filter(|it| !it.is_null()).unwrap_or(&json!({})))?;
    let criteria = Fields::of(&spec.take("match")?.unwrap_or(json!({})))?;
    matching::register(criteria, &surroundings.excluded_namespaces, &mut webhook, &mut warn)?;
    webhook["exempt"] = exempt;

    let mut plugin = json!({"name": name, "module": template.module});
    if let Some(parameters) = template.with_defaults(spec.take("parameters")?) {
        for pointer in template.undeclared(&parameters) {
            warn(format!("its template declares no parameter {pointer:?}; check the spelling"));
        }
        plugin["settings"] = parameters;
    }
    let lookups = inventory::lookups(template, &surroundings.synced, &mut warn);
    if !lookups.is_empty() {
        plugin["lookups"] = lookups.into();
    }
    match mode(&mut spec, &mut warn)? {
        Mode::Enforce => {}
        mode => plugin["mode"] = json!(mode),
    }
    // Gatekeeper denies on an error, and its registration waits this long.
    plugin["limits"] = json!({"timeout": "3s"});
    plugin["onFailure"] = "deny".into();
    spec.leftovers().for_each(warn);
    webhook["plugins"] = json!([plugin]);
    Ok(webhook)
}

fn mode(spec: &mut Fields, warn: &mut impl FnMut(String)) -> Result<Mode, PolicyError> {
    let of = |action: &str| match action {
        "deny" | "" => Ok(Mode::Enforce),
        "warn" => Ok(Mode::Warn),
        "dryrun" => Ok(Mode::Shadow),
        other => Err(PolicyError::Unsupported(format!("its action {other:?} is not known"))),
    };
    let action: String = spec.take("enforcementAction")?.unwrap_or_default();
    if action != "scoped" {
        return of(&action);
    }
    let is_admission = |point: &Value| {
        matches!(text(point, "/name"), "*" | "validation.gatekeeper.sh" | "vap.k8s.io")
    };
    let scoped: Vec<ScopedAction> = spec.require("scopedEnforcementActions")?;
    let scoped = scoped.iter().filter(|it| it.enforcement_points.iter().any(is_admission));
    let modes: Vec<_> = scoped.map(|it| of(&it.action)).collect::<Result<_, _>>()?;
    if modes.is_empty() {
        warn("none of its actions is for admission, so it gets `mode: shadow`".into());
    }
    Ok(modes.into_iter().min().unwrap_or(Mode::Shadow))
}
