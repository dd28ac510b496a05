//! Ephemeral containers, as they are written to their subresource.

use super::{container, probes, spec::ACROSS_CONTAINERS, visit::lasting_containers};
use crate::guard::{
    check::{
        place::Place,
        rule::{self, Rule::*, Rules},
    },
    path::Segment,
    tree::Set,
    view::View,
};

/// For the list `ephemeralContainers`.
pub const CONTAINERS: Rules = &[
    Each(&[container::COMMON, Fields(FIELDS), Relaxable(&[Check(no_handlers)])]),
    Check(fit_stored_spec),
];

const FIELDS: &[(&str, Rules)] = &[
    ("targetContainerName", &[Text]),
    ("ports", UNSET),
    (
        "resources",
        &[Fields(&[("limits", UNSET), ("requests", UNSET), ("claims", &[Since(34, UNSET)])])],
    ),
    ("resizePolicy", &[Since(33, UNSET)]),
    ("restartPolicy", &[Before(34, &[Check(container::no_restart_policy)])]),
    ("volumeMounts", &[Each(&[Fields(&[("subPath", BLANK), ("subPathExpr", BLANK)])])]),
];

const NOT_HERE: &str = "an ephemeral container cannot have it";
const BLANK: Rules = &[Forbidden(NOT_HERE)];
const UNSET: Rules = &[Check(|field| field.require(!field.is_set(), NOT_HERE))];

fn no_handlers(container: Place<'_>) {
    probes::handlers(container).for_each(|handler| handler.refuse(NOT_HERE));
}

/// The API server discards changes to the rest of the spec.
fn fit_stored_spec(list: Place<'_>) {
    let root = Place::root(list.run);
    let spec = root.child(Segment::Key("spec".into()), root.get("spec").stored().map(View::Given));
    rule::apply(spec, ACROSS_CONTAINERS);

    let names = Set::from_iter(lasting_containers(spec).map(|it| it.get("name").text()));
    for target in list.items().map(|container| container.get("targetContainerName")) {
        let exists = target.is_blank() || names.contains(&target.text());
        target.require(exists, "no container or init container has this name");
    }
}
