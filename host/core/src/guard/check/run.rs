//! One pass of the rules over one object.

use std::{
    cell::{Cell, OnceCell, RefCell},
    fmt::Display,
    hash::{DefaultHasher, Hash, Hasher},
};

use super::changes::Changes;
use crate::{
    guard::{
        allow::PointerSet,
        error::BadPatch,
        path::{Segment, to_pointer},
        view::View,
    },
    review::Request,
    schema::Schema,
};

/// The newest Kubernetes 1.x whose rules are written here.
pub(super) const NEWEST_MINOR: u32 = 34;

/// No more are recorded, which bounds the work on an object that is wrong throughout.
const VIOLATIONS: usize = 10_000;

/// Keys can be megabytes long. This much of one, or of a value, tells it from others.
const SIGNIFICANT_BYTES: usize = 320;

/// What an object is validated for.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub request: &'a Request,
    pub schema: Option<&'a Schema>,
    /// The API server's version, as in 1.x. Without it, the rules of the newest known one apply.
    pub minor: Option<u32>,
}

pub(in crate::guard) struct Violation {
    /// The same for one rule and one value at one path, whatever the path's list indices.
    pub kind: u64,
    pub is_at_change: bool,
    pub error: BadPatch,
}

pub(in crate::guard) struct Run<'a> {
    pub context: Context<'a>,
    pub object: View<'a>,
    allow: &'a PointerSet,
    /// The path of each place in use, as its parent's position here plus one, and its last segment.
    pub paths: RefCell<Vec<(usize, Segment<'a>)>>,
    changes: OnceCell<Changes<'a>>,
    pub violations: RefCell<Vec<Violation>>,
    /// While this is set, violations are noted here and not recorded.
    pub probe: Cell<Option<bool>>,
}

impl<'a> Run<'a> {
    pub fn new(context: Context<'a>, object: View<'a>, allow: &'a PointerSet) -> Self {
        let paths = RefCell::new(Vec::with_capacity(16));
        let (changes, violations, probe) = Default::default();
        Self { context, object, allow, paths, changes, violations, probe }
    }

    pub fn changes(&self) -> &Changes<'a> {
        self.changes.get_or_init(|| Changes::of(self.object))
    }

    /// The path that ends at this position of [`Self::paths`], plus one.
    pub fn path(&self, mut at: usize) -> Vec<Segment<'a>> {
        let (paths, mut path) = (self.paths.borrow(), Vec::new());
        while let Some((parent, segment)) = at.checked_sub(1).map(|at| &paths[at]) {
            path.push(segment.clone());
            at = *parent;
        }
        path.reverse();
        path
    }

    /// A violation is `fatal` if the API server stops at it before it calls the next webhook.
    pub fn record(&self, at: usize, value: Option<View<'_>>, rule: &dyn Display, fatal: bool) {
        if self.violations.borrow().len() >= VIOLATIONS {
            return;
        }
        let mut path = self.path(at);
        if self.context.schema.is_some_and(|schema| schema.discards(keys(&path))) {
            return;
        }
        if self.probe.get().is_some() {
            return self.probe.set(Some(true));
        }
        if !fatal && self.allow.covers(&path) {
            return;
        }
        for segment in &mut path {
            if let Segment::Key(key) = segment
                && key.len() > SIGNIFICANT_BYTES
            {
                *key = start(key).to_owned().into();
            }
        }
        let (rule, mut hasher) = (rule.to_string(), DefaultHasher::new());
        let scalar = value.filter(|value| !value.is_container()).and_then(View::node);
        keys(&path).for_each(|key| key.hash(&mut hasher));
        (&rule, scalar.map(|node| (start(node.raw()), node.raw().len()))).hash(&mut hasher);
        self.violations.borrow_mut().push(Violation {
            kind: hasher.finish(),
            is_at_change: value.is_none_or(View::is_changed),
            error: BadPatch::invalid(&to_pointer(&path), rule),
        });
    }
}

fn start(text: &str) -> &str {
    &text[..text.floor_char_boundary(SIGNIFICANT_BYTES)]
}

/// `None` for each list index.
fn keys<'p>(path: &'p [Segment<'_>]) -> impl Iterator<Item = Option<&'p str>> {
    path.iter().map(Segment::key)
}
