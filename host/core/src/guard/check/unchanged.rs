//! Whether a value equals the stored object's, in the API server's eyes.

use super::{place::Place, quantity::Quantity};
use crate::{
    guard::{path::Segment, view::View},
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

/// No built-in kind nests deeper, and comparing text at every level of a deep value is quadratic.
const DEPTH: usize = 24;

/// The stored value.
pub(super) type Old<'a> = Option<Node<'a>>;

/// Refuses each value at or beneath `place` that differs from `old`.
pub(super) fn check<'a>(place: Place<'a>, old: Old<'a>) {
    compare(place, old, DEPTH);
}

fn compare<'a>(place: Place<'a>, old: Old<'a>, depth: usize) {
    let (old, Some(depth)) = (old.and_then(Node::non_null), depth.checked_sub(1)) else { return };
    let beneath = |place, old| compare(place, old, depth);
    let (Some(value), Some(old)) = (place.value, old) else {
        let Some(value) = place.value.or(old.map(View::Given)) else { return };
        if place.is_under(1, &STRING_MAPS) {
            return place.refuse(FROZEN);
        }
        let zero_is_absent = place.is_under(0, ZERO_IS_ABSENT);
        let raw = value.node().map(Node::raw).unwrap_or_default();
        return match value.kind() {
            Kind::Map if zero_is_absent => fields(place, old, |_, place, old| beneath(place, old)),
            Kind::List | Kind::String | Kind::Null if value.is_empty() => {}
            Kind::Bool | Kind::Number if zero_is_absent && matches!(raw, "false" | "0") => {}
            _ => place.require(
                DEFAULTS.iter().any(|(key, text)| *text == raw && place.is_under(0, &[key])),
                FROZEN,
            ),
        };
    };
    match (value.kind(), old.kind()) {
        (Kind::Map, Kind::Map) => fields(place, Some(old), |_, place, old| beneath(place, old)),
        (Kind::List, Kind::List) => items(place, Some(old), beneath),
        _ => place.require(value.node().is_some_and(|new| same_scalar(place, new, old)), FROZEN),
    }
}

fn same_scalar(place: Place<'_>, new: Node<'_>, old: Node<'_>) -> bool {
    let is_amount = place.is_under(0, &["sizeLimit", "divisor"])
        || place.is_under(1, &["limits", "requests", "overhead"]);
    let is_time = place.is_under(
        0,
        &[
            "creationTimestamp",
            "deletionTimestamp",
            "lastProbeTime",
            "lastTransitionTime",
            "timeAdded",
        ],
    );
    let instant = |node: Node<'_>| node.as_str()?.parse::<jiff::Timestamp>().ok();
    new.same_as(old)
        || is_amount && Quantity::of(new).is_some_and(|new| Some(new) == Quantity::of(old))
        || is_time && instant(new).is_some_and(|new| Some(new) == instant(old))
}

fn is_verbatim(value: Option<View<'_>>, old: Old<'_>) -> bool {
    value.and_then(View::node).zip(old).is_some_and(|(new, old)| new.raw() == old.raw())
}

/// Calls `check` with each field that may differ between two maps, either of which may be absent.
pub(super) fn fields<'a>(
    map: Place<'a>,
    old: Old<'a>,
    mut check: impl FnMut(&str, Place<'a>, Old<'a>),
) {
    let [now, stored] =
        [map.value, old.map(View::Given)].map(|map| map.map(View::keyed).unwrap_or_default());
    let keys_count = map.is_under(0, &STRING_MAPS);
    for key in now.keys().chain(stored.keys().filter(|key| !now.contains_key(&***key))) {
        let (value, old) =
            (now.get(&**key).copied(), stored.get(&**key).and_then(|old| old.node()));
        if is_verbatim(value, old) {
            continue;
        }
        // In such a map even a null or `""` is an entry, and so must differ from none.
        let present = |value: View<'a>| keys_count || !value.is_null();
        map.scoped(|| {
            check(key, map.child(Segment::Key(key.clone()), value.filter(|it| present(*it))), old)
        });
    }
}

/// Calls `check` with each item that may differ between two lists, which must be of one length.
pub(super) fn items<'a>(list: Place<'a>, old: Old<'a>, mut check: impl FnMut(Place<'a>, Old<'a>)) {
    let (now, stored) =
        (|| list.value.into_iter().flat_map(View::items), || old.into_iter().flat_map(Node::items));
    if now().count() != stored().count() {
        return list.refuse(FROZEN);
    }
    for (index, (item, old)) in now().zip(stored()).enumerate() {
        if !is_verbatim(Some(item), Some(old)) {
            list.scoped(|| check(list.child(Segment::Index(index), Some(item)), Some(old)));
        }
    }
}
