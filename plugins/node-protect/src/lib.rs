//! Keeps tenants from changing protected node labels and annotations.

mod settings;

use wadmit_sdk::{Field, Operation, Request, Result, allow, deny};

use settings::{Forbidden, Settings};

wadmit_sdk::plugin!(admit);

fn admit(request: &Request, settings: &Settings) -> Result {
    let updates_node = request.operation() == Operation::Update
        && (request.group(), request.kind()) == ("", "Node");
    if !updates_node || !binds(request, settings) {
        return allow();
    }
    let (old, new) = (request.old_object(), request.object());
    let labels = breaches("label", &settings.forbidden_labels, old.labels(), new.labels());
    let annotations = breaches(
        "annotation",
        &settings.forbidden_annotations,
        old.annotations(),
        new.annotations(),
    );
    match [labels, annotations].concat() {
        none if none.is_empty() => allow(),
        breaches => deny(breaches.join("; ")),
    }
}

fn binds(request: &Request, settings: &Settings) -> bool {
    let user = request.user();
    let in_any = |groups: &[String]| {
        request.user_groups().any(|group| groups.iter().any(|listed| listed == group))
    };
    // A node cannot join if its kubelet or its network plugin is held back.
    let runs_nodes = user.starts_with("system:node:")
        || user.starts_with("system:serviceaccount:kube-system:")
        || request.user_groups().any(|group| group == "system:nodes");
    let listed =
        settings.user_names.iter().any(|name| name == user) || in_any(&settings.user_groups);
    listed && !runs_nodes && !in_any(&settings.ignore_user_with_groups)
}

/// A sentence for each protected key that differs between two maps.
fn breaches(noun: &str, forbidden: &Forbidden, old: Field, new: Field) -> Vec<String> {
    let written = new.entries().filter(|(key, value)| old.get(key) != *value);
    let written =
        written.map(|(key, _)| (key, if old.get(key).exists() { "changed" } else { "added" }));
    let removed = old.entries().filter(|(key, value)| value.exists() && !new.get(key).exists());
    written
        .chain(removed.map(|(key, _)| (key, "removed")))
        .filter(|(key, _)| forbidden.covers(key))
        .map(|(key, done)| format!("the node {noun} {key} is protected and cannot be {done}"))
        .collect()
}

#[cfg(test)]
mod tests;
