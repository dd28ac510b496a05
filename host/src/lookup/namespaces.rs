//! The labels of namespaces, which the host reads for itself. No plugin sees them this way.

use std::{sync::Arc, time::Instant};

use wadmit_core::{lookup::Object, matching::Labels};

use super::{
    namespace_reader::NamespaceReader,
    status::{GrantState, GrantStatus},
    watched::WatchedResource,
};

#[derive(Clone, Default)]
pub struct Namespaces {
    pub(super) watched: Option<Arc<WatchedResource>>,
    pub(super) reader: Option<Arc<NamespaceReader>>,
}

impl Namespaces {
    /// What the cache holds, if its watch is open. It may be a moment behind.
    pub fn cached(&self, name: &str) -> Option<Labels> {
        self.watched.as_ref().filter(|it| it.cache.state() == GrantState::Synced)?;
        self.last_known(name)
    }

    /// What the cache holds, however old that is.
    pub fn last_known(&self, name: &str) -> Option<Labels> {
        let object = self.watched.as_ref()?.cache.read(|store| store.get("", name).cloned())??;
        Some(labels(&object))
    }

    /// What the API server has now. It takes at most a quarter of the time left before `deadline`.
    pub async fn read(&self, name: &str, deadline: Instant) -> Option<Labels> {
        self.permitted_reader()?.read(name, deadline).await
    }

    /// The same, or if there are too many such reads, what it had up to a second ago.
    pub async fn read_or_recall(&self, name: &str, deadline: Instant) -> Option<Labels> {
        match self.read(name, deadline).await {
            None => self.permitted_reader()?.recall(name, deadline).await,
            labels => labels,
        }
    }

    fn permitted_reader(&self) -> Option<&Arc<NamespaceReader>> {
        self.reader.as_ref().filter(|reader| !reader.is_forbidden())
    }

    /// `None` if they are not watched.
    pub fn status(&self) -> Option<GrantStatus> {
        self.watched.as_ref().map(|watched| watched.status())
    }
}

fn labels(object: &Object) -> Labels {
    Labels::Known(object.labels().map(|(key, value)| (key.into(), value.into())).collect())
}
