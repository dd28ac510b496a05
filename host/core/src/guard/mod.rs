//! What stands between a plugin's patch and the API server. Pure: no I/O, no async.
//!
//! The patch is [applied](apply) to a copy-on-write [tree](tree) to learn what the plugin meant.
//! That is [merged](merge) with what it was given, so that nothing is lost. What would set a
//! controller looping is [left out](owned), and the rest is [checked](check) for what Kubernetes
//! would refuse. The patch to send is then [written afresh](emit).
//! `docs/guard.md` has the rules.

mod allow;
mod apply;
mod check;
mod chunks;
mod emit;
mod error;
mod finalizers;
mod footprint;
mod merge;
mod op;
#[cfg(any(test, feature = "testing"))]
pub mod oracle;
mod owned;
mod pair;
mod path;
mod remedy;
#[cfg(test)]
mod tests;
mod tree;
mod view;

pub use allow::PointerSet;
pub use check::Context;
use check::Invalid;
pub use error::BadPatch;
pub use finalizers::only_removes_finalizers;
pub use footprint::{Footprint, footprint};
pub use owned::{CONTROLLED_RESOURCES, LeftOut};
use tree::Tree;

use crate::{
    json::{Kind, Node},
    limits,
    review::Operation,
    schema::Schema,
};

/// A plugin's patch, and all that it is judged by.
#[derive(Clone, Copy)]
pub struct Proposal<'a> {
    pub context: Context<'a>,
    /// The object as this plugin was given it.
    pub object: Node<'a>,
    /// The list of RFC 6902 operations.
    pub patch: Node<'a>,
    /// Whether a `0` or a `false` that the patch leaves out stays without a report, as `""` does.
    pub omits_zeros: bool,
    pub validating: bool,
    pub allow_remove: &'a PointerSet,
    pub allow_invalid: &'a PointerSet,
    /// Whether a later plugin could repair an invalid result, which is then no error yet.
    pub may_be_repaired: bool,
    /// Whether anything will read [`Change::object`].
    pub write_object: bool,
}

/// What is left of a patch.
#[derive(Default)]
pub struct Guarded {
    /// `None` if the object stays as it was.
    pub change: Option<Change>,
    /// The removals that were not carried out: pointers into the object, fit for `allowRemove`.
    pub dropped: Vec<String>,
    pub left_out: Option<LeftOut>,
}

impl Guarded {
    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        let dropped = self.dropped.iter().map(|path| size_of::<String>() + path.capacity());
        let change = self.change.iter().map(|change| change.patch.len() + change.object.len());
        dropped.chain(change).sum()
    }
}

pub struct Change {
    /// The JSON list of operations to send.
    pub patch: String,
    /// The JSON of the object that they produce; empty unless it was asked for.
    pub object: String,
    /// Only if the proposal [may be repaired](Proposal::may_be_repaired).
    pub unrepaired: Option<Unrepaired>,
}

/// Why Kubernetes would refuse a change as it stands.
pub struct Unrepaired {
    invalid: Invalid,
    needs_removal: Vec<String>,
}

impl Unrepaired {
    /// What is still wrong in `object`, which is where the later plugins have left the change.
    pub fn remaining(&self, context: Context<'_>, object: Node<'_>) -> Option<BadPatch> {
        let mut error = self.invalid.remaining(context, object)?;
        error.needs_removal.clone_from(&self.needs_removal);
        Some(error)
    }
}

/// Turns a plugin's patch into one that loses nothing and that Kubernetes will take.
pub fn guard(proposal: Proposal<'_>) -> Result<Guarded, BadPatch> {
    let Proposal { context, object, patch, validating, allow_remove, .. } = proposal;
    match patch.kind() {
        Kind::List if patch.items().next().is_some() => {}
        Kind::List | Kind::Null => return Ok(Guarded::default()),
        _ => return Err(BadPatch::new("the patch must be a list of operations")),
    }
    if validating {
        return Err(BadPatch::new("a validating webhook cannot patch"));
    }
    if let operation @ (Operation::Delete | Operation::Connect) = context.request.operation() {
        return Err(BadPatch::new(format!("a {} cannot be patched", operation.as_str())));
    }

    let (merged, dropped, left_out) = permitted(proposal, allow_remove)?;
    if !merged.view().is_changed() {
        return Ok(Guarded { change: None, dropped, left_out });
    }
    let mut unrepaired = None;
    if let Some(invalid) = Invalid::find(context, object, merged.view(), proposal.allow_invalid) {
        let mut error = invalid.error();
        if !dropped.is_empty() {
            let works = |more: &[String]| is_valid_allowing(proposal, &allow_remove.with(more));
            error.needs_removal = remedy::allow_remove(
                object,
                patch.raw().len(),
                &dropped,
                &error.to_string(),
                works,
            )
            .unwrap_or_default();
        }
        if !proposal.may_be_repaired {
            return Err(error);
        }
        unrepaired = Some(Unrepaired { invalid, needs_removal: error.needs_removal });
    }

    let patch = emit::patch(&merged)?;
    // Whatever the object gains is in the patch.
    let (mut text, most) = (String::new(), object.raw().len() + patch.len());
    if proposal.write_object || most > limits::BODY_BYTES {
        text.reserve(most);
        merged.view().write(&mut text);
    }
    if text.len() > limits::BODY_BYTES {
        return Err(BadPatch::over("the patched object", limits::BODY_BYTES, "bytes"));
    }
    Ok(Guarded { change: Some(Change { patch, object: text, unrepaired }), dropped, left_out })
}

/// The patched object without the changes that are not sent, and which those are.
fn permitted<'a>(
    proposal: Proposal<'a>,
    allow_remove: &PointerSet,
) -> Result<(Tree<'a>, Vec<String>, Option<LeftOut>), BadPatch> {
    let Proposal { context, object, patch, omits_zeros, allow_invalid, .. } = proposal;
    let wanted = apply::patch(object, patch)?;
    let (mut merged, dropped) =
        merge::keeping(object, wanted, allow_remove, omits_zeros, context.schema)?;
    let requested = context.request.object().unwrap_or(object);
    let left_out = owned::leave_out(requested, &mut merged, allow_invalid);
    Ok((merged, dropped, left_out))
}

/// Whether the proposal would give a valid change under another `allowRemove`.
fn is_valid_allowing(proposal: Proposal<'_>, allow_remove: &PointerSet) -> bool {
    let Proposal { context, object, allow_invalid, .. } = proposal;
    permitted(proposal, allow_remove).is_ok_and(|(merged, ..)| {
        Invalid::find(context, object, merged.view(), allow_invalid).is_none()
    })
}

/// The one patch that turns `before` into `after`, or `None` if they are the same.
///
/// For a chain in which several plugins changed the object. It judges nothing: each step was
/// guarded already.
pub fn diff(before: Node<'_>, after: Node<'_>, schema: Option<&Schema>) -> Option<String> {
    let merged = merge::exactly(before, Tree::fresh(after), schema);
    let whole = |_| format!(r#"[{{"op":"replace","path":"","value":{}}}]"#, after.raw());
    merged.view().is_changed().then(|| emit::patch(&merged).unwrap_or_else(whole))
}
