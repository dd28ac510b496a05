use super::*;
use crate::support::crd;

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item["name"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn a_trials_pod_gets_the_collector_once_when_reinvoked_and_one_that_opts_out_gets_none() {
    let cluster = Cluster::shared().await;
    let ns = cluster.namespace().await;
    cluster.install_crd(&crd("kubeflow.org", "Trial")).await;
    let mount = json!({"name": "metrics", "mountPath": "/var/log/metrics"});
    let settings = json!({
        "ancestor": {"group": "kubeflow.org", "kind": "Trial"},
        "containers": [{"name": "collector", "image": "collector:1", "volumeMounts": [mount]}],
        "volumes": [{"name": "metrics", "emptyDir": {}}], "volumeMounts": [mount],
    });
    let plugin = plugin("sidecar-inject", json!({"settings": settings, "lookups": ["jobs.batch"]}));
    let config = strict(plugin, json!({"reinvocationPolicy": "IfNeeded"}));
    let host = Host::with(config).cluster(cluster).start().await;
    let _registered = ns.register(&host).await;
    let trial =
        json!({"apiVersion": "kubeflow.org/v1", "kind": "Trial", "metadata": {"name": "trial"}});
    let trial = ns.create(&trial).await.ok().json();
    let pod_of = async |job: Value| {
        let name = ns.create(&job).await.ok().json()["metadata"]["name"].take();
        pods(&ns, &format!("job-name={}", name.as_str().unwrap()), 1).await.remove(0)["spec"].take()
    };

    let spec = pod_of(owned_by(job("training"), &trial)).await;
    assert_eq!(names(&spec["containers"]), ["app", "collector"]);
    let lists = [
        &spec["volumes"],
        &spec["containers"][0]["volumeMounts"],
        &spec["containers"][1]["volumeMounts"],
    ];
    for list in lists {
        assert_eq!(names(list).into_iter().filter(|name| *name == "metrics").count(), 1);
    }
    // The API server mounted its token in the sidecar, and so called the webhook again.
    assert_eq!(
        host.metrics().await.sum("wadmit_decisions_total", &[("plugin", "sidecar-inject")]),
        2.0
    );

    let opt_out =
        json!({"spec": {"template": {"metadata": {"labels": {"sidecar-inject": "false"}}}}});
    for job in [merged(owned_by(job("opted-out"), &trial), opt_out), job("no-trial")] {
        assert_eq!(names(&pod_of(job).await["containers"]), ["app"]);
    }
}
