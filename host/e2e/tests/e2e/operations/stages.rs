//! Config changes that reach two replicas at different times, under steady traffic. No request may
//! be treated as neither the old config nor the new one would treat it.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{fleet::Fleet, metric_becomes, status_says};
use crate::support::{parrot::*, *};

/// What a client gets in `search`, `legacy` and `shop`: a `d`enial, a `w`arning or `-`.
type Treatments = &'static str;

struct Rollout<'a> {
    fleet: Fleet<'a>,
    /// `search`, which is labelled `stage=canary`, then `legacy` and `shop`.
    namespaces: [String; 3],
}

impl Rollout<'_> {
    async fn new() -> Self {
        let cluster = Cluster::shared().await;
        let (fleet, legacy, shop) =
            tokio::join!(Fleet::new(cluster), cluster.namespace(), cluster.namespace());
        let search = fleet.tenant.name.clone();
        cluster.kubectl(["label", "namespace", &search, "stage=canary"]).await.ok();
        Self { fleet, namespaces: [search, legacy.name, shop.name] }
    }

    /// A policy that denies every ConfigMap, with further keys for the plugin and for the webhook.
    fn config(&self, plugin: Value, keys: Value) -> Value {
        let ours = json!({"key": "kubernetes.io/metadata.name", "operator": "In", "values": self.namespaces});
        let webhook = json!({
            "path": "/policy", "type": "validating", "failurePolicy": "Fail", "timeoutSeconds": 30,
            "rules": [rule("", "configmaps", &["CREATE"])],
            "namespaceSelector": {"matchExpressions": [ours]},
            "plugins": [merged(denying("not pinned"), plugin)],
        });
        config([merged(webhook, keys)])
    }

    async fn start(&self, config: &Value) -> Host {
        let site = Site::new(config);
        site.write("parrot.wasm", parrot(""));
        self.fleet.start(self.fleet.replica(site, &["--last-good-config=last-good"])).await
    }

    async fn pair(&self, config: &Value) -> [Host; 2] {
        let replicas = <[Host; 2]>::from(tokio::join!(self.start(config), self.start(config)));
        self.settles(&replicas, "---").await;
        replicas
    }

    async fn treatments(&self) -> String {
        let send = async |namespace: &String| {
            let url = format!("/api/v1/namespaces/{namespace}/configmaps?dryRun=All");
            let body = config_map("traffic", json!({})).to_string().into_bytes();
            let request = http::Request::post(url).header("content-type", "application/json");
            let reply =
                self.fleet.objects.client.send(request.body(body.into()).unwrap()).await.unwrap();
            match (reply.status().as_u16(), reply.headers().contains_key("warning")) {
                (201, false) => '-',
                (201, true) => 'w',
                (403, false) => 'd',
                other => panic!("a write in {namespace} got {other:?}"),
            }
        };
        join_all(self.namespaces.iter().map(send)).await.into_iter().collect()
    }

    /// Does `work` under traffic, all of which must be treated as in one of these two ways.
    async fn during<T>(&self, [old, new]: [Treatments; 2], work: impl Future<Output = T>) -> T {
        let is_right = |(at, it): (usize, u8)| old.as_bytes()[at] == it || new.as_bytes()[at] == it;
        // The API server reuses the connections that it used last, which may all lead to one
        // replica. So some bursts are larger than the 25 connections that it keeps.
        let traffic = async {
            for burst in [4, 4, 4, 4, 4, 40].into_iter().cycle() {
                for seen in join_all((0..burst).map(|_| self.treatments())).await {
                    let is_right = seen.bytes().enumerate().all(is_right);
                    assert!(is_right, "{seen} between {old} and {new}");
                }
                tokio::time::sleep(Duration::from_millis(400)).await;
            }
        };
        tokio::select! { done = work => done, () = traffic => unreachable!() }
    }

    /// Waits until the registration is in step, and each replica judges by its own config alone.
    async fn settles(&self, replicas: &[Host], expected: Treatments) {
        for replica in replicas {
            metric_becomes(replica, "wadmit_registration_in_step", &[], 1.0).await;
            status_says(replica, "/transitions", "{}").await;
        }
        eventually(expected, async || {
            Some(self.treatments().await).filter(|it| it == expected).ok_or("others")
        })
        .await;
    }

    /// Waits until the last good config has this text.
    async fn keeps(&self, text: &str) {
        eventually("the last good config", async || {
            let kept = self.fleet.home.kubectl(["get", "-o=yaml", "configmap/last-good"]).await;
            if kept.stdout.contains(text) { Ok(()) } else { Err(kept) }
        })
        .await;
    }

    /// Gives the config to one replica, and to the other only after both have had traffic.
    async fn deliver(&self, replicas: &[Host], config: &Value) {
        let digest = wadmit_core::digest::sha256(config.to_string().as_bytes());
        for (index, replica) in replicas.iter().enumerate() {
            replica.site.write_config(config);
            eventually("the replica's report", async || {
                let status = replica.admin("/status").await.text;
                if status.matches(&digest).count() > index { Ok(()) } else { Err(status) }
            })
            .await;
            join_all(replicas.iter().map(has_traffic)).await;
        }
    }
}

