//! Label selectors as the API server reads them, from any of the three forms that people write.
//!
//! Parsing and matching are the SDK's. This adds the API server's `a>1` and `a<1`, its stricter
//! rules for keys and values, and the string form to send it.

#[cfg(test)]
mod tests;

use std::{cmp::Ordering, fmt, slice};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use wadmit_sdk::__syntax::{Operator, Requirement};

use crate::{
    json::{Kind, Node},
    names::{is_label_key, is_label_value},
};

/// Requirements that must all hold. The default has none, and so matches everything.
///
/// Keys and values are valid label text, so its `Display` form means the same to an API server.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selector(Vec<Term>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Term {
    Set(Requirement),
    /// The label with this key is a number on this side of the bound.
    Compare(String, Ordering, u64),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid label selector: {0}")]
pub struct Error(String);

impl Selector {
    /// Reads the form that `kubectl --selector` takes, such as `a=b,c in (d,e),!f`.
    pub fn parse(text: &str) -> Result<Self, Error> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut in_set = false;
        let separates = |c: char| {
            in_set = c == '(' || in_set && c != ')';
            c == ',' && !in_set
        };
        text.split(separates).map(Term::parse).collect::<Result<_, _>>().map(Self)
    }

    /// Reads a selector string, a LabelSelector or a plain map of labels.
    pub fn from_json(node: Node<'_>) -> Result<Self, Error> {
        match node.kind() {
            Kind::Null => Ok(Self::default()),
            Kind::String => Self::parse(&node.as_str().unwrap_or_default()),
            Kind::Map if node.entries().all(|(_, value)| value.kind() == Kind::String) => {
                let labels = node.entries().filter_map(|(key, value)| Some((key, value.as_str()?)));
                let equal = labels.map(|(k, v)| Term::equal(&k, &v));
                equal.collect::<Result<_, _>>().map(Self)
            }
            Kind::Map => {
                let known = |key: &str| matches!(key, "matchLabels" | "matchExpressions");
                if let Some((key, _)) = node.entries().find(|(key, _)| !known(key)) {
                    return Err(Error(format!(
                        "{key:?} fits neither a map of strings nor matchLabels and matchExpressions"
                    )));
                }
                let selector: LabelSelector = node.decode().map_err(|e| Error(e.to_string()))?;
                Self::try_from(&selector)
            }
            _ => Err(Error("expected a string or a map".into())),
        }
    }

    /// Whether the labels match, given a way to read one by its key.
    pub fn matches<V: AsRef<str>>(&self, label: impl Fn(&str) -> Option<V>) -> bool {
        self.0.iter().all(|each| each.matches(label(each.key()).as_ref().map(V::as_ref)))
    }

    /// As [`matches`](Self::matches) where only some labels are known; `None` if the rest decide.
    pub fn matches_known(&self, known: &[(&str, &str)]) -> Option<bool> {
        let mut decided = Some(true);
        for each in &self.0 {
            match known.iter().find(|(key, _)| *key == each.key()) {
                Some((_, value)) if !each.matches(Some(value)) => return Some(false),
                Some(_) => {}
                None => decided = None,
            }
        }
        decided
    }

    /// Whether some labels match both this and all of the `others`, which must allow each other.
    pub fn overlaps<'a>(&'a self, others: impl Iterator<Item = &'a Self> + Clone) -> bool {
        self.0.iter().all(|own| {
            let all = others.clone().chain([self]).flat_map(|selector| &selector.0);
            let terms: Vec<_> = all.filter(|term| term.key() == own.key()).collect();
            let named = terms.iter().flat_map(|term| match term {
                Term::Set(set) => &set.values[..],
                Term::Compare(..) => &[],
            });
            // No selector can name `*`, so it stands for every value that none does.
            let mut values = [None, Some("*")].into_iter().chain(named.map(|value| Some(&**value)));
            values.any(|value| terms.iter().all(|term| term.matches(value)))
        })
    }

    pub fn requirements(&self) -> usize {
        self.0.len()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(Term::key)
    }

    /// The labels that every match must carry with exactly this value.
    pub fn required_labels(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|each| match each {
            Term::Set(Requirement { key, operator: Operator::In, values }) if values.len() == 1 => {
                Some((&**key, &*values[0]))
            }
            _ => None,
        })
    }
}

