//! The fields that say which item of a list is which.

use super::fingerprint::Fingerprints;
use crate::{
    guard::{
        path::{self, Path},
        view::View,
    },
    json::{Kind, Node},
    schema::Shape,
};

/// A path of keys, and the text to assume if an item lacks it. With none, the item has no key.
type Field<'s> = (&'s str, Option<&'s str>);

/// Ways to tell items apart, the strictest first.
type Keys = &'static [&'static [Field<'static>]];

const fn must(path: &str) -> Field<'_> {
    (path, None)
}

const fn may(path: &str) -> Field<'_> {
    (path, Some(""))
}

const PROTOCOL: Field<'static> = ("protocol", Some("TCP"));

const TOLERATION: Keys = &[
    &[may("key"), may("effect"), ("operator", Some("Equal")), may("value")],
    &[may("key"), may("effect")],
];
const ENV_FROM: Keys = &[
    &[may("configMapRef/name"), may("secretRef/name"), may("prefix")],
    &[may("configMapRef/name"), may("secretRef/name")],
];
const PROJECTION: Keys = &[&[
    may("configMap/name"),
    may("secret/name"),
    may("serviceAccountToken/path"),
    may("clusterTrustBundle/path"),
    may("podCertificate/signerName"),
]];
pub(super) const NAME: Key<'static> = Key(&[must("name")]);

/// Tried in order. An entry applies if the list has its name (or it names none) and every given
/// item has the required fields of its first key.
const KNOWN: &[(&str, Keys)] = &[
    ("tolerations", TOLERATION),
    ("taints", TOLERATION),
    ("envFrom", ENV_FROM),
    ("ports", &[&[must("port"), PROTOCOL]]),
    ("conditions", &[&[must("type")]]),
    ("ownerReferences", &[&[must("uid")]]),
    ("subjects", &[&[must("name"), may("kind"), may("namespace")]]),
    ("managedFields", &[&[must("manager"), may("operation"), may("subresource")]]),
    ("", &[&[must("mountPath")]]),
    ("", &[&[must("devicePath")]]),
    ("", &[&[must("containerPort"), PROTOCOL]]),
    ("", &[&[must("topologyKey"), must("whenUnsatisfiable")]]),
    ("", &[&[must("name"), may("kind"), may("namespace")], &[must("name")]]),
    ("", &[&[must("key"), may("operator"), may("path")], &[must("key")]]),
    ("", &[&[must("id")]]),
    ("", &[&[must("ip")]]),
    ("", &[&[must("host"), may("path"), may("port")], &[must("host"), may("path")]]),
    ("", &[&[must("path")]]),
];

pub(in crate::guard) struct Identity<'s> {
    /// From the schema or the items themselves; empty if there is none.
    own: Vec<Field<'s>>,
    known: Keys,
    /// Two ports cannot share a name, so a port that keeps its name is the same port.
    pub(super) name_first: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Key<'k>(&'k [Field<'k>]);

impl<'s> Identity<'s> {
    /// `None` if the items of the list at `path` have nothing that names them.
    pub fn of(path: &Path<'_>, given: &[Node<'s>], shape: Option<Shape<'s>>) -> Option<Self> {
        if !given.iter().all(|item| item.kind() == Kind::Map) {
            return None;
        }
        let list = path::key(path, 0);
        let name_first = list == "ports";
        let declared: Vec<_> = shape.into_iter().flat_map(Shape::list_keys).collect();
        if !declared.is_empty() {
            let own = declared.into_iter().map(|(name, default)| (name, Some(default))).collect();
            return Some(Self { own, known: &[], name_first });
        }
        if list == "sources" && path::key(path, 1) == "projected" {
            return Some(Self { own: Vec::new(), known: PROJECTION, name_first });
        }
        let all_have = |(field, default): &Field<'_>| {
            let has =
                |item: &Node<'_>| View::Given(*item).find(field).is_some_and(|v| !v.is_container());
            default.is_some() || given.iter().all(has)
        };
        let applies = |(name, keys): &&(&str, Keys)| {
            (name.is_empty() || *name == list) && keys[0].iter().all(all_have)
        };
        if let Some((_, known)) = KNOWN.iter().find(applies) {
            return Some(Self { own: Vec::new(), known, name_first });
        }
        let own = must(only_naming_field(*given.first()?)?);
        all_have(&own).then(|| Self { own: vec![own], known: &[], name_first })
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = Key<'_>> {
        let own = Some(self.own.as_slice()).filter(|own| !own.is_empty());
        own.into_iter().chain(self.known.iter().copied()).map(Key)
    }
}

/// A field such as `groupName`, if the item has just one.
fn only_naming_field(item: Node<'_>) -> Option<&str> {
    let names = |key: &str| ["Name", "ID", "Id", "Key"].iter().any(|end| key.ends_with(end));
    let mut fields = item.entries().map(|(key, _)| key).filter(|key| names(key));
    match (fields.next(), fields.next()) {
        (Some(std::borrow::Cow::Borrowed(field)), None) => Some(field),
        _ => None,
    }
}

impl Key<'_> {
    pub fn of(self, item: View<'_>, fingerprints: &mut Fingerprints) -> Option<u64> {
        if item.kind() != Kind::Map {
            return None;
        }
        self.0.iter().try_fold(0, |sum, (field, default)| {
            let part = match item.find(field) {
                Some(value) => fingerprints.of(value),
                None => fingerprints.of_text((*default)?),
            };
            Some(fingerprints.hash((sum, part)))
        })
    }
}
