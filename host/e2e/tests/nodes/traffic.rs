//! Steady creation of pods through the API server, as dry runs.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use k8s_openapi::api::core::v1::Pod;
use kube::{Api, ResourceExt, api::PostParams};
use parking_lot::Mutex;
use tokio::task::JoinSet;
use wadmit_harness::{eventually, pod};

use crate::cluster::Cluster;

const CLIENTS: usize = 3;
const PAUSE: Duration = Duration::from_millis(250);

/// What a write looks like when no webhook changes it.
pub const UNCHANGED: &str = "nginx:1.27";

#[derive(Clone, Debug)]
pub struct Write {
    pub ended: Instant,
    /// The registry that the pod's image came out with, and then its label `version`, if any.
    pub result: Result<String, String>,
}

/// Stops when dropped.
pub struct Traffic {
    writes: Arc<Mutex<Vec<Write>>>,
    _clients: JoinSet<()>,
}

impl Traffic {
    pub async fn start(cluster: &Cluster) -> Self {
        let api = Api::namespaced(cluster.client().await, "default");
        let (writes, mut clients) = (Arc::new(Mutex::new(Vec::new())), JoinSet::new());
        for _ in 0..CLIENTS {
            let (api, writes) = (api.clone(), Arc::clone(&writes));
            clients.spawn(async move {
                loop {
                    let result = create(&api).await.map_err(|error| error.to_string());
                    writes.lock().push(Write { ended: Instant::now(), result });
                    tokio::time::sleep(PAUSE).await;
                }
            });
        }
        Self { writes, _clients: clients }
    }

    /// Waits for a run of further writes that all come out like this.
    pub async fn sees(&self, want: &str) {
        let (run, start) = (CLIENTS * 3, self.writes.lock().len());
        eventually(&format!("writes that give `{want}`"), async || {
            let last: Vec<_> =
                self.writes.lock()[start..].iter().rev().take(run).cloned().collect();
            let wanted = last.iter().filter(|write| write.result.as_deref() == Ok(want));
            if wanted.count() == run { Ok(()) } else { Err(last) }
        })
        .await;
    }

    /// The writes that have ended since the last call.
    pub fn take(&self) -> Vec<Write> {
        std::mem::take(&mut self.writes.lock())
    }

    /// Takes them, and asserts that each was admitted and came out in one of these ways.
    #[track_caller]
    pub fn take_admitted(&self, allowed: &[&str]) -> Vec<Write> {
        let writes = self.take();
        let is_allowed =
            |write: &&Write| write.result.as_deref().is_ok_and(|seen| allowed.contains(&seen));
        let others: Vec<_> = writes.iter().filter(|write| !is_allowed(write)).collect();
        assert!(!writes.is_empty() && others.is_empty(), "of {} writes: {others:#?}", writes.len());
        writes
    }
}

async fn create(api: &Api<Pod>) -> kube::Result<String> {
    let dry_run = PostParams { dry_run: true, ..PostParams::default() };
    let created = api.create(&dry_run, &serde_json::from_value(pod("traffic")).unwrap()).await?;
    let image = created.spec.as_ref().unwrap().containers[0].image.as_deref().unwrap();
    let registry = image.split('/').next().unwrap();
    let version = created.labels().get("version");
    Ok(version.map_or(registry.into(), |version| format!("{registry} {version}")))
}
