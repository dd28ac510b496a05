//! Schemas come from the cluster, and follow it.

use super::{oracle::*, subjects::*, *};

/// Waits until a plugin may write `good` as the size, and `bad` is its failure.
async fn wait_for_size(stage: &Stage, widget: &Value, good: Value, bad: Value) {
    eventually("the schema", async || {
        let good = stage.try_patched(widget, "", &[add("/spec/size", good.clone())]).await;
        let bad = stage.try_patched(widget, "", &[add("/spec/size", bad.clone())]).await;
        let lands = good.is_admitted() && !good.body["spec"]["size"].is_null();
        if lands && bad.is_admitted() && bad.patch_was_refused() {
            Ok(())
        } else {
            Err((good, bad))
        }
    })
    .await;
}

#[tokio::test]
async fn a_crd_that_is_installed_and_then_changed_is_followed() {
    let group = format!("{}.example.com", unique("schemas"));
    // A rule for every group warms only the built-in workloads, so a request has to ask for this one.
    let stage = Stage::new(&["*"]).await;
    stage.wait_for_schemas("apps/v1").await;
    let (cluster, widget) = (stage.namespace.cluster, widget(&group, "w"));

    cluster.install_crd(&widget_crd(&group, "integer")).await;
    wait_for_size(&stage, &widget, json!(1), json!("big")).await;
    stage.host.wait_for_log("/spec/size: the schema requires an integer").await;

    // The routes share a name; only the schema says that it is the zone that tells them apart.
    let routes = json!([{"zone": "b", "name": "r"}, {"zone": "c", "name": "r"}]);
    let merged = stage.try_patched(&widget, "", &[replace("/spec/routes", routes.clone())]).await;
    let given = &widget["spec"]["routes"];
    assert_eq!(merged.body["spec"]["routes"], json!([given[0], given[1], routes[1]]));

    cluster.apply(widget_crd(&group, "string")).await.ok();
    wait_for_size(&stage, &widget, json!("big"), json!(1)).await;
}

#[tokio::test]
async fn a_request_does_not_wait_for_a_schema() {
    // It accepts connections and never answers.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let cluster = json!({"server": format!("http://{}", silent.local_addr().unwrap())});
    let kubeconfig = json!({
        "current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
        "clusters": [{"name": "c", "cluster": cluster}], "users": [{"name": "c", "user": {}}],
    });
    let plugin = scripted(json!({"patch": [add("/status", json!(1))]}));
    let host = Host::with(config([webhook("/p", [plugin])]))
        .file("kubeconfig", kubeconfig.to_string())
        .args(["--kubeconfig", "kubeconfig"])
        .start()
        .await;
    silent.set_nonblocking(true).unwrap();
    let _waiting = eventually("the request for schemas", async || silent.accept()).await;

    let reply = host.admit("/p", &Review::create(crate::support::pod("web"))).await;
    assert_eq!(reply.object()["status"], 1);
}

#[tokio::test]
async fn the_guard_and_the_api_server_agree_on_every_case_of_a_crds_schema() {
    let file = std::fs::read(repo("host/tests/data/schema-cases.yaml")).unwrap();
    let cases = wadmit_core::yaml::parse(&file).unwrap().remove(0).value;
    let cases = cases.as_object().unwrap();
    let group = format!("{}.example.com", unique("cases"));
    let stage = Stage::new(&["*"]).await;

    // Objects are stored before there is a schema, as some are no longer valid under it.
    let mut definition = crd(&group, "Widget");
    stage.namespace.cluster.install_crd(&definition).await;
    let new = |spec: Value| json!({"apiVersion": format!("{group}/v1"), "kind": "Widget", "metadata": {"name": unique("w")}, "spec": spec});
    let mut objects = Vec::new();
    for (name, case) in cases {
        objects.push(match case.get("stored") {
            Some(stored) => stage.store(&new(json!({name: stored}))).await,
            None => new(json!({})),
        });
    }
    let fields = Value::from_iter(cases.iter().map(|(name, case)| (name, case["schema"].clone())));
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
        json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
    stage.namespace.cluster.apply(&definition).await.ok();
    wait_for_size(&stage, &new(json!({})), json!(1), json!("big")).await;

    let mut wrong = Vec::new();
    for ((name, case), object) in cases.iter().zip(objects) {
        for verdict in ["valid", "invalid", "pruned", "unknown"] {
            for value in case[verdict].as_array().into_iter().flatten() {
                let mut written = object.clone();
                written["spec"][name] = value.clone();
                let direct = stage.try_out(&written, "").await;
                let patch = [add(&format!("/spec/{name}"), value.clone())];
                let patched = stage.try_patched(&object, "", &patch).await;
                let seen = match (direct.status, patched.is_admitted(), patched.patch_was_refused())
                {
                    (200 | 201, true, false) => "valid",
                    (422, true, true) => "invalid",
                    (200 | 201, true, true) => "pruned",
                    (422, false, false) => "unknown",
                    _ => "disputed",
                };
                if seen != verdict {
                    wrong.push(format!("{name}: {value} is {seen}: {}", direct.body["message"]));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[tokio::test]
async fn the_rules_are_those_of_the_api_servers_version() {
    // Such a name is valid from Kubernetes 1.32 on.
    let env = json!([{"name": "a b"}]);
    let site =
        parrot::site([webhook("/p", [parrot::adding("/spec/containers/0/env", env.clone())])]);
    let mut pod = crate::support::pod("web");
    let run = |cluster: &Cluster| {
        site.wadmit(["run", "-", "--kubeconfig"]).arg(cluster.kubeconfig()).stdin(pod.to_string())
    };
    run(Cluster::shared().await).await.ok().says("1 changed");
    let older = Cluster::private().api_flags("--emulated-version=1.31").start().await;
    run(&older).await.ok().says("bad_patch").says("/spec/containers/0/env/0/name");

    pod["spec"]["containers"][0]["env"] = env;
    older.create(&pod).await.refused("spec.containers[0].env[0].name: Invalid value");
}
