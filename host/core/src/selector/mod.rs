//! Kubernetes label selectors, from any of the three forms in which people write them.

mod parse;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, fmt};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use crate::{
    json::{Kind, Node},
    names::{is_label_key, is_label_value},
};

/// Requirements that must all hold. The default has none, and so matches everything.
///
/// Keys and values are valid label text, so its `Display` form means the same to an API server.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selector(Vec<Requirement>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Requirement {
    key: String,
    test: Test,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Test {
    In(Vec<String>),
    NotIn(Vec<String>),
    Exists,
    Absent,
    Above(u64),
    Below(u64),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid label selector: {0}")]
pub struct Error(String);

impl Selector {
    /// Reads the form that `kubectl --selector` takes, such as `a=b,c in (d,e),!f`.
    pub fn parse(text: &str) -> Result<Self, Error> {
        parse::requirements(text).map(Self)
    }

    /// Reads a selector string, a LabelSelector or a plain map of labels.
    pub fn from_json(node: Node<'_>) -> Result<Self, Error> {
        match node.kind() {
            Kind::Null => Ok(Self::default()),
            Kind::String => Self::parse(&node.as_str().unwrap_or_default()),
            Kind::Map if node.entries().all(|(_, value)| value.kind() == Kind::String) => {
                let labels = node.entries().filter_map(|(key, value)| Some((key, value.as_str()?)));
                let equal = labels.map(|(k, v)| Requirement::new(&k, Test::In(vec![v.into()])));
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
        self.0.iter().all(|each| each.test.passes(label(&each.key).as_ref().map(V::as_ref)))
    }

    pub fn requirements(&self) -> usize {
        self.0.len()
    }

    /// The labels that every match must carry with exactly this value.
    pub fn required_labels(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|each| match &each.test {
            Test::In(values) if values.len() == 1 => Some((&*each.key, &*values[0])),
            _ => None,
        })
    }
}

impl TryFrom<&LabelSelector> for Selector {
    type Error = Error;

    fn try_from(selector: &LabelSelector) -> Result<Self, Error> {
        let labels = selector.match_labels.iter().flat_map(BTreeMap::iter);
        let labels =
            labels.map(|(key, value)| Requirement::new(key, Test::In(vec![value.clone()])));
        let expressions = selector.match_expressions.iter().flatten().map(|each| {
            let values = each.values.clone().unwrap_or_default();
            let test = match (&*each.operator, values.is_empty()) {
                ("In", false) => Test::In(values),
                ("NotIn", false) => Test::NotIn(values),
                ("Exists", true) => Test::Exists,
                ("DoesNotExist", true) => Test::Absent,
                (op @ ("In" | "NotIn"), _) => return Err(Error(format!("{op} needs values"))),
                (op @ ("Exists" | "DoesNotExist"), _) => {
                    return Err(Error(format!("{op} takes no values")));
                }
                (op, _) => {
                    return Err(Error(format!("{op:?} is not In, NotIn, Exists or DoesNotExist")));
                }
            };
            Requirement::new(&each.key, test)
        });
        labels.chain(expressions).collect::<Result<_, _>>().map(Self)
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, Requirement { key, test }) in self.0.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { "," })?;
            match test {
                Test::In(values) if values.len() == 1 => write!(f, "{key}={}", values[0]),
                Test::NotIn(values) if values.len() == 1 => write!(f, "{key}!={}", values[0]),
                Test::In(values) => write!(f, "{key} in ({})", values.join(",")),
                Test::NotIn(values) => write!(f, "{key} notin ({})", values.join(",")),
                Test::Exists => write!(f, "{key}"),
                Test::Absent => write!(f, "!{key}"),
                Test::Above(bound) => write!(f, "{key}>{bound}"),
                Test::Below(bound) => write!(f, "{key}<{bound}"),
            }?;
        }
        Ok(())
    }
}

impl Requirement {
    fn new(key: &str, test: Test) -> Result<Self, Error> {
        if !is_label_key(key) {
            return Err(Error(format!("{key:?} is not a label key")));
        }
        if let Test::In(values) | Test::NotIn(values) = &test
            && let Some(value) = values.iter().find(|value| !is_label_value(value))
        {
            return Err(Error(format!("{value:?} is not a label value")));
        }
        Ok(Self { key: key.into(), test })
    }
}

impl Test {
    fn passes(&self, label: Option<&str>) -> bool {
        let among =
            |values: &[String]| label.is_some_and(|label| values.iter().any(|v| v == label));
        let number = || label?.parse::<u64>().ok();
        match self {
            Self::In(values) => among(values),
            Self::NotIn(values) => !among(values),
            Self::Exists => label.is_some(),
            Self::Absent => label.is_none(),
            Self::Above(bound) => number().is_some_and(|n| n > *bound),
            Self::Below(bound) => number().is_some_and(|n| n < *bound),
        }
    }
}
