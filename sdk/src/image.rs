//! Container image references.

use std::fmt;

const DOCKER_HUB: &str = "docker.io";

/// An image reference, normalised as a container runtime would.
///
/// ```
/// use wadmit_sdk::Image;
///
/// assert_eq!(Image::parse("nginx").unwrap().as_str(), "docker.io/library/nginx:latest");
/// assert_eq!(Image::parse("localhost/app:1").unwrap().registry(), "localhost");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    text: String,
    registry_end: usize,
    repository_end: usize,
    tag_end: usize,
}

impl Image {
    /// Parses a reference, if it is valid.
    ///
    /// What stands before the first `/` is a registry only if it holds `.` or `:` or is
    /// `localhost`. With neither tag nor digest, the tag is `latest`.
    ///
    /// ```
    /// # use wadmit_sdk::Image;
    /// assert_eq!(Image::parse("index.docker.io/nginx:1"), Image::parse("nginx:1"));
    /// assert_eq!(Image::parse("Not An Image"), None);
    /// ```
    pub fn parse(reference: &str) -> Option<Self> {
        let (named, digest) = split(reference, b'@');
        let (registry, rest) = match split(named, b'/') {
            ("index.docker.io", Some(rest)) => (DOCKER_HUB, rest),
            (first, Some(rest))
                if first == "localhost" || first.bytes().any(|b| matches!(b, b'.' | b':')) =>
            {
                (first, rest)
            }
            _ => (DOCKER_HUB, named),
        };
        let (repository, tag) = split(rest, b':');
        let official = registry == DOCKER_HUB && split(repository, b'/').1.is_none();
        let valid = is_registry(registry)
            && repository.len() + if official { "library/".len() } else { 0 } <= 255
            && is_repository(repository)
            && tag.is_none_or(is_tag)
            && digest.is_none_or(is_digest);
        if !valid {
            return None;
        }
        let mut text = String::with_capacity(reference.len() + "docker.io/library/:latest".len());
        text.extend([registry, if official { "/library/" } else { "/" }, repository]);
        let repository_end = text.len();
        if let Some(tag) = tag.or(digest.is_none().then_some("latest")) {
            text.extend([":", tag]);
        }
        let tag_end = text.len();
        if let Some(digest) = digest {
            text.extend(["@", digest]);
        }
        Some(Self { text, registry_end: registry.len(), repository_end, tag_end })
    }

    /// The whole normalised reference.
    ///
    /// ```
    /// assert_eq!(wadmit_sdk::Image::parse("a/b").unwrap().as_str(), "docker.io/a/b:latest");
    /// ```
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The registry's host, with its port if it has one.
    ///
    /// ```
    /// assert_eq!(wadmit_sdk::Image::parse("m.io:5000/app").unwrap().registry(), "m.io:5000");
    /// ```
    pub fn registry(&self) -> &str {
        &self.text[..self.registry_end]
    }

    /// The path within the registry.
    ///
    /// ```
    /// assert_eq!(wadmit_sdk::Image::parse("nginx:1").unwrap().repository(), "library/nginx");
    /// ```
    pub fn repository(&self) -> &str {
        &self.text[self.registry_end + 1..self.repository_end]
    }

    /// The tag. Only a reference with a digest can lack one.
    ///
    /// ```
    /// assert_eq!(wadmit_sdk::Image::parse("nginx").unwrap().tag(), Some("latest"));
    /// ```
    pub fn tag(&self) -> Option<&str> {
        self.text[self.repository_end..self.tag_end].strip_prefix(':')
    }

    /// The digest, with its algorithm.
    ///
    /// ```
    /// let digest = format!("sha256:{}", "0".repeat(64));
    /// let image = wadmit_sdk::Image::parse(&format!("nginx:1@{digest}")).unwrap();
    /// assert_eq!(image.digest(), Some(&*digest));
    /// ```
    pub fn digest(&self) -> Option<&str> {
        self.text[self.tag_end..].strip_prefix('@')
    }

