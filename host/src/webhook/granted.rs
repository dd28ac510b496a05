//! A plugin's lookups, counted and traced.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use prometheus_client::metrics::counter::Counter;
use tokio::time::Instant;
use wadmit_memory::Account;
use wadmit_sandbox::Lookups;

use super::{metrics::LOOKUP_RESULTS, spans};
use crate::{
    lookup::{Access, Answer},
    traces::{Parent, Span},
};

pub(super) struct Granted {
    pub access: Access,
    pub results: [Counter; LOOKUP_RESULTS.len()],
}

struct Traced(Arc<Granted>, Parent);

impl Granted {
    /// For one call, whose lookups' spans belong under `trace`.
    pub fn under(self: &Arc<Self>, trace: &Parent) -> Arc<dyn Lookups> {
        match trace.trace_id() {
            Some(_) => Arc::new(Traced(self.clone(), trace.clone())),
            None => self.clone(),
        }
    }

    async fn answer_in(
        &self,
        mut span: Span,
        query: &[u8],
        give_up: Instant,
        account: &Account,
    ) -> String {
        let answer = self.access.answer_for(account, query, give_up.into_std()).await;
        let result = match &answer {
            Answer::Error(miss, _) => LOOKUP_RESULTS.iter().position(|name| *name == miss.as_str()),
            Answer::Found(_) => None,
        };
        self.results[result.unwrap_or(0)].inc();
        spans::describe_lookup(&mut span, query, &answer);
        answer.to_json()
    }
}

impl Lookups for Granted {
    fn answer<'a>(
        &'a self,
        query: &'a [u8],
        give_up: Instant,
        account: &'a Account,
    ) -> BoxFuture<'a, String> {
        Box::pin(self.answer_in(Span::default(), query, give_up, account))
    }

    fn resources(&self) -> Vec<String> {
        self.access.resource_names()
    }
}

impl Lookups for Traced {
    fn answer<'a>(
        &'a self,
        query: &'a [u8],
        give_up: Instant,
        account: &'a Account,
    ) -> BoxFuture<'a, String> {
        Box::pin(self.0.answer_in(self.1.child(format_args!("lookup")), query, give_up, account))
    }

    fn resources(&self) -> Vec<String> {
        self.0.resources()
    }
}
