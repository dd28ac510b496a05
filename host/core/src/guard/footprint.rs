//! The most memory that guarding a patch can take, told before any of it is spent.
//!
//! The guard opens only what a patch reaches, so a label added to a huge object costs little. A
//! test holds these bounds to what the guard allocates for the worst shapes that are known.

use crate::{
    json::{self, Kind, Node, pointer},
    limits::{PATCH_COPY_BYTES, PATCH_VALUES, SENT_PATCH_BYTES},
};

/// For each key or value that is reached: its tree, and what pairs and checks it.
const REACHED_BYTES: usize = 256;

/// For each key or value of the object, which the checks may read whether it changed or not.
const CHECKED_BYTES: usize = 24;

/// For any patch at all.
const FIXED_BYTES: usize = 16 << 10;

/// What an emitted operation has beside its path and its value.
const OPERATION_BYTES: usize = 40;

pub struct Footprint {
    /// For [`guard`](super::guard), or for this change's part in a [`diff`](super::diff).
    pub work: usize,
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

/// It takes time in line with the patch and with the maps that the patch passes through.
pub fn footprint(object: Node<'_>, patch: Node<'_>) -> Footprint {
    let (whole, mut reached) = (Size::of(object), Size::default());
    let (mut path_bytes, mut copies, mut moves) = (0, 0, false);
    for op in patch.items() {
        let (path, from) = (op.text("path").unwrap_or_default(), op.text("from"));
        path_bytes = path_bytes.max(path.len() + op.get("value").map_or(0, longest_path));
        moves |= from.is_some();
        copies += usize::from(from.is_some() && op.text("op").as_deref() == Some("copy"));
        for pointer in [Some(path), from].into_iter().flatten() {
            reached = if reached.values < whole.values {
                reached.plus(reach(object, &pointer))
            } else {
                whole
            };
        }
    }
    if moves {
        path_bytes += longest_path(object) + patch.raw().len();
    }
    let reached = reached.at_most(whole).plus(Size::of(patch));
    // Each copy can double what there is to copy.
    let may_copy = whole.bytes + PATCH_COPY_BYTES;
    let may_copy = Size { values: PATCH_VALUES.min(may_copy), bytes: may_copy };
    let copied = (0..copies.min(32))
        .fold(Size::default(), |copied, _| copied.plus(copied).plus(reached).at_most(may_copy));
    let reached = reached.plus(copied);
    // Each value may get an operation or be a dropped removal, and either repeats its path.
    let paths = reached.values.saturating_mul(path_bytes + OPERATION_BYTES);
    let written = paths.min(SENT_PATCH_BYTES) + reached.bytes;
    let checked = whole.values * CHECKED_BYTES + whole.bytes;
    let patched = whole.plus(Size::of(patch)).plus(copied);
    Footprint {
        // A string that grows is held three times over for a moment.
        work: FIXED_BYTES
            + reached.values.min(PATCH_VALUES) * REACHED_BYTES
            + checked
            + 3 * written,
        object: 2 * patched.bytes + json::index_bytes(patched.values),
    }
}

/// What an operation at `pointer` can make the guard open: the entries of each map on the way, and
/// all of the value where it ends. It ends at the first list, whose items may have shifted.
fn reach(object: Node<'_>, pointer: &str) -> Size {
    let (mut node, mut size) = (object, Size::default());
    for segment in pointer::segments(pointer).into_iter().flatten() {
        if node.kind() != Kind::Map {
            break;
        }
        size.values += 1 + node.child_count();
        let Some(child) = node.get(&segment) else { return size };
        node = child;
    }
    size.plus(Size::of(node))
}

/// The length of the longest pointer into `value`, if every byte of every key had to be escaped.
fn longest_path(value: Node<'_>) -> usize {
    let items = value.items().map(|item| "/1234567".len() + longest_path(item));
    let entries = value.entries().map(|(key, child)| 1 + 2 * key.len() + longest_path(child));
    items.chain(entries).max().unwrap_or(0)
}
