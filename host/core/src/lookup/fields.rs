//! Field selectors: `a.b=c,d!=e`, on any field of the cached object.

use super::{
    answer::{LookupResult, malformed},
    object::Object,
};

/// Each parses every candidate.
const MOST_TERMS: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FieldSelector(Vec<Term>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Term {
    path: String,
    value: String,
    equal: bool,
}

impl FieldSelector {
    pub fn parse(text: &str) -> LookupResult<Self> {
        let terms = text.split(',').map(str::trim).filter(|term| !term.is_empty()).map(|term| {
            let read = |operator, equal| {
                let (path, value) = term.split_once(operator)?;
                Some(Term { path: path.trim().into(), value: value.trim().into(), equal })
            };
            let read = read("!=", false).or_else(|| read("==", true)).or_else(|| read("=", true));
            read.filter(|term| !term.path.is_empty() && !term.value.contains(['\\', '=']))
                .ok_or_else(|| {
                    malformed(format!("field selector {term:?} is not like a.b=c or a.b!=c"))
                })
        });
        let terms: Vec<_> = terms.collect::<Result<_, _>>()?;
        if terms.len() > MOST_TERMS {
            return Err(malformed(format!("a field selector has at most {MOST_TERMS} terms")));
        }
        Ok(Self(terms))
    }

    pub fn matches(&self, object: &Object) -> bool {
        self.0.iter().all(|term| {
            let same = match object.field(&term.path) {
                Some(value) => value == term.value,
                // Kubernetes leaves zero values out of the JSON, yet selects by them.
                None => matches!(&*term.value, "" | "false" | "0"),
            };
            same == term.equal
        })
    }
}
