//! A CRD's CEL rules, and the values that they read, typed by the schema.

use std::{cell::LazyCell, collections::HashMap, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use cel::common::types::{
    CelBool, CelBytes, CelDouble, CelInt, CelList, CelMapKey, CelNull, CelString,
};

use super::defaulted::{Defaulted, Entries};
use crate::{
    expr::{Budget, Object, Rule, Scalar, Unordered, Value, syntax},
    json::{Kind, Node},
    schema::{Expect, ListType, Shape, Validation},
};

/// The rules that do not hold. Each side is converted once, and only if a rule needs it.
pub(super) fn broken<'v>(
    validations: &'v [Validation],
    new: impl FnOnce() -> Option<Value>,
    old: Option<impl FnOnce() -> Option<Value>>,
    budget: &Budget,
) -> Vec<&'v Validation> {
    let (new, old) = (LazyCell::new(new), old.map(LazyCell::new));
    let holds = |Validation { rule, is_old_optional, .. }: &Validation| {
        let old = match old.as_ref().filter(|_| rule.reads_old) {
            Some(old) => Some(old.as_ref()?),
            None if rule.reads_old && !is_old_optional => return Some(true),
            None => None,
        };
        let optional = is_old_optional.then(|| Rule::optional(old.cloned()));
        rule.holds(new.as_deref()?, optional.as_ref().or(old).map(|old| &**old), budget)
    };
    validations.iter().filter(|validation| holds(validation) == Some(false)).collect()
}

/// The resource itself, of whose metadata a rule can read only the names.
pub(super) fn root(entries: &Entries<'_>, shape: Shape<'_>, budget: &Budget) -> Option<Value> {
    let metadata = entries.get("metadata").map(|metadata| metadata.view);
    let name = |key| -> Option<(CelMapKey<'static>, Value)> {
        let text = metadata?.text(key).filter(|text| !text.is_empty())?;
        Some((CelMapKey::from(key), Box::new(CelString::from(text.into_owned()))))
    };
    // The API server generates a missing name, and stamps the rest, before it validates.
    let unknown = |key| (CelMapKey::from(key), Box::new(Scalar::Unknown) as Value);
    let names = [unknown("name"), unknown("uid")].into_iter();
    let names = names.chain(["name", "generateName"].into_iter().filter_map(name));
    let mut fields = convert_entries(entries.iter().filter(|(key, _)| *key != "metadata"), budget)?;
    fields.insert("metadata".into(), object(names.collect(), true, true));
    Some(object(fields, true, entries.keys().any(|key| shape.field(key).is_none())))
}

/// `None` if it is beyond the budget.
pub(super) fn convert(value: Defaulted<'_>, budget: &Budget) -> Option<Value> {
    let Defaulted { view, shape } = value;
    let plain = view.node().filter(|_| !view.is_container());
    budget.spend_on(plain.map_or(0, |node| node.raw().len()))?;
    let converted: Option<Value> = match view.kind() {
        Kind::Null => Some(Box::new(CelNull)),
        Kind::Bool => plain.and_then(Node::as_bool).map(|it| Box::new(CelBool::from(it)) as _),
        Kind::Number => number(value),
        Kind::String => string(view.as_str()?.into_owned(), shape.map_or("", Shape::format)),
        Kind::List => {
            let items = value.items().map(|item| convert(item, budget));
            Some(list(items.collect::<Option<Vec<_>>>()?.into(), shape))
        }
        Kind::Map => {
            let entries = value.entries();
            let has_properties =
                shape.is_some_and(|shape| shape.is_resource() || shape.fields().next().is_some());
            let has_unknown = entries.values().any(|field| field.shape.is_none());
            Some(object(convert_entries(entries.iter(), budget)?, has_properties, has_unknown))
        }
    };
    Some(converted.unwrap_or_else(|| Box::new(Scalar::Unknown)))
}

type Fields = HashMap<CelMapKey<'static>, Value>;

fn convert_entries<'e, 'a: 'e>(
    entries: impl Iterator<Item = (&'e std::borrow::Cow<'a, str>, &'e Defaulted<'a>)>,
    budget: &Budget,
) -> Option<Fields> {
    let present = entries.filter(|(_, value)| !value.is_forbidden_null());
    present
        .map(|(key, value)| {
            budget.spend_on(key.len())?;
            Some((key.to_string().into(), convert(*value, budget)?))
        })
        .collect()
}

fn object(fields: Fields, has_properties: bool, has_unknown: bool) -> Value {
    Box::new(Object { entries: Arc::new(fields.into()), has_properties, has_unknown })
}

fn list(items: CelList<'static>, shape: Option<Shape<'_>>) -> Value {
    let Some(shape) = shape.filter(|shape| shape.list_type() != ListType::Atomic) else {
        return Box::new(items);
    };
    let keys = shape.list_keys().map(|(key, _)| key.into()).collect();
    Box::new(Unordered { items: Arc::new(items), keys })
}

fn number(value: Defaulted<'_>) -> Option<Value> {
    match (value.shape.map_or(Expect::Any, Shape::expect), value.view.node()?.as_i64()) {
        (Expect::Number, _) | (Expect::Any, None) => {
            Some(Box::new(CelDouble::from(value.number()?)))
        }
        (_, whole) => Some(Box::new(CelInt::from(whole?))),
    }
}

fn string(text: String, format: &str) -> Option<Value> {
    Some(match format {
        "datetime" => Box::new(Scalar::Timestamp(syntax::time(&text)?)),
        "date" => Box::new(Scalar::Timestamp(syntax::time(&format!("{text}T00:00:00Z"))?)),
        "duration" => Box::new(Scalar::Duration(syntax::duration(&text)?)),
        "byte" => Box::new(CelBytes::from(BASE64_STANDARD.decode(text).ok()?)),
        _ => Box::new(CelString::from(text)),
    })
}
