//! Finding what Kubernetes would refuse. It would reject the whole request for it, even under
//! `failurePolicy: Ignore`.
//!
//! The [rules](rule) describe a valid object, as Kubernetes' own do, and know nothing of plugins.
//! They first run over the changed parts alone, and usually find nothing. If they do, they run over
//! the whole object as it was and as it is, and only the violations that are new count.

mod changes;
mod formats;
mod kinds;
mod metadata;
mod place;
pub(super) mod quantity;
mod rule;
mod run;
mod schema;
mod unchanged;

use place::Place;
pub use run::Context;
use run::{Run, Violation};

use super::{allow::PointerSet, error::BadPatch, tree::Map, view::View};
use crate::json::{Document, Node};

/// What one plugin's change made invalid. A later plugin may still repair it.
pub struct Invalid {
    /// Each with the number of its kind that the object had before.
    violations: Vec<(Violation, usize)>,
    allow: PointerSet,
}

impl Invalid {
    /// `merged` is the object after the plugin, and differs from `given`.
    pub(super) fn find(
        context: Context<'_>,
        given: Node<'_>,
        merged: View<'_>,
        allow: &PointerSet,
    ) -> Option<Self> {
        let mut suspects = violations(context, given, merged, allow);
        if suspects.is_empty() {
            return None;
        }
        let mut text = String::new();
        merged.write(&mut text);
        let object = Document::parse(text).expect("the guard writes JSON within the nesting limit");
        let mut found = violations(context, given, View::Fresh(object.root()), allow);
        let [before, after] =
            [&violations(context, given, View::Fresh(given), allow), &found].map(|it| tally(it));
        // Of several of one kind, name one that the plugin wrote.
        suspects.sort_by_key(|suspect| !suspect.is_at_change);
        suspects.append(&mut found);
        let new = suspects.into_iter().filter_map(|violation| {
            let had = count(&before, &violation);
            (count(&after, &violation) > had).then_some((violation, had))
        });
        let violations = Vec::from_iter(new);
        (!violations.is_empty()).then(|| Self { violations, allow: allow.clone() })
    }

    pub fn error(&self) -> BadPatch {
        self.violations[0].0.error.clone()
    }

    /// A violation that is still in `object`, which later plugins have changed.
    pub fn remaining(&self, context: Context<'_>, object: Node<'_>) -> Option<BadPatch> {
        let given = context.request.object().unwrap_or(object);
        let now = tally(&violations(context, given, View::Fresh(object), &self.allow));
        let remains = self.violations.iter().find(|(violation, had)| count(&now, violation) > *had);
        remains.map(|(violation, _)| violation.error.clone())
    }
}

/// Those in the changed parts of `object`, which is of the kind that `given` is.
fn violations(
    context: Context<'_>,
    given: Node<'_>,
    object: View<'_>,
    allow: &PointerSet,
) -> Vec<Violation> {
    let api_version = given.text("apiVersion").unwrap_or_default();
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    let kind = given.text("kind").unwrap_or_default();

    let run = Run::new(context, object, allow);
    let root = Place::root(&run);
    rule::apply(root, metadata::OBJECT);
    if let Some(schema) = context.schema {
        schema::check(root, schema, group, &kind);
    }
    rule::apply(root, kinds::rules(group, &kind, &context.request.subresource()));
    rule::apply(root, kinds::kubelet::rules(context.request, &kind));
    run.violations.take()
}

fn tally(violations: &[Violation]) -> Map<u64, usize> {
    let mut counts = Map::default();
    violations.iter().for_each(|violation| *counts.entry(violation.kind).or_default() += 1);
    counts
}

fn count(counts: &Map<u64, usize>, violation: &Violation) -> usize {
    counts.get(&violation.kind).copied().unwrap_or(0)
}
