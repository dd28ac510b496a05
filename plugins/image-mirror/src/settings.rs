//! The rules, under harbor-container-webhook's names.

use serde::Deserialize;
use wadmit_sdk::{Image, Pattern, or_default};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub rules: Vec<Rule>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Rule {
    name: Option<String>,
    matches: Matches,
    #[serde(default, deserialize_with = "or_default")]
    excludes: Vec<Pattern>,
    pub replace: Mirror,
    #[serde(default, deserialize_with = "or_default")]
    platforms: Vec<Platform>,
    #[serde(default, deserialize_with = "or_default")]
    pub check_upstream: bool,
    auth_secret_name: Option<String>,
}

impl Rule {
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(self.replace.as_str())
    }

    pub fn selects(&self, image: &Image) -> bool {
        let matches = |pattern: &Pattern| pattern.is_match(image.as_str());
        self.matches.0.iter().any(matches) && !self.excludes.iter().any(matches)
    }

    pub fn platforms(&self) -> impl Iterator<Item = &str> {
        self.platforms.iter().map(|platform| platform.0.as_str())
    }

    pub fn needs_platforms(&self) -> bool {
        self.check_upstream || !self.platforms.is_empty()
    }

    pub fn auth_secret(&self) -> Option<&str> {
        self.auth_secret_name.as_deref().filter(|name| !name.is_empty())
    }
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "Vec<Pattern>")]
struct Matches(Vec<Pattern>);

impl TryFrom<Vec<Pattern>> for Matches {
    type Error = &'static str;

    fn try_from(patterns: Vec<Pattern>) -> Result<Self, Self::Error> {
        if patterns.is_empty() {
            Err("a rule needs at least one pattern")
        } else {
            Ok(Self(patterns))
        }
    }
}

/// A registry, and perhaps a path in it, spelled as in a normalised reference.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Mirror(String);

impl Mirror {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn host(&self) -> &str {
        self.0.split('/').next().unwrap_or_default()
    }

    pub fn holds(&self, image: &Image) -> bool {
        // The first test settles nearly every rule without a look at its text.
        image.as_str().as_bytes().get(self.0.len()) == Some(&b'/')
            && image.as_str().starts_with(&self.0)
    }
}

impl TryFrom<String> for Mirror {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        const SAMPLE: &str = "/library/app:1";
        let image = Image::parse(&format!("{}{SAMPLE}", text.trim_end_matches('/')));
        // `harbor/hub` would be somebody's account on Docker Hub.
        let host = text.split('/').next().unwrap_or_default();
        let image = image.filter(|_| host.contains(['.', ':']) || host == "localhost");
        match image.as_ref().and_then(|image| image.as_str().strip_suffix(SAMPLE)) {
            Some(mirror) => Ok(Self(mirror.into())),
            None => Err(format!(
                "`{text}` is not a registry with an optional path, such as harbor.example.com/hub"
            )),
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct Platform(String);

impl TryFrom<String> for Platform {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let word = |part: &str| {
            !part.is_empty()
                && part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.'))
        };
        if matches!(text.split('/').count(), 2 | 3) && text.split('/').all(word) {
            return Ok(Self(text));
        }
        Err(format!("`{text}` is not a platform such as linux/amd64"))
    }
}
