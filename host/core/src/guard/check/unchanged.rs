//! Whether what a plugin wrote equals the stored object, in the API server's eyes.

use super::{
    place::{Checked, Place, Via},
    quantity::Quantity,
};
use crate::{
    guard::view::View,
    json::{Kind, Node},
};

pub(super) const FROZEN: &str = "it is frozen, and would differ from the stored object";

/// The API server fills these in after each patch, so leaving one out is no difference.
const DEFAULTS: &[(&str, &str)] = &[
    ("apiVersion", r#""v1""#),
    ("defaultMode", "420"),
    ("divisor", r#""0""#),
    ("failureThreshold", "3"),
    ("imagePullPolicy", r#""Always""#),
    ("imagePullPolicy", r#""IfNotPresent""#),
    ("periodSeconds", "10"),
    ("protocol", r#""TCP""#),
    ("resources", "{}"),
    ("scheme", r#""HTTP""#),
    ("successThreshold", "1"),
    ("terminationMessagePath", r#""/dev/termination-log""#),
    ("terminationMessagePolicy", r#""File""#),
    ("timeoutSeconds", "1"),
];

/// Fields for which `false` or `{}` is the same as nothing. For most, it is not.
#[rustfmt::skip]
const ZERO_IS_ABSENT: &[&str] = &[
    "annotations", "hostIPC", "hostNetwork", "hostPID", "labels", "limits", "metadata",
    "nodeSelector", "readOnly", "requests", "resources", "stdin", "stdinOnce", "tty",
];

/// Maps in which a key counts even if its value is empty.
const STRING_MAPS: [&str; 6] =
    ["annotations", "labels", "matchLabels", "nodeSelector", "options", "volumeAttributes"];

/// Refuses the first change at or beneath `place` that differs from `old`.
pub(super) fn check(place: Place<'_>, old: Option<Node<'_>>) -> Checked {
    apart_from(place, old, &|_, _, _| None)
}

/// Given a field's key, place and stored value, judges it; `None` leaves it frozen.
pub(super) type Exception<'e> = dyn Fn(&str, Place<'_>, Option<Node<'_>>) -> Option<Checked> + 'e;

/// As [`check`], but `exception` has the first say on each changed field of this map.
pub(super) fn apart_from(
    place: Place<'_>,
    old: Option<Node<'_>>,
    exception: &Exception<'_>,
) -> Checked {
    if !place.is_changed() {
        return Ok(());
    }
    let old = old.and_then(Node::non_null);
    let (Some(value), Some(old)) = (place.value, old) else {
        return one_sided(place, old, exception);
    };
    match (value.kind(), old.kind()) {
        (Kind::Map, Kind::Map) => fields(place, Some(old), exception),
        (Kind::List, Kind::List) => items(place, old, &check),
        _ => {
            let amounts = matches!(key(&place), "sizeLimit" | "divisor")
                || place
                    .from
                    .is_some_and(|(map, _)| matches!(key(map), "limits" | "requests" | "overhead"));
            let same_amount =
                |new: Node<'_>| Quantity::of(new).is_some_and(|new| Some(new) == Quantity::of(old));
            let same = |new: Node<'_>| new.same_as(old) || (amounts && same_amount(new));
            place.require(value.node().is_some_and(same), FROZEN)
        }
    }
}

fn key<'a>(place: &Place<'a>) -> &'a str {
    if let Some((_, Via::Key(key))) = place.from { key } else { "" }
}

/// For a value that only the plugin's object or only the stored one has.
fn one_sided(place: Place<'_>, old: Option<Node<'_>>, exception: &Exception<'_>) -> Checked {
    if place.from.is_some_and(|(map, _)| STRING_MAPS.contains(&key(map))) {
        return place.refuse(FROZEN);
    }
    let Some(value) = place.value.or(old.map(View::Given)) else { return Ok(()) };
    let zero_is_absent = ZERO_IS_ABSENT.contains(&key(&place));
    let raw = value.node().map(Node::raw).unwrap_or_default();
    match value.kind() {
        Kind::Map if zero_is_absent => fields(place, old, exception),
        Kind::List | Kind::String if value.is_empty() => Ok(()),
        Kind::Bool if zero_is_absent && raw == "false" => Ok(()),
        _ => place.require(DEFAULTS.contains(&(key(&place), raw)), FROZEN),
    }
}

/// Compares two maps, either of which may be absent.
pub(super) fn fields(
    place: Place<'_>,
    old: Option<Node<'_>>,
    exception: &Exception<'_>,
) -> Checked {
    let [now, given, old] = [place.value, place.before.map(View::Given), old.map(View::Given)]
        .map(|map| map.map(View::keyed).unwrap_or_default());
    // A stored key that the request already lacked is not the plugin's doing.
    let is_whole = place.before.is_none();
    let gone = old.keys().filter(|key| !now.contains_key(&***key));
    let gone = gone.filter(|key| is_whole || given.contains_key(&***key));
    let changed = now.iter().filter(|(_, value)| value.is_changed()).map(|(key, _)| key);
    changed.chain(gone).try_for_each(|key| {
        let [value, before, old] =
            [&now, &given, &old].map(|map| map.get(&**key).copied().filter(|v| !v.is_null()));
        let [before, old] = [before, old].map(|view| view.and_then(View::node));
        let field = Place { value, before, from: Some((&place, Via::Key(key))) };
        exception(key, field, old).unwrap_or_else(|| match value {
            Some(_) => check(field, old),
            None => one_sided(field, old, &|_, _, _| None),
        })
    })
}

/// Compares two lists of one length with `each`, passing over items that stand as they were given.
pub(super) fn items(
    place: Place<'_>,
    old: Node<'_>,
    each: &dyn Fn(Place<'_>, Option<Node<'_>>) -> Checked,
) -> Checked {
    let mut given = place.before.into_iter().flat_map(Node::items);
    let length = place.items().count();
    place.require(length == old.items().count(), FROZEN)?;
    place.items().zip(old.items()).try_for_each(|(item, old)| {
        let stayed = given.next().map(Node::id) == item.before.map(Node::id);
        // Where an item stands is the plugin's doing too.
        let value = match item.value {
            Some(View::Given(node)) if !stayed => Some(View::Fresh(node)),
            Some(value) if !stayed && value.origin().is_some() => {
                let name = |item: View<'_>| item.text("name").map(String::from);
                item.require(name(value) == name(View::Given(old)), FROZEN)?;
                Some(value)
            }
            value => value,
        };
        each(Place { value, ..item }, Some(old))
    })
}
