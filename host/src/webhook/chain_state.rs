//! A request on its way along a chain.

use std::sync::Arc;

use tokio::time::Instant;
use wadmit_core::{
    config::Mode,
    failure::Failure,
    guard,
    guard::{Change, Context, Unrepaired},
    json::{Document, Node},
    matching::Choice,
    review::Request,
    schema::Schema,
};
use wadmit_memory::{Account, Purpose, allocator, budget};
use wadmit_sandbox::{Share, overload};

use super::blocking::BlockingPool;
use crate::traces::Parent;

#[derive(Clone)]
pub(super) struct ChainState {
    pub request: Arc<Request>,
    /// The object, once a plugin has changed it.
    pub changed: Option<Arc<Document>>,
    /// Whether a plugin that may read Secrets has changed the object, which may now hold one.
    pub tainted: bool,
    /// The mode of the plugin at hand.
    pub choice: Choice,
    /// Whether anything will read the object after the plugin at hand.
    pub is_read_later: bool,
    /// Whether an enforcing plugin follows the one at hand.
    pub may_be_repaired: bool,
    pub schema: Option<Arc<Schema>>,
    /// The API server's version, as in 1.x, if it is known.
    pub minor: Option<u32>,
    pub deadline: Instant,
    pub blocking: BlockingPool,
    pub share: Share,
    pub account: Account,
    /// The span of the request, or of the plugin that is running.
    pub trace: Parent,
    /// What guarding the changes so far could take, and so what joining or checking them can.
    pub guard_bytes: usize,
}

/// Where a chain stands after a plugin's change.
pub(super) struct Progress {
    /// From the request's own object. `None` if this change undid the earlier ones.
    pub patch: Option<String>,
    /// Indexed only if something will read it.
    pub object: Option<Arc<Document>>,
    pub unrepaired: Option<Unrepaired>,
    /// This change's part of [`ChainState::guard_bytes`].
    pub guard_bytes: usize,
}

impl Progress {
    /// The memory that it holds, and that its patch takes as base64 in the reply.
    pub fn bytes(&self) -> usize {
        let object = self.object.as_ref().map(|it| it.root().raw().len() + it.index_bytes());
        object.unwrap_or(0) + self.patch.as_ref().map_or(0, |patch| patch.len() / 3 * 7)
    }
}

impl ChainState {
    pub fn object(&self) -> Option<Node<'_>> {
        self.changed.as_deref().map(Document::root).or(self.request.object())
    }

    pub fn is_enforced(&self) -> bool {
        self.choice.mode == Mode::Enforce
    }

    pub fn context(&self) -> Context<'_> {
        Context { request: &self.request, schema: self.schema.as_deref(), minor: self.minor }
    }

    /// Whether the plugin at hand's result is read, by the next one or to join their patches.
    pub fn needs_object(&self) -> bool {
        self.is_read_later || self.changed.is_some()
    }

    pub fn after(&self, change: &mut Change, guard_bytes: usize) -> Progress {
        let index = || {
            Document::parse(&change.object).expect("the guard writes JSON within the nesting limit")
        };
        let object = self.needs_object().then(index).map(Arc::new);
        let patch = match (&self.changed, self.request.object(), &object) {
            (Some(_), Some(before), Some(after)) => {
                guard::diff(before, after.root(), self.schema.as_deref())
            }
            _ => Some(change.patch.clone()),
        };
        Progress { patch, object, unrepaired: change.unrepaired.take(), guard_bytes }
    }

    /// Runs `work` once the budget has `bytes` for it. It gives its result, and how many bytes that
    /// holds until the request ends.
    pub async fn run_guard<T: Send + 'static>(
        &self,
        bytes: usize,
        large: bool,
        work: impl FnOnce() -> (T, usize) + Send + 'static,
    ) -> Result<T, Failure> {
        let _span = self.trace.child(format_args!("guard"));
        let charge = self.account.take(Purpose::Guard, bytes, self.deadline).await;
        let charge = charge.map_err(overload)?;
        let work = move || {
            let (result, held) = work();
            // The next in line will spend this memory again, perhaps in another thread's arena.
            if bytes > budget().limit() / 8 {
                allocator::trim();
            }
            charge.keep_results(held);
            result
        };
        self.blocking.run(large, self.deadline, work).await
    }
}
