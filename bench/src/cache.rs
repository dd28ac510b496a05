//! What the cache of compiled code saves a command or a server that loads a large module.

use std::fs;

use anyhow::ensure;
use serde_json::json;

use crate::{
    client::Call,
    load::quantile,
    server::{Server, children_cpu, wadmit},
    site::{Site, repo},
    work::{self, config, webhook},
};

const ROUNDS: usize = 3;

/// The share of the first time's CPU that the second may take.
const TARGET: f64 = 0.1;

const CACHE: &str = "--cache-dir=cache";

pub async fn run() -> anyhow::Result<()> {
    let (site, module) = (Site::new()?, repo("target/policies/go-policy.wasm"));
    let plugin = json!({"module": module, "limits": {"timeout": "8s"}});
    let (config, mut review) = (config([webhook("/a", [plugin])]), work::recorded()?);
    // With just the fields that the policy's types have, so that it changes nothing else.
    let containers = [json!({"name": "web", "image": "web", "resources": {}})];
    review["request"]["object"] = json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "default"},
        "spec": {"containers": containers, "hostname": "web", "hostPID": false},
    });
    site.write("cached.json", &config)?;
    site.write("review.json", &review)?;
    println!("A Go module of {:.1} MB.\n", fs::metadata(module)?.len() as f64 / 1e6);
    println!("| Command | CPU the first time, s | The second time, s | Share |\n|---|--:|--:|--:|");
    let run = compare(&site, "run", async || {
        let (mut run, before) = (site.command(wadmit()?), children_cpu()?);
        let output = run
            .args(["run", "--config=cached.json", "--path=/a", CACHE, "review.json"])
            .output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok((children_cpu()? - before).as_secs_f64())
    });
    let run = run.await?;
    let call = Call::review("/a", &review)
        .giving(|pod| pod["metadata"]["labels"] = json!({"language": "go"}));
    let serve = compare(&site, "serve", async || {
        let server = Server::wadmit(&site, &config, &[CACHE], &call).await?;
        Ok(server.cpu()?.as_secs_f64())
    });
    ensure!(serve.await?.max(run) <= TARGET, "the second time takes over {TARGET} of the first");
    Ok(())
}

/// Prints the medians with an empty cache and with the one that leaves, and returns their ratio.
async fn compare(
    site: &Site,
    command: &str,
    seconds: impl AsyncFn() -> anyhow::Result<f64>,
) -> anyhow::Result<f64> {
    let mut rounds = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        _ = fs::remove_dir_all(site.folder.join("cache"));
        rounds[0].push(seconds().await?);
        rounds[1].push(seconds().await?);
    }
    let [first, second] = rounds.map(|mut figures| quantile(&mut figures, 0.5));
    println!("| `{command}` | {first:.2} | {second:.2} | {:.1}% |", 100.0 * second / first);
    Ok(second / first)
}
