//! The words that the tables of rules are written in, and the walk that applies them.

use super::{formats::Format, place::Place, unchanged};
use crate::{
    guard::{path::Segment, tree::Set, view::View},
    json::Kind,
};

pub(in crate::guard) type Rules = &'static [Rule];

/// A rule about a value passes where there is none, unless it says otherwise. That is how a table
/// allows for what the API server fills in.
pub(in crate::guard) enum Rule {
    /// Present, and neither `""` nor `[]`.
    Required,
    /// Not `""`, if it is present: for a pointer to a string, which is not defaulted when empty.
    NotEmpty,
    /// Blank, for this reason.
    Forbidden(&'static str),
    Text,
    Bool,
    /// A string of this format, or `""`.
    Is(&'static Format),
    /// One of these strings, or `""`. A newer API server may know more, so there it gives way.
    OneOf(&'static [&'static str]),
    /// An integer within these bounds.
    Range(i64, i64),
    /// A quantity of zero or more.
    Amount,
    /// Equal to the stored object's value, on UPDATE.
    Frozen,

    /// A map with rules for these of its fields.
    Fields(&'static [(&'static str, Rules)]),
    /// A list with rules for each item.
    Each(Rules),
    /// A list of at most this many items.
    MaxItems(usize),
    /// A user's map, with a format for its keys and rules for its values.
    Entries(&'static Format, Rules),
    /// A list in which no two items have the same string or number in this field.
    Unique(&'static str),
    /// A map with at most one of these fields.
    AtMostOne(&'static [&'static str]),
    /// A map with exactly one of these fields. On a newer API server, at most one.
    ExactlyOne(&'static [&'static str]),

    /// Runs whenever anything here or beneath has changed, also if the value is now absent.
    Check(fn(Place<'_>)),
    /// The same, but it may be passed over if only plain values were set, none of them at or
    /// beneath a key of these names. List each key whose value it reads, at whatever depth.
    Across(&'static [&'static str], fn(Place<'_>)),

    All(Rules),
    OnCreate(Rules),
    OnUpdate(Rules),
    /// From Kubernetes 1.x on, with its default feature gates.
    Since(u32, Rules),
    /// Before Kubernetes 1.x, with its default feature gates.
    Before(u32, Rules),
    /// Gives way on a newer API server than these rules know, which may have relaxed it.
    Relaxable(Rules),
}

pub(super) const NON_NEGATIVE: Rule = Rule::Range(0, i64::MAX);

/// `place` has changed, or is part of a new value.
pub(super) fn apply(place: Place<'_>, rules: Rules) {
    rules.iter().for_each(|rule| place.scoped(|| apply_one(place, rule)));
}

fn apply_one(place: Place<'_>, rule: &Rule) {
    match *rule {
        Rule::Required => place.require(!place.is_blank(), "it is required"),
        Rule::NotEmpty => place.require(!place.is_set() || !place.is_blank(), "it cannot be empty"),
        Rule::Forbidden(why) => place.require(place.is_blank(), why),
        Rule::Text => _ = has(place, Kind::String),
        Rule::Bool => _ = has(place, Kind::Bool),
        Rule::Is(format) if has(place, Kind::String) && !place.is_blank() => {
            place.require((format.is_valid)(&place.text()), format.rule);
        }
        Rule::OneOf(choices) if has(place, Kind::String) && !place.is_blank() => {
            if !choices.contains(&&*place.text()) && !place.is_newer_server() {
                place.refuse(format_args!("it must be one of {}", choices.join(", ")));
            }
        }
        Rule::Range(least, most) if place.is_set() => range(place, least, most),
        Rule::Amount if place.is_set() => match place.quantity() {
            Some(amount) => place.require(amount >= Default::default(), "it cannot be negative"),
            None => place.refuse_decoding("it must be a quantity, such as 500m or 1Gi"),
        },
        Rule::Frozen if place.is_update() => unchanged::check(place, place.stored()),
        Rule::Is(_) | Rule::OneOf(_) | Rule::Range(..) | Rule::Amount | Rule::Frozen => {}

        Rule::Fields(table) => fields(place, table),
        Rule::Each(rules) if has(place, Kind::List) => {
            place.each_changed_item(|item| apply(item, rules))
        }
        Rule::Entries(format, rules) if has(place, Kind::Map) => {
            place.each_changed_entry(|key, value| {
                value.require((format.is_valid)(key), format.rule);
                apply(value, rules);
            })
        }
        Rule::Unique(field) if place.run.changes().reach(&[field]) => {
            unique(
                place.items().map(|item| item.get(field)),
                format_args!("another item has this {field}"),
            );
        }
        Rule::Each(_) | Rule::Entries(..) | Rule::Unique(_) => {}
        Rule::MaxItems(most) => {
            let count = place.value.into_iter().flat_map(View::items).count();
            place.require(count <= most, format_args!("it can have at most {most} items"));
        }
        Rule::AtMostOne(names) => one_of(place, names, 0),
        Rule::ExactlyOne(names) => one_of(place, names, usize::from(!place.is_newer_server())),

        Rule::Check(check) => check(place),
        Rule::Across(names, check) if place.run.changes().reach(names) => check(place),
        Rule::All(rules) => apply(place, rules),
        Rule::OnCreate(rules) if !place.is_update() => apply(place, rules),
        Rule::OnUpdate(rules) if place.is_update() => apply(place, rules),
        Rule::Since(minor, rules) if place.minor() >= minor => apply(place, rules),
        Rule::Before(minor, rules) if place.minor() < minor => apply(place, rules),
        Rule::Relaxable(rules) if !place.is_newer_server() => apply(place, rules),
        Rule::Across(..) | Rule::OnCreate(_) | Rule::OnUpdate(_) => {}
        Rule::Since(..) | Rule::Before(..) | Rule::Relaxable(_) => {}
    }
}

/// Whether there is a value of this kind. One of any other kind is refused.
fn has(place: Place<'_>, kind: Kind) -> bool {
    let found = place.value.map_or(Kind::Null, View::kind);
    if found != kind && found != Kind::Null {
        place.refuse_decoding(match kind {
            Kind::Map => "it must be a map",
            Kind::List => "it must be a list",
            Kind::Bool => "it must be true or false",
            _ => "it must be a string",
        });
    }
    found == kind
}

fn range(place: Place<'_>, least: i64, most: i64) {
    match place.int() {
        None => place.refuse_decoding("it must be an integer"),
        Some(number) if (least..=most).contains(&number) => {}
        Some(_) if most == i64::MAX => place.refuse(format_args!("it must be at least {least}")),
        Some(_) => place.refuse(format_args!("it must be from {least} to {most}")),
    }
}

fn fields(place: Place<'_>, table: &'static [(&'static str, Rules)]) {
    // Go reads a null item as a map with no fields.
    let Some(map) = place.value.filter(|map| map.is_null() || has(place, Kind::Map)) else {
        return;
    };
    if map.origin().is_none() {
        return table.iter().for_each(|(key, rules)| apply(place.get(key), rules));
    }
    for (key, value) in map.edits() {
        if let Some((_, rules)) = table.iter().find(|(known, _)| *known == key) {
            let value = value.filter(|value| !value.is_null());
            apply(place.child(Segment::Key(key.into()), value), rules);
        }
    }
}

fn one_of(place: Place<'_>, names: &[&str], least: usize) {
    let Some(map) = place.value else { return };
    let is_set = |name: &&&str| {
        map.get(name).is_some_and(|value| value.kind() == Kind::Map || !value.is_empty())
    };
    match names.iter().filter(is_set).count() {
        2.. => place.refuse(format_args!("it can have only one of {}", names.join(", "))),
        count if count < least => {
            place.refuse(format_args!("it needs one of {}", names.join(", ")))
        }
        _ => {}
    }
}

/// Refuses each of these plain values that an earlier one equals. Blank ones are passed over.
pub(super) fn unique<'a>(places: impl Iterator<Item = Place<'a>>, rule: impl std::fmt::Display) {
    let mut seen = Set::default();
    for place in places.filter(|place| !place.is_blank()) {
        let node = place.value.and_then(View::node);
        let text = node.map(|node| node.as_str().unwrap_or(node.raw().into()));
        place.require(text.is_none_or(|text| seen.insert(text)), &rule);
    }
}
