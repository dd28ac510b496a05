//! Tying a replica's work in its cluster to what it serves.

use std::sync::Arc;

use anyhow::Context;
use serde_json::json;
use tokio::{sync::watch, task::JoinHandle};
use tokio_util::sync::CancellationToken;

use super::cluster::WRITERS;
use crate::{
    control::{
        ClusterState, DryRun, Events, LastGood, Member, Options, ServedState, Warmup,
        reload::ReloadContext,
        supervisor::{Supervisor, Task},
    },
    kube::ServerClock,
    modules::TagLease,
    server::ServerState,
};

/// A replica that has not joined its cluster yet.
pub struct Membership {
    member: Member,
    client: kube::Client,
    options: Options,
}

pub struct Joined {
    task: JoinHandle<()>,
    stop: CancellationToken,
}

impl Membership {
    pub fn new(
        options: Options,
        cluster: Option<(kube::Client, ServerClock)>,
        state: &ServerState,
    ) -> anyhow::Result<Self> {
        let (client, clock) = cluster.with_context(|| {
            format!(
                "{WRITERS} need a cluster: give --kubeconfig, or run in a pod without --objects"
            )
        })?;
        let member = Member::new(&client, clock, options.clone(), &mut state.registry.lock());
        state.hold("cluster", member.cluster().unready);
        Ok(Self { member, client, options })
    }

    pub fn last_good(&self) -> Option<LastGood> {
        let Options { namespace, last_good_config, .. } = &self.options;
        last_good_config.as_ref().map(|name| LastGood::new(&self.client, namespace, name))
    }

    pub fn dry_run(&self) -> Option<DryRun> {
        DryRun::new(&self.client, &self.options)
    }

    pub fn tags(&self) -> TagLease {
        TagLease::new(&self.client, &self.options.namespace, &self.options.service)
    }

    pub fn cluster(&self) -> ClusterState {
        self.member.cluster()
    }

    pub fn host(&self) -> String {
        self.options.host()
    }

    pub fn join(
        self,
        context: ReloadContext,
        cluster: watch::Sender<ClusterState>,
        supervisor: Supervisor,
        warmup: Warmup,
    ) -> Joined {
        let ReloadContext { state, served, outcomes, cluster: mut synced } = context;
        let mut events = Events::new(&self.client, &self.options);
        let serving = served.subscribe();
        tokio::spawn(async move {
            while synced.changed().await.is_ok() {
                let source = serving.borrow().source.clone();
                let refused = synced.borrow().status.failures(&source.config);
                events.raise([outcomes.failures(), refused].concat()).await;
            }
        });
        let draining = state.draining.clone();
        let mut rounds =
            Rounds { member: self.member, served: served.subscribe(), cluster, state, warmup };
        tokio::spawn(async move {
            draining.cancelled().await;
            served.send_modify(|served| served.draining = true);
        });
        let stop = CancellationToken::new();
        let stopped = stop.clone();
        let task = tokio::spawn(async move {
            stopped.run_until_cancelled(supervisor.run(&mut rounds)).await;
            rounds.member.leave().await;
        });
        Joined { task, stop }
    }
}

/// A member's rounds, and where their results go.
struct Rounds {
    member: Member,
    served: watch::Receiver<ServedState>,
    cluster: watch::Sender<ClusterState>,
    state: Arc<ServerState>,
    warmup: Warmup,
}

impl Task for Rounds {
    const NAME: &str = "cluster";

    /// Every round starts from what the cluster holds, so a restart has nothing to make up for.
    async fn run(&mut self, _: bool) {
        let publish = |cluster: ClusterState| {
            self.state.report("cluster", json!(cluster.status));
            self.state.hold("cluster", cluster.unready.clone());
            self.cluster.send_replace(cluster);
        };
        self.member.run(&mut self.served, &self.warmup, publish).await;
    }
}

impl Joined {
    pub async fn leave(self) {
        self.stop.cancel();
        _ = self.task.await;
    }
}
