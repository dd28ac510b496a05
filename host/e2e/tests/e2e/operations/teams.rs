//! Teams behind one registration.

use std::{fs, os::unix::fs::symlink, time::Duration};

use futures_util::future::join_all;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use serde_json::{Value, json};

use super::{
    echoing,
    fleet::Fleet,
    stamping, status_says,
    traffic::{Traffic, write},
};
use crate::support::{
    Cluster, Host, Namespace, Site, eventually, merged,
    parrot::{adding, denying, parrot},
    rule, webhook,
};

const LAST_GOOD: &str = "--last-good-config=last-good";
const CLUMSY: &str = "teams/clumsy/1.yaml";
const STEADY: &str = "teams/steady/1.yaml";

/// A fail-closed webhook that labels ConfigMaps with `version`.
fn labelling(path: &str, version: &str) -> Value {
    let plugin = adding("/metadata/labels", json!({"version": version}));
    let keys = json!({"failurePolicy": "Fail", "rules": [rule("", "configmaps", &["CREATE"])]});
    merged(webhook(path, [plugin]), keys)
}

fn file(webhooks: impl IntoIterator<Item = Value>) -> String {
    json!({"webhooks": Value::from_iter(webhooks)}).to_string()
}

/// The clumsy team's next file, which must never be served, with these keys in its webhook.
fn faulty(keys: Value) -> String {
    file([merged(labelling("/p", "never"), keys)])
}

fn with_module(module: &str) -> String {
    faulty(json!({"plugins": [{"module": module}]}))
}

fn with_condition(expression: &str) -> String {
    faulty(json!({"matchConditions": [{"name": "c", "expression": expression}]}))
}

struct Teams<'a> {
    fleet: Fleet<'a>,
    /// The fleet's tenant is the steady team's.
    clumsy: Namespace<'a>,
}

impl<'a> Teams<'a> {
    async fn new(cluster: &'a Cluster) -> Self {
        let (fleet, clumsy) = tokio::join!(Fleet::new(cluster), cluster.namespace());
        Self { fleet, clumsy }
    }

    /// The config's own webhooks see only the steady team's namespace.
    fn config(&self, own: &[&str]) -> Value {
        let team = |name: &str, namespace: String| {
            json!({
                "name": name, "files": format!("teams/{name}/*.yaml"), "namespaces": [namespace],
                "failurePolicy": "Fail", "limits": {"timeout": "8s"}, "lookups": ["nodes"],
            })
        };
        let teams = [
            team("clumsy", format!("{}*", self.clumsy.name)),
            team("steady", self.fleet.tenant.name.clone()),
        ];
        merged(self.fleet.config(own), json!({"include": teams}))
    }

    fn site(&self) -> Site {
        let site = self.fleet.site(&[]);
        site.write_config(self.config(&[]));
        site.write("parrot.wasm", parrot(""));
        site.write("hangs.wasm", echoing(""));
        site.write("traps.wasm", echoing("(func $trap unreachable) (start $trap)"));
        site.write("cut.wasm", &stamping("labels", "never")[..40]);
        site.write(STEADY, file([labelling("/p", "s0")]));
        mend(&site);
        site
    }

    async fn start(&self, site: Site) -> Host {
        self.fleet.start(self.fleet.replica(site, &[LAST_GOOD, "--max-decision-records=1"])).await
    }

    /// Waits until the object of this kind or name in the host's namespace has this text.
    async fn home_has(&self, what: &str, text: &str) {
        eventually(&format!("{text} in {what}"), async || {
            let found = self.fleet.home.kubectl(["get", "-o=json", what]).await;
            if found.stdout.contains(text) { Ok(()) } else { Err(found) }
        })
        .await;
    }
}

