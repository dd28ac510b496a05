//! Loads share their work and never wait for each other.

use serde_json::{Value, json};
use wadmit::{lookup::Lookups, webhook::Runtime};
use wadmit_sandbox::Options;

use super::{echoing, fail_closed, metric_becomes, stamping, status_says};
use crate::support::{Host, Review, Site, config, eventually, merged, pod, webhook};

/// A plugin that denies with `message`.
fn saying(message: &str) -> Value {
    let settings = json!({"allowed": false, "message": message});
    json!({"module": "echo.wasm", "settings": settings, "limits": {"timeout": "8s"}})
}

fn hanging() -> Value {
    json!({"module": "echo.wasm", "name": "hanging", "limits": {"timeout": "10ms"}})
}

fn site(webhooks: impl IntoIterator<Item = Value>) -> Site {
    let site = Site::new(config(webhooks));
    site.write("echo.wasm", echoing(""));
    site
}

/// The denial's message, `allowed`, or the HTTP status.
async fn answer(host: &Host, path: &str) -> String {
    let reply = host.admit(path, &Review::create(pod("web"))).await;
    match reply.status {
        200 if reply.allowed() => "allowed".into(),
        200 => reply.denial(),
        status => status.to_string(),
    }
}

async fn answer_becomes(host: &Host, path: &str, end: &str) {
    eventually(&format!("{end} at {path}"), async || {
        let answer = answer(host, path).await;
        if answer.ends_with(end) { Ok(()) } else { Err(answer) }
    })
    .await;
}

fn compilations(host: &Host) -> usize {
    host.log_text().matches("compiling a module").count()
}

async fn loading(host: &Host) -> Value {
    host.admin("/status").await.json()["loading"].take()
}

#[tokio::test]
async fn a_hundred_settings_of_one_module_and_its_copy_are_compiled_once() {
    let paths = |word: &'static str| {
        (0..100).map(move |index| {
            let module = json!({"module": if index < 50 { "echo.wasm" } else { "copy.wasm" }});
            webhook(&format!("/{index}"), [merged(saying(&format!("{word} {index}")), module)])
        })
    };
    let host =
        Host::at(site(paths("old"))).file("copy.wasm", echoing("")).without_cache().start().await;
    for index in 0..100 {
        assert!(answer(&host, &format!("/{index}")).await.ends_with(&format!("old {index}")));
    }
    host.site.write_config(config(paths("new")));
    for index in 0..100 {
        answer_becomes(&host, &format!("/{index}"), &format!("new {index}")).await;
    }
    host.wait_for_log("reloaded").await;
    assert_eq!(compilations(&host), 1);
}

#[tokio::test]
async fn a_module_that_failed_is_not_compiled_again_until_it_changes() {
    let rejected = json!({"module": "crash.wasm"});
    let site = site([webhook("/a", [json!({"module": "invalid.wasm"}), rejected])]);
    site.write("invalid.wasm", echoing("(func (result i32))"));
    site.write("crash.wasm", echoing("(func $crash unreachable) (start $crash)"));
    let host = Host::at(site).without_cache().start().await;
    let failed = [("what", "modules"), ("result", "failed")];
    for attempt in [1.0, 2.0] {
        host.signal("HUP");
        metric_becomes(&host, "wadmit_reloads_total", &failed, attempt).await;
    }
    host.site.write("invalid.wasm", echoing(""));
    host.site.write_config(config([
        webhook("/a", [json!({"module": "crash.wasm", "settings": {"other": 1}})]),
        webhook("/b", [merged(saying("mended"), json!({"module": "invalid.wasm"}))]),
    ]));
    answer_becomes(&host, "/b", "mended").await;
    // The log is in order, so once this line is there every compilation's is.
    host.wait_for_log_where(|line| {
        line["what"] == "modules" && !line.to_string().contains("invalid")
    })
    .await;
    assert_eq!(compilations(&host), 3);
}