async fn has_traffic(replica: &Host) {
    let answered = async || replica.metrics().await.sum("wadmit_requests_total", &[]);
    let before = answered().await;
    eventually("traffic", async || (answered().await >= before + 6.0).then_some(()).ok_or(before))
        .await;
}

fn canaries() -> Value {
    json!({"matchLabels": {"stage": "canary"}})
}

fn when(expression: &str) -> Value {
    json!({"matchConditions": [{"name": "c", "expression": expression}]})
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_policy_goes_through_every_stage_while_the_replicas_configs_lag() {
    let rollout = Rollout::new().await;
    let [search, legacy, _] = &rollout.namespaces;
    let (shadow, same) = (json!({"mode": "shadow"}), json!({}));
    let trial = json!({"namespaceSelector": canaries(), "mode": "enforce"});
    let exception =
        json!({"namespaces": [legacy], "mode": "skip", "reason": "moving", "until": "2999-03-01"});
    // The test's user may do anything, and the host cannot know that.
    let unless_allowed =
        format!("request.namespace == '{search}' || !authorizer.path('/').check('get').allowed()");
    let replicas = rollout.pair(&rollout.config(shadow.clone(), same.clone())).await;
    let mut old = "---";
    for (plugin, keys, new) in [
        (json!({"mode": "warn"}), same.clone(), "www"),
        (json!({"mode": "warn", "overrides": [trial]}), same.clone(), "dww"),
        (json!({"overrides": [exception]}), same.clone(), "d-d"),
        (shadow.clone(), same.clone(), "---"),
        // These change the registration together with the mode.
        (same.clone(), json!({"namespaceSelector": canaries()}), "d--"),
        (json!({"mode": "warn"}), json!({"failurePolicy": "Ignore"}), "www"),
        (same.clone(), when(&unless_allowed), "d--"),
    ] {
        let change = async {
            rollout.deliver(&replicas, &rollout.config(plugin, keys)).await;
            rollout.settles(&replicas, new).await;
        };
        rollout.during([old, new], change).await;
        old = new;
    }

    // The old entry goes on sending requests, which the new config does not ask for.
    let ruleless = rollout.config(json!({"mode": "warn"}), json!({"rules": null}));
    let change = async {
        rollout.deliver(&replicas[..1], &ruleless).await;
        replicas[1].site.write_config(&ruleless);
        rollout.settles(&replicas, "---").await;
    };
    rollout.during([old, "---"], change).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_change_that_the_api_server_refuses_leaves_the_old_config_in_force_across_restarts() {
    let rollout = Rollout::new().await;
    let mut replicas = rollout.pair(&rollout.config(json!({"mode": "shadow"}), json!({}))).await;
    let warning = rollout.config(json!({"mode": "warn"}), json!({}));
    rollout.during(["---", "www"], rollout.deliver(&replicas, &warning)).await;
    rollout.keeps("warn").await;

    let typo = merged(when("reqest.dryRun"), json!({"namespaceSelector": canaries()}));
    let refused = async {
        let config = rollout.config(json!({}), typo.clone());
        rollout.deliver(&replicas, &config).await;
        status_says(&replicas[0], "/transitions", "refused").await;
        let old = std::mem::replace(&mut replicas[0], rollout.start(&config).await);
        old.signal("TERM");
        old.wait_for_exit().await;
        has_traffic(&replicas[0]).await;

        let renamed = merged(typo, json!({"path": "/renamed"}));
        rollout.deliver(&replicas, &rollout.config(json!({}), renamed)).await;
        status_says(&replicas[1], "/cluster/waiting", "/policy stays registered until /renamed")
            .await;
        join_all(replicas.iter().map(has_traffic)).await;
    };
    rollout.during(["www", "www"], refused).await;

    let mended = async {
        let keys = json!({"path": "/renamed", "namespaceSelector": canaries()});
        rollout.deliver(&replicas, &rollout.config(json!({}), keys)).await;
        rollout.settles(&replicas, "d--").await;
    };
    rollout.during(["www", "d--"], mended).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_replica_that_starts_during_a_second_change_takes_the_plugins_that_are_in_force() {
    let rollout = Rollout::new().await;
    let first = rollout.start(&rollout.config(json!({"mode": "shadow"}), json!({}))).await;
    rollout.keeps("shadow").await;
    let beside_refused = |plugin, keys| {
        let mut config = rollout.config(plugin, keys);
        let refused = merged(rollout.fleet.webhook("/refused"), when("1 == 'one'"));
        config["webhooks"].as_array_mut().unwrap().push(merged(refused, json!({"plugins": []})));
        config
    };
    first.site.write_config(beside_refused(json!({"mode": "warn"}), json!({})));
    rollout.keeps("warn").await;

    // The first replica lags, so the entry stays as it is.
    let config = beside_refused(json!({}), json!({"namespaceSelector": canaries()}));
    // Earlier traffic would leave the API server with enough connections to the first alone.
    let second = rollout.start(&config).await;
    rollout.during(["www", "www"], has_traffic(&second)).await;
}
