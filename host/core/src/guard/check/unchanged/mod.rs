//! Whether a value equals the stored object's, in the API server's eyes.

mod decoding;
mod derived;

use super::{place::Place, quantity::Quantity};
use crate::{
    guard::{path::Segment, view::View},
    json::{Kind, Node},
};

pub(super) const FROZEN: &str = "it is frozen, and would differ from the stored object";

/// No built-in kind nests deeper, and comparing text at every level of a deep value is quadratic.
const DEPTH: usize = 24;

/// The stored value.
pub(super) type Old<'a> = Option<Node<'a>>;

/// Refuses each value at or beneath `place` that differs from `old`.
pub(super) fn check<'a>(place: Place<'a>, old: Old<'a>) {
    compare(place, old, DEPTH);
}

pub(super) fn holds<'a>(place: Place<'a>, old: Old<'a>) -> bool {
    place.passes(|| check(place, old))
}

fn compare<'a>(mut place: Place<'a>, old: Old<'a>, depth: usize) {
    let Some(depth) = depth.checked_sub(1) else { return };
    let beneath = |place, old| compare(place, old, depth);
    // Only an item or an entry is null here, which Go reads as the zero value of its type.
    let is_null = place.value.is_some_and(View::is_null);
    if decoding::is_entry(place) && place.value.is_some() != old.is_some() {
        return place.refuse(FROZEN);
    }
    place.value = decoding::decoded(place, place.value);
    let old = decoding::decoded(place, old.map(View::Given)).and_then(View::node);
    let (new_kind, old_kind) = (place.value.map(View::kind), old.map(Node::kind));
    match (new_kind, old_kind) {
        (None, None) => {}
        (Some(_), None) if decoding::is_gated_off(place) => {}
        (Some(Kind::List), Some(Kind::List) | None) => items(place, old, beneath),
        (Some(Kind::Map) | None, Some(Kind::Map) | None)
            if new_kind == old_kind || is_null || decoding::has_no_nil(place) =>
        {
            fields(place, old, |_, place, old| beneath(place, old))
        }
        _ => place.require(same_scalar(place, old), FROZEN),
    }
}

fn same_scalar(place: Place<'_>, old: Old<'_>) -> bool {
    let new = place.value.and_then(View::node);
    let amount = |node: Old<'_>| node.map_or(Some(Quantity::ZERO), Quantity::of);
    let instant = |node: Old<'_>| node?.as_str()?.parse::<jiff::Timestamp>().ok();
    new.zip(old).is_some_and(|(new, old)| new.same_as(old))
        || decoding::is_amount(place, old) && amount(new).is_some_and(|it| Some(it) == amount(old))
        || decoding::is_time(place) && instant(new).is_some_and(|it| Some(it) == instant(old))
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
    let sides = [map.value, old.map(View::Given)];
    let [now, stored] = sides.map(|map| map.map(View::keyed).unwrap_or_default());
    for key in now.keys().chain(stored.keys().filter(|key| !now.contains_key(&***key))) {
        let (value, old) =
            (now.get(&**key).copied(), stored.get(&**key).and_then(|old| old.node()));
        if is_verbatim(value, old) {
            continue;
        }
        map.scoped(|| {
            let mut field = map.child(Segment::Key(key.clone()), value);
            // In a user's map even a null is an entry, and so must differ from none.
            if !decoding::is_entry(field) {
                field.value = value.filter(|value| !value.is_null());
                if derived::agree(map, key, sides) {
                    return;
                }
            }
            check(key, field, old);
        });
    }
}

/// Calls `check` with each item that may differ between two lists, which must be of one length.
pub(super) fn items<'a>(list: Place<'a>, old: Old<'a>, mut check: impl FnMut(Place<'a>, Old<'a>)) {
    let drops_images = decoding::drops_images(list, old);
    let is_kept = |(_, item): &(usize, View<'_>)| !drops_images || item.get("image").is_none();
    let now = || list.value.into_iter().flat_map(View::items).enumerate().filter(is_kept);
    let stored = || old.into_iter().flat_map(Node::items);
    if now().count() != stored().count() {
        return list.refuse(FROZEN);
    }
    for ((index, item), old) in now().zip(stored()) {
        if !is_verbatim(Some(item), Some(old)) {
            list.scoped(|| check(list.child(Segment::Index(index), Some(item)), Some(old)));
        }
    }
}