#[tokio::test]
async fn a_plugin_that_hangs_in_configure_holds_up_no_other_edit() {
    let site = site([webhook("/a", [saying("a1")]), webhook("/b", [saying("b1")])]);
    let host = Host::at(site).start().await;
    let new = webhook("/new", [hanging()]);
    let a = |plugin| webhook("/a", [plugin, hanging()]);
    host.site.write_config(config([a(saying("a1")), webhook("/b", [saying("b1")]), new.clone()]));
    status_says(&host, "/loading", "/new").await;

    // Another plugin of its own path, a removal, and a path whose module has yet to be compiled.
    host.site.write("c.wasm", stamping("labels", "c1"));
    host.site.write_config(config([a(saying("a2")), fail_closed("/c"), new]));
    answer_becomes(&host, "/a", "a2").await;
    answer_becomes(&host, "/b", "404").await;
    answer_becomes(&host, "/c", "allowed").await;
    assert_eq!(answer(&host, "/new").await, "404");
    assert_eq!(loading(&host).await, json!(["/a", "/new"]));
}

#[tokio::test]
async fn a_plugin_stays_enforced_while_the_one_that_came_to_replace_it_is_loading() {
    let host = Host::at(site([webhook("/a", [saying("old")])])).start().await;
    let replaced = webhook("/a", [merged(saying("old"), json!({"mode": "shadow"})), hanging()]);
    for word in ["with the edit", "after it"] {
        host.site.write_config(config([replaced.clone(), webhook("/b", [saying(word)])]));
        answer_becomes(&host, "/b", word).await;
        assert!(answer(&host, "/a").await.ends_with("old"), "{word}");
    }
    assert_eq!(loading(&host).await, json!(["/a"]));
}

#[tokio::test]
async fn a_plugin_that_hangs_at_start_keeps_the_replica_unready_and_holds_up_nothing_else() {
    let site = site([webhook("/hangs", [hanging()]), webhook("/a", [saying("a1")])]);
    let host = Host::at(site).start_unready().await;
    assert!(answer(&host, "/a").await.ends_with("a1"));
    assert_eq!(loading(&host).await, json!(["/hangs"]));
    assert_eq!(host.admin("/readyz").await.status, 503);

    let mend = async {
        host.site.write_config(config([webhook("/hangs", [saying("mended")])]));
        host.wait_until_ready().await;
    };
    // A call to a path that is loading waits for it.
    assert!(tokio::join!(answer(&host, "/hangs"), mend).0.ends_with("mended"));
    assert!(!host.log_text().contains("did not load"), "{}", host.log_text());
}

#[tokio::test]
async fn a_path_stays_while_one_that_came_with_its_removal_is_loading() {
    let host = Host::at(site([webhook("/old", [saying("old")])])).start().await;
    host.site.write_config(config([webhook("/new", [hanging()])]));
    status_says(&host, "/loading", "/new").await;
    assert!(answer(&host, "/old").await.ends_with("old"));

    host.site.write_config(config([webhook("/new", [saying("new")])]));
    answer_becomes(&host, "/new", "new").await;
    assert_eq!(answer(&host, "/old").await, "404");
}

#[tokio::test]
async fn a_path_that_waits_for_a_fail_closed_module_holds_up_no_other() {
    let site = site([fail_closed("/a"), webhook("/b", [saying("b1")])]);
    let host = Host::at(site).file("a.wasm", stamping("labels", "a1")).start().await;
    let late = merged(fail_closed("/late"), json!({"path": "/a"}));
    host.site.write_config(config([late, webhook("/b", [saying("b2")])]));
    answer_becomes(&host, "/b", "b2").await;
    status_says(&host, "/reload/config/error", "late.wasm").await;
    assert_eq!(answer(&host, "/a").await, "allowed");

    // The plugin that the path still runs still follows its file.
    host.site.write("a.wasm", stamping("labels", "a2"));
    eventually("the new module", async || {
        let object = host.admit("/a", &Review::create(pod("web"))).await.object();
        if object["metadata"]["labels"]["version"] == "a2" { Ok(()) } else { Err(object) }
    })
    .await;
}

