//! The string form of a selector.

use super::{Error, Requirement, Test};

pub(super) fn requirements(text: &str) -> Result<Vec<Requirement>, Error> {
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let mut in_set = false;
    let separates = |c: char| {
        in_set = c == '(' || in_set && c != ')';
        c == ',' && !in_set
    };
    text.split(separates).map(|term| requirement(term.trim())).collect()
}

fn requirement(term: &str) -> Result<Requirement, Error> {
    if let Some(key) = term.strip_prefix('!') {
        return Requirement::new(key.trim(), Test::Absent);
    }
    let key_end = term.find(|c: char| c.is_whitespace() || "=!<>(".contains(c));
    let (key, rest) = term.split_at(key_end.unwrap_or(term.len()));
    let test = test(rest.trim()).ok_or_else(|| {
        Error(format!("{term:?} is not like a=b, a!=b, a in (b,c), a notin (b,c), a or !a"))
    })?;
    Requirement::new(key, test)
}

fn test(text: &str) -> Option<Test> {
    let after = |operator: &str| text.strip_prefix(operator).map(str::trim);
    let set = |text: &str| {
        let values = text.strip_prefix('(')?.strip_suffix(')')?;
        Some(values.split(',').map(|value| value.trim().to_owned()).collect())
    };
    if text.is_empty() {
        Some(Test::Exists)
    } else if let Some(value) = after("==").or_else(|| after("=")) {
        Some(Test::In(vec![value.into()]))
    } else if let Some(value) = after("!=") {
        Some(Test::NotIn(vec![value.into()]))
    } else if let Some(values) = after("in") {
        set(values).map(Test::In)
    } else if let Some(values) = after("notin") {
        set(values).map(Test::NotIn)
    } else if let Some(bound) = after(">") {
        bound.parse().ok().map(Test::Above)
    } else {
        after("<")?.parse().ok().map(Test::Below)
    }
}
