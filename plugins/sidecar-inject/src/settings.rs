//! Which pods are chosen, and what they get.

use std::{collections::BTreeMap, marker::PhantomData};

use serde::{Deserialize, Deserializer, de::Error};
use wadmit_sdk::{Owner, Selector, Value, or_default};

use crate::template::{Scope, Text, substitute_all};

#[derive(Debug, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    pub selector: Option<Selector>,
    pub ancestor: Option<Ancestor>,
    #[serde(default = "default_opt_out", deserialize_with = "opt_out")]
    pub opt_out: Selector,
    #[serde(default, deserialize_with = "distinct")]
    pub containers: Vec<Item<Container>>,
    #[serde(default, deserialize_with = "distinct")]
    pub init_containers: Vec<Item<Container>>,
    #[serde(default, deserialize_with = "or_default")]
    pub init_containers_position: Position,
    #[serde(default, deserialize_with = "distinct")]
    pub volumes: Vec<Item<Named>>,
    #[serde(default, deserialize_with = "or_default")]
    pub labels: BTreeMap<String, Text>,
    #[serde(default, deserialize_with = "or_default")]
    pub annotations: BTreeMap<String, Text>,
    pub share_process_namespace: Option<bool>,
    pub target_containers: Option<Vec<String>>,
    #[serde(default, deserialize_with = "distinct")]
    pub env: Vec<Item<Named>>,
    #[serde(default, deserialize_with = "distinct")]
    pub volume_mounts: Vec<Item<Mount>>,
}

fn default_opt_out() -> Selector {
    "sidecar-inject=false".parse().expect("a valid selector")
}

fn opt_out<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Selector, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_else(default_opt_out))
}

impl<'de> Deserialize<'de> for Settings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let settings = Self::deserialize(deserializer)?;
        if settings.selector.is_none() && settings.ancestor.is_none() {
            return Err(Error::custom(
                "selector: no pod is chosen; give a selector ({} is every pod) or an ancestor",
            ));
        }
        if settings.opt_out == Selector::default() {
            return Err(Error::custom("optOut: an empty selector would opt every pod out"));
        }
        match repeated(settings.init_containers.iter().chain(&settings.containers)) {
            Some(name) => {
                Err(Error::custom(format!("containers: `{name}` is in initContainers too")))
            }
            None => Ok(settings),
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ancestor {
    group: String,
    kind: String,
}

impl Ancestor {
    pub fn is(&self, owner: Owner) -> bool {
        owner.kind == self.kind && owner.group() == self.group
    }
}

#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Position {
    First,
    #[default]
    Last,
}

/// What the items of one list must have.
pub trait Shape {
    /// The key that no two items share.
    const IDENTITY: &str = "name";
    const REQUIRED: &[&str];
}

#[derive(Debug)]
pub struct Named;
#[derive(Debug)]
pub struct Container;
#[derive(Debug)]
pub struct Mount;

impl Shape for Named {
    const REQUIRED: &[&str] = &["name"];
}

impl Shape for Container {
    const REQUIRED: &[&str] = &["name", "image"];
}

impl Shape for Mount {
    const IDENTITY: &str = "mountPath";
    const REQUIRED: &[&str] = &["name", "mountPath"];
}

/// A list item as Kubernetes spells it. It is not decoded, so fields of any version pass through.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Value", bound = "S: Shape")]
pub struct Item<S>(Value, PhantomData<S>);

impl<S: Shape> TryFrom<Value> for Item<S> {
    type Error = String;

    fn try_from(item: Value) -> Result<Self, String> {
        if let Some(key) =
            S::REQUIRED.iter().find(|key| item[**key].as_str().is_none_or(str::is_empty))
        {
            return Err(format!("`{key}` must be given, as a string"));
        }
        if let Some(bare) = unquoted(&item) {
            return Err(format!("{bare} must be a string: put it in quotes"));
        }
        substitute_all(&mut item.clone(), None)?;
        Ok(Self(item, PhantomData))
    }
}

impl<S: Shape> Item<S> {
    /// Apart from the rest, whose references need not resolve for a pod that has the item already.
    pub fn identity(&self, scope: &Scope) -> Result<String, String> {
        let mut identity = self.0[S::IDENTITY].clone();
        substitute_all(&mut identity, Some(scope))?;
        Ok(identity.as_str().unwrap_or_default().to_owned())
    }

    /// The item as it is for one pod.
    pub fn expand(&self, scope: &Scope) -> Result<Value, String> {
        let mut item = self.0.clone();
        substitute_all(&mut item, Some(scope))?;
        Ok(item)
    }
}

/// A variable's value or an argument that YAML made a number or a boolean. Kubernetes refuses those.
fn unquoted(item: &Value) -> Option<&Value> {
    let list = |key| item[key].as_array().into_iter().flatten();
    let values = list("env").chain([item]).map(|variable| &variable["value"]);
    values
        .chain(list("args"))
        .chain(list("command"))
        .find(|text| text.is_number() || text.is_boolean())
}

fn repeated<'s, S: Shape + 's>(items: impl Iterator<Item = &'s Item<S>>) -> Option<&'s str> {
    let names: Vec<_> = items.filter_map(|item| item.0[S::IDENTITY].as_str()).collect();
    (0..names.len()).find(|&at| names[..at].contains(&names[at])).map(|at| names[at])
}

fn distinct<'de, D: Deserializer<'de>, S: Shape>(
    deserializer: D,
) -> Result<Vec<Item<S>>, D::Error> {
    let items: Vec<Item<S>> = or_default(deserializer)?;
    match repeated(items.iter()) {
        Some(name) => Err(Error::custom(format!("two items have the {} `{name}`", S::IDENTITY))),
        None => Ok(items),
    }
}
