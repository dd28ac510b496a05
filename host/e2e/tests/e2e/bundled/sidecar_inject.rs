use super::*;
use crate::support::{crd, repo};

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item["name"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn a_trials_pod_gets_the_collector_once_when_reinvoked_and_one_that_opts_out_gets_none() {
    let cluster = Cluster::shared().await;
    let ns = cluster.namespace().await;
    cluster.install_crd(&crd("kubeflow.org", "Trial")).await;
    let shipped =
        wadmit::manifest_files::read(&repo("plugins/sidecar-inject/wadmit.yaml")).unwrap();
    let shipped = &shipped[0].value["webhooks"][0];
    let policy = json!({"reinvocationPolicy": shipped["reinvocationPolicy"]});
    let config = strict(plugin("sidecar-inject", shipped["plugins"][0].clone()), policy);
    let job = |name| {
        let mut job = job(name);
        job["spec"]["template"]["spec"]["containers"][0]["name"] = "training-container".into();
        job
    };
    let host = Host::with(config).kubeconfig(&cluster.kubeconfig()).start().await;
    let _registered = ns.register(&host).await;
    let trial =
        json!({"apiVersion": "kubeflow.org/v1", "kind": "Trial", "metadata": {"name": "trial"}});
    let trial = ns.create(&trial).await.ok().json();
    let pod_of = async |job: Value| {
        let name = ns.create(&job).await.ok().json()["metadata"]["name"].take();
        pods(&ns, &format!("job-name={}", name.as_str().unwrap()), 1).await.remove(0)["spec"].take()
    };

    let spec = pod_of(owned_by(job("training"), &trial)).await;
    assert_eq!(names(&spec["containers"]), ["training-container", "metrics-collector"]);
    let lists = [
        &spec["volumes"],
        &spec["containers"][0]["volumeMounts"],
        &spec["containers"][1]["volumeMounts"],
    ];
    for list in lists {
        assert_eq!(names(list).into_iter().filter(|name| *name == "metrics-volume").count(), 1);
    }
    // The API server mounted its token in the sidecar, and so called the webhook again.
    assert_eq!(
        host.metrics().await.sum("wadmit_decisions_total", &[("plugin", "sidecar-inject")]),
        2.0
    );

    let opt_out =
        json!({"spec": {"template": {"metadata": {"labels": {"sidecar-inject": "false"}}}}});
    for job in [merged(owned_by(job("opted-out"), &trial), opt_out), job("no-trial")] {
        assert_eq!(names(&pod_of(job).await["containers"]), ["training-container"]);
    }
}

#[tokio::test]
async fn a_pod_keeps_its_budget_and_its_variables() {
    let cluster = Cluster::shared().await;
    let ns = cluster.namespace().await;
    let agent = json!({"name": "agent", "image": "agent", "resources": {"limits": {"cpu": 1}}});
    let env = ["REGION", "HOST"].map(|name| json!({"name": name, "value": "injected"}));
    let settings = json!({"selector": {}, "containers": [agent], "env": env});
    let entry = plugin("sidecar-inject", json!({"settings": settings, "lookups": ["configmaps"]}));
    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "own"}, "data": {"REGION": "own"}});
    ns.create(&map).await.ok();
    let host = Host::with(strict(entry, json!({}))).kubeconfig(&cluster.kubeconfig()).start().await;
    let _registered = ns.register(&host).await;

    let app = json!({
        "name": "app", "image": "app", "resources": {"requests": {"cpu": "450m"}},
        "env": [{"name": "URL", "value": "http://$(HOST)"}], "envFrom": [{"configMapRef": {"name": "own"}}],
    });
    let budget = json!({"requests": {"cpu": "500m"}, "limits": {"cpu": "500m"}});
    let pod = merged(pod("budget"), json!({"spec": {"containers": [app], "resources": budget}}));
    let spec = ns.create(&pod).await.ok().json()["spec"].take();
    assert_eq!(names(&spec["containers"][0]["env"]), ["HOST", "URL"]);
    assert_eq!(
        spec["containers"][1]["resources"],
        json!({"requests": {"cpu": "50m"}, "limits": {"cpu": "500m"}})
    );
}
