//! An image's name, in parts that are safe to put in a URL.

use wadmit_core::oci::canonical_host;
use wadmit_sdk::Image;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reference {
    pub host: String,
    pub repository: String,
    /// The digest if there is one, as that is what gets pulled; else the tag.
    pub version: String,
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not an image reference")]
pub struct InvalidReference(String);

impl Reference {
    /// Follows the distribution grammar. That allows a little more than the SDK's parser, which
    /// therefore checks a copy: capitals in a digest's hex, and what [`strict_spelling`] replaces.
    pub fn parse(image: &str) -> Result<Self, InvalidReference> {
        let first = image.split_once('/').map_or("", |(first, _)| first);
        let digest = image.split_once('@').map(|(_, digest)| digest);
        let hex = digest.and_then(|digest| digest.split_once(':')).map_or("", |(_, hex)| hex);
        let strict = strict_spelling(first);
        let between = image.get(first.len()..image.len() - hex.len());
        let parsed = between
            .and_then(|between| {
                Image::parse(&[&strict, between, &hex.to_ascii_lowercase()].concat())
            })
            .ok_or_else(|| InvalidReference(image.into()))?;
        let (host, repository) = match parsed.registry() {
            host if host == strict => (first, parsed.repository().into()),
            host => (host, parsed.repository().replacen(&strict, first, 1)),
        };
        let version = digest.or(parsed.tag()).unwrap_or("latest").into();
        Ok(Self { host: canonical_host(host), repository, version })
    }

    pub fn digest(&self) -> Option<&str> {
        Some(&*self.version).filter(|version| version.contains(':'))
    }
}

/// What stands before the first `/` may be spelled as a host or as part of a path, whichever of the
/// two it then turns out to be: `Team/app` is on Docker Hub, and `my_host.example/app` is not.
fn strict_spelling(first: &str) -> String {
    if !first.contains(['.', ':', '_']) {
        first.replace(|letter: char| letter.is_ascii_uppercase(), "x")
    } else if first.contains('.') && !first.contains(':') && Image::parse(first).is_some() {
        first.replace('_', "x")
    } else {
        first.into()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parts(image: &str) -> Option<String> {
        let Reference { host, repository, version } = Reference::parse(image).ok()?;
        Some(format!("{host} {repository} {version}"))
    }

    #[test]
    fn the_first_part_is_a_host_only_with_a_dot_or_a_port_or_as_localhost() {
        for (image, want) in [
            ("nginx", Some("docker.io library/nginx latest")),
            ("index.docker.io/nginx:1", Some("docker.io library/nginx 1")),
            ("host/app", Some("docker.io host/app latest")),
            ("Team/app", Some("docker.io Team/app latest")),
            ("LOCALHOST/app", Some("docker.io LOCALHOST/app latest")),
            ("localhost/app", Some("localhost app latest")),
            ("Host:5000/app:V_1", Some("host:5000 app V_1")),
            ("R.Example:443/a__b/c--d", Some("r.example a__b/c--d latest")),
            ("my_host.example/app", Some("my_host.example app latest")),
            ("[::1]:5000/app", Some("[::1]:5000 app latest")),
            ("my_host.example:5000/app", None),
            ("My_Team/app", None),
            ("r.example/App", None),
            ("App", None),
        ] {
            assert_eq!(parts(image).as_deref(), want, "{image}");
        }
    }

    #[test]
    fn a_digest_needs_a_known_algorithm_and_its_length_and_wins_over_the_tag() {
        for (algorithm, digit, length, valid) in [
            ("sha256", "a", 64, true),
            ("sha256", "A", 64, true),
            ("sha384", "0", 96, true),
            ("sha512", "f", 128, true),
            ("sha256", "a", 63, false),
            ("sha512", "a", 64, false),
            ("sha256", "g", 64, false),
            ("SHA256", "a", 64, false),
            ("md5", "a", 32, false),
        ] {
            let digest = format!("{algorithm}:{}", digit.repeat(length));
            let want = valid.then(|| format!("r.example a {digest}"));
            assert_eq!(parts(&format!("r.example/a:1@{digest}")), want, "{digest}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(4096))]

        #[test]
        fn a_url_keeps_the_path_that_a_reference_gives(
            image in r"([aB1]{1,2}([./_:-]|\.\.|//|[%?#@\\ é])?){1,5}",
        ) {
            if let Ok(Reference { repository, version, .. }) = Reference::parse(&image) {
                let path = format!("/v2/{repository}/manifests/{version}");
                let url = reqwest::Url::parse(&format!("https://r.example{path}")).unwrap();
                prop_assert_eq!(url.path(), &path);
                prop_assert!(!path.contains('%') && !path.contains("//"), "{path}");
            }
        }
    }
}
