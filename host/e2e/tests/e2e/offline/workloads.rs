//! The pods that `run` and `audit` expect of workloads, beside those that the controllers make.

use serde_json::{Value, json};

use super::{adding, allowing, denying, logging, site};
use crate::support::{Cluster, Namespace, config, eventually, merged, unique, webhook, workloads};

async fn pods(ns: &Namespace<'_>, app: &str, count: usize) -> Vec<Value> {
    eventually(app, async || {
        let list =
            ns.kubectl(["get", "pods", "-o=json", "-l", &format!("app={app}")]).await.ok().json();
        let pods = list["items"].as_array().unwrap().clone();
        if pods.len() == count { Ok(pods) } else { Err(pods.len()) }
    })
    .await
}

#[tokio::test]
async fn a_simulated_pod_has_what_its_controller_gives_it() {
    let ns = Cluster::shared().await.namespace().await;
    let site = site([webhook("/p", [logging()])]);
    let shape = |pod: &Value| {
        let metadata = &pod["metadata"];
        let mut labels = Vec::from_iter(metadata["labels"].as_object().unwrap().keys());
        labels.sort();
        let claim = &pod["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"];
        let owner = &metadata["ownerReferences"][0];
        json!([
            labels,
            metadata["finalizers"],
            owner["kind"],
            pod["spec"]["hostname"],
            pod["spec"]["subdomain"],
            claim
        ])
    };
    // A DaemonSet would need a node, and a CronJob its time.
    let indexed = json!({"spec": {"completionMode": "Indexed", "completions": 1}});
    for (at, changes) in [0, 1, 2, 4, 6].map(|at| (at, json!({}))).into_iter().chain([(4, indexed)])
    {
        let name = unique("w");
        let workload = merged(workloads(&name).remove(at), changes);
        ns.create(&workload).await.ok();
        let output = site.wadmit(["run", "-"]).stdin(workload.to_string()).await.ok();
        let (_, logged) =
            output.stdout.lines().find_map(|line| line.split_once("log info: ")).unwrap();
        let ours: Value = serde_json::from_str(logged).unwrap();
        assert_eq!(shape(&ours["object"]), shape(&pods(&ns, &name, 1).await[0]), "{workload}");
    }
}

#[tokio::test]
async fn an_audit_has_one_row_for_a_workload_and_compares_with_a_baseline() {
    let ns = Cluster::shared().await.namespace().await;
    let site = site([webhook("/p", [denying("no")])]);
    let audit =
        || site.wadmit(["audit", "-n", &ns.name, "--kubeconfig"]).arg(ns.cluster.kubeconfig());

    ns.create(&workloads("nightly")[5]).await.ok();
    audit().await.ok().says("1 denied in what workloads would make");
    audit().arg("--strict").await.exits(1);

    ns.create(&merged(workloads("web").remove(0), json!({"spec": {"replicas": 3}}))).await.ok();
    pods(&ns, "web", 3).await;
    let table = audit().await.exits(1).stdout;
    let rows = table.lines().filter(|line| line.starts_with("denied"));
    let rows = Vec::from_iter(
        rows.map(|row| Vec::from_iter(row.split_whitespace()).join(" ").replace(&ns.name, "NS")),
    );
    assert_eq!(
        rows,
        [
            "denied Deployment NS web /p parrot no (in 3 Pods, new Pods)",
            "denied CronJob NS nightly /p parrot no (in new Pods)"
        ]
    );
    audit().arg("--exit-zero").await.ok();

    let compare = |before: Value, after: Value| {
        site.write("main.yaml", config([webhook("/p", [before])]).to_string());
        site.write("wadmit.yaml", config([webhook("/p", [after])]).to_string());
        audit().args(["--baseline", "main.yaml"])
    };
    let hostname = |name| adding("/spec/hostname", json!(name));
    compare(denying("no"), denying("no")).await.ok().says("no difference from the baseline");
    compare(denying("no"), allowing()).await.ok().says("no longer denied  Deployment");
    compare(hostname("a"), hostname("b")).await.exits(1).says("3 changed");
}
