//! Field selectors: `a.b=c,d!=e`, on any field that is not in a list.

use std::iter::once;

use super::{Pointer, QueryError, Result, pointer::ANY};
use crate::text::{self, Kind};

/// Each reads every candidate.
const MOST_TERMS: usize = 8;
const USE_WHERE: &str = "use `where` with a pointer such as /spec/rules/*/host";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct FieldSelector(Vec<Term>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Term {
    path: String,
    pointer: Pointer,
    value: String,
    equal: bool,
}

impl FieldSelector {
    pub fn parse(text: &str) -> Result<Self> {
        let terms = text.split(',').map(str::trim).filter(|term| !term.is_empty());
        let terms = terms.map(Term::parse).collect::<Result<Vec<_>>>()?;
        if terms.len() > MOST_TERMS {
            return Err(QueryError(format!("a field selector has at most {MOST_TERMS} terms")));
        }
        Ok(Self(terms))
    }

    pub fn pointers(&self) -> impl Iterator<Item = &Pointer> {
        self.0.iter().map(|term| &term.pointer)
    }

    pub fn matches(&self, json: &str) -> Result<bool> {
        self.0.iter().try_fold(true, |all, term| Ok(all && term.is_same(json)? == term.equal))
    }
}

impl Term {
    fn parse(term: &str) -> Result<Self> {
        let read = |operator: &str, equal| {
            term.split_once(operator).map(|(path, value)| (path.trim(), value.trim(), equal))
        };
        let read = read("!=", false).or_else(|| read("==", true)).or_else(|| read("=", true));
        let read = read.filter(|(path, value, _)| {
            !path.is_empty() && !path.starts_with(['/', '.']) && !value.contains(['\\', '='])
        });
        let Some((path, value, equal)) = read else {
            return Err(QueryError(format!("field selector {term:?} is not like a.b=c or a.b!=c")));
        };
        if path.contains('[') || path.split('.').any(|key| key == ANY) {
            return Err(into_list(path));
        }
        // The keys of these two maps have dots of their own.
        let pointer = match path.splitn(3, '.').collect::<Vec<_>>()[..] {
            ["metadata", map @ ("labels" | "annotations"), key] => {
                Pointer::new(["metadata", map, key])
            }
            _ => Pointer::new(path.split('.')),
        }?;
        Ok(Self { path: path.into(), pointer, value: value.into(), equal })
    }

    fn is_same(&self, json: &str) -> Result<bool> {
        let found = self.find(json)?.unwrap_or("null");
        // `spec.taints!=` asks whether there are any, which can be answered.
        let is_scalar = !self.value.is_empty() && !self.value.starts_with(['[', '{']);
        match text::kind(found) {
            // Kubernetes leaves zero values out of the JSON, yet selects by them.
            Kind::Null => Ok(matches!(&*self.value, "" | "false" | "0")),
            Kind::String => Ok(text::unquote(found) == self.value),
            Kind::List if is_scalar => Err(into_list(&self.path)),
            Kind::Map if is_scalar => Err(QueryError(format!(
                "field selector {:?} names a map; select by one of its keys",
                self.path
            ))),
            _ => Ok(found == self.value),
        }
    }

    /// The last key may have dots in it, as in `spec.nodeSelector.kubernetes.io/os`.
    fn find<'j>(&self, mut json: &'j str) -> Result<Option<&'j str>> {
        let mut rest = &*self.path;
        loop {
            if text::kind(json) == Kind::List {
                return Err(into_list(&self.path));
            }
            let inner = rest.split_once('.').and_then(|(key, after)| {
                Some((text::under(json, once(key)).filter(|inner| !text::is_plain(inner))?, after))
            });
            let Some(inner) = inner else { return Ok(text::under(json, once(rest))) };
            (json, rest) = inner;
        }
    }
}

fn into_list(path: &str) -> QueryError {
    QueryError(format!("field selector {path:?} leads into a list; {USE_WHERE}"))
}
