//! What a request costs, in counts that do not depend on how busy the machine is.
//!
//! Each budget is at most a fifth above the present count. `make bench` shows what they buy.

use std::sync::Arc;

use serde_json::{Value, json};
use wadmit::{lookup::Lookups, webhook::Runtime};
use wadmit_core::review::{Decision, Request};
use wadmit_sandbox::{Cache, Options};

use crate::support::{Review, Site, config, merged, node, repo, webhook};

#[derive(Debug)]
struct Cost {
    /// Instructions in the guest.
    fuel: u64,
    /// In the host, from the body to the reply.
    allocations: u64,
}

fn image_mirror(rules: usize) -> Value {
    let rule = |name: String| json!({"name": name, "matches": [format!(r"^{name}\.example\.com/")], "replace": "m.io/x"});
    let rules =
        (1..rules).map(|index| format!("registry-{index}")).chain(["registry".into()]).map(rule);
    json!({"module": "image-mirror.wasm", "settings": {"rules": Value::from_iter(rules)}})
}

/// The recorded pod, with this many more annotations and as many variables.
fn pod_with(entries: usize) -> Review {
    let mut review = Review::recorded("pod-create-generatename");
    let pod = &mut review.0["request"]["object"];
    for name in (0..entries).map(|index| format!("N{index}")) {
        pod["metadata"]["annotations"][&name] = json!("value");
        pod["spec"]["containers"][0]["env"]
            .as_array_mut()
            .unwrap()
            .push(json!({"name": name, "value": "value"}));
    }
    review
}

/// The cost of each review, which `plugin` must allow: with a patch if it `mutates`.
fn costs<const N: usize>(
    plugin: Value,
    nodes: usize,
    mutates: bool,
    reviews: [Review; N],
) -> [Cost; N] {
    let site =
        Site::new(config([webhook("/p", [merged(plugin, json!({"limits": {"timeout": "8s"}}))])]));
    let zoned = |index| {
        merged(
            node(&format!("node-{index}"), "amd64"),
            json!({"metadata": {"labels": {"topology.kubernetes.io/zone": "zone-1"}}}),
        )
    };
    let lookups = Lookups::from_objects((2500..2500 + nodes).map(zoned).collect()).unwrap();
    let tokio = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let cache = Some(Arc::new(Cache::open(&repo("target/test-cache")).unwrap()));
    let options = Options { cache, count_fuel: true, ..Options::default() };
    let runtime = Runtime::new(lookups, options).unwrap();
    let webhooks = tokio
        .block_on(runtime.load(&wadmit::source::read(&site.path("config.yaml")).unwrap(), None));
    let webhook = webhooks.get("/p").unwrap();
    reviews.map(|review| {
        let body = review.0.to_string();
        let parse = || Arc::new(Request::parse(body.clone().into()).unwrap());
        let outcome = tokio.block_on(webhook.explain(parse(), webhook.deadline(None)));
        assert!(
            matches!(&outcome.reply.decision, Decision::Allow(patch) if patch.is_some() == mutates),
            "{outcome:?}"
        );
        assert!(outcome.reply.notes.warnings().is_empty(), "{outcome:?}");
        // Only this thread is counted, and now and then a call is moved off it: hence the median.
        let mut counts = [(); 15].map(|()| {
            let serve = || {
                let request = parse();
                let (account, deadline) = (webhook.memory.account(), webhook.deadline(None));
                let reply = tokio.block_on(webhook.admit(request.clone(), &account, deadline));
                reply.to_review(&request).unwrap();
            };
            allocation_counter::measure(serve).count_total
        });
        counts.sort_unstable();
        Cost { fuel: outcome.steps[0].fuel.unwrap(), allocations: counts[7] }
    })
}

#[track_caller]
fn within(cost: &Cost, fuel: u64, allocations: u64) {
    assert!(
        (1..=fuel).contains(&cost.fuel) && (1..=allocations).contains(&cost.allocations),
        "{cost:?}"
    );
}

#[test]
fn reading_one_field_costs_the_same_whatever_else_the_object_holds() {
    let plugin = json!({"module": "one-field.wasm"});
    for cost in costs(plugin, 0, false, [pod_with(0), pod_with(1000)]) {
        within(&cost, 6_500, 52);
    }
}

#[test]
fn a_node_lookup_costs_the_same_among_many_nodes() {
    let plugin = json!({"module": "node-zone.wasm", "lookups": ["nodes"]});
    for nodes in [1, 1000] {
        within(&costs(plugin.clone(), nodes, false, [pod_with(0)])[0], 16_000, 58);
    }
}

#[test]
fn mirroring_an_image_costs_little_more_with_many_rules_or_a_large_pod() {
    let [small, large] = costs(image_mirror(1), 0, true, [pod_with(0), pod_with(1000)]);
    let [many_rules] = costs(image_mirror(200), 0, true, [pod_with(0)]);

    // Beside the image, it reads the pull policy, the volumes and the static pod's annotation.
    within(&small, 52_000, 128);
    within(&large, 52_000, 128);
    within(&many_rules, 107_000, 128);
}
