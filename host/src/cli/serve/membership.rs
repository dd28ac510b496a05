//! Tying a replica's work in its cluster to what it serves.

use anyhow::Context;
use serde_json::json;
use tokio::{sync::watch, task::JoinHandle};
use tokio_util::sync::CancellationToken;

use super::cluster::WRITERS;
use crate::{
    control::{LastGood, Member, Options, View, reload::Link},
    server::State,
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
        client: Option<kube::Client>,
        state: &State,
    ) -> anyhow::Result<Self> {
        let client = client.with_context(|| {
            format!(
                "{WRITERS} need a cluster: give --kubeconfig, or run in a pod without --objects"
            )
        })?;
        let member = Member::new(&client, options.clone(), &mut state.registry.lock());
        state.hold("cluster", member.view().unready);
        Ok(Self { member, client, options })
    }

    pub fn last_good(&self) -> Option<LastGood> {
        let Options { namespace, last_good_config, .. } = &self.options;
        last_good_config.as_ref().map(|name| LastGood::new(&self.client, namespace, name))
    }

    pub fn view(&self) -> View {
        self.member.view()
    }

    pub fn host(&self) -> String {
        self.options.host()
    }

    pub fn join(self, link: Link, view: watch::Sender<View>) -> Joined {
        let stop = CancellationToken::new();
        let task = tokio::spawn(self.member.run(link.local.subscribe(), view, stop.clone()));
        let Link { state, local, mut view, .. } = link;
        let draining = state.draining.clone();
        tokio::spawn(async move {
            draining.cancelled().await;
            local.send_modify(|local| local.draining = true);
        });
        tokio::spawn(async move {
            while view.changed().await.is_ok() {
                let view = view.borrow_and_update();
                state.report("cluster", json!(view.status));
                state.hold("cluster", view.unready.clone());
            }
        });
        Joined { task, stop }
    }
}

impl Joined {
    pub async fn leave(self) {
        self.stop.cancel();
        _ = self.task.await;
    }
}
