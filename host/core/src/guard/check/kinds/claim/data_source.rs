//! What a claim's volume is filled from.

use std::borrow::Cow;

use crate::guard::{
    check::{
        formats::{DNS_LABEL, DNS_SUBDOMAIN},
        place::Place,
        rule::{self, Rule::*, Rules},
        unchanged::FROZEN,
    },
    view::View,
};

/// A source that the API server drops must still be decoded.
pub const TYPES: Rules = &[Fields(&[("apiGroup", &[Text]), ("kind", &[Text]), ("name", &[Text])])];

/// The two fields of a spec that name it. The API server copies either to the other.
pub struct DataSource<'a> {
    spec: Place<'a>,
    source: Option<Place<'a>>,
    reference: Option<Place<'a>>,
}

impl<'a> DataSource<'a> {
    pub fn written(spec: Place<'a>) -> Self {
        let field = |key| Some(spec.get(key)).filter(|field| field.is_set());
        Self { spec, source: field("dataSource"), reference: field("dataSourceRef") }
    }

    /// Unless the stored claim has one, the API server drops a reference to another namespace, and
    /// a lone `dataSource` that is neither a claim nor a snapshot.
    pub fn kept(spec: Place<'a>) -> Self {
        let Self { source, reference, .. } = Self::written(spec);
        let is_stored = stored(spec).is_some();
        let reference = reference.filter(|it| is_stored || it.get("namespace").is_blank());
        let is_native = |source: &Place<'_>| {
            matches!(
                (&*source.get("apiGroup").text(), &*source.get("kind").text()),
                ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot")
            )
        };
        let source = source.filter(|it| is_stored || reference.is_some() || is_native(it));
        Self { spec, source, reference }
    }

    pub fn check(&self) {
        self.source.into_iter().chain(self.reference).for_each(names_object);
        let Some(reference) = self.reference else { return };
        let namespace = reference.get("namespace");
        rule::apply(namespace, &[Is(&DNS_LABEL)]);
        if let Some(source) = self.source {
            source.require(namespace.is_blank(), "it cannot go with a dataSourceRef's namespace");
            let is_same = object(source.value) == object(reference.value);
            source.require(is_same, "it must name the same object as dataSourceRef");
        }
    }

    pub fn check_unchanged(&self) {
        let (now, stored) = (self.reference.or(self.source), stored(self.spec));
        let namespace = self.reference.and_then(|it| it.value?.text("namespace"));
        let is_same = object(now.and_then(|it| it.value)) == object(stored)
            && namespace == stored.and_then(|it| it.text("namespace"));
        now.unwrap_or(self.spec.get("dataSource")).require(is_same, FROZEN);
    }
}

fn stored(spec: Place<'_>) -> Option<View<'_>> {
    let spec = View::Given(spec.stored()?);
    spec.get("dataSourceRef").or(spec.get("dataSource"))
}

/// To Kubernetes an empty group differs from an absent one.
fn object(source: Option<View<'_>>) -> [Option<Cow<'_, str>>; 3] {
    ["apiGroup", "kind", "name"].map(|key| source?.text(key))
}

fn names_object(source: Place<'_>) {
    let [group, kind, name] = ["apiGroup", "kind", "name"].map(|key| source.get(key));
    rule::apply(group, &[Is(&DNS_SUBDOMAIN)]);
    rule::apply(kind, &[Required]);
    rule::apply(name, &[Required]);
    kind.require(
        !group.is_blank() || kind.text() == "PersistentVolumeClaim",
        "without an apiGroup it must be PersistentVolumeClaim",
    );
}
