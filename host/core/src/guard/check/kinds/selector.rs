//! Whether a workload's selector selects the pods that it makes.

use std::borrow::Cow;

use crate::guard::{check::place::Place, tree::Keyed};

pub const MISMATCH: &str = "the selector must match the template's labels";

pub type Labels<'a> = Keyed<'a, Cow<'a, str>>;

pub fn labels(map: Place<'_>) -> Labels<'_> {
    map.entries().map(|(key, value)| (key, value.text())).collect()
}

/// Whether `labels` has every entry of the map `wanted`.
pub fn includes(labels: &Labels<'_>, wanted: Place<'_>) -> bool {
    wanted.entries().all(|(key, value)| labels.get(&*key).is_some_and(|has| *has == value.text()))
}

pub fn matches(selector: Place<'_>, labels: &Labels<'_>) -> bool {
    let holds = |requirement: Place<'_>| {
        let label = labels.get(&*requirement.get("key").text());
        let is_listed =
            || requirement.get("values").items().any(|value| label == Some(&value.text()));
        match &*requirement.get("operator").text() {
            "In" => is_listed(),
            "NotIn" => !is_listed(),
            "Exists" => label.is_some(),
            "DoesNotExist" => label.is_none(),
            _ => true,
        }
    };
    includes(labels, selector.get("matchLabels"))
        && selector.get("matchExpressions").items().all(holds)
}
