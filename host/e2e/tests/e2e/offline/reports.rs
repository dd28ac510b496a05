//! `wadmit audit --write-reports`.

use serde_json::{Value, json};

use super::{allowing, denying, site};
use crate::{
    lookup::list_of,
    support::{Cluster, config, crd, merged, rule, webhook},
};

pub async fn install_report_crds(cluster: &Cluster) {
    for (kind, scope) in [("Report", "Namespaced"), ("ClusterReport", "Cluster")] {
        let mut crd = merged(crd("openreports.io", kind), json!({"spec": {"scope": scope}}));
        crd["spec"]["versions"][0]["name"] = "v1alpha1".into();
        cluster.install_crd(&crd).await;
    }
}

#[tokio::test]
async fn reports_hold_only_what_fails_in_bounded_parts_and_go_when_they_are_stale() {
    let cluster = Cluster::shared().await;
    let ns = cluster.namespace().await;
    let map = |n| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": format!("m{n}"), "labels": {"n": if n == 0 { "first" } else { "later" }}}});
    ns.create(&list_of((0..251).map(map))).await.ok();
    let site = site([]);
    let audit = |plugin: Value, values: &[&str], name: &str| {
        let selector =
            json!({"matchExpressions": [{"key": "n", "operator": "In", "values": values}]});
        let keys =
            json!({"rules": [rule("", "configmaps", &["CREATE"])], "objectSelector": selector});
        site.write("wadmit.yaml", config([merged(webhook("/p", [plugin]), keys)]).to_string());
        site.wadmit([
            "audit",
            "--write-reports",
            "--report-name",
            name,
            "-n",
            &ns.name,
            "--kubeconfig",
        ])
        .arg(cluster.kubeconfig())
    };
    let reports = async || {
        ns.kubectl(["get", "reports.openreports.io", "-o=json"]).await.ok().json()["items"].take()
    };
    let summary = |reports: &Value| {
        Value::from_iter(reports.as_array().unwrap().iter().map(|it| {
            json!([it["metadata"]["name"], it["summary"]["fail"], it["summary"]["warn"]])
        }))
    };
    install_report_crds(cluster).await;

    audit(denying(&"é".repeat(5000)), &["first", "later"], "a").await.exits(1);
    let written = reports().await;
    assert_eq!(summary(&written), json!([["a-1", 250, 0], ["a-2", 1, 0]]));
    assert!(written[0].to_string().len() < 1 << 20);
    let result = &written[0]["results"][0];
    assert_eq!(
        json!([
            result["policy"],
            result["rule"],
            result["resources"][0]["kind"],
            result["resources"][0]["name"],
            result["resources"][0]["namespace"]
        ]),
        json!(["parrot", "/p", "ConfigMap", "m0", ns.name])
    );

    let warning = || merged(denying("no"), json!({"mode": "warn"}));
    let printed = audit(warning(), &["first"], "b").args(["-o", "openreports"]).await.exits(1);
    let printed = wadmit_core::yaml::parse(printed.stdout.as_bytes()).unwrap().remove(0).value;
    assert_eq!(printed["summary"], reports().await[2]["summary"]);
    audit(denying("no"), &["first"], "a").await.exits(1);
    assert_eq!(summary(&reports().await), json!([["a-1", 1, 0], ["b-1", 0, 1]]));
    audit(allowing(), &["first"], "a").await.ok();
    assert_eq!(summary(&reports().await), json!([["b-1", 0, 1]]));
}
