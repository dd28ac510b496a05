//! What 5,000 nodes and 50,000 Ingresses cost in the lookup cache, and what a lookup among them takes.
//!
//! `make bench-lookups` runs it. It starts a real control plane and creates the objects. A fresh
//! process for each kind then lists them and measures itself, so that it has no freed memory to reuse.

use std::{
    env, fs,
    hint::black_box,
    io::{BufRead, BufReader},
    path::Path,
    process::{Command, Stdio},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use prometheus_client::registry::Registry;
use serde_json::{Value, json};
use wadmit::{
    lookup::{Access, Answer, GrantState, Lookups},
    webhook::Runtime,
};
use wadmit_core::{
    config::Source,
    review::{Decision, Request},
};
use wadmit_harness::{
    Metrics, Review, Site, config,
    lookups::{ingress, unique_hosts},
};

const NODES: usize = 5_000;
const TARGET_MB: f64 = 25.0;
const INGRESSES: usize = 50_000;
const TARGET_CALL: Duration = Duration::from_millis(1);
const CALLS: usize = 20_000;
/// Each kind's plural, its place in the API, how many there are and what they hold.
type Kind = (&'static str, &'static str, usize, fn(usize) -> Value);
const KINDS: [Kind; 2] = [
    ("nodes", "/api/v1", NODES, node),
    ("ingresses", "/apis/networking.k8s.io/v1/namespaces/default", INGRESSES, |index| {
        ingress("default", &format!("service-{index}"), &[&host(index)])
    }),
];
const CONFIG: &str = "version: 1
webhooks:
  - path: /p
    type: mutating
    rules: [{apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
    plugins:
      - {module: nodes.wasm, lookups: [nodes]}
      - {module: warm-up.wasm, lookups: [namespaces]}";

#[tokio::main]
async fn main() -> Result<()> {
    if let Some(kubeconfig) = env::var_os("BENCH_KUBECONFIG") {
        let lookups = Lookups::from_cluster(connect(kubeconfig.as_ref()).await?);
        return match env::args().nth(1).as_deref() {
            Some("nodes") => measure_nodes(lookups).await,
            _ => measure_ingresses(lookups).await,
        };
    }
    let folder = tempfile::tempdir()?;
    let mut cluster =
        Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy/local/cluster.sh"))
            .arg("run")
            .arg(folder.path().join("cluster"))
            .env("CONTROLLERS", "0")
            // On a busy machine a compaction could end a list halfway.
            .env("APISERVER_FLAGS", "--etcd-compaction-interval=0")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
    let mut printed = BufReader::new(cluster.stdout.take().context("no output")?).lines();
    let kubeconfig = printed.next().context("the control plane did not start")??;
    let client = connect(kubeconfig.as_ref()).await?;
    let only = env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let mut measured = Vec::new();
    for (kind, path, count, object) in KINDS {
        if only.as_ref().is_none_or(|only| only == kind) {
            create(&client, &format!("{path}/{kind}"), count, object).await?;
            let mut fresh = Command::new(env::current_exe()?);
            measured.push(fresh.arg(kind).env("BENCH_KUBECONFIG", &kubeconfig).status()?.success());
        }
    }
    // Waiting closes the script's standard input, which is its cue to stop.
    cluster.wait()?;
    ensure!(!measured.is_empty(), "choose nodes or ingresses");
    ensure!(!measured.contains(&false), "a measurement failed");
    Ok(())
}

async fn connect(kubeconfig: &Path) -> Result<kube::Client> {
    wadmit::kube::connect(Some(kubeconfig)).await?.context("no client")
}

async fn create(
    client: &kube::Client,
    path: &str,
    count: usize,
    object: fn(usize) -> Value,
) -> Result<()> {
    let create = async |index| {
        let request = http::Request::post(path).header("content-type", "application/json");
        anyhow::Ok(
            client.request_text(request.body(object(index).to_string().into())?).await?.len(),
        )
    };
    let sizes: Vec<_> =
        stream::iter(0..count).map(create).buffer_unordered(32).try_collect().await?;
    let (plural, size) =
        (path.rsplit('/').next().unwrap_or(path), sizes.iter().sum::<usize>() / count);
    println!("{count} {plural}, each {size} bytes as the API server sends it");
    Ok(())
}

async fn measure_nodes(lookups: Lookups) -> Result<()> {
    let config = Source::parse(CONFIG.as_bytes(), Path::new("config.yaml"))?;
    let synced = async |plugin: usize| {
        let access = lookups.access(&config.config.webhooks[0].plugins[plugin])?;
        while access.status()[0].state == GrantState::Starting {
            access.settled().await;
        }
        ensure!(access.status()[0].state == GrantState::Synced, "{:?}", access.status());
        Ok(access)
    };
    // Pages in the code and the client, which are not the cache's cost.
    let _warm = synced(1).await?;
    let before = resident_mb("VmRSS")?;
    let access = synced(0).await?;
    let (cost, peak) = (resident_mb("VmRSS")? - before, resident_mb("VmHWM")? - before);
    ensure!(access.status()[0].objects == NODES, "{:?}", access.status());
    println!("resident memory of the cache: {cost:.1} MB ({peak:.1} MB at its peak)");

    time("node by name", &access, |index| json!({"resource": "nodes", "name": name(index)}))
        .await?;
    time(
        "platforms of a pool",
        &access,
        |index| json!({"platforms": {"pool": format!("pool-{}", index % 20)}}),
    )
    .await?;
    time(
        "platforms, each selector new",
        &access,
        |index| json!({"platforms": {"kubernetes.io/hostname": name(index)}}),
    )
    .await?;
    ensure!(cost < TARGET_MB, "the cache is over {TARGET_MB} MB");
    Ok(())
}

/// Prints the median of nine rounds, each of one query a node, from query text to answer text.
async fn time(what: &str, access: &Access, query: impl Fn(usize) -> Value) -> Result<()> {
    // 7,919 is prime, so this visits every node, in an order that the processor cannot predict.
    let queries: Vec<_> =
        (0..NODES).map(|index| query(index * 7_919 % NODES).to_string()).collect();
    let mut rounds = Vec::new();
    for _ in 0..9 {
        let (account, started) = (wadmit_memory::budget().account(), Instant::now());
        let until = started + Duration::from_secs(600);
        for query in &queries {
            let answer = access.answer_for(&account, query.as_bytes(), until).await;
            ensure!(
                matches!(&answer, Answer::Found(json) if &**json != "[]"),
                "{query}: {answer:?}"
            );
            black_box(answer.to_json());
        }
        rounds.push(started.elapsed() / NODES as u32);
    }
    rounds.sort();
    println!("{what}: {:.1?}", rounds[rounds.len() / 2]);
    Ok(())
}

/// Runs the compiled `unique-hosts` validator, from a review's text to the reply's.
async fn measure_ingresses(lookups: Lookups) -> Result<()> {
    let runtime = Runtime::new(lookups, Default::default())?;
    let site = Site::new(config([unique_hosts("/p")]));
    let webhooks = runtime.load(&wadmit::source::read(&site.path("config.yaml"))?, None).await;
    let webhook = webhooks.get("/p").context("no webhook")?;
    let cache = || webhook.plugins[0].status()["grants"][0].clone();
    while cache()["state"] == "starting" {
        webhook.plugins[0].settled().await;
    }
    ensure!(cache()["state"] == "synced" && cache()["objects"] == INGRESSES, "{}", cache());
    let (mut registry, mut text) = (Registry::default(), String::new());
    runtime.register_metrics(&mut registry);
    prometheus_client::encoding::text::encode(&mut text, &registry)?;
    let bytes = Metrics::parse(text).sum("lookup_cache_bytes", &[]);
    println!("the cache of their hosts counts {:.1} MB with its index", bytes / 1e6);

    // Every second one has a host that is taken, and they are spread over the whole index.
    let reviews = Vec::from_iter((0..CALLS).map(|call| {
        let host = host(call * 7_919 % INGRESSES + call % 2 * INGRESSES);
        Review::create(ingress("default", "new", &["new.example.com", &host])).0.to_string()
    }));
    let (started, cpu) = (Instant::now(), cpu_time()?);
    for (call, review) in reviews.into_iter().enumerate() {
        let request = Arc::new(Request::parse(review.into())?);
        let reply =
            webhook.admit(request.clone(), &webhook.memory.account(), webhook.deadline(None)).await;
        let text = reply.to_review(&request).ok().context("no reply")?;
        let is_right = match call % 2 {
            0 => text.contains("has one of these hosts"),
            _ => matches!(reply.decision, Decision::Allow(None)),
        };
        ensure!(is_right, "call {call}: {reply:?}");
    }
    let [wall, cpu] = [started.elapsed(), cpu_time()? - cpu].map(|all| all / CALLS as u32);
    println!("unique hosts: {cpu:.1?} of CPU and {wall:.1?} of wall time a call");
    // The target is for an optimised build.
    ensure!(cpu < TARGET_CALL || cfg!(debug_assertions), "a call takes over {TARGET_CALL:?}");
    Ok(())
}

fn host(index: usize) -> String {
    format!("service-{index}.apps.example.com")
}

/// Of all threads, in the hundredths of a second that `/proc` counts.
fn cpu_time() -> Result<Duration> {
    let stat = fs::read_to_string("/proc/self/stat")?;
    let after_name = stat.rsplit_once(')').context("not in /proc")?.1.split_whitespace();
    let ticks = after_name.skip(11).take(2).map(str::parse::<u64>).sum::<Result<u64, _>>()?;
    Ok(Duration::from_millis(10 * ticks))
}

fn resident_mb(field: &str) -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find(|line| line.starts_with(field)).context("not in /proc")?;
    Ok(line.split_whitespace().nth(1).context("no figure")?.parse::<f64>()? * 1024.0 / 1e6)
}

fn name(index: usize) -> String {
    format!("ip-10-42-{}-{}.eu-central-1.compute.internal", index / 250, index % 250)
}

/// Shaped like a managed cloud's worker, with the 50 images that a kubelet reports at most.
fn node(index: usize) -> Value {
    let (name, instance) = (name(index), format!("i-{index:017x}"));
    let arch = if index.is_multiple_of(5) { "arm64" } else { "amd64" };
    let zone = format!("eu-central-1{}", ["a", "b", "c"][index % 3]);
    let mut labels = json!({
        "kubernetes.io/hostname": name, "kubernetes.io/arch": arch, "kubernetes.io/os": "linux",
        "beta.kubernetes.io/arch": arch, "beta.kubernetes.io/os": "linux",
        "node.kubernetes.io/instance-type": "m7i.4xlarge", "beta.kubernetes.io/instance-type": "m7i.4xlarge",
        "topology.kubernetes.io/region": "eu-central-1", "failure-domain.beta.kubernetes.io/region": "eu-central-1",
        "topology.kubernetes.io/zone": zone, "failure-domain.beta.kubernetes.io/zone": zone,
        "topology.csi.cloud.example/zone": zone, "cloud.example/instance-id": instance,
        "pool": format!("pool-{}", index % 20),
    });
    for trait_ in 0..16 {
        labels[format!("autoscaler.cloud.example/instance-trait-{trait_}")] = "general".into();
    }
    let annotations = json!({
        "csi.volume.kubernetes.io/nodeid": json!({"block.csi.cloud.example": instance, "file.csi.cloud.example": instance}).to_string(),
        "alpha.kubernetes.io/provided-node-ip": "10.42.100.100", "node.alpha.kubernetes.io/ttl": "300",
        "volumes.kubernetes.io/controller-managed-attach-detach": "true",
        "autoscaler.cloud.example/pool-hash": "6821555240594823858", "autoscaler.cloud.example/pool-hash-version": "v3",
    });
    let resources = json!({
        "cpu": "15890m", "memory": "64776620Ki", "ephemeral-storage": "104779756Ki", "pods": "234",
        "hugepages-1Gi": "0", "hugepages-2Mi": "0",
    });
    let conditions = ["MemoryPressure", "DiskPressure", "PIDPressure", "Ready"].map(|kind| {
        json!({
            "type": kind, "status": if kind == "Ready" { "True" } else { "False" },
            "reason": format!("KubeletReports{kind}"), "message": "kubelet has sufficient resources available",
            "lastHeartbeatTime": "2026-01-01T00:00:00Z", "lastTransitionTime": "2026-01-01T00:00:00Z",
        })
    });
    let images = (0..50).map(|image| {
        let repository = format!("registry.cloud.example/platform/service-{image}");
        json!({"names": [format!("{repository}@sha256:{image:064x}"), format!("{repository}:v1.2.3")], "sizeBytes": 123_456_789})
    });
    json!({
        "apiVersion": "v1", "kind": "Node",
        "metadata": {"name": name, "labels": labels, "annotations": annotations},
        "spec": {"providerID": format!("cloud:///{zone}/{instance}"), "taints": [{"key": "dedicated", "value": "batch", "effect": "NoSchedule"}]},
        "status": {
            "capacity": resources, "allocatable": resources, "conditions": conditions, "images": Value::from_iter(images),
            "addresses": [{"type": "InternalIP", "address": "10.42.100.100"}, {"type": "Hostname", "address": name}],
            "nodeInfo": {
                "architecture": arch, "operatingSystem": "linux", "kubeletVersion": "v1.34.3", "kernelVersion": "6.12.40",
                "containerRuntimeVersion": "containerd://2.1.4", "machineID": format!("{index:032x}"), "bootID": format!("{index:036x}"),
            },
        },
    })
}
