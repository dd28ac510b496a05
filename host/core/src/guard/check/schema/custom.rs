//! The walk through what changed in a custom resource, beside the stored object.

use std::{cell::OnceCell, fmt::Display};

use super::{
    defaulted::{Defaulted, Entries},
    lists, rules, types, values,
};
use crate::{
    expr::{Budget, Value},
    guard::{
        check::{
            formats::{DNS_1035_LABEL, Format},
            metadata,
            place::Place,
            rule::{self, Rule::*, Rules},
        },
        path::Segment,
        view::View,
    },
    json::Kind,
    schema::{ListType, Schema, Shape},
};

/// From this version on, an update may leave an invalid value as it is.
const RATCHETING: u32 = 30;

/// For the fields of a resource that is embedded in another.
const EMBEDDED: &[(&str, Rules)] = &[
    ("apiVersion", &[Required, Is(&API_VERSION)]),
    ("kind", &[Required, Is(&KIND)]),
    ("metadata", metadata::EMBEDDED),
];

const API_VERSION: Format = Format {
    is_valid: |text| text.matches('/').count() <= 1,
    rule: "it must be a version, or a group and a version",
};

const KIND: Format = Format {
    is_valid: |text| (DNS_1035_LABEL.is_valid)(&text.to_lowercase()),
    rule: "it must be up to 63 letters, digits or inner `-` that start with a letter",
};

struct Walk<'a> {
    budget: Budget,
    stored: Option<Defaulted<'a>>,
    stored_has_repeats: OnceCell<bool>,
}

/// A value, and the stored object's value that the API server takes it to succeed.
struct Pair<'a> {
    new: Defaulted<'a>,
    old: Defaulted<'a>,
    is_same: OnceCell<bool>,
}

#[derive(Clone, Copy)]
struct Visit<'a, 'p> {
    place: Place<'a>,
    value: Defaulted<'a>,
    old: Option<Defaulted<'a>>,
    /// Of this value, or else of the nearest one above it that has a predecessor.
    pair: Option<&'p Pair<'a>>,
    /// Whether what the plugin left alone is checked too, because it is no longer excused.
    is_whole: bool,
}

impl Visit<'_, '_> {
    fn refuse_at(&self, place: Place<'_>, rule: impl Display) {
        let is_same =
            |it: &Pair<'_>| *it.is_same.get_or_init(|| it.new.digest() == it.old.digest());
        if place.minor() < RATCHETING || !self.pair.is_some_and(is_same) {
            place.refuse(rule);
        }
    }

    fn refuse(&self, rule: impl Display) {
        self.refuse_at(self.place, rule);
    }
}

pub(super) fn check<'a>(place: Place<'a>, schema: &'a Schema) {
    let (request, shape) = (place.request(), schema.root());
    // It is then converted, and validated by another version's schema.
    let asked = request.json().get("requestKind").and_then(|kind| kind.text("version"));
    if asked.is_some_and(|version| version != request.kind()[1]) {
        return types::check(place, shape);
    }
    if is_only_relabelled(place.run.object) {
        return place.each_changed_entry(|key, metadata| {
            shape.field(key).into_iter().for_each(|shape| types::check(metadata, shape))
        });
    }
    let value = Defaulted::new(place.run.object, Some(shape));
    let stored = request.old_object().filter(|_| place.is_update());
    let stored = stored.map(|stored| Defaulted::new(View::Given(stored), Some(shape)));
    let walk = Walk { budget: Budget::new(), stored, stored_has_repeats: OnceCell::new() };

    let (mut entries, old) = (value.entries(), stored.map(Defaulted::entries));
    let is_status = request.subresource() == "status";
    if schema.has_status {
        // Each of the two writes keeps the stored value of what belongs to the other.
        let is_written = |key: &str| (key == "status") == is_status;
        entries.retain(|key, _| is_written(key));
        let kept = old.iter().flatten().filter(|(key, _)| !is_written(key));
        entries.extend(kept.map(|(key, value)| (key.clone(), *value)));
    }
    let visit = Visit { place, value, old: stored, pair: None, is_whole: false };
    if !is_status {
        walk.constraints(visit, shape, &entries);
    }
    if !place.is_update() && place.run.object.get("metadata").is_some_and(View::is_changed) {
        rule::apply(place.get("metadata"), &[metadata::NAMED_BY_SUBDOMAIN]);
    }
    walk.fields(visit, &entries);
    let budget = &walk.budget;
    let convert = |entries| move || rules::root(entries, shape, budget);
    walk.rules(visit, shape, convert(&entries), old.as_ref().map(convert));
}

