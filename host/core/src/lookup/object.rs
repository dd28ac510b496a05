//! An object as it is cached: the text that a guest receives, and little else.
//!
//! Only the levels that are cut down get parsed. The rest stays raw, so numbers keep their digits
//! and no depth of nesting in one tenant's object can stop a whole watch.

use std::{collections::BTreeMap, sync::Arc};

use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};
use wadmit_sdk::__syntax::Cached;

use crate::selector::Selector;

/// One level of a JSON map.
type Fields<'a> = BTreeMap<String, &'a RawValue>;

pub struct Object {
    /// Empty if it is cluster-scoped.
    pub namespace: Box<str>,
    pub name: Box<str>,
    pub json: Arc<str>,
    /// A node's `os/arch`.
    pub platform: Option<Box<str>>,
    /// Places in `json`, since labels are half of a node and a copy would cost as much again.
    labels: Box<[Label]>,
    /// How many values it has at the pointers of its cache's `index`.
    pub(super) indexed: usize,
}

/// `"key":"value"`, from the key's first byte.
struct Label {
    start: u32,
    key_len: u16,
    value_len: u16,
}

impl Object {
    pub(super) fn new(text: &str, api_version: &str, kind: &str, cached: &Cached) -> Option<Self> {
        let granted = match cached {
            Cached::Only(only) => {
                Some(only.of(serde_json::from_str::<&RawValue>(text).ok()?.get()))
            }
            Cached::Whole | Cached::Node => None,
        };
        let mut fields: Fields = serde_json::from_str(granted.as_deref().unwrap_or(text)).ok()?;
        let mut metadata = map(fields.get("metadata").copied());
        metadata.remove("managedFields");
        let name = string(metadata.get("name").copied())?.into();
        let namespace = string(metadata.get("namespace").copied()).unwrap_or_default().into();

        let is_node = (api_version, kind) == ("v1", "Node");
        let mut replaced = vec![("apiVersion", raw(&api_version)), ("kind", raw(&kind))];
        if *cached == Cached::Node {
            keep(&mut metadata, &["name", "labels", "annotations"]);
            replaced.extend(cut_down_node(&fields));
            fields.clear();
        }
        // Written afresh so that no spacing stands between a label's key and its value.
        let labels = metadata.get("labels").map(|labels| raw(&map(Some(labels))));
        metadata.extend(labels.as_deref().map(|labels| ("labels".into(), labels)));
        replaced.push(("metadata", raw(&metadata)));
        fields.extend(replaced.iter().map(|(key, value)| (key.to_string(), &**value)));

        let json: Arc<str> = raw(&fields).get().into();
        let mut object =
            Self { namespace, name, labels: find_labels(&json), json, platform: None, indexed: 0 };
        object.platform = is_node.then(|| object.find_platform()).flatten();
        Some(object)
    }

    /// The same object with fewer fields, for an answer.
    pub(super) fn cut_to(&self, json: &str) -> Self {
        let (namespace, name) = (self.namespace.clone(), self.name.clone());
        Self {
            namespace,
            name,
            json: json.into(),
            platform: None,
            labels: Box::default(),
            indexed: 0,
        }
    }

    /// Label text needs no escapes, so what is in the JSON can be compared as it stands.
    pub fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        self.labels.iter().map(|at| {
            let (key, rest) = self.json[at.start as usize..].split_at(at.key_len.into());
            (key, &rest[r#"":""#.len()..][..at.value_len.into()])
        })
    }

    fn label(&self, key: &str) -> Option<&str> {
        self.labels().find(|(each, _)| *each == key).map(|(_, value)| value)
    }

    pub fn matches(&self, selector: &Selector) -> bool {
        selector.matches(|key| self.label(key))
    }

    /// The string, or else the JSON text, at a dotted path.
    fn field(&self, path: &str) -> Option<String> {
        let value = at(&self.json, path).filter(|value| value.get() != "null")?;
        string(Some(value)).or_else(|| Some(value.get().into()))
    }

    /// What it costs to keep, with an allowance for its allocations and its place in the indexes.
    pub fn bytes(&self) -> usize {
        // An entry of the `index` takes 24 bytes, in tree nodes that may be only half full.
        self.json.len() + 2 * self.name.len() + 32 * self.labels.len() + 56 * self.indexed + 320
    }

    /// A node that has only just registered may have its labels and no status yet.
    fn find_platform(&self) -> Option<Box<str>> {
        let read = |field: &str, label: &str| {
            let reported = self.field(field).filter(|value| !value.is_empty());
            reported.or_else(|| self.label(label).map(Into::into))
        };
        let arch = read("status.nodeInfo.architecture", "kubernetes.io/arch")?;
        let os = read("status.nodeInfo.operatingSystem", "kubernetes.io/os");
        Some(format!("{}/{arch}", os.as_deref().unwrap_or("linux")).into())
    }
}

/// A node's `spec` and `status`, without what is large (images) or changes with each heartbeat.
fn cut_down_node(node: &Fields) -> [(&'static str, Box<RawValue>); 2] {
    let mut spec = map(node.get("spec").copied());
    keep(&mut spec, &["taints", "unschedulable"]);

    let mut status = map(node.get("status").copied());
    let mut info = map(status.get("nodeInfo").copied());
    keep(&mut info, &["architecture", "operatingSystem", "kubeletVersion"]);
    let conditions = status.get("conditions").and_then(|list| Vec::deserialize(*list).ok());
    let mut conditions: Vec<Fields> = conditions.unwrap_or_default();
    conditions.retain(|each| string(each.get("type").copied()).as_deref() == Some("Ready"));
    conditions.iter_mut().for_each(|each| keep(each, &["type", "status"]));

    let (info, conditions) = (raw(&info), raw(&conditions));
    keep(&mut status, &["capacity", "allocatable"]);
    status.extend([("nodeInfo".into(), &*info), ("conditions".into(), &*conditions)]);
    [("spec", raw(&spec)), ("status", raw(&status))]
}

fn find_labels(json: &str) -> Box<[Label]> {
    let labels = map(at(json, "metadata.labels"));
    let strings = labels.iter().filter(|(_, value)| value.get().starts_with('"'));
    let places = strings.filter_map(|(key, value)| {
        let quote = value.get().as_ptr().addr() - json.as_ptr().addr();
        let key_len = raw(key).get().len() - 2;
        Some(Label {
            start: (quote - 2 - key_len).try_into().ok()?,
            key_len: key_len.try_into().ok()?,
            value_len: (value.get().len() - 2).try_into().ok()?,
        })
    });
    let mut all = Vec::with_capacity(labels.len());
    all.extend(places);
    all.into()
}

fn at<'a>(json: &'a str, path: &str) -> Option<&'a RawValue> {
    let step = |json: &'a str, key| serde_json::from_str::<Fields>(json).ok()?.remove(key);
    let mut keys = path.split('.');
    let first = step(json, keys.next()?)?;
    keys.try_fold(first, |value, key| step(value.get(), key))
}

fn map(value: Option<&RawValue>) -> Fields<'_> {
    value.and_then(|value| Fields::deserialize(value).ok()).unwrap_or_default()
}

fn string(value: Option<&RawValue>) -> Option<String> {
    String::deserialize(value?).ok()
}

fn keep(fields: &mut Fields, keys: &[&str]) {
    fields.retain(|key, _| keys.contains(&key.as_str()));
}

fn raw(value: &impl serde::Serialize) -> Box<RawValue> {
    to_raw_value(value).expect("strings and maps with string keys always serialise")
}
