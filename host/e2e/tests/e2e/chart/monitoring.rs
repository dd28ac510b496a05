//! The dashboard and the alert rules, on a real Prometheus that scrapes a real replica.

use std::{collections::BTreeSet, fs, net::TcpListener};

use serde_json::{Value, json};

use super::idle_webhook;
use crate::support::{
    Cluster, Cmd, Host, Http, Process, Release, Review, Site, config, eventually, guest, merged,
    pod, repo, scripted, tool, unique, with_script,
};

pub fn file(name: &str) -> Value {
    let bytes = fs::read(repo("deploy/chart/monitoring").join(name)).unwrap();
    wadmit_core::yaml::parse(&bytes).unwrap().remove(0).value
}

fn alerts() -> Vec<Value> {
    file("alerts.yaml")["groups"][0]["rules"].as_array().unwrap().clone()
}

struct Prometheus {
    _process: Process,
    _site: Site,
    url: String,
    client: reqwest::Client,
}

impl Prometheus {
    fn scraping(host: &Host) -> Self {
        let target = json!({"targets": [host.admin_address], "labels": {"namespace": "wadmit"}});
        let settings = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [repo("deploy/chart/monitoring/alerts.yaml")],
            "scrape_configs": [{"job_name": "wadmit", "static_configs": [target]}],
        });
        let site = Site::empty();
        site.write("prometheus.yml", settings.to_string());
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let command = Cmd::new(tool("prometheus", "prometheus"))
            .arg(format!("--web.listen-address={address}"));
        Self {
            _process: command.dir(site.root()).spawn(),
            _site: site,
            url: format!("http://{address}/api/v1/query"),
            client: reqwest::Client::builder().no_proxy().build().unwrap(),
        }
    }

    /// The labels of each series that the query gives.
    async fn query(&self, query: &str) -> reqwest::Result<Vec<Value>> {
        let reply: Value =
            self.client.get(&self.url).query(&[("query", query)]).send().await?.json().await?;
        assert_eq!(reply["status"], "success", "{query}: {reply}");
        Ok(reply["data"]["result"]
            .as_array()
            .unwrap()
            .iter()
            .map(|series| series["metric"].clone())
            .collect())
    }

    /// Waits for data that has every `{{label}}` or `{{ $labels.label }}` in the caption.
    async fn has_data(&self, query: &str, caption: &Value) {
        let series = eventually(query, async || {
            self.query(query).await.ok().and_then(|mut all| all.pop()).ok_or("no data")
        })
        .await;
        for placeholder in caption.as_str().unwrap_or_default().split("{{").skip(1) {
            let label =
                placeholder.split("}}").next().unwrap().trim().trim_start_matches("$labels.");
            assert!(series.get(label).is_some(), "{query} gives no label {label}");
        }
    }

    async fn raises(&self, expected: &[&str]) {
        eventually("the alerts", async || {
            let active = self.query("ALERTS").await.unwrap();
            let names: BTreeSet<_> = active
                .iter()
                .map(|alert| alert["alertname"].as_str().unwrap().to_owned())
                .collect();
            // Whether it is slow depends on the machine.
            if names.iter().filter(|name| *name != "WadmitSlow").eq(expected) {
                Ok(())
            } else {
                Err(names)
            }
        })
        .await;
    }
}

