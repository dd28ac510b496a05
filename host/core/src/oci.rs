//! The name of a module in a registry.

use std::{fmt, str::FromStr};

use wadmit_sdk::Image;

pub const SCHEME: &str = "oci://";

/// One spelling for each registry.
pub fn canonical_host(host: &str) -> String {
    let host = host.to_ascii_lowercase();
    let has_no_port = |name: &&str| name.ends_with(']') || !name.contains(':');
    match host.strip_suffix(":443").filter(has_no_port).unwrap_or(&host) {
        "index.docker.io" | "registry-1.docker.io" => "docker.io".into(),
        other => other.into(),
    }
}

/// Its parts are safe to put in a URL. It has a tag, a digest or both.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ModuleReference {
    pub host: String,
    pub repository: String,
    pub tag: Option<String>,
    /// Of the manifest, as `sha256:…`.
    pub digest: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{0:?} is not a module in a registry; write oci://registry.example.com/team/name:tag, with the \
     path in lower case and optionally @sha256: and 64 hex digits"
)]
pub struct InvalidModuleReference(String);

impl FromStr for ModuleReference {
    type Err = InvalidModuleReference;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (host, rest) = text.strip_prefix(SCHEME)?.split_once('/')?;
            let host = canonical_host(host);
            // A dotless first part would be taken for a part of a path on Docker Hub.
            let image =
                Image::parse(&format!("{host}/{rest}")).filter(|it| it.registry() == host)?;
            let (tag, digest) = (image.tag().map(Into::into), image.digest().map(String::from));
            let is_sha256 = digest.as_ref().is_none_or(|digest| digest.starts_with("sha256:"));
            is_sha256.then(|| Self { host, repository: image.repository().into(), tag, digest })
        };
        parse().ok_or_else(|| InvalidModuleReference(text.into()))
    }
}

impl ModuleReference {
    pub fn pinned_to(&self, digest: &str) -> Self {
        Self { digest: Some(digest.into()), ..self.clone() }
    }

    /// The last part of its repository, which stays the same from version to version.
    pub fn name(&self) -> &str {
        self.repository.rsplit('/').next().unwrap_or_default()
    }
}

impl fmt::Display for ModuleReference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{SCHEME}{}/{}", self.host, self.repository)?;
        self.tag.iter().try_for_each(|tag| write!(f, ":{tag}"))?;
        self.digest.iter().try_for_each(|digest| write!(f, "@{digest}"))
    }
}

#[test]
fn a_reference_names_its_host_and_has_one_spelling() {
    let pinned = format!("oci://r.example/a:1@sha256:{}", "0".repeat(64));
    for (text, want) in [
        (&*pinned, Some(&*pinned)),
        ("oci://R.example:443/a/b", Some("oci://r.example/a/b:latest")),
        ("oci://registry-1.docker.io/a:1", Some("oci://docker.io/library/a:1")),
        ("oci://[::1]:5000/a:V1", Some("oci://[::1]:5000/a:V1")),
        ("oci://[::1]:443/a", Some("oci://[::1]/a:latest")),
        ("oci://r.example:5000:443/a", None),
        ("oci://team/a:1", None),
        ("oci://r.example", None),
        ("oci://r.example/a/../b", None),
        ("oci://r.example/a@sha256:00", None),
        (&format!("oci://r.example/a@sha512:{}", "0".repeat(128)), None),
        ("r.example/a:1", None),
    ] {
        let parsed = text.parse::<ModuleReference>().ok().map(|it| it.to_string());
        assert_eq!(parsed.as_deref(), want, "{text}");
    }
}
