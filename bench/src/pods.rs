//! What a user waits for: a pod's creation on a real API server, with one change made in each way.

use std::{
    fs,
    time::{Duration, Instant},
};

use anyhow::ensure;
use base64::prelude::*;
use serde_json::{Value, json};

use crate::{
    control_plane::ControlPlane,
    load::quantile,
    server::Server,
    site::Site,
    work::{self, MIRRORED, config, webhook},
};

const PODS: usize = 1000;

/// Mutating policies are beta in Kubernetes 1.34, and off.
const POLICIES_ON: &str = "--feature-gates=MutatingAdmissionPolicy=true \
                           --runtime-config=admissionregistration.k8s.io/v1beta1=true";

const ADMISSION: &str = "/apis/admissionregistration.k8s.io";

/// The rewrite that image-mirror is given.
const REWRITE: &str = "Object{spec: Object.spec{containers: object.spec.containers
    .filter(c, c.image.startsWith('registry.example.com/'))
    .map(c, Object.spec.containers{name: c.name, image: 'mirror.example.com/' + c.image})}}";

pub async fn run() -> anyhow::Result<()> {
    let (site, review) = (Site::new()?, work::recorded()?);
    let cluster = ControlPlane::start(&site, POLICIES_ON).await?;
    let config = config([webhook("/mirror", [work::image_mirror(1)])]);
    let probe = work::mirrored("/mirror", &review);
    let host = Server::wadmit(&site, &config, &[&cluster.flag], &probe).await?;
    register_webhook(&cluster, host.port, &fs::read(site.folder.join("tls.crt"))?).await?;
    register_policy(&cluster).await?;

    let spec = &review["request"]["object"]["spec"];
    let pod = json!({"metadata": {"generateName": "web-"}, "spec": spec});
    let image = |spec: &Value| spec["containers"][0]["image"].clone();
    let ways = [
        ("Nothing", "plain", image(spec)),
        ("wadmit with image-mirror", "webhook", MIRRORED.into()),
        ("A MutatingAdmissionPolicy", "policy", MIRRORED.into()),
    ];
    let create = async |namespace| {
        let created = cluster.create(&format!("/api/v1/namespaces/{namespace}/pods"), &pod).await?;
        anyhow::Ok(image(&created["spec"]))
    };
    for (way, namespace, wanted) in &ways {
        cluster.create("/api/v1/namespaces", &json!({"metadata": {"name": namespace}})).await?;
        let started = Instant::now();
        while !create(namespace).await.is_ok_and(|image| image == *wanted) {
            ensure!(started.elapsed().as_secs() < 60, "{way}: {:?}", create(namespace).await);
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
    let mut times = ways.each_ref().map(|_| Vec::new());
    for _ in 0..PODS {
        for ((way, namespace, wanted), times) in ways.iter().zip(&mut times) {
            let started = Instant::now();
            ensure!(create(namespace).await? == *wanted, "{way} gave another image");
            times.push(started.elapsed().as_secs_f64() * 1e3);
        }
    }
    println!("| The image is rewritten by | p50 ms | p99 ms |\n|---|--:|--:|");
    for ((way, ..), times) in ways.iter().zip(&mut times) {
        println!("| {way} | {:.2} | {:.2} |", quantile(times, 0.5), quantile(times, 0.99));
    }
    Ok(())
}

fn only(namespace: &str) -> Value {
    json!({"matchLabels": {"kubernetes.io/metadata.name": namespace}})
}

async fn register_webhook(cluster: &ControlPlane, port: u16, ca: &[u8]) -> anyhow::Result<()> {
    let url = format!("https://localhost:{port}/mirror");
    let configuration = json!({
        "metadata": {"name": "mirror"},
        "webhooks": [{
            "name": "mirror.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "clientConfig": {"url": url, "caBundle": BASE64_STANDARD.encode(ca)},
            "rules": [work::pod_creations()], "namespaceSelector": only("webhook"),
        }],
    });
    let collection = format!("{ADMISSION}/v1/mutatingwebhookconfigurations");
    cluster.create(&collection, &configuration).await.map(drop)
}

async fn register_policy(cluster: &ControlPlane) -> anyhow::Result<()> {
    let policy = json!({
        "matchConstraints": {"resourceRules": [work::pod_creations()], "namespaceSelector": only("policy")},
        "mutations": [{"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": REWRITE}}],
        "reinvocationPolicy": "Never",
    });
    for (resource, spec) in [
        ("mutatingadmissionpolicies", policy),
        ("mutatingadmissionpolicybindings", json!({"policyName": "mirror"})),
    ] {
        let object = json!({"metadata": {"name": "mirror"}, "spec": spec});
        cluster.create(&format!("{ADMISSION}/v1beta1/{resource}"), &object).await?;
    }
    Ok(())
}
