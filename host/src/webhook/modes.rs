//! Each plugin's mode for one request, with the namespace's labels where an override needs them.

use std::{iter::zip, sync::Arc};

use jiff::Timestamp;
use tokio::time::Instant;
use wadmit_core::{
    config::Mode,
    matching::{Choice, Labels},
    review::Request,
};

use super::plugin::Plugin;
use crate::lookup::Namespaces;

/// The mode of each plugin in a chain. Empty if none has overrides.
#[derive(Default)]
pub(super) struct Choices(Vec<Choice>);

impl Choices {
    /// With these as the labels of the request's namespace.
    pub fn given(plugins: &[Arc<Plugin>], request: &Request, labels: &Labels) -> Self {
        if plugins.iter().all(|plugin| plugin.config.overrides.is_empty()) {
            return Self::default();
        }
        let now = Timestamp::now();
        Self(plugins.iter().map(|plugin| plugin.modes.choose(request, labels, now)).collect())
    }

    /// With the labels that the cluster has.
    ///
    /// A watch lags behind a relabelling, for long if it has broken unnoticed. So the cache alone
    /// may have a plugin enforced, but the API server is asked before labels spare a request.
    pub async fn find(
        plugins: &[Arc<Plugin>],
        request: &Request,
        namespaces: &Namespaces,
        deadline: Instant,
    ) -> Self {
        let with = |labels: Labels| Self::given(plugins, request, &labels);
        let unlabelled = with(Labels::Unknown);
        if !unlabelled.0.iter().any(Choice::is_undecided) {
            return unlabelled;
        }
        let (name, now) = (request.namespace(), Timestamp::now());
        let spares = |(choice, plugin): (&Choice, &Arc<Plugin>)| {
            choice.mode != Mode::Enforce && plugin.modes.may_enforce(request, now)
        };
        if let Some(cached) = namespaces.cached(&name).map(with)
            && !zip(&cached.0, plugins).any(spares)
        {
            return cached;
        }
        let read = Box::pin(namespaces.read(&name, deadline.into_std())).await;
        if let Some(labels) = read.or_else(|| namespaces.cached(&name)) {
            return with(labels);
        }
        // An outage neither lifts enforcement where it was last known to hold, nor keeps an exception.
        let stale = with(namespaces.last_known(&name).unwrap_or(Labels::Unknown));
        let stricter = |(stale, own): (Choice, Choice)| {
            if stale.mode.is_laxer_than(own.mode) { own } else { stale }
        };
        Self(zip(stale.0, unlabelled.0).map(stricter).collect())
    }

    pub fn of(&self, index: usize, plugin: &Plugin) -> Choice {
        self.0.get(index).copied().unwrap_or(Choice::own(plugin.config.mode))
    }
}
