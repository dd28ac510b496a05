//! Steady writes through the API server, of which not one may fail.

use std::{sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, ResourceExt, api::PostParams};
use parking_lot::Mutex;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::support::{Namespace, eventually};

/// Enough for the API server to keep a connection to each replica.
const CLIENTS: usize = 3;
const PAUSE: Duration = Duration::from_millis(100);

/// The versions that one write's labels and annotations were stamped with: `a1+b1`, `a1`, or none.
pub async fn write(api: &Api<ConfigMap>) -> Result<String, String> {
    let mut object = ConfigMap::default();
    object.metadata.name = Some("traffic".into());
    let dry_run = PostParams { dry_run: true, ..PostParams::default() };
    let created = api.create(&dry_run, &object).await.map_err(|error| error.to_string())?;
    let stamps = [created.labels(), created.annotations()].map(|map| map.get("version").cloned());
    Ok(stamps.into_iter().flatten().collect::<Vec<_>>().join("+"))
}

pub struct Traffic {
    results: Arc<Mutex<Vec<Result<String, String>>>>,
    stop: CancellationToken,
    clients: JoinSet<()>,
}

impl Traffic {
    pub async fn start(namespace: &Namespace<'_>) -> Self {
        let api = Api::namespaced(namespace.cluster.client().await, &namespace.name);
        let mut traffic = Self {
            results: Arc::default(),
            stop: CancellationToken::new(),
            clients: JoinSet::new(),
        };
        for _ in 0..CLIENTS {
            let (api, results, stop) =
                (api.clone(), Arc::clone(&traffic.results), traffic.stop.clone());
            traffic.clients.spawn(async move {
                while !stop.is_cancelled() {
                    let result = write(&api).await;
                    results.lock().push(result);
                    tokio::time::sleep(PAUSE).await;
                }
            });
        }
        traffic
    }

    /// Waits for a run of further writes that all come out with these stamps.
    pub async fn sees(&self, stamps: &str) {
        let (run, start) = (CLIENTS * 3, self.results.lock().len());
        eventually(&format!("writes stamped `{stamps}`"), async || {
            let results = self.check();
            let last = &results[start.max(results.len().saturating_sub(run))..];
            let is_steady = last.len() == run && last.iter().all(|seen| seen == stamps);
            if is_steady { Ok(()) } else { Err(last.to_vec()) }
        })
        .await;
    }

    /// Every write's stamps, in order.
    pub async fn finish(mut self) -> Vec<String> {
        self.stop.cancel();
        std::mem::take(&mut self.clients).join_all().await;
        self.check()
    }

    fn check(&self) -> Vec<String> {
        let results: Result<Vec<_>, _> = self.results.lock().iter().cloned().collect();
        results.expect("a write failed")
    }
}
