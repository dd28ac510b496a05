//! Regular expressions for settings.

mod literal;
mod re2;

use std::str::FromStr;

use regex_lite::Regex;
use serde::{Deserialize, Deserializer, de::Error as _};

use literal::Literal;

/// An unanchored regular expression in Go's syntax, without Unicode classes.
///
/// As a field of the settings it is compiled once, at load. Most patterns are decided, or at least
/// ruled out, by comparing their leading text, so hundreds of them cost little more than one.
///
/// ```
/// let pattern: wadmit_sdk::Pattern = r"^docker\.io/".parse().unwrap();
/// assert!(pattern.is_match("docker.io/library/nginx:latest"));
/// ```
#[derive(Clone, Debug)]
pub struct Pattern {
    /// Every match starts with one of these.
    literals: Box<[Literal]>,
    /// Absent when the literals say it all.
    regex: Option<Regex>,
}

impl Pattern {
    /// Whether the pattern matches anywhere in `text`.
    ///
    /// ```
    /// let pattern: wadmit_sdk::Pattern = "[0-9]+".parse().unwrap();
    /// assert!(pattern.is_match("v12") && !pattern.is_match("latest"));
    /// ```
    #[inline]
    pub fn is_match(&self, text: &str) -> bool {
        self.literals.iter().any(|literal| literal.is_in(text.as_bytes()))
            && self.regex.as_ref().is_none_or(|regex| regex.is_match(text))
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(source: &str) -> Result<Self, String> {
        let translated = re2::translate(source);
        let regex = Regex::new(&translated)
            .map_err(|error| format!("`{source}` is not a regular expression: {error}"))?;
        let (literals, complete) = literal::extract(&translated);
        Ok(Self { literals: literals.into(), regex: (!complete).then_some(regex) })
    }
}

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, sample::select};

    use super::*;

    const PIECES: &[&str] = &[
        "a", "aaaaaaa", "b", "é", ".", r"\.", "^", "$", ".*", "*", "?", "+", "{2}", "|", "(a|b)",
        "(?:ab|)", "(a.)?", "(", ")", "[ab]", "[|(]", "(?i)", r"\b", r"\|",
    ];

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(4000))]

        #[test]
        fn the_shortcuts_agree_with_the_regex_engine(
            anchor in select(&["", "^"][..]),
            pieces in vec(select(PIECES), 0..6),
            texts in vec(vec(select(&["a", "aaaaaaa", "b", "A", ".", "é", "\n", "|"][..]), 0..5), 12),
        ) {
            let source = anchor.to_owned() + &pieces.concat();
            if let (Ok(regex), Ok(pattern)) = (Regex::new(&re2::translate(&source)), source.parse::<Pattern>()) {
                for text in texts.iter().map(|text| text.concat()) {
                    prop_assert_eq!(pattern.is_match(&text), regex.is_match(&text), "{} on {:?}", source, text);
                }
            }
        }
    }

    #[test]
    fn usual_patterns_need_no_regex_engine() {
        for source in [
            "^docker.io",
            r"^docker\.io/",
            "^docker.io/(library/)?ubuntu:.*$",
            r"^(quay|gcr)\.io/",
            ".*.acme.net",
            "^a$|^b$",
        ] {
            assert!(source.parse::<Pattern>().unwrap().regex.is_none(), "{source}");
        }
    }

    #[test]
    fn go_spellings_mean_what_they_do_in_go() {
        for (source, matching, other) in [
            (r"^\Qa.b\E+$", "a.bb", "axb"),
            (r"^[\w-.]+$", "a-b.c", "a/b"),
            (r"^[a[]$", "[", "b"),
            (r"^[]&&]$", "&", "a"),
            (r"\<a\>", "<a>", "a"),
            ("^a{,2}{$", "a{,2}{", "aa"),
            ("^a{01}b{0,01}c{0}$", "a{01}b{0,01}", "ab"),
            ("(?i)^(?P<x>[[:alpha:]]{2,})\\z", "Ab", "a"),
        ] {
            let pattern: Pattern = source.parse().unwrap();
            assert!(pattern.is_match(matching) && !pattern.is_match(other), "{source}");
        }
    }
}
