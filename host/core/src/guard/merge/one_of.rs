//! Fields that exclude each other, so that keeping one beside the plugin's would be a blend.

use std::borrow::Cow;

use crate::{
    guard::{
        path::{self, Path},
        tree::Keyed,
        view::View,
    },
    json::{Kind, Node},
    schema::Shape,
};

/// Their value says which other fields belong.
const DISCRIMINATORS: [&str; 2] = ["type", "operator"];

/// Maps whose keys are the user's, so that a key named `type` or `value` means nothing.
const FREE_FORM: [&str; 7] =
    ["labels", "annotations", "matchLabels", "nodeSelector", "data", "stringData", "binaryData"];

/// Exclusive wherever they meet.
const ALWAYS: &[&[&str]] = &[
    &["value", "valueFrom"],
    &["subPath", "subPathExpr"],
    &["resourceClaimName", "resourceClaimTemplateName"],
    &["minAvailable", "maxUnavailable"],
    &["value", "averageValue", "averageUtilization"],
    &["ipBlock", "podSelector"],
    &["ipBlock", "namespaceSelector"],
    HANDLERS,
    REFERENCES,
    ENV_SOURCES,
];

/// Exclusive in a map under the first name.
const UNDER: &[(&str, [&str; 2])] = &[
    ("backend", ["service", "resource"]),
    ("defaultBackend", ["service", "resource"]),
    ("port", ["name", "number"]),
    ("clientConfig", ["url", "service"]),
    ("clusterTrustBundle", ["name", "signerName"]),
    ("clusterTrustBundle", ["name", "labelSelector"]),
];

/// A kept field and a field that the plugin sets which contradict each other, each with the JSON
/// that it must have for that; empty for any.
const CONTRADICTIONS: &[[(&str, &str); 2]] = &[
    // Without its operator a toleration means `Equal`, which takes the value `Exists` forbids.
    [("operator", r#""Exists""#), ("value", "")],
    [("operator", r#""Exists""#), ("values", "")],
    [("tolerationSeconds", ""), ("effect", "")],
    [("type", r#""Recreate""#), ("rollingUpdate", "")],
    [("type", r#""OnDelete""#), ("rollingUpdate", "")],
    [("privileged", "true"), ("allowPrivilegeEscalation", "false")],
    [("hostPID", "true"), ("shareProcessNamespace", "true")],
];

const HANDLERS: &[&str] = &["exec", "httpGet", "tcpSocket", "grpc", "sleep"];
const ENV_SOURCES: &[&str] = &["configMapRef", "secretRef"];
const REFERENCES: &[&str] =
    &["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"];

/// Of pod volumes, persistent volumes and projections.
#[rustfmt::skip]
const VOLUME_SOURCES: &[&str] = &[
    "awsElasticBlockStore", "azureDisk", "azureFile", "cephfs", "cinder", "clusterTrustBundle",
    "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "fc", "flexVolume", "flocker",
    "gcePersistentDisk", "gitRepo", "glusterfs", "hostPath", "image", "iscsi", "local", "nfs",
    "persistentVolumeClaim", "photonPersistentDisk", "podCertificate", "portworxVolume",
    "projected", "quobyte", "rbd", "scaleIO", "secret", "serviceAccountToken", "storageos",
    "vsphereVolume",
];

/// A given map, and what tells which of its fields exclude each other.
pub(super) struct Sides<'s, 'a> {
    pub path: &'s Path<'a>,
    pub object: Node<'a>,
    pub shape: Option<Shape<'s>>,
    pub given: Node<'a>,
}

impl Sides<'_, '_> {
    /// Whether the fields that were `kept` against the plugin's will make `merged` a blend.
    pub fn clash(&self, kept: &[(Cow<'_, str>, Node<'_>)], merged: View<'_>) -> bool {
        let field = path::key(self.path, 0);
        if FREE_FORM.contains(&field) {
            return false;
        }
        if DISCRIMINATORS.iter().any(|key| merged.get(key).is_some_and(View::is_changed)) {
            return true;
        }
        let kept: Keyed<'_, Node<'_>> =
            kept.iter().map(|(key, old)| ((**key).into(), *old)).collect();
        let given: Keyed<'_, Node<'_>> = self.given.entries().collect();
        let is_new = |key: &str| given.get(key).is_none_or(|old| old.is_null());
        let gained = |key: &str| is_new(key) && merged.get(key).is_some();
        let split = |group: &[&str]| {
            group.iter().any(|key| kept.contains_key(*key)) && group.iter().any(|key| gained(key))
        };
        let has = |value: Option<Node<'_>>, json: &str| {
            json.is_empty() || value.is_some_and(|v| v.raw() == json)
        };
        let contradicts = |[(old, was), (new, is)]: &[(&str, &str); 2]| {
            kept.get(*old).is_some_and(|old| has(Some(*old), was))
                && merged.get(new).is_some_and(|new| new.is_changed() && has(new.node(), is))
        };
        if CONTRADICTIONS.iter().any(contradicts)
            || ALWAYS.iter().any(|group| split(group))
            || UNDER.iter().any(|(name, group)| *name == field && split(group))
            || self.shape.is_some_and(|shape| split(&Vec::from_iter(shape.one_of())))
        {
            return true;
        }

        // Where every map-valued field is a side, one that is newer than this host counts too.
        let Some((known, open)) = self.sources() else { return false };
        let sides = |keys: &mut dyn Iterator<Item = &str>| {
            keys.fold((false, false), |(_, any_known), key| {
                (true, any_known || known.contains(&key))
            })
        };
        let is_gained_map =
            |(key, value): &(Cow<'_, str>, View<'_>)| value.kind() == Kind::Map && is_new(key);
        let new: Vec<_> = merged.entries().filter(is_gained_map).collect();
        let (lost, lost_known) = sides(
            &mut kept.iter().filter(|(_, old)| old.kind() == Kind::Map).map(|(key, _)| &**key),
        );
        let (won, won_known) = sides(&mut new.iter().map(|(key, _)| &**key));
        (lost_known && won_known) || (open && lost && won && (lost_known || won_known))
    }

    /// Whether a Service's new `type` was meant to take with it node ports that were kept.
    pub fn strands_node_port(&self, dropped_beneath: &[String], merged: View<'_>) -> bool {
        self.path.len() == 1
            && merged.get("type").is_some_and(View::is_changed)
            && dropped_beneath.iter().any(|pointer| pointer.ends_with("/nodePort"))
    }

    /// The map-valued sides known for this place, and whether every map-valued field is one.
    fn sources(&self) -> Option<(&'static [&'static str], bool)> {
        if path::is_item(self.path) {
            return Some(match path::key(self.path, 1) {
                "envFrom" => (ENV_SOURCES, true),
                "volumes" | "sources" => (VOLUME_SOURCES, true),
                _ => (VOLUME_SOURCES, false),
            });
        }
        match path::key(self.path, 0) {
            "valueFrom" => Some((REFERENCES, true)),
            "postStart" | "preStop" => Some((HANDLERS, true)),
            probe if probe.ends_with("Probe") => Some((HANDLERS, true)),
            "volume" | "volumeSource" => Some((VOLUME_SOURCES, false)),
            "spec" if self.path.len() == 1 => {
                let is_volume = self.object.text("kind").as_deref() == Some("PersistentVolume");
                is_volume.then_some((VOLUME_SOURCES, false))
            }
            _ => None,
        }
    }
}
