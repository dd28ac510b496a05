//! The scheduled audit, run as its CronJob describes it.

use serde_json::json;

use crate::{
    offline::reports::install_report_crds,
    support::{Cluster, Release, Site, guest, merged, pod, scripted, unique, webhook},
};

#[tokio::test]
async fn the_cron_job_writes_reports_with_its_own_account_and_is_no_serving_pod() {
    let ns = Cluster::shared().await.namespace().await;
    install_report_crds(ns.cluster).await;
    let label = unique("audited");
    ns.create(&merged(pod("web"), json!({"metadata": {"labels": {&label: ""}}}))).await.ok();
    let plugin =
        merged(scripted(json!({"answer": {"allowed": false}})), json!({"lookups": ["nodes"]}));
    let only = json!({"objectSelector": {"matchLabels": {&label: ""}}});
    let values = json!({
        "config": {"webhooks": [merged(webhook("/p", [plugin]), only)]},
        "audit": {"schedule": "0 0 29 2 *"},
    });
    let release = Release::install(&ns, &unique("wadmit"), values).await;
    release.upload("scripted.wasm", &guest("scripted")).await;

    let job = ns.get(&format!("cronjob/{}-audit", release.name)).await;
    let (pod, serving) =
        (&job["spec"]["jobTemplate"]["spec"]["template"], release.pod_spec().await);
    assert_eq!(pod["metadata"]["labels"]["app.kubernetes.io/name"], "wadmit-audit");
    assert_eq!(pod["spec"]["volumes"], serving["volumes"]);
    let account = pod["spec"]["serviceAccountName"].as_str().unwrap();
    let site = Site::empty();
    release.sync_volumes(&site).await;
    let args = pod["spec"]["containers"][0]["args"].as_array().unwrap().iter();
    let audit = site.wadmit(args.map(|arg| arg.as_str().unwrap().replace("=/", "=./")));
    let output =
        audit.env("KUBECONFIG", ns.cluster.kubeconfig_of(&ns.name, account).await).await.ok();
    assert!(!output.stderr.contains("warning"), "{output:?}");
    let report = ns.get(&format!("reports.openreports.io/{}-1", release.name)).await;
    assert_eq!(report["results"][0]["resources"][0]["name"], "web");

    let may = async |account: &str, verb, resource| {
        let user = format!("system:serviceaccount:{}:{account}", ns.name);
        ns.kubectl(["auth", "can-i", verb, resource, "--as", &user]).await.stdout.starts_with("yes")
    };
    assert!(may(account, "watch", "nodes").await);
    assert!(!may(account, "list", "secrets").await && !may(&release.name, "list", "pods").await);
    release.uninstall().await;
}