/// Whether nothing changed but metadata that a CRD cannot read, which is all of it but the names.
fn is_only_relabelled(object: View<'_>) -> bool {
    let keeps_names = |metadata: View<'_>| {
        metadata.origin().is_some()
            && metadata.edits().all(|(key, _)| !matches!(key, "name" | "generateName"))
    };
    object.origin().is_some()
        && object.edits().all(|(key, value)| key == "metadata" && value.is_some_and(keeps_names))
}

impl<'a> Walk<'a> {
    fn visit(&self, visit: Visit<'a, '_>) {
        let Visit { place, value, old, .. } = visit;
        let Some(shape) = value.shape else { return };
        if !shape.is_custom() {
            return types::check(place, shape);
        }
        let pair = old.map(|old| Pair { new: value, old, is_same: OnceCell::new() });
        let visit = Visit { pair: pair.as_ref().or(visit.pair), ..visit };
        if value.is_forbidden_null() {
            // No stored object has such a null, so an update never excuses it.
            return place.refuse("the schema does not allow null");
        }
        if !value.view.is_null()
            && let Err(wanted) = values::has_type(value.view, shape)
        {
            return visit.refuse(format_args!("the schema requires {wanted}"));
        }
        let entries = value.entries();
        self.constraints(visit, shape, &entries);
        match value.view.kind() {
            Kind::Null => return,
            Kind::List => self.items(visit, shape),
            Kind::Map if shape.is_resource() => {
                embedded(place, &entries);
                self.fields(visit, &entries);
            }
            _ => self.fields(visit, &entries),
        }
        let convert = |value| move || rules::convert(value, &self.budget);
        self.rules(
            visit,
            shape,
            convert(value),
            old.filter(|old| !old.view.is_null()).map(convert),
        );
    }

    fn constraints(&self, visit: Visit<'a, '_>, shape: Shape<'a>, entries: &Entries<'a>) {
        let Some(constraints) = shape.constraints() else { return };
        for key in constraints.required.iter().filter(|_| visit.value.view.kind() == Kind::Map) {
            if entries.get(&**key).is_none() {
                let field = visit.place.child(Segment::Key((**key).into()), None);
                visit.refuse_at(field, "the schema requires this field");
            }
        }
        values::check(visit.value, entries, shape, &self.budget, &mut |verdict, wanted| {
            if verdict == Some(false) {
                visit.refuse(format_args!("the schema requires {wanted}"));
            }
        });
    }

    fn fields(&self, map: Visit<'a, '_>, entries: &Entries<'a>) {
        let old = map.old.map(Defaulted::entries).unwrap_or_default();
        for (key, &value) in entries.iter().filter(|(_, it)| map.is_whole || it.view.is_changed()) {
            map.place.scoped(|| {
                let place = map.place.child(Segment::Key(key.clone()), Some(value.view));
                self.visit(Visit { place, value, old: old.get(key).copied(), ..map });
            });
        }
    }

    fn items(&self, list: Visit<'a, '_>, shape: Shape<'a>) {
        let mut repeats = lists::repeats(list.value).into_iter().peekable();
        let is_excused =
            || *self.stored_has_repeats.get_or_init(|| self.stored.is_some_and(lists::has_repeats));
        let stored = list.old.map(lists::by_identity).unwrap_or_default();
        for (index, value) in list.value.items().enumerate() {
            let old =
                (!stored.is_empty()).then(|| stored.get(&value.identity(shape)).copied()).flatten();
            // An item with no predecessor is excused only while its whole list is unchanged, and
            // one whose key changed has another predecessor.
            let is_whole =
                list.is_whole || list.old.is_some() && (old.is_none() || value.view.is_changed());
            list.place.scoped(|| {
                let place = list.place.child(Segment::Index(index), Some(value.view));
                if repeats.next_if_eq(&index).is_some() && !is_excused() {
                    place.refuse(match shape.list_type() {
                        ListType::Set => "the schema requires items that differ",
                        _ => "the schema requires items whose keys differ",
                    });
                }
                if is_whole || value.view.is_changed() {
                    self.visit(Visit { place, value, old, is_whole, ..list });
                }
            });
        }
    }

    fn rules<F: FnOnce() -> Option<Value>>(
        &self,
        visit: Visit<'a, '_>,
        shape: Shape<'a>,
        new: F,
        old: Option<F>,
    ) {
        let validations = shape.constraints().map_or(&[][..], |it| &it.validations);
        for broken in rules::broken(validations, new, old, &self.budget) {
            match broken.rule.reads_old {
                true => visit.place.refuse(&broken.text),
                false => visit.refuse(&broken.text),
            }
        }
    }
}

fn embedded<'a>(resource: Place<'a>, entries: &Entries<'a>) {
    for (key, rules) in EMBEDDED {
        let value = entries.get(*key).map(|value| value.view).filter(|value| !value.is_null());
        rule::apply(resource.child(Segment::Key((*key).into()), value), rules);
    }
}
