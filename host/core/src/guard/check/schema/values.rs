//! OpenAPI's constraints on one value.
//!
//! A verdict is `None` where it cannot be told here. That is not the same as passing, since `not`
//! and `oneOf` turn a pass into a refusal.

use std::{cmp::Ordering, fmt::Arguments, ops::RangeInclusive};

use super::{
    defaulted::{Defaulted, Entries},
    formats, types,
};
use crate::{
    expr::{Budget, all},
    guard::view::View,
    json::{Kind, Node},
    schema::{Bound, Constraints, Expect, Shape},
};

/// Takes a verdict, and what the schema requires for it to be true.
pub(super) type Report<'r> = &'r mut dyn FnMut(Option<bool>, Arguments<'_>);

/// The error names the type that is required.
pub(super) fn has_type(value: View<'_>, shape: Shape<'_>) -> Result<(), &'static str> {
    // The API server lets a list by in place of a string that has a format.
    let is_overlooked = value.kind() == Kind::List
        && shape.expect() == Expect::String
        && formats::find(shape.format()).is_some();
    if is_overlooked { Ok(()) } else { types::conforms(value, shape.expect()) }
}

/// Checks all that `shape` asks of the value itself, but for its type and required fields.
pub(super) fn check<'a>(
    value: Defaulted<'a>,
    entries: &Entries<'a>,
    shape: Shape<'a>,
    budget: &Budget,
    report: Report<'_>,
) {
    let Some(constraints) = shape.constraints() else { return };
    if let Some((choices, quoted)) = &constraints.choices {
        let is_listed = choices.root().items().any(|choice| is_choice(value, choice));
        report(Some(is_listed), format_args!("one of {quoted}"));
    }
    match value.view.kind() {
        Kind::Null => return,
        Kind::Bool => {}
        Kind::Number => number(value, constraints, report),
        Kind::String => {
            string(&value.view.as_str().unwrap_or_default(), constraints, budget, report)
        }
        Kind::List => count(|| value.view.items().count(), &constraints.items, "items", report),
        Kind::Map => {
            let present = || entries.values().filter(|it| !it.is_forbidden_null()).count();
            count(present, &constraints.properties, "fields", report);
        }
    }
    let Constraints { all_of, any_of, one_of, not, .. } = constraints;
    let fits = |branch: &u32| fits(value, shape.at(*branch), budget);
    let how_many = |branches: &[u32]| {
        let verdicts = Vec::from_iter(branches.iter().map(fits));
        let count = |verdict| verdicts.iter().filter(|it| **it == verdict).count();
        (count(Some(true)), count(None))
    };
    report(all(all_of.iter().map(fits)), format_args!("all that its allOf lists"));
    if !any_of.is_empty() {
        let (sure, unsure) = how_many(any_of);
        let verdict = (sure > 0 || unsure == 0).then_some(sure > 0);
        report(verdict, format_args!("one of the forms that its anyOf lists"));
    }
    if !one_of.is_empty() {
        let (sure, unsure) = how_many(one_of);
        let verdict = (sure > 1 || unsure == 0).then_some(sure == 1);
        report(verdict, format_args!("exactly one of the forms that its oneOf lists"));
    }
    if let Some(not) = not {
        report(fits(not).map(|fits| !fits), format_args!("a form other than that of its `not`"));
    }
}

/// Whether the value and all in it are as a branch of `allOf`, `anyOf`, `oneOf` or `not` asks.
fn fits<'a>(value: Defaulted<'a>, branch: Shape<'a>, budget: &Budget) -> Option<bool> {
    let entries = value.present_entries();
    let mut required = branch.constraints().into_iter().flat_map(|it| &it.required);
    let is_complete =
        value.view.kind() != Kind::Map || required.all(|key| entries.contains_key(&**key));
    let mut own =
        Some(is_complete && (value.view.is_null() || has_type(value.view, branch).is_ok()));
    check(value, &entries, branch, budget, &mut |verdict, _| own = all([own, verdict].into_iter()));
    let fields = entries.iter().filter_map(|(key, field)| Some((*field, branch.field(key)?)));
    let items =
        branch.item().into_iter().flat_map(|shape| value.items().map(move |it| (it, shape)));
    let within = fields.chain(items).map(|(value, branch)| fits(value, branch, budget));
    all(std::iter::once(own).chain(within))
}

/// Go converts the value to the type of each choice, which drops a fraction. Null equals none.
fn is_choice<'a>(value: Defaulted<'a>, choice: Node<'a>) -> bool {
    let listed = Defaulted { view: View::Given(choice), ..value };
    match (value.view.node(), choice.kind()) {
        (_, Kind::Null) => false,
        (_, Kind::Map | Kind::List) => value.digest() == listed.digest(),
        (_, Kind::Number) if choice.as_i64().is_some() => {
            value.number().map(f64::trunc) == listed.number()
        }
        (_, Kind::Number) => value.number() == listed.number(),
        (node, _) => node.is_some_and(|node| node.same_as(choice)),
    }
}

/// For a value that is written as an integer, the API server drops the fraction of each limit.
fn number(value: Defaulted<'_>, constraints: &Constraints, report: Report<'_>) {
    let (whole, Some(number)) = (value.view.node().and_then(Node::as_i64), value.number()) else {
        return;
    };
    let bounds = [
        (constraints.minimum, Ordering::Greater, ["at least", "more than"]),
        (constraints.maximum, Ordering::Less, ["at most", "less than"]),
    ];
    for (bound, inside, words) in bounds {
        let Some(Bound { limit, is_exclusive }) = bound else { continue };
        let order = whole.map(|it| it.cmp(&(limit as i64))).or(number.partial_cmp(&limit));
        let holds = order.map(|order| order == inside || order.is_eq() && !is_exclusive);
        report(holds, format_args!("{} {limit}", words[usize::from(is_exclusive)]));
    }
    if let Some(factor) = constraints.multiple_of {
        let times = number / factor;
        let error = (times - times.round()).abs();
        let holds = match whole {
            Some(whole) => Some(whole.checked_rem(factor as i64) == Some(0)),
            // Within a rounding error it depends on Go's arithmetic.
            None => (error == 0.0 || error > 1e-8 * times.abs()).then_some(error == 0.0),
        };
        report(holds, format_args!("a multiple of {factor}"));
    }
}

fn string(text: &str, constraints: &Constraints, budget: &Budget, report: Report<'_>) {
    count(|| text.chars().count(), &constraints.characters, "characters", report);
    if let Some((pattern, quoted)) = &constraints.pattern {
        report(pattern.is_match(text, budget), format_args!("a match for {quoted}"));
    }
    let format = formats::find(&constraints.format);
    if let Some((is_valid, name)) = format {
        report(is_valid(text), format_args!("{name}"));
    }
    if constraints.is_partial || format.is_none() && !constraints.format.is_empty() {
        report(None, format_args!("what cannot be checked here"));
    }
}

fn count(
    count: impl FnOnce() -> usize,
    allowed: &Option<RangeInclusive<usize>>,
    noun: &str,
    report: Report<'_>,
) {
    if let Some((allowed, count)) = allowed.as_ref().map(|allowed| (allowed, count())) {
        let (least, most) = (*allowed.start(), *allowed.end());
        report(Some(count >= least), format_args!("{least} or more {noun}"));
        report(Some(count <= most), format_args!("{most} or fewer {noun}"));
    }
}
