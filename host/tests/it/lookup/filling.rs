//! Filling a cache from an API server that is slow or fails, and readiness meanwhile.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
};

use super::{
    mock::{Mock, Reply, body},
    *,
};
use crate::support::{
    Authority, Host, Site, config, merged, scripted, stamping::status_says, webhook,
};

/// An API server with nodes, which hands `answer` the query of each list and watch of them.
async fn nodes(
    site: &Site,
    answer: impl Fn(&str) -> Reply + Send + Sync + 'static,
) -> (Mock, PathBuf) {
    let ca = Authority::generate();
    let nodes = json!({"name": "nodes", "singularName": "", "kind": "Node", "namespaced": false, "verbs": ["watch"]});
    let server = Mock::start(&ca, move |request| match (request.uri.path(), request.uri.query()) {
        ("/api/v1", _) => body(200, json!({"groupVersion": "v1", "resources": [nodes]})),
        ("/api/v1/nodes", Some("limit=1")) => page([], json!({})),
        ("/api/v1/nodes", Some(query)) => answer(query),
        _ => body(200, "{}"),
    })
    .await;
    let kubeconfig = server.kubeconfig(&ca, site);
    (server, kubeconfig)
}

fn page<'a>(names: impl IntoIterator<Item = &'a str>, metadata: Value) -> Reply {
    let items = Vec::from_iter(names.into_iter().map(|name| json!({"metadata": {"name": name}})));
    body(
        200,
        json!({"metadata": merged(json!({"resourceVersion": "7"}), metadata), "items": items}),
    )
}

async fn until_cached(kubeconfig: &Path, want: &str) {
    let lookups = Lookups::from_cluster(connect(kubeconfig).await);
    let access = lookups.access(&plugin(json!({"lookups": ["nodes"]}))).unwrap();
    eventually(want, async || {
        if access.status()[0].state != wadmit::lookup::GrantState::Synced {
            return Err(format!("{:?}", access.status()));
        }
        let names = brief(&ask(&access, &json!({"resource": "nodes", "selector": ""})).await);
        if names == want { Ok(()) } else { Err(names) }
    })
    .await;
}

fn with_nodes() -> Value {
    config([webhook("/p", [merged(scripted(json!({})), json!({"lookups": ["nodes"]}))])])
}

#[tokio::test]
async fn a_list_goes_on_from_a_page_that_failed_and_its_pages_grow_with_what_remains() {
    let (site, queries) = (Site::empty(), Arc::new(parking_lot::Mutex::new(Vec::new())));
    let asked = queries.clone();
    let (_server, kubeconfig) = nodes(&site, move |query| {
        let mut asked = asked.lock();
        asked.extend((!query.contains("watch")).then(|| query.to_owned()));
        match asked.len() {
            _ if query.contains("watch") => body(200, ""),
            1 => page(["a"], json!({"continue": "b", "remainingItemCount": 50_000})),
            2 => body(500, "etcd has no leader"),
            3 => page(["b"], json!({"continue": "c", "remainingItemCount": 1})),
            _ => page(["c"], json!({})),
        }
    })
    .await;
    until_cached(&kubeconfig, "a b c").await;
    let second = "limit=3906&continue=b";
    assert_eq!(*queries.lock(), ["limit=10", second, second, "limit=512&continue=c"]);
}

#[tokio::test]
async fn a_watch_whose_version_has_expired_is_followed_by_a_new_list() {
    let (site, lists) = (Site::empty(), AtomicUsize::new(0));
    let expired = json!({"type": "ERROR", "object": {"code": 410, "message": "too old"}});
    let (_server, kubeconfig) = nodes(&site, move |query| match query.contains("watch") {
        true if lists.load(SeqCst) == 1 => body(200, format!("{expired}\n")),
        true => body(200, ""),
        false => page([["old", "new"][lists.fetch_add(1, SeqCst).min(1)]], json!({})),
    })
    .await;
    until_cached(&kubeconfig, "new").await;
}

#[tokio::test]
async fn a_host_is_unready_while_its_first_list_goes_on_but_not_for_ever() {
    let (site, ends) = (Site::empty(), Arc::new(AtomicBool::new(false)));
    let has_ended = ends.clone();
    let (_server, kubeconfig) = nodes(&site, move |query| match query.contains("watch") {
        true => body(200, ""),
        false => page(["a"], json!({"continue": if has_ended.load(SeqCst) { "" } else { "more" }})),
    })
    .await;
    let host = |wait| Host::with(with_nodes()).kubeconfig(&kubeconfig).args(["--cache-wait", wait]);
    let (patient, impatient) = tokio::join!(host("1h").start_unready(), host("1s").start());
    impatient.wait_for_log("taking traffic with something missing").await;
    status_says(&patient, "/unready", "objects so far").await;
    let reply = patient.admin("/readyz").await;
    assert!(reply.status == 503 && reply.text.contains("the cache of nodes */*"), "{reply:?}");

    ends.store(true, SeqCst);
    patient.wait_until_ready().await;
    assert_eq!(seen(&patient, &json!({"resource": "nodes", "selector": ""})).await, "a");
}

#[tokio::test]
async fn a_host_is_unready_until_it_has_its_schemas() {
    let site = Site::empty();
    let (server, kubeconfig) = nodes(&site, |_| body(200, "")).await;
    server.held.send_replace(true);
    let config = config([webhook("/p", [scripted(json!({}))])]);
    let host = Host::with(config).kubeconfig(&kubeconfig).start_unready().await;
    status_says(&host, "/unready", "waiting for the schemas of").await;
    server.held.send_replace(false);
    host.wait_until_ready().await;
    assert!(!host.log_text().contains("something missing"));
}
