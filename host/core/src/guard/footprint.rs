//! The most memory that guarding a patch can take, told before any of it is spent.
//!
//! The guard opens only what a patch reaches, so a label added to a huge object costs little. A
//! test holds these bounds to what the guard allocates for the worst shapes that are known.

use super::check::Context;
use crate::{
    expr::STEPS,
    json::{self, Kind, Node, pointer},
    limits::{PATCH_COPY_BYTES, PATCH_VALUES, SENT_PATCH_BYTES},
};

/// For each key or value that is reached: its tree, and what pairs and checks it.
const REACHED_BYTES: usize = 256;

/// The same in a list of plain values, which are not paired.
const PLAIN_BYTES: usize = 160;

/// For each other key or value of the object, which the checks may read though it did not change.
const CHECKED_BYTES: usize = 32;

/// For each key or value that a CRD's rules can read, in the object and in the stored one.
const CONVERTED_BYTES: usize = 256;

/// For each of the first so many keys and values, any of which may break a rule before and after.
const VIOLATION_BYTES: usize = 512;
const VIOLATING_VALUES: usize = 8_000;

/// For any patch at all.
const FIXED_BYTES: usize = 16 << 10;

/// What an emitted operation has beside its path and its value.
const OPERATION_BYTES: usize = 40;

/// The operations of a patch up to this size are each compared with all before them.
const COMPARED_PATCH_BYTES: usize = 16 << 10;

pub struct Footprint {
    /// For [`guard`](super::guard), or for this change's part in a [`diff`](super::diff).
    pub work: usize,
    /// For the rules that the object breaks, if it is wrong throughout.
    pub violations: usize,
    /// For the text of the patched object, and for a copy of that with an index.
    pub object: usize,
}

#[derive(Clone, Copy, Default)]
struct Size {
    values: usize,
    bytes: usize,
}

impl Size {
    fn of(node: Node<'_>) -> Self {
        Self { values: node.values(), bytes: node.raw().len() }
    }

    fn plus(self, other: Self) -> Self {
        Self { values: self.values + other.values, bytes: self.bytes + other.bytes }
    }

    fn at_most(self, other: Self) -> Self {
        Self { values: self.values.min(other.values), bytes: self.bytes.min(other.bytes) }
    }
}

/// It takes time in line with the patch and with the maps and lists that the patch passes through.
pub fn footprint(context: Context<'_>, object: Node<'_>, patch: Node<'_>) -> Footprint {
    let (whole, mut reached, mut plain) = (Size::of(object), Size::default(), 0);
    let (mut path_bytes, mut copies, mut moves, mut spreads) = (0, 0, false, false);
    for op in patch.items() {
        let (name, from, value) = (op.text("op"), op.text("from"), op.get("value"));
        let path = op.text("path").unwrap_or_default();
        path_bytes = path_bytes.max(path.len() + value.map_or(0, longest_path));
        moves |= from.is_some();
        copies += usize::from(name.as_deref() == Some("copy"));
        // Writing a plain value gives one operation. Anything else can give one for each value.
        spreads |= !matches!(name.as_deref(), Some("add" | "replace" | "test"))
            || value.is_none_or(|value| is_container(value) || value.is_null());
        for pointer in [Some(path), from].into_iter().flatten() {
            if reached.values >= whole.values {
                (reached, plain) = (whole, 0);
                break;
            }
            let (passed, end) = reach(object, &pointer);
            reached = reached.plus(end.map(Size::of).unwrap_or_default());
            reached.values += passed;
            let is_plain =
                |end: &Node<'_>| end.kind() == Kind::List && !end.items().any(is_container);
            plain += end.filter(is_plain).map_or(0, Node::values);
        }
    }
    if moves {
        path_bytes += longest_path(object) + patch.raw().len();
    }
    // Past the whole object, some values were counted twice.
    let plain = plain.saturating_sub(reached.values.saturating_sub(whole.values));
    let unreached = whole.values.saturating_sub(reached.values);
    let reached = reached.at_most(whole).plus(Size::of(patch));
    let copied = copied(whole, reached, copies, copies > 1 && may_copy_a_copy(patch));
    let (reached, patched) = (reached.plus(copied), whole.plus(Size::of(patch)).plus(copied));

    let opened = reached.values * REACHED_BYTES - plain * (REACHED_BYTES - PLAIN_BYTES);
    let operations = if spreads { reached.values } else { patch.values() };
    let paths = operations.saturating_mul(path_bytes + OPERATION_BYTES).min(SENT_PATCH_BYTES);
    let mut checked = unreached * CHECKED_BYTES + whole.bytes;
    if context.schema.is_some_and(|schema| schema.root().is_custom()) {
        let both = patched.plus(context.request.old_object().map(Size::of).unwrap_or_default());
        checked += both.values.min(STEPS) * CONVERTED_BYTES + both.bytes;
    }
    Footprint {
        // A string that grows is held three times over for a moment.
        work: FIXED_BYTES + opened + checked + 3 * (paths + reached.bytes),
        violations: patched.values.min(VIOLATING_VALUES) * VIOLATION_BYTES,
        object: 2 * patched.bytes + json::index_bytes(patched.values),
    }
}

/// What this many `copy` operations can add. If they `compound`, each can double what there is to copy.
fn copied(whole: Size, reached: Size, copies: usize, compound: bool) -> Size {
    let bytes = whole.bytes + PATCH_COPY_BYTES;
    let most = Size { values: PATCH_VALUES.min(bytes), bytes };
    let again = |copied: Size| if compound { copied } else { Size::default() };
    let copy = |copied: Size, _| copied.plus(again(copied)).plus(reached).at_most(most);
    (0..copies).fold(Size::default(), copy)
}

/// Whether an operation may take from where an earlier one put what it took.
fn may_copy_a_copy(patch: Node<'_>) -> bool {
    if patch.raw().len() > COMPARED_PATCH_BYTES {
        return true;
    }
    // Items shift, so any index may stand for any other.
    let is_index = |segment: &str| segment == "-" || segment.parse::<usize>().is_ok();
    let overlap = |a: &str, b: &str| {
        a.split('/').zip(b.split('/')).all(|(a, b)| a == b || (is_index(a) && is_index(b)))
    };
    let taking = patch.items().filter_map(|op| op.text("from").zip(op.text("path")));
    let taking = Vec::from_iter(taking);
    let mut each = taking.iter().enumerate();
    each.any(|(at, (from, _))| taking[..at].iter().any(|(_, path)| overlap(from, path)))
}

/// What an operation at `pointer` can make the guard open: so many keys and values of the maps on
/// the way, and all of the value where it ends. It ends at a list, whose items may have shifted.
fn reach<'a>(object: Node<'a>, pointer: &str) -> (usize, Option<Node<'a>>) {
    let (mut node, mut passed) = (object, 0);
    for segment in pointer::segments(pointer).into_iter().flatten() {
        if node.kind() != Kind::Map {
            break;
        }
        passed += node.child_count();
        let Some(child) = node.get(&segment) else { return (passed + 1, None) };
        node = child;
    }
    (passed, Some(node))
}

fn is_container(value: Node<'_>) -> bool {
    matches!(value.kind(), Kind::Map | Kind::List)
}

/// The length of the longest pointer into `value`, if every byte of every key had to be escaped.
fn longest_path(value: Node<'_>) -> usize {
    let items = value.items().map(|item| "/1234567".len() + longest_path(item));
    let entries = value.entries().map(|(key, child)| 1 + 2 * key.len() + longest_path(child));
    items.chain(entries).max().unwrap_or(0)
}
