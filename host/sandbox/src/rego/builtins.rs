//! The builtins that OPA does not compile into a module, as far as the host has them.

use std::ops::Range;

use semver::{BuildMetadata, Prerelease, Version};
use serde_json::Value;
use wadmit_core::matching::Pattern;

use super::{sprintf::sprintf, term::Term};

/// `None`, which is undefined, for arguments of the wrong types.
pub(super) type Builtin = fn(&[Term]) -> Result<Option<Value>, UnusablePattern>;

/// This is a failure. Were it undefined, a long text would get an object past a rule.
#[derive(Debug, thiserror::Error)]
#[error("gave a builtin a pattern that is invalid, or too costly for its text")]
pub(super) struct UnusablePattern;

pub(super) fn find(name: &str) -> Option<Builtin> {
    Some(match name {
        "regex.find_n" => find_n,
        "regex.split" => split,
        "semver.compare" => |arguments| {
            let [left, right] = arguments else { return Ok(None) };
            let both = version(left).zip(version(right));
            Ok(both.map(|(left, right)| (left.cmp_precedence(&right) as i8).into()))
        },
        "semver.is_valid" => {
            |arguments| Ok(arguments.first().map(|it| version(it).is_some().into()))
        }
        "sprintf" => |arguments| match arguments {
            [Term::String(format), Term::Array(values)] => Ok(Some(sprintf(format, values).into())),
            _ => Ok(None),
        },
        "strings.any_prefix_match" => {
            |arguments| Ok(any_prefix(arguments, |it| it.bytes().collect()))
        }
        "strings.any_suffix_match" => {
            |arguments| Ok(any_prefix(arguments, |it| it.bytes().rev().collect()))
        }
        "time.now_ns" => |_| {
            let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
            Ok(Some((now.as_nanos() as u64).into()))
        },
        "trace" => |_| Ok(Some(true.into())),
        _ => return None,
    })
}

/// Beyond SemVer, OPA takes a leading `v`, leading zeros, and a `-` or `+` with nothing after it.
fn version(term: &Term) -> Option<Version> {
    let Term::String(text) = term else { return None };
    let text = text.strip_prefix('v').unwrap_or(text);
    let (text, build) = text.split_once('+').unwrap_or((text, ""));
    let (numbers, pre) = text.split_once('-').unwrap_or((text, ""));
    let unpadded = |parts: &str| {
        let part = |it: &str| it.parse::<u64>().map_or_else(|_| it.into(), |it| it.to_string());
        Vec::from_iter(parts.split('.').map(part)).join(".")
    };
    Some(Version {
        pre: Prerelease::new(&unpadded(pre)).ok()?,
        build: BuildMetadata::new(build).ok()?,
        ..Version::parse(&unpadded(numbers)).ok()?
    })
}

fn matches(pattern: &str, text: &str, most: usize) -> Result<Vec<Range<usize>>, UnusablePattern> {
    Pattern::new(pattern).and_then(|it| it.find_all(text, most)).ok_or(UnusablePattern)
}

fn find_n(arguments: &[Term]) -> Result<Option<Value>, UnusablePattern> {
    let [Term::String(pattern), Term::String(text), Term::Number(most)] = arguments else {
        return Ok(None);
    };
    let Ok(most) = most.0.parse::<i64>() else { return Ok(None) };
    let found = matches(pattern, text, most.try_into().unwrap_or(usize::MAX))?;
    Ok(Some(found.into_iter().map(|range| &text[range]).collect()))
}

/// As in Go, an empty match at either end of the text splits nothing off.
fn split(arguments: &[Term]) -> Result<Option<Value>, UnusablePattern> {
    let [Term::String(pattern), Term::String(text)] = arguments else { return Ok(None) };
    let (mut parts, mut last) = (Vec::new(), 0..0);
    for found in matches(pattern, text, usize::MAX)? {
        parts.extend((found.end > 0).then(|| &text[last.end..found.start]));
        last = found;
    }
    if last.start < text.len() || text.is_empty() && !pattern.is_empty() {
        parts.push(&text[last.end..]);
    }
    Ok(Some(parts.into()))
}

/// It searches, because trying every pair of two long lists would hold a thread for minutes.
fn any_prefix(arguments: &[Term], bytes: fn(&str) -> Vec<u8>) -> Option<Value> {
    let strings = |term: &Term| -> Option<Vec<_>> {
        let terms = match term {
            Term::Array(terms) | Term::Set(terms) => terms,
            one => std::slice::from_ref(one),
        };
        terms
            .iter()
            .map(|it| if let Term::String(it) = it { Some(bytes(it)) } else { None })
            .collect()
    };
    let [texts, prefixes] = arguments else { return None };
    let (mut texts, prefixes) = (strings(texts)?, strings(prefixes)?);
    texts.sort_unstable();
    let is_found = |prefix: &Vec<u8>| {
        let first = texts.get(texts.partition_point(|text| text < prefix));
        first.is_some_and(|text| text.starts_with(prefix))
    };
    Some(prefixes.iter().any(is_found).into())
}
