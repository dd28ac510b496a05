//! A request on its way along a chain.

use std::sync::Arc;

use tokio::time::Instant;
use wadmit_core::{
    guard,
    guard::{Change, Context, Unrepaired},
    json::{Document, Node},
    review::Request,
    schema::Schema,
};
use wadmit_sandbox::Share;

use super::blocking::BlockingPool;

#[derive(Clone)]
pub(super) struct ChainState {
    pub request: Arc<Request>,
    /// The object, once a plugin has changed it.
    pub changed: Option<Arc<Document>>,
    /// Whether a plugin that may read Secrets has changed the object, which may now hold one.
    pub tainted: bool,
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
}

/// Where a chain stands after a plugin's change.
pub(super) struct Progress {
    /// From the request's own object. `None` if this change undid the earlier ones.
    pub patch: Option<String>,
    /// Indexed only if something will read it.
    pub object: Option<Arc<Document>>,
    pub unrepaired: Option<Unrepaired>,
}

impl ChainState {
    pub fn object(&self) -> Option<Node<'_>> {
        self.changed.as_deref().map(Document::root).or(self.request.object())
    }

    pub fn context(&self) -> Context<'_> {
        Context { request: &self.request, schema: self.schema.as_deref(), minor: self.minor }
    }

    /// Whether the plugin at hand's result is read, by the next one or to join their patches.
    pub fn needs_object(&self) -> bool {
        self.is_read_later || self.changed.is_some()
    }

    pub fn after(&self, change: &mut Change) -> Progress {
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
        Progress { patch, object, unrepaired: change.unrepaired.take() }
    }
}
