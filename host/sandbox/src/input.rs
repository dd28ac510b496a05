//! What a call is given: the request, and a way to look things up.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::time::Instant;
use wadmit_core::{
    json::{Document, Node, write_string},
    review::Request,
};
use wadmit_memory::Account;

use crate::share::Share;

/// What one call of a plugin can see.
#[derive(Clone)]
pub struct Input {
    pub request: Arc<Request>,
    /// The object, once an earlier plugin has changed it.
    pub changed: Option<Arc<Document>>,
    pub lookups: Arc<dyn Lookups>,
    /// That of the path which the request came to.
    pub share: Share,
    /// What the call's memory is charged to.
    pub account: Account,
    /// The request's deadline. The plugin's own timeout may end the call sooner.
    pub deadline: Instant,
}

impl Input {
    /// The object as this plugin is to see it.
    pub fn object(&self) -> Option<Node<'_>> {
        self.changed.as_deref().map(Document::root).or(self.request.object())
    }

    /// The most that [`write_request`](Self::write_request) writes.
    pub(crate) fn request_bytes(&self) -> usize {
        self.request.json().raw().len()
            + self.changed.as_ref().map_or(0, |it| it.root().raw().len())
    }

    /// Writes the whole AdmissionRequest, with the object as this plugin is to see it.
    pub(crate) fn write_request(&self, out: &mut String, with_nulls: bool) {
        out.reserve(self.request.json().raw().len());
        let mut separator = '{';
        for (key, value) in self.request.json().entries() {
            let value = if key == "object" { self.object().unwrap_or(value) } else { value };
            if with_nulls || !value.is_null() {
                out.push(std::mem::replace(&mut separator, ','));
                write_string(out, &key);
                out.extend([":", value.raw()]);
            }
        }
        out.push('}');
    }
}

/// Answers one plugin's lookups, within its grants.
pub trait Lookups: Send + Sync {
    /// The ABI's answer to `query`, given no later than `give_up`. `account` pays for making it.
    fn answer<'a>(
        &'a self,
        query: &'a [u8],
        give_up: Instant,
        account: &'a Account,
    ) -> BoxFuture<'a, String>;

    /// The resources that are granted, as a query names them.
    fn resources(&self) -> Vec<String> {
        Vec::new()
    }
}
