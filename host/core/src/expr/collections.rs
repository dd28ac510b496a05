//! A custom resource's maps and keyed lists in CEL, and equality as Kubernetes defines it for them.

use std::{any::Any, borrow::Cow, collections::HashMap, sync::Arc};

use cel::{
    ExecutionError,
    common::{
        traits::{Container, Indexer, Iterable, Sizer},
        types::{
            CelBytes, CelList, CelMap, CelMapKey, CelNull, CelOptional, CelString, Kind, Type,
        },
        value::{CowVal, StaticVal, Val},
    },
};

use super::{budget::BYTES_PER_STEP, meter, scalar::Scalar};

/// A map or an object. It is shared, as loops copy each item.
#[derive(Clone, Debug)]
pub struct Object {
    pub entries: Arc<CelMap<'static>>,
    /// Its keys are declared, so a rule spells them with escapes, and null counts as absent.
    pub has_properties: bool,
    /// Some key is not in the schema. The API server compares those only if both sides have them.
    pub has_unknown: bool,
}

/// A list whose order does not count. With no keys it is a set.
#[derive(Clone, Debug)]
pub struct Unordered {
    pub items: Arc<CelList<'static>>,
    pub keys: Vec<String>,
}

/// Implements `Val` by way of the interpreter's own collection in `$field`.
macro_rules! collection {
    ($name:ident, $field:ident: $inner:ident, $indexer:expr) => {
        impl StaticVal for $name {}

        impl Val for $name {
            fn get_type(&self) -> &Type {
                Self::cel_type()
            }

            fn cel_type() -> &'static Type {
                $inner::cel_type()
            }

            fn as_container(&self) -> Option<&dyn Container> {
                self.$field.as_container()
            }

            fn as_indexer<'b, 'v>(&'b self) -> Option<&'b (dyn Indexer + 'v)>
            where
                Self: 'v,
            {
                let indexer: fn(&Self) -> &(dyn Indexer + 'static) = $indexer;
                Some(indexer(self))
            }

            fn as_iterable<'b, 'v>(&'b self) -> Option<&'b (dyn Iterable + 'v)>
            where
                Self: 'v,
            {
                Some(&*self.$field)
            }

            fn as_sizer(&self) -> Option<&dyn Sizer> {
                self.$field.as_sizer()
            }

            fn equals(&self, other: &dyn Val) -> bool {
                meter::charge(|_| equal(self, other)) == Some(true)
            }

            fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v>
            where
                Self: 'v,
            {
                Box::new(self.clone())
            }

            fn as_any(&self) -> Option<&dyn Any> {
                Some(self)
            }
        }
    };
}

collection!(Object, entries: CelMap, |object| object);
collection!(Unordered, items: CelList, |list| &*list.items);

impl Indexer for Object {
    fn get<'b, 'v>(&'b self, key: &dyn Val) -> Result<CowVal<'b, 'v>, ExecutionError>
    where
        Self: 'v,
    {
        let Some(name) = key.downcast_ref::<CelString>().filter(|_| self.has_properties) else {
            return Indexer::get(&*self.entries, key);
        };
        let value = Indexer::get(&*self.entries, &CelString::from(unescape(name)))?;
        if is_null(&*value) { Err(ExecutionError::no_such_key(name)) } else { Ok(value) }
    }

    fn steal<'v>(self: Box<Self>, key: &dyn Val) -> Result<Box<dyn Val + 'v>, ExecutionError>
    where
        Self: 'v,
    {
        self.get(key).map(CowVal::into_owned)
    }
}

/// `a__dash__b` stands for `a-b`, and `__namespace__` for the reserved word.
fn unescape(name: &str) -> Cow<'_, str> {
    let Some((before, (word, after))) =
        name.split_once("__").and_then(|(before, rest)| Some((before, rest.split_once("__")?)))
    else {
        return name.into();
    };
    // In `a___dash__b` the first underscore is the name's own.
    let (own, word) = word.split_at(usize::from(word.starts_with('_')));
    let meant = match word {
        "underscores" => "__",
        "dot" => ".",
        "dash" => "-",
        "slash" => "/",
        reserved => reserved,
    };
    format!("{before}{own}{meant}{}", unescape(after)).into()
}

fn is_null(value: &dyn Val) -> bool {
    value.downcast_ref::<CelNull>().is_some()
}

/// A list's items; `None` for any other value.
pub fn items<'b, 'v>(list: &'b (dyn Val + 'v)) -> Option<&'b [Box<dyn Val + 'v>]> {
    match list.downcast_ref::<Unordered>() {
        Some(list) => Some(list.items.inner()),
        None => list.downcast_ref::<CelList>().map(CelList::inner),
    }
}

/// The steps that it takes to copy a value, or to read it short of the objects in it.
pub fn weight(value: &dyn Val) -> Option<usize> {
    let within = if let Some(text) = value.downcast_ref::<CelString>() {
        text.len() / BYTES_PER_STEP
    } else if let Some(bytes) = value.downcast_ref::<CelBytes>() {
        bytes.len() / BYTES_PER_STEP
    } else if let Some(items) = items(value) {
        items.iter().map(|item| weight(&**item)).sum::<Option<_>>()?
    } else if let Some(map) = value.downcast_ref::<CelMap>() {
        let entries = map.inner().iter();
        entries
            .map(|(key, value)| Some(weight(key.inner())? + weight(&**value)?))
            .sum::<Option<_>>()?
    } else if let Some(inner) = value.downcast_ref::<CelOptional>().and_then(CelOptional::inner) {
        weight(inner)?
    } else {
        match value.downcast_ref() {
            Some(Scalar::Unknown) => return None,
            Some(Scalar::Url(text)) => text.len() / BYTES_PER_STEP,
            _ => 0,
        }
    };
    Some(1 + within)
}

/// False if any is false, and otherwise undecided if any is.
pub fn all(verdicts: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut so_far = Some(true);
    for verdict in verdicts {
        match verdict {
            Some(false) => return verdict,
            Some(true) => {}
            None => so_far = None,
        }
    }
    so_far
}

/// The left side says whether order counts.
pub fn equal(a: &dyn Val, b: &dyn Val) -> Option<bool> {
    meter::spend(1 + a.downcast_ref::<CelString>().map_or(0, |text| text.len() / BYTES_PER_STEP))?;
    if let (Some(ours), Some(theirs)) = (items(a), items(b)) {
        return match a.downcast_ref::<Unordered>() {
            _ if ours.len() != theirs.len() => Some(false),
            Some(list) => list.has_each(theirs),
            None => all(ours.iter().zip(theirs).map(|(a, b)| equal(&**a, &**b))),
        };
    }
    if let (Some(a), Some(b)) = (a.downcast_ref::<Object>(), b.downcast_ref::<Object>()) {
        let (ours, theirs) = (a.entries.inner(), b.entries.inner());
        if ours.len() != theirs.len() {
            return Some(false);
        }
        return all(ours.iter().map(|(key, value)| {
            meter::charge(|budget| budget.spend(weight(key.inner())?))?;
            match theirs.get(key) {
                Some(other) => equal(&**value, &**other),
                None => (!a.has_unknown && !is_null(&**value)).then_some(false),
            }
        }));
    }
    if let (Some(a), Some(b)) = (a.downcast_ref::<CelOptional>(), b.downcast_ref::<CelOptional>()) {
        return match (a.inner(), b.inner()) {
            (Some(a), Some(b)) => equal(a, b),
            (a, b) => Some(a.is_none() == b.is_none()),
        };
    }
    let is_plain = |value: &dyn Val| !matches!(value.get_type().kind(), Kind::Map | Kind::List);
    match (a.downcast_ref::<Scalar>(), b.downcast_ref::<Scalar>()) {
        (Some(a), Some(b)) => a.same(b),
        _ if is_null(a) || is_null(b) => Some(is_null(a) && is_null(b)),
        (None, None) if is_plain(a) && is_plain(b) => Some(a.equals(b)),
        _ => None,
    }
}

impl Unordered {
    fn has_each(&self, others: &[Box<dyn Val + '_>]) -> Option<bool> {
        let ours = self.items.inner().iter().map(|item| Some((self.identity(&**item)?, &**item)));
        let ours: HashMap<_, _> = ours.collect::<Option<_>>()?;
        all(others.iter().map(|other| match ours.get(&self.identity(&**other)?) {
            Some(item) => equal(*item, &**other),
            None => Some(false),
        }))
    }

    /// `None` unless it is made of strings, integers and booleans.
    fn identity(&self, item: &dyn Val) -> Option<Vec<CelMapKey<'static>>> {
        let part = |value: CowVal<'_, '_>| {
            meter::spend(weight(&*value)?)?;
            CelMapKey::try_from(value).ok().map(CelMapKey::into_static)
        };
        if self.keys.is_empty() {
            return Some(vec![part(CowVal::Borrowed(item))?]);
        }
        let entries = &*item.downcast_ref::<Object>()?.entries;
        let field = |key: &String| Indexer::get(entries, &CelString::from(&**key)).ok();
        self.keys.iter().map(|key| part(field(key)?)).collect()
    }
}