/// Gives the steady team this `version` beside the `fault`, and says when the host had it in force.
async fn time_to_land(host: &Host, fault: &Fault, version: &str) -> Duration {
    mend(&host.site);
    fault(&host.site);
    host.site.write(STEADY, file([labelling("/p", version)]));
    let written = Timestamp::now();
    // By the host's log, so that the time does not include that of asking.
    eventually("the steady team's change", async || {
        let reloads = host.logs().into_iter().filter(|line| line["message"] == "reloaded");
        let times = reloads
            .filter(|line| line["team"] == "steady")
            .map(|line| line["timestamp"].as_str().unwrap().parse::<Timestamp>().unwrap());
        let mut since = times.filter_map(|at| at.duration_since(written).try_into().ok());
        since.next().ok_or("no reload")
    })
    .await
}

fn mend(site: &Site) {
    _ = fs::remove_dir_all(site.path("teams/clumsy"));
    site.write(CLUMSY, file([labelling("/p", "good")]));
}

type Fault = Box<dyn Fn(&Site)>;

/// Each way to break the clumsy team, with a part of the error that it gets.
fn faults() -> Vec<(&'static str, Fault)> {
    let aliases = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    let texts = [
        ("not valid YAML", "webhooks:\n\t- path: /p".to_owned()),
        ("did you mean `failurePolicy`", faulty(json!({"failurepolicy": "Fail"}))),
        ("the file is empty", String::new()),
        ("a zero byte", "webhooks: []\0\0\0".into()),
        ("aliases expand", format!("a0: &a0 [x]\n{}", String::from_iter(aliases))),
        ("larger than 256 KiB", faulty(json!({})) + &" ".repeat(1 << 20)),
        ("outside the ceiling", faulty(json!({"rules": [rule("", "secrets", &["*"])]}))),
        ("expression", with_condition("object.metadata.name ==")),
        ("the API server refuses", with_condition("1 == 'one'")),
        ("missing.wasm", with_module("missing.wasm")),
        ("cut.wasm", with_module("cut.wasm")),
        ("traps.wasm", with_module("traps.wasm")),
        ("hangs.wasm", with_module("hangs.wasm")),
    ];
    let mut faults: Vec<(_, Fault)> = vec![
        ("has no file", Box::new(|site| fs::remove_dir_all(site.path("teams/clumsy")).unwrap())),
        (
            "already served",
            Box::new(|site| _ = site.write("teams/clumsy/2.yaml", faulty(json!({})))),
        ),
        (
            "it is not a file",
            Box::new(|site| fs::create_dir(site.path("teams/clumsy/2.yaml")).unwrap()),
        ),
        (
            "it leads out",
            Box::new(|site| symlink("../steady/1.yaml", site.path("teams/clumsy/2.yaml")).unwrap()),
        ),
    ];
    for (error, text) in texts {
        faults.push((error, Box::new(move |site| _ = site.write(CLUMSY, &text))));
    }
    faults
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn one_team_breaks_its_files_every_way_while_anothers_change_lands_within_two_seconds() {
    let teams = Teams::new(Cluster::shared().await).await;
    let (first, second) = tokio::join!(teams.start(teams.site()), teams.start(teams.site()));
    teams.fleet.objects.paths_become(&["/clumsy/p", "/steady/p"]).await;
    let steady =
        Api::<ConfigMap>::namespaced(teams.fleet.objects.client.clone(), &teams.fleet.tenant.name);
    let traffic = Traffic::start(&teams.clumsy).await;
    traffic.sees("good").await;
    traffic.finish().await;

    let (traffic, mut versions) = (Traffic::start(&teams.clumsy).await, 1..);
    for (error, commit) in faults() {
        // A busy machine can delay some changes. A fault that holds others up delays every one.
        let mut times = Vec::new();
        while times.last().is_none_or(|time| *time > Duration::from_secs(2)) {
            assert!(times.len() < 12, "beside `{error}`, changes took {times:?}");
            let version = format!("s{}", versions.next().unwrap());
            let both = [&first, &second].map(|host| time_to_land(host, &commit, &version));
            times.extend(join_all(both).await.into_iter().max());
            assert_eq!(
                join_all([&steady; 4].map(write)).await,
                [(); 4].map(|()| Ok(version.clone()))
            );
        }
        eprintln!("beside `{error}`: {times:?}");
        for host in [&first, &second] {
            status_says(host, "/teams/clumsy/error", error).await;
            status_says(host, "/teams/clumsy/state", "lastGood").await;
        }
    }
    assert!(traffic.finish().await.iter().all(|stamp| stamp == "good"));
    teams.home_has("events", "team clumsy: teams/clumsy/1.yaml:1: plugin hangs").await;

    // Nor does it hold up what the replicas must agree on.
    for host in [&first, &second] {
        host.site.write(STEADY, file([labelling("/p", "last"), labelling("/q", "last")]));
        host.site.write_config(teams.config(&["/b"]));
    }
    teams.fleet.objects.paths_become(&["/b", "/clumsy/p", "/steady/p", "/steady/q"]).await;
    teams.home_has("configmap/last-good", "b.wasm").await;
    teams.home_has("configmap/last-good-steady", "/q").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_replica_that_starts_on_a_teams_broken_files_serves_its_last_good_ones_within_the_new_ceiling()
 {
    let teams = Teams::new(Cluster::shared().await).await;
    let first = teams.start(teams.site()).await;
    teams.home_has("configmap/last-good-clumsy", "good").await;
    teams.home_has("configmap/last-good-steady", "s0").await;
    teams.home_has("configmap/last-good", "include").await;
    let kept = teams.fleet.home.get("configmap/last-good").await;
    assert_eq!(Vec::from_iter(kept["data"].as_object().unwrap().keys()), ["last-good-config"]);
    let traffic = Traffic::start(&teams.clumsy).await;
    traffic.sees("good").await;

    // It has also dropped a path of the steady team's, which its peer keeps registered.
    let site = teams.site();
    site.write(CLUMSY, with_module("traps.wasm"));
    site.write(STEADY, file([]));
    let second = teams.start(site).await;
    status_says(&second, "/webhooks", r#""path":"/steady/p","plugins":[{"#).await;
    first.signal("TERM");
    first.wait_for_exit().await;
    traffic.sees("good").await;
    traffic.finish().await;

    let (site, mut config) = (teams.site(), teams.config(&[]));
    config["include"][0]["failurePolicy"] = "Ignore".into();
    site.write_config(config);
    site.write(CLUMSY, "webhoks: []");
    let third = teams.start(site).await;
    second.signal("TERM");
    status_says(&third, "/teams/clumsy/state", "lastGood").await;
    eventually("the tighter ceiling", async || {
        let entries = teams.fleet.objects.entries().await;
        if entries[0]["failurePolicy"] == "Ignore" { Ok(()) } else { Err(entries) }
    })
    .await;
    let traffic = Traffic::start(&teams.clumsy).await;
    traffic.sees("good").await;
    traffic.finish().await;
}

#[tokio::test]
async fn a_team_with_nothing_good_to_serve_keeps_no_replica_unready() {
    let teams = Teams::new(Cluster::shared().await).await;
    let start = |site| teams.fleet.start(teams.fleet.replica(site, &["--cache-wait=1h"]));
    let site = teams.site();
    site.write(CLUMSY, with_condition("1 == 'one'"));
    let first = start(site).await;
    teams.fleet.objects.paths_become(&["/steady/p"]).await;
    teams.home_has("events", "RegistrationFailed").await;
    teams.home_has("events", r#""wadmit.dev/team": "clumsy""#).await;
    mend(&first.site);
    teams.fleet.objects.paths_become(&["/clumsy/p", "/steady/p"]).await;
    let (unread, unloaded) = (teams.site(), teams.site());
    unread.write(CLUMSY, "webhoks: []");
    unloaded.write(CLUMSY, with_module("missing.wasm"));
    let (unread, unloaded) = tokio::join!(start(unread), start(unloaded));
    // Its path is not taken for one that the team has dropped.
    assert_eq!(teams.fleet.status_of(&unread, "/clumsy/p").await, 404);
    status_says(&unloaded, "/teams/clumsy/state", "failed").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_replica_that_starts_during_a_teams_change_keeps_the_old_plugins_within_the_ceiling() {
    let teams = Teams::new(Cluster::shared().await).await;
    let (site, mut granted) = (teams.site(), labelling("/p", "good"));
    granted["plugins"][0]["lookups"] = json!(["nodes"]);
    site.write(CLUMSY, file([granted]));
    let _lagging = teams.start(site).await;
    teams.home_has("configmap/last-good-clumsy", "nodes").await;
    let traffic = Traffic::start(&teams.clumsy).await;
    traffic.sees("good").await;

    let site = teams.site();
    site.write(CLUMSY, faulty(json!({"objectSelector": {"matchLabels": {"is": "canary"}}})));
    let ahead = teams.start(site).await;
    let has_grant = async |want: bool| {
        eventually(&format!("that the old plugin's grant is there: {want}"), async || {
            let versions = ahead.admin("/status").await.json()["transitions"]["/clumsy/p"].take();
            let grants = versions[0]["plugins"][0]["grants"].as_array().map(Vec::len);
            if grants == Some(want.into()) { Ok(()) } else { Err(versions) }
        })
        .await;
    };
    has_grant(true).await;
    let mut config = teams.config(&[]);
    config["include"][0]["lookups"] = json!([]);
    ahead.site.write_config(config);
    has_grant(false).await;
    assert!(traffic.finish().await.iter().all(|stamp| stamp == "good"));
}

#[tokio::test]
async fn the_api_server_lets_a_team_block_nothing_outside_its_ceiling_even_with_the_host_down() {
    let teams = Teams::new(Cluster::shared().await).await;
    let (own, other) = (&teams.clumsy.name, &teams.fleet.tenant.name);
    let (site, mut config) = (teams.site(), teams.config(&[]));
    config["include"][0]["resources"] = json!(["configmaps", "namespaces", "serviceaccounts"]);
    config["include"][1]["namespaces"] = json!([teams.fleet.home.name.clone() + "-none"]);
    site.write_config(config);
    let hook = |path, resource, expression| {
        let (rules, conditions) =
            ([rule("", resource, &["*"])], [json!({"name": "c", "expression": expression})]);
        let keys = json!({"failurePolicy": "Fail", "rules": rules, "matchConditions": conditions});
        merged(webhook(path, [denying("by the team")]), keys)
    };
    let hooks = [
        hook("/errs", "configmaps", "object.data.absent == 'x' // a comment"),
        hook("/namespaces", "namespaces", "true"),
        hook("/accounts", "serviceaccounts", "request.operation == 'CREATE'"),
    ];
    site.write(CLUMSY, file(hooks));
    let host = teams.start(site).await;
    let paths = ["/clumsy/errs", "/clumsy/namespaces", "/clumsy/accounts", "/steady/p"];
    teams.fleet.objects.paths_become(&paths).await;

    let create = async |what: &str| {
        let args = ["create", "--dry-run=server"].into_iter().chain(what.split(' '));
        teams.clumsy.cluster.kubectl(args).await
    };
    eventually("the team's denial", async || {
        let output = create(&format!("namespace {own}-dev")).await;
        if output.stderr.contains("by the team") { Ok(()) } else { Err(output) }
    })
    .await;
    create(&format!("serviceaccount a -n {own}")).await.refused("by the team");
    create(&format!("configmap a -n {own}")).await.refused("no such key");

    host.site.write_config("webhoks: []");
    teams.home_has("events", "config: config.yaml:1:1: webhoks").await;
    host.kill();
    create(&format!("serviceaccount a -n {own}")).await.refused("failed calling webhook");
    for outside in [
        format!("configmap a -n {other}"),
        format!("serviceaccount a -n {other}"),
        format!("namespace not-{own}"),
        format!("secret generic a -n {own}"),
    ] {
        create(&outside).await.ok();
    }
}