#[tokio::test]
async fn every_panel_and_alert_reads_metrics_that_the_host_exports() {
    let ns = Cluster::shared().await.namespace().await;
    let grants = json!({"lookups": ["nodes"], "registries": ["registry.example.com"]});
    let plugin = merged(scripted(json!({})), grants);
    let shadow = merged(scripted(json!({})), json!({"name": "shadow", "mode": "shadow"}));
    let until = |mode, days: i64| {
        let until = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24 * days);
        json!({"namespaceSelector": {"matchLabels": {"a": "b"}}, "mode": mode, "reason": "r", "until": until})
    };
    let overrides = [until("skip", -1), until("skip", 13), until("enforce", 15)];
    let warning = json!({"name": "warning", "mode": "warn", "overrides": overrides});
    let warning = merged(scripted(json!({})), warning);
    let team = json!({"name": "t", "files": "teams/t/*.yaml", "namespaces": [ns.name]});
    let config = config([idle_webhook("/a", [plugin, shadow, warning])]);
    let values = json!({
        "config": merged(config, json!({"include": [team]})), "extraArgs": ["--settle-time=0s"],
        "teamFiles": {"t": {"1.yaml": json!({"webhooks": [idle_webhook("/p", [])]}).to_string()}},
    });
    let release = Release::install(&ns, &unique("wadmit"), values).await;
    release.upload("scripted.wasm", &guest("scripted")).await;
    let host = release.replica("wadmit-0").await.start().await;
    let prometheus = Prometheus::scraping(&host);
    prometheus.has_data("wadmit_failures_total", &Value::Null).await;
    prometheus.raises(&["WadmitExceptionEnded", "WadmitExceptionEnding", "WadmitOneReplica"]).await;
    for (alert, index) in [("WadmitExceptionEnded", "0"), ("WadmitExceptionEnding", "1")] {
        let raised = prometheus.query(&format!("ALERTS{{alertname={alert:?}}}")).await.unwrap();
        assert!(matches!(&raised[..], [only] if only["override"] == index), "{raised:?}");
    }

    let frozen = fs::read_to_string(repo("host/tests/data/frozen/metrics-v1-cluster.txt"));
    host.metrics().await.assert_exports(&frozen.unwrap());

    // Its certificate is for its Service's name.
    let client =
        host.client_builder(Http::V1).tls_danger_accept_invalid_certs(true).build().unwrap();
    let removal = json!([{"op": "remove", "path": "/spec/containers/0/image"}]);
    for script in [json!({"fault": "panic"}), json!({"patch": removal})] {
        assert!(
            host.admit_with(&client, "/a", &Review::create(with_script(pod("web"), script)))
                .await
                .allowed()
        );
    }
    host.site.write("config/config.yaml", "version: [");
    host.site.write("config/teams/t/1.yaml", "webhooks: [");
    prometheus
        .raises(&[
            "WadmitExceptionEnded",
            "WadmitExceptionEnding",
            "WadmitOneReplica",
            "WadmitPluginFailing",
            "WadmitReloadFailing",
            "WadmitRemovalsDropped",
            "WadmitTeamFilesBroken",
            "WadmitTrialPluginFailing",
        ])
        .await;

    for panel in file("dashboard.json")["panels"].as_array().unwrap() {
        for target in panel["targets"].as_array().unwrap() {
            let query = target["expr"]
                .as_str()
                .unwrap()
                .replace("$namespace", "wadmit")
                .replace("$__rate_interval", "5m");
            prometheus.has_data(&query, &target["legendFormat"]).await;
        }
    }
    for alert in alerts().iter().filter(|alert| alert["alert"] != "WadmitDown") {
        let query = alert["expr"].as_str().unwrap();
        let threshold =
            [" > ", " < ", " == "].iter().filter_map(|test| query.rfind(test)).max().unwrap();
        prometheus.has_data(&query[..threshold], &alert["annotations"]["summary"]).await;
    }
    host.kill();
    prometheus.has_data(r#"ALERTS{alertname="WadmitDown"}"#, &Value::Null).await;
    release.uninstall().await;
}

#[test]
fn every_alert_links_to_its_part_of_the_runbook() {
    let runbook = fs::read_to_string(repo("docs/runbook.md")).unwrap();
    for alert in alerts() {
        let name = alert["alert"].as_str().unwrap();
        assert!(runbook.contains(&format!("### {name}\n")), "{name}");
        assert_eq!(
            alert["annotations"]["runbook"],
            format!("docs/runbook.md#{}", name.to_lowercase())
        );
    }
}
