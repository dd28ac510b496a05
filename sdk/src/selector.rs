//! Label selectors.

use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, de::Error as _};
use serde_json::Value;

use crate::Field;

/// A label selector. The default selects everything.
///
/// It decodes from any of Kubernetes' three spellings: a string, a map of labels, or
/// `matchLabels` and `matchExpressions`.
///
/// ```
/// # use wadmit_sdk::{*, testing::Test};
/// # let request = Test::create(json!({"metadata": {"labels": {"app": "web"}}})).request();
/// let selector: Selector = "app in (web, api), !legacy".parse()?;
/// assert!(selector.matches(request.object().labels()));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Selector {
    #[serde(rename = "matchExpressions")]
    requirements: Vec<Requirement>,
}

/// One condition on one label.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Requirement {
    pub key: String,
    pub operator: Operator,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
}

#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl Selector {
    /// Whether a map of labels meets every requirement.
    ///
    /// ```
    /// # use wadmit_sdk::{*, testing::Test};
    /// # let request = Test::create(json!({})).request();
    /// assert!("tier!=gold".parse::<Selector>()?.matches(request.object().labels()));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn matches(&self, labels: Field<'_>) -> bool {
        self.matches_with(|key| labels.get(key).str())
    }

    /// Like [`matches`](Self::matches), with a function that gives each label's value.
    ///
    /// ```
    /// let selector: wadmit_sdk::Selector = "app=web".parse().unwrap();
    /// assert!(selector.matches_with(|key| (key == "app").then_some("web")));
    /// ```
    pub fn matches_with<'v>(&self, label: impl Fn(&str) -> Option<&'v str>) -> bool {
        Requirement::all_match(&self.requirements, label)
    }

    /// The labels that it looks at.
    ///
    /// ```
    /// let selector: wadmit_sdk::Selector = "app=web,tier".parse().unwrap();
    /// assert!(selector.keys().eq(["app", "tier"]));
    /// ```
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.requirements.iter().map(|requirement| requirement.key.as_str())
    }

    fn checked(requirements: Vec<Requirement>) -> Result<Self, String> {
        let made_of = |text: &str, marks: &str| {
            text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
        };
        for Requirement { key, operator, values } in &requirements {
            if key.is_empty() || !made_of(key, "-_./") {
                return Err(format!("`{key}` is not a label key"));
            }
            if let Some(value) = values.iter().find(|value| !made_of(value, "-_.")) {
                return Err(format!("{key}: `{value}` is not a label value"));
            }
            if values.is_empty() == matches!(operator, Operator::In | Operator::NotIn) {
                return Err(format!(
                    "{key}: In and NotIn need values, and other operators take none"
                ));
            }
        }
        Ok(Self { requirements })
    }

    fn from_map(map: serde_json::Map<String, Value>) -> Result<Self, String> {
        let label = |(key, value)| match value {
            Value::String(value) => {
                Ok(Requirement { key, operator: Operator::In, values: vec![value] })
            }
            _ => Err(format!(
                "{key}: expected a label's value in quotes, matchLabels or matchExpressions"
            )),
        };
        let mut requirements = Vec::new();
        for (key, value) in map {
            match (key.as_str(), value) {
                ("matchLabels" | "matchExpressions", Value::Null) => {}
                ("matchLabels", Value::Object(labels)) => {
                    requirements
                        .extend(labels.into_iter().map(label).collect::<Result<Vec<_>, _>>()?);
                }
                ("matchExpressions", list) => {
                    requirements.extend(
                        Vec::<Requirement>::deserialize(list)
                            .map_err(|error| format!("{key}: {error}"))?,
                    );
                }
                (_, value) => requirements.push(label((key, value))?),
            }
        }
        Self::checked(requirements)
    }
}

impl Requirement {
    /// Whether the labels meet each of `requirements`.
    #[inline(always)]
    pub fn all_match<'v>(requirements: &[Self], label: impl Fn(&str) -> Option<&'v str>) -> bool {
        requirements.iter().all(|Requirement { key, operator, values }| {
            let value = label(key);
            let listed = value.is_some_and(|value| values.iter().any(|listed| listed == value));
            match operator {
                Operator::In => listed,
                Operator::NotIn => !listed,
                Operator::Exists => value.is_some(),
                Operator::DoesNotExist => value.is_none(),
            }
        })
    }

    /// Reads one comma-separated part of a selector, without checking its key or values.
    #[inline(always)] // As a function of its own it makes plugins larger.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let (key, operator, values) = if let Some((head, list)) = text.split_once('(') {
            let (key, word) = head.trim_end().rsplit_once(' ')?;
            let operator = [("in", Operator::In), ("notin", Operator::NotIn)]
                .into_iter()
                .find(|known| known.0 == word)?;
            (key, operator.1, list.strip_suffix(')')?.split(',').collect())
        } else if let Some((key, value)) = text.split_once("!=") {
            (key, Operator::NotIn, vec![value])
        } else if let Some((key, value)) = text.split_once('=') {
            (key, Operator::In, vec![value.strip_prefix('=').unwrap_or(value)])
        } else if let Some(key) = text.strip_prefix('!') {
            (key, Operator::DoesNotExist, Vec::new())
        } else {
            (text, Operator::Exists, Vec::new())
        };
        Some(Self {
            key: key.trim().into(),
            operator,
            values: values.iter().map(|value| value.trim().into()).collect(),
        })
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut in_list = false;
        let parts = text.split(|c| {
            in_list = c == '(' || (in_list && c != ')');
            c == ',' && !in_list
        });
        let parse = |part: &str| {
            Requirement::parse(part)
                .ok_or_else(|| format!("`{}` is not a label requirement", part.trim()))
        };
        Self::checked(parts.map(parse).collect::<Result<_, _>>()?)
    }
}

impl<'de> Deserialize<'de> for Selector {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => text.parse(),
            Value::Object(map) => Self::from_map(map),
            _ => Err("expected a label selector".into()),
        }
        .map_err(D::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_spelling_selects_as_kubernetes_does() {
        let expression = |operator| json!({"matchExpressions": [{"key": "tier", "operator": operator, "values": ["a"]}]});
        for (selector, selected) in [
            (json!(""), true),
            (json!({}), true),
            (json!("app = web"), true),
            (json!("app==web,tier"), false),
            (json!("app!=web"), false),
            (json!("tier notin (a, b),app in(web),!tier"), true),
            (json!("app="), false),
            (json!({"app": "web"}), true),
            (json!({"matchLabels": {"app": "db"}}), false),
            (expression("NotIn"), true),
            (expression("In"), false),
        ] {
            let decoded = Selector::deserialize(&selector).unwrap();
            assert_eq!(
                decoded.matches_with(|key| (key == "app").then_some("web")),
                selected,
                "{selector}"
            );
            assert_eq!(Selector::deserialize(json!(decoded)).unwrap(), decoded);
        }
    }

    #[test]
    fn mistakes_are_named() {
        for (selector, named) in [
            (json!("a in b"), "`a in b` is not a label key"),
            (json!("a in (b"), "`a in (b` is not a label requirement"),
            (json!({"matchLabel": {"a": "b"}}), "matchLabel: expected"),
            (json!({"matchLabels": {"a": true}}), "a: expected a label's value in quotes"),
            (
                json!({"matchExpressions": [{"key": "a", "operator": "In"}]}),
                "a: In and NotIn need values",
            ),
            (json!({"matchExpressions": [{"key": "a", "operator": "Is"}]}), "unknown variant `Is`"),
        ] {
            let error = Selector::deserialize(&selector).unwrap_err().to_string();
            assert!(error.contains(named), "{error}");
        }
    }
}
