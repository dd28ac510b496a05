//! The config that is put under stress, and the callers that do it.

use serde_json::{Value, json};

use crate::{
    client::Call,
    work::{self, webhook},
};

const LEAKING_PATHS: usize = 5;
const WAITING_PATHS: usize = 14;
pub const SETTINGS: usize = 100;

/// A fetch from a silent registry is given up after 10 s, and its failure is then remembered. So
/// callers move on to another tag this often, and always have something to wait for.
pub const SECONDS_A_TAG: u64 = 5;

/// Callers that each send one call after another.
pub struct Load {
    pub name: &'static str,
    pub callers: usize,
    /// By caller, then by time. Each list is cycled through.
    pub calls: Vec<Vec<Call>>,
    /// How a call may end beside its right answer.
    pub tolerated: &'static [&'static str],
}

fn scripted(script: Value) -> Value {
    let mut plugin = work::scripted("8s");
    plugin["settings"] = script;
    plugin
}

fn fail_closed(path: &str, plugin: Value) -> Value {
    let mut webhook = webhook(path, [plugin]);
    webhook["failurePolicy"] = "Fail".into();
    webhook["plugins"][0]["onFailure"] = "deny".into();
    webhook
}

/// What `/settings-{index}` makes of the recorded image in this generation of the config.
pub fn mirror(index: usize, generation: usize) -> String {
    format!("mirror-{index}-{generation}.example.com")
}

/// Each generation has other settings on all of `/settings-*`, for the module at `reloaded`.
pub fn config(registry: &str, reloaded: &str, generation: usize) -> Value {
    let append = json!({"patch": [{"op": "add", "path": "/spec/list/-", "value": 1}]});
    let mut webhooks = vec![
        fail_closed("/healthy", work::image_mirror(1)),
        webhook("/lists", [scripted(append)]),
        webhook(
            "/bodies",
            [{
                let mut plugin = work::image_mirror(1);
                plugin["limits"]["timeout"] = "8s".into();
                plugin
            }],
        ),
        webhook("/recursing", [scripted(json!({"fault": "recurse"}))]),
    ];
    let lookups = [json!({"resource": "nodes", "fields": ["/metadata/labels"]})];
    let mut lists = scripted(json!({"lookups": lookups, "answer": {"allowed": true}}));
    lists["lookups"] = json!(["nodes"]);
    webhooks.push(webhook("/lookups", [lists]));
    let leak = json!({"allocate": 60 << 20, "fault": "eatMemory"});
    let leaking = |index| webhook(&format!("/leaking-{index}"), [scripted(leak.clone())]);
    webhooks.extend((0..LEAKING_PATHS).map(leaking));
    let mut waits = scripted(json!({}));
    // The container has no CA of its own, and with none a lookup would fail at once.
    waits["registries"] = json!([{"host": registry, "caFile": "tls.crt"}]);
    let waiting = |index| webhook(&format!("/waiting-{index}"), [waits.clone()]);
    webhooks.extend((0..WAITING_PATHS).map(waiting));
    webhooks.extend((0..SETTINGS).map(|index| {
        let mut plugin = work::image_mirror(1);
        plugin["module"] = reloaded.into();
        plugin["settings"]["rules"][0]["replace"] = mirror(index, generation).into();
        fail_closed(&format!("/settings-{index}"), plugin)
    }));
    work::config(webhooks)
}

/// A custom resource that has this in its spec.
fn widget(review: &Value, spec: Value) -> Value {
    let mut review = review.clone();
    let request = &mut review["request"];
    request["kind"] = json!({"group": "example.com", "version": "v1", "kind": "Widget"});
    request["resource"] = json!({"group": "example.com", "version": "v1", "resource": "widgets"});
    request["object"] = json!({
        "apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}, "spec": spec,
    });
    review
}

pub fn greedy(review: &Value, registry: &str, seconds: u64) -> Vec<Load> {
    let list = Call::review("/lists", &widget(review, json!({"list": vec![0; 700_000]})));
    let list = list.giving(|object| object["spec"]["list"].as_array_mut().unwrap().push(1.into()));
    let leaking =
        |index| vec![Call::review(&format!("/leaking-{index}"), review).failing("memory")];
    let waiting = |index| {
        let call = |tag| {
            let lookup = json!({"image": format!("{registry}/app:{tag}")});
            let script = json!({"lookups": [lookup], "report": "log"});
            Call::review(&format!("/waiting-{index}"), &work::with_script(review, script))
        };
        (0..=seconds / SECONDS_A_TAG).map(call).collect()
    };
    // With more callers than connections, one whose body waits for memory may lose its connection.
    let shed = &["overload", "timeout", "503", "closed"];
    vec![
        Load { name: "A list of 1.4 MB", callers: 10, calls: vec![vec![list]], tolerated: shed },
        Load {
            name: "A pod of 7.8 MB",
            callers: 24,
            calls: vec![vec![work::mirrored("/bodies", &work::grown(review, 7_800_000))]],
            tolerated: shed,
        },
        Load {
            name: "Plugins that leak, on 5 paths",
            callers: 8 * LEAKING_PATHS,
            calls: (0..LEAKING_PATHS).map(leaking).collect(),
            tolerated: shed,
        },
        Load {
            name: "A lookup of 5,000 nodes' labels",
            callers: 32,
            calls: vec![vec![Call::review("/lookups", review)]],
            tolerated: shed,
        },
        Load {
            name: "A plugin that overflows its stack",
            callers: 8,
            calls: vec![vec![Call::review("/recursing", review).failing("stack")]],
            tolerated: shed,
        },
        Load {
            name: "Plugins that wait, on 14 paths",
            callers: 1024,
            calls: (0..WAITING_PATHS).map(waiting).collect(),
            tolerated: shed,
        },
    ]
}

pub fn healthy(review: &Value) -> Load {
    let calls = vec![vec![work::mirrored("/healthy", review)]];
    Load { name: "**Healthy**, on a path that fails closed", callers: 8, calls, tolerated: &[] }
}