#[tokio::test]
async fn a_retry_leaves_alone_a_module_that_is_valid_halfway_through_its_copy() {
    let site = Site::new(config([fail_closed("/a"), fail_closed("/b")]));
    let source = wadmit::source::read(&site.path("config.yaml")).unwrap();
    let webhooks = &source.config.webhooks;
    let runtime = Runtime::new(Lookups::none(), Options::default()).unwrap();
    let mut loads = runtime.loads();
    loads.want(webhooks.iter().flat_map(|webhook| &webhook.plugins));
    loads.finished().await;

    let copy = site.write("a.wasm", stamping("labels", "half"));
    site.write("b.wasm", stamping("labels", "b1"));
    loads.retry(&[copy]);
    loads.want(webhooks.iter().flat_map(|webhook| &webhook.plugins));
    loads.finished().await;
    let assembled = webhooks.iter().map(|it| runtime.assemble(it, &str::to_owned, None, &loads));
    assert_eq!(Vec::from_iter(assembled.map(|it| it.plugins[0].is_loaded())), [false, true]);
}

/// `echo.wasm` is the only module, so this one does not load.
fn broken(plugin: Value) -> Value {
    merged(plugin, json!({"name": "echo", "module": "missing.wasm"}))
}

/// Serves `edited` on `/a`, and returns once the edit has been dealt with.
async fn edit(host: &Host, edited: Value) {
    let before = host.metrics().await.sum("wadmit_reloads_total", &[("what", "config")]);
    host.site.write_config(config([edited]));
    metric_becomes(host, "wadmit_reloads_total", &[("what", "config")], before + 1.0).await;
}

#[tokio::test]
async fn an_edit_that_does_not_load_makes_the_last_good_plugin_no_stricter() {
    let in_mode = |mode, plugin| webhook("/a", [merged(plugin, json!({"mode": mode}))]);
    let host = Host::at(site([in_mode("shadow", saying("old"))])).start().await;
    for (edited, want) in [
        (in_mode("enforce", broken(saying("new"))), "allowed"),
        // Nor does a later edit.
        (in_mode("shadow", broken(saying("new"))), "allowed"),
        (in_mode("enforce", broken(saying("new"))), "allowed"),
        (in_mode("enforce", saying("old")), "old"),
        (in_mode("enforce", broken(saying("new"))), "old"),
        (in_mode("shadow", broken(saying("new"))), "allowed"),
        (in_mode("enforce", saying("new")), "new"),
    ] {
        edit(&host, edited.clone()).await;
        assert!(answer(&host, "/a").await.ends_with(want), "{edited}");
    }
}

#[tokio::test]
async fn the_rest_of_an_edit_waits_for_a_plugin_that_does_not_load_and_later_ones_do_not() {
    let named = |name, keys| merged(merged(saying(name), json!({"name": name})), keys);
    let (shadow, same) = (json!({"mode": "shadow"}), json!({}));
    let (first, second) = (named("first", same.clone()), named("second", same));
    let granted = merged(saying("old"), json!({"lookups": ["nodes"]}));
    let host = Host::at(site([webhook("/a", [first, second.clone(), granted])])).start().await;
    // The edit also changes the entry, which would send the last good plugin other requests.
    let path = |plugins: Vec<Value>| merged(webhook("/a", plugins), json!({"timeoutSeconds": 29}));
    let (first, echo) = (named("first", shadow.clone()), broken(saying("new")));
    edit(&host, path(vec![first, second, echo.clone()])).await;
    assert!(answer(&host, "/a").await.ends_with("first"));
    status_says(&host, "/reload/config/error", "missing.wasm").await;
    let status = host.admin("/status").await.json();
    assert_eq!(status["webhooks"][0]["plugins"][2]["grants"], json!([]));

    edit(&host, path(vec![named("second", shadow), echo])).await;
    assert!(answer(&host, "/a").await.ends_with("old"));
}
