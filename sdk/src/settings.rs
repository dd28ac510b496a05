//! Decodes a plugin's settings.

use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_ignored::Path;

use crate::error::without_position;

/// The settings of a plugin that has none.
///
/// ```
/// use wadmit_sdk::{NoSettings, json, testing};
///
/// assert_eq!(testing::settings::<NoSettings>(json!({"a": 1})).unwrap_err(), "a: unknown key");
/// ```
#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub struct NoSettings {}

/// For `#[serde(deserialize_with)]`: reads null as the default. In YAML, a key with nothing beneath
/// it is null, as when every item of a list is commented out.
///
/// ```
/// # use wadmit_sdk::{json, testing};
/// #[derive(serde::Deserialize)]
/// struct Settings {
///     #[serde(default, deserialize_with = "wadmit_sdk::or_default")]
///     teams: Vec<String>,
/// }
///
/// assert!(testing::settings::<Settings>(json!({"teams": null})).unwrap().teams.is_empty());
/// ```
pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// The error names each key at fault, as in `rules[0].matches`.
pub(crate) fn decode<S: DeserializeOwned>(json: &str) -> Result<S, String> {
    let mut problems = Vec::new();
    let mut unknown = |path: Path| problems.push(format!("{}: unknown key", spell(&path)));
    let mut source = serde_json::Deserializer::from_str(json);
    match serde_path_to_error::deserialize(serde_ignored::Deserializer::new(
        &mut source,
        &mut unknown,
    )) {
        Ok(settings) if problems.is_empty() => return Ok(settings),
        Ok(_) => {}
        Err(error) => problems.push(match error.path().iter().next() {
            None => without_position(error.inner()),
            Some(_) => format!("{}: {}", error.path(), without_position(error.inner())),
        }),
    }
    Err(problems.join("; "))
}

fn spell(path: &Path) -> String {
    match path {
        Path::Root => String::new(),
        Path::Seq { parent, index } => format!("{}[{index}]", spell(parent)),
        Path::Map { parent, key } => match spell(parent) {
            above if above.is_empty() => key.clone(),
            above => format!("{above}.{key}"),
        },
        Path::Some { parent }
        | Path::NewtypeStruct { parent }
        | Path::NewtypeVariant { parent } => spell(parent),
    }
}
