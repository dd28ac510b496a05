//! The builtins that OPA does not compile into a module, as far as the host has them.

use serde_json::Value;

use super::{sprintf::sprintf, term::Term};

/// `None` for arguments of the wrong types.
pub(super) type Builtin = fn(&[Term]) -> Option<Value>;

pub(super) fn find(name: &str) -> Option<Builtin> {
    Some(match name {
        "sprintf" => |arguments| match arguments {
            [Term::String(format), Term::Array(values)] => Some(sprintf(format, values).into()),
            _ => None,
        },
        "strings.any_prefix_match" => |arguments| any_prefix(arguments, |it| it.bytes().collect()),
        "strings.any_suffix_match" => {
            |arguments| any_prefix(arguments, |it| it.bytes().rev().collect())
        }
        "time.now_ns" => |_| {
            let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
            Some((now.as_nanos() as u64).into())
        },
        "trace" => |_| Some(true.into()),
        _ => return None,
    })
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
