//! The `required` and `enum` of built-in kinds that have no rules of their own here.
//!
//! The API server publishes both but validates by code, which often asks less: a required number
//! may be absent, and a whole `status` go unchecked. So they are trusted only for the kinds below,
//! and only for strings and lists.

use crate::{
    guard::check::place::Place,
    schema::{Expect, Shape},
};

const ENFORCED: &[(&str, &[&str])] = &[
    ("", &["Endpoints", "LimitRange", "PersistentVolume", "ResourceQuota"]),
    ("discovery.k8s.io", &["EndpointSlice"]),
    ("networking.k8s.io", &["IngressClass"]),
    ("node.k8s.io", &["RuntimeClass"]),
    ("rbac.authorization.k8s.io", &["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"]),
    ("scheduling.k8s.io", &["PriorityClass"]),
    ("storage.k8s.io", &["StorageClass"]),
];

/// Published as required, but defaulted or allowed to be empty.
const OPTIONAL: &[&str] = &["apiGroup", "endpoints", "limits"];

/// Checked elsewhere, discarded, or behind a feature gate.
const PASSED_OVER: &[&str] = &["metadata", "status", "hints"];

pub(super) fn check<'a>(root: Place<'a>, shape: Shape<'a>, group: &str, kind: &str) {
    let is_enforced = ENFORCED.iter().any(|it| it.0 == group && it.1.contains(&kind));
    if is_enforced && root.request().subresource().is_empty() {
        walk(root, shape);
    }
}

fn walk<'a>(place: Place<'a>, shape: Shape<'a>) {
    if let Some(constraints) = shape.constraints().filter(|_| !place.is_blank()) {
        if let Some((choices, quoted)) = &constraints.choices {
            let is_listed = choices.root().items().any(|it| it.as_str() == Some(place.text()));
            place.require(is_listed, format_args!("the schema requires one of {quoted}"));
        }
        // A newer API server may publish more that it does not enforce.
        for key in constraints.required.iter().filter(|_| !place.is_newer_server()) {
            let expect = shape.field(key).map(Shape::expect);
            if matches!(expect, Some(Expect::String | Expect::List)) && !OPTIONAL.contains(&&**key)
            {
                let field = place.get(key);
                field.require(!field.is_blank(), "the schema requires this field");
            }
        }
    }
    match shape.item() {
        Some(item) => place.each_changed_item(|place| walk(place, item)),
        None => place.each_changed_entry(|key, place| {
            let field = shape.field(key).filter(|_| !PASSED_OVER.contains(&key));
            field.into_iter().for_each(|shape| walk(place, shape))
        }),
    }
}