    /// The reference with something else in the registry's place, which may hold a path.
    ///
    /// ```
    /// let image = wadmit_sdk::Image::parse("nginx:1").unwrap();
    /// assert_eq!(image.with_registry("m.io/hub"), "m.io/hub/library/nginx:1");
    /// ```
    pub fn with_registry(&self, registry: &str) -> String {
        [registry, &self.text[self.registry_end..]].concat()
    }
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

fn split(text: &str, separator: u8) -> (&str, Option<&str>) {
    match text.bytes().position(|byte| byte == separator) {
        Some(at) => (&text[..at], Some(&text[at + 1..])),
        None => (text, None),
    }
}

fn is_registry(registry: &str) -> bool {
    let (valid_host, port) = match registry.strip_prefix('[').map(|rest| split(rest, b']')) {
        Some((address, Some(rest))) if rest.is_empty() || rest.starts_with(':') => {
            let valid =
                !address.is_empty() && address.bytes().all(|b| b == b':' || b.is_ascii_hexdigit());
            (valid, rest.strip_prefix(':'))
        }
        _ => {
            let (host, port) = split(registry, b':');
            let valid = host.as_bytes().split(|&byte| byte == b'.').all(|label| {
                let ends = label.first().zip(label.last());
                ends.is_some_and(|ends| *ends.0 != b'-' && *ends.1 != b'-')
                    && label.iter().all(|&b| b == b'-' || b.is_ascii_alphanumeric())
            });
            (valid, port)
        }
    };
    valid_host
        && port.is_none_or(|port| !port.is_empty() && port.bytes().all(|b| b.is_ascii_digit()))
}

/// Runs of lower-case letters and digits, joined by `/`, `.`, `_`, `__` or any number of `-`.
fn is_repository(repository: &str) -> bool {
    let plain = |byte: &u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
    let bytes = repository.as_bytes();
    let joins = |joint: &[u8]| {
        matches!(joint, b"/" | b"." | b"_" | b"__") || joint.iter().all(|&b| b == b'-')
    };
    bytes.first().is_some_and(plain)
        && bytes.last().is_some_and(plain)
        && bytes.split(plain).all(joins)
}

fn is_tag(tag: &str) -> bool {
    (1..=128).contains(&tag.len())
        && !tag.starts_with(['.', '-'])
        && tag
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-'))
}

fn is_digest(digest: &str) -> bool {
    match split(digest, b':') {
        (algorithm, Some(hex)) => {
            matches!((algorithm, hex.len()), ("sha256", 64) | ("sha384", 96) | ("sha512", 128))
                && hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_normalised() {
        let digest = format!("sha256:{}", "ab".repeat(32));
        for (written, normal) in [
            ("nginx", "docker.io/library/nginx:latest"),
            ("nginx:1.27", "docker.io/library/nginx:1.27"),
            ("docker.io/nginx", "docker.io/library/nginx:latest"),
            ("index.docker.io/nginx", "docker.io/library/nginx:latest"),
            ("bitnami/redis", "docker.io/bitnami/redis:latest"),
            ("localhost:5000", "docker.io/library/localhost:5000"),
            ("my.app", "docker.io/library/my.app:latest"),
            ("localhost/app", "localhost/app:latest"),
            ("host:5000/app", "host:5000/app:latest"),
            ("[::1]:5000/a__b/c--d:V_1", "[::1]:5000/a__b/c--d:V_1"),
            ("nginx@D", "docker.io/library/nginx@D"),
            ("nginx:1.27@D", "docker.io/library/nginx:1.27@D"),
        ] {
            let image = Image::parse(&written.replace('D', &digest)).expect(written);
            assert_eq!(image.as_str(), normal.replace('D', &digest));
        }
    }

    #[test]
    fn a_repository_has_at_most_255_bytes_in_its_full_form() {
        for (prefix, most) in [("", 247), ("m.io/", 255)] {
            let parse = |length| Image::parse(&format!("{prefix}{}", "a".repeat(length)));
            assert_eq!(parse(most).unwrap().repository().len(), 255);
            assert_eq!(parse(most + 1), None);
        }
    }

    #[test]
    fn malformed_references_do_not_parse() {
        let malformed = [
            "",
            " ",
            "nginx ",
            "Nginx",
            "nginx:",
            "nginx:-a",
            "nginx:a:b",
            "a//b",
            "/a",
            "a/",
            "a..b",
            "m.io/",
        ];
        let more = [
            "nginx@sha256:abc",
            "nginx@",
            "https://m.io/a",
            "m.io:x/a",
            "-m.io/a",
            "u@m.io/a",
            "é",
            "[::1/a",
        ];
        for reference in malformed.into_iter().chain(more) {
            assert_eq!(Image::parse(reference), None, "{reference}");
        }
    }
}