impl TryFrom<&LabelSelector> for Selector {
    type Error = Error;

    fn try_from(selector: &LabelSelector) -> Result<Self, Error> {
        let labels = selector.match_labels.iter().flatten().map(|(k, v)| Term::equal(k, v));
        let expressions = selector.match_expressions.iter().flatten().map(|each| {
            let values = each.values.clone().unwrap_or_default();
            let operator = match (&*each.operator, values.is_empty()) {
                ("In", false) => Operator::In,
                ("NotIn", false) => Operator::NotIn,
                ("Exists", true) => Operator::Exists,
                ("DoesNotExist", true) => Operator::DoesNotExist,
                (op @ ("In" | "NotIn"), _) => return Err(Error(format!("{op} needs values"))),
                (op @ ("Exists" | "DoesNotExist"), _) => {
                    return Err(Error(format!("{op} takes no values")));
                }
                (op, _) => {
                    return Err(Error(format!("{op:?} is not In, NotIn, Exists or DoesNotExist")));
                }
            };
            Term::Set(Requirement { key: each.key.clone(), operator, values }).checked()
        });
        labels.chain(expressions).collect::<Result<_, _>>().map(Self)
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, each) in self.0.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { "," })?;
            match each {
                Term::Compare(key, Ordering::Less, bound) => write!(f, "{key}<{bound}"),
                Term::Compare(key, _, bound) => write!(f, "{key}>{bound}"),
                Term::Set(Requirement { key, operator, values }) => match (operator, &values[..]) {
                    (Operator::In, [value]) => write!(f, "{key}={value}"),
                    (Operator::NotIn, [value]) => write!(f, "{key}!={value}"),
                    (Operator::In, _) => write!(f, "{key} in ({})", values.join(",")),
                    (Operator::NotIn, _) => write!(f, "{key} notin ({})", values.join(",")),
                    (Operator::Exists, _) => write!(f, "{key}"),
                    (Operator::DoesNotExist, _) => write!(f, "!{key}"),
                },
            }?;
        }
        Ok(())
    }
}

impl Term {
    fn parse(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        let compare = |sign, side| {
            let (key, bound) = text.split_once(sign)?;
            Some(Self::Compare(key.trim().into(), side, bound.trim().parse().ok()?))
        };
        let set = || Requirement::parse(&text.replace(char::is_whitespace, " ")).map(Self::Set);
        let term = compare('>', Ordering::Greater).or(compare('<', Ordering::Less)).or_else(set);
        match term {
            Some(term) if !term.key().contains([' ', '<', '>']) => term.checked(),
            _ => Err(Error(format!(
                "{text:?} is not like a=b, a!=b, a in (b,c), a notin (b,c), a or !a"
            ))),
        }
    }

    fn equal(key: &str, value: &str) -> Result<Self, Error> {
        let (key, values) = (key.into(), vec![value.into()]);
        Self::Set(Requirement { key, operator: Operator::In, values }).checked()
    }

    fn checked(self) -> Result<Self, Error> {
        if !is_label_key(self.key()) {
            return Err(Error(format!("{:?} is not a label key", self.key())));
        }
        if let Self::Set(Requirement { values, .. }) = &self
            && let Some(value) = values.iter().find(|value| !is_label_value(value))
        {
            return Err(Error(format!("{value:?} is not a label value")));
        }
        Ok(self)
    }

    fn key(&self) -> &str {
        let (Self::Set(Requirement { key, .. }) | Self::Compare(key, ..)) = self;
        key
    }

    fn matches(&self, label: Option<&str>) -> bool {
        match self {
            Self::Set(set) => Requirement::all_match(slice::from_ref(set), |_| label),
            Self::Compare(_, side, bound) => {
                label.and_then(|text| text.parse().ok()).is_some_and(|n: u64| n.cmp(bound) == *side)
            }
        }
    }
}
