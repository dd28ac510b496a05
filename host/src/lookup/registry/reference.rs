//! An image's name, in parts that are safe to put in a URL.

use super::hosts::canonical;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Reference {
    pub host: String,
    pub repository: String,
    /// The digest if there is one, as that is what gets pulled; else the tag.
    pub version: String,
}

impl Reference {
    pub fn parse(image: &str) -> Result<Self, String> {
        let parsed = wadmit_sdk::Image::parse(image);
        let parsed = parsed.ok_or_else(|| format!("{image:?} is not an image reference"))?;
        Ok(Self {
            host: canonical(parsed.registry()),
            repository: parsed.repository().into(),
            version: parsed.digest().or(parsed.tag()).unwrap_or("latest").into(),
        })
    }

    pub fn digest(&self) -> Option<&str> {
        Some(&*self.version).filter(|version| version.contains(':'))
    }
}
