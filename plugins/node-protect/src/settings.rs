//! The settings, under Capsule's names.

use serde::{Deserialize, Deserializer, de::Error};
use wadmit_sdk::{Pattern, or_default};

#[derive(Debug, Default, Deserialize)]
#[serde(remote = "Self", default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    #[serde(deserialize_with = "or_default")]
    pub forbidden_labels: Forbidden,
    #[serde(deserialize_with = "or_default")]
    pub forbidden_annotations: Forbidden,
    #[serde(deserialize_with = "or_default")]
    pub user_groups: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    pub user_names: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    pub ignore_user_with_groups: Vec<String>,
}

impl<'de> Deserialize<'de> for Settings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let settings = Self::deserialize(deserializer)?;
        if settings.user_groups.is_empty() && settings.user_names.is_empty() {
            return Err(Error::custom(
                "userGroups: nobody is bound; list a group here or a user in userNames",
            ));
        }
        Ok(settings)
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Forbidden {
    #[serde(deserialize_with = "or_default")]
    denied: Vec<String>,
    #[serde(deserialize_with = "unless_empty")]
    denied_regex: Option<Pattern>,
}

impl Forbidden {
    pub fn covers(&self, key: &str) -> bool {
        self.denied.iter().any(|denied| denied == key)
            || self.denied_regex.as_ref().is_some_and(|regex| regex.is_match(key))
    }
}

/// Capsule's charts write an empty pattern for none, and as a pattern it would match every key.
fn unless_empty<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Pattern>, D::Error> {
    let source = Option::<String>::deserialize(deserializer)?.filter(|source| !source.is_empty());
    source.map(|source| source.parse().map_err(Error::custom)).transpose()
}
