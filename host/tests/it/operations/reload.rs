//! Reloading the config and modules of a host that has no cluster.

use std::{fs, io::Write};

use serde_json::json;

use super::{fail_closed, metric_becomes, stamping, stamping_with, status_says};
use crate::support::{Host, Review, Site, config, eventually, merged, pod};

async fn version(host: &Host, path: &str) -> String {
    let reply = host.admit(path, &Review::create(pod("web"))).await;
    match reply.status {
        200 => reply.object()["metadata"]["labels"]["version"].as_str().unwrap().to_owned(),
        status => status.to_string(),
    }
}

/// Every answer on the way must be `old` or `new`: never a failure.
async fn goes_from(host: &Host, path: &str, old: &str, new: &str) {
    eventually(&format!("{new} at {path}"), async || {
        let version = version(host, path).await;
        assert!(version == old || version == new, "{version}");
        if version == new { Ok(()) } else { Err(version) }
    })
    .await;
}

async fn failing(host: &Host, what: &str, value: f64) {
    metric_becomes(host, "wadmit_reload_failing", &[("what", what)], value).await;
}

fn site(paths: &[&str]) -> Site {
    let site = Site::new(config(paths.iter().map(|path| fail_closed(path))));
    site.write("a.wasm", stamping("labels", "a1"));
    site.write("b.wasm", stamping("labels", "b1"));
    site
}

#[tokio::test]
async fn a_module_is_picked_up_however_it_changes() {
    let host = Host::at(site(&["/a"])).start().await;
    let (site, file) = (&host.site, host.site.path("a.wasm"));

    site.write("a.wasm", stamping("labels", "a2"));
    goes_from(&host, "/a", "a1", "a2").await;

    let before = fs::metadata(&file).unwrap();
    let mut same = fs::File::options().write(true).open(&file).unwrap();
    same.write_all(&stamping("labels", "a3")).unwrap();
    same.set_modified(before.modified().unwrap()).unwrap();
    assert_eq!(fs::metadata(&file).unwrap().len(), before.len());
    goes_from(&host, "/a", "a2", "a3").await;

    for (old, new) in [("a3", "a4"), ("a4", "a5")] {
        site.swap_volume(".", &[("a.wasm", stamping("labels", new))]);
        goes_from(&host, "/a", old, new).await;
    }
    let labels = [("what", "modules"), ("result", "ok")];
    metric_becomes(&host, "wadmit_reloads_total", &labels, 4.0).await;
}

#[tokio::test]
async fn a_half_copied_module_keeps_the_last_good_one_until_the_copy_ends() {
    let host = Host::at(site(&["/a", "/b"])).start().await;
    let module = stamping("labels", "a2");
    let (head, tail) = module.split_at(module.len() - 40);
    let mut copy = fs::File::create(host.site.path("a.wasm")).unwrap();
    copy.write_all(head).unwrap();
    failing(&host, "modules", 1.0).await;
    status_says(&host, "/reload/modules/error", "a.wasm").await;
    assert_eq!(version(&host, "/a").await, "a1");

    host.site.write("b.wasm", stamping("labels", "b2"));
    goes_from(&host, "/b", "b1", "b2").await;

    copy.write_all(tail).unwrap();
    goes_from(&host, "/a", "a1", "a2").await;
    failing(&host, "modules", 0.0).await;
}

#[tokio::test]
async fn a_module_that_is_truncated_at_start_fails_alone_and_recovers() {
    let site = site(&["/a", "/b"]);
    site.write("a.wasm", &stamping("labels", "a1")[..30]);
    let host = Host::at(site).start().await;
    let review = Review::create(pod("web"));
    assert_eq!(version(&host, "/b").await, "b1");
    assert_eq!(host.admit("/a", &review).await.response()["status"]["code"], 500);
    failing(&host, "modules", 1.0).await;

    host.site.write("a.wasm", stamping("labels", "a1"));
    failing(&host, "modules", 0.0).await;
    assert_eq!(version(&host, "/a").await, "a1");
}

#[tokio::test]
async fn a_broken_or_missing_config_keeps_the_last_good_one_loudly() {
    let host = Host::at(site(&["/a"])).start().await;
    host.site.write_config(config([merged(fail_closed("/b"), json!({"rulez": []}))]));
    failing(&host, "config", 1.0).await;
    status_says(&host, "/reload/config/error", "rulez").await;
    assert_eq!(host.wait_for_log("rulez").await["level"], "ERROR");

    // Modules go on being reloaded under the config that is being served.
    host.site.write("a.wasm", stamping("labels", "a2"));
    goes_from(&host, "/a", "a1", "a2").await;
    failing(&host, "config", 1.0).await;

    fs::remove_file(host.site.path("config.yaml")).unwrap();
    status_says(&host, "/reload/config/error", "No such file").await;
    assert_eq!(version(&host, "/a").await, "a2");

    host.site.write_config(config([fail_closed("/b")]));
    goes_from(&host, "/b", "404", "b1").await;
    assert_eq!(version(&host, "/a").await, "404");
    failing(&host, "config", 0.0).await;
    let labels = [("what", "config"), ("result", "failed")];
    assert_eq!(host.metrics().await.sum("wadmit_reloads_total", &labels), 2.0);
}

#[tokio::test]
async fn a_config_that_comes_before_its_fail_closed_module_waits_for_it() {
    let host = Host::at(site(&["/a"])).start().await;
    let plugins = json!({"plugins": [{"module": "late.wasm", "limits": {"timeout": "25s"}}]});
    host.site.write_config(config([merged(fail_closed("/a"), plugins)]));
    status_says(&host, "/reload/config/error", "late.wasm").await;
    assert_eq!(version(&host, "/a").await, "a1");

    host.site.write("late.wasm", stamping("labels", "late"));
    goes_from(&host, "/a", "a1", "late").await;
    failing(&host, "config", 0.0).await;
}

#[tokio::test]
async fn sighup_reloads_everything_even_if_nothing_has_changed() {
    let host = Host::at(site(&["/a"])).start().await;
    host.signal("HUP");
    for what in ["config", "modules", "tls"] {
        metric_becomes(&host, "wadmit_reloads_total", &[("what", what), ("result", "ok")], 1.0)
            .await;
    }
    assert_eq!(version(&host, "/a").await, "a1");
}

/// Resident bytes, plus those of the in-memory files that hold modules' images.
fn memory_of(host: &Host) -> u64 {
    let status = fs::read_to_string(format!("/proc/{}/status", host.pid())).unwrap();
    let line = status.lines().find(|line| line.starts_with("RssAnon:")).unwrap();
    let kib: u64 = line.split_whitespace().nth(1).unwrap().parse().unwrap();
    let files = fs::read_dir(format!("/proc/{}/fd", host.pid())).unwrap().flatten();
    let images = files.map(|file| file.path()).filter(|path| {
        fs::read_link(path).is_ok_and(|target| target.to_string_lossy().contains("memfd:"))
    });
    kib * 1024 + images.filter_map(|path| fs::metadata(path).ok()).map(|it| it.len()).sum::<u64>()
}

#[tokio::test]
async fn old_modules_memory_is_freed() {
    const BALLAST: u64 = 2 << 20;
    const SWAPS: u64 = 30;
    let ballast = format!(r#"(data (i32.const 65536) "{}")"#, "x".repeat(BALLAST as usize));
    let template = stamping_with("labels", "v000", &ballast);
    let place = template.windows(4).position(|bytes| bytes == b"v000").unwrap();
    // Or glibc would keep tens of freed megabytes for reuse, and those would count.
    let host = Host::at(site(&["/a"])).env("MALLOC_MMAP_THRESHOLD_", "65536").start().await;

    let (mut serving, mut warm) = ("a1".to_owned(), 0);
    for swap in 0..5 + SWAPS {
        let (mut module, next) = (template.clone(), format!("v{swap:03}"));
        module[place..place + 4].copy_from_slice(next.as_bytes());
        host.site.write("a.wasm", module);
        host.signal("HUP");
        goes_from(&host, "/a", &serving, &next).await;
        serving = next;
        if swap == 4 {
            warm = memory_of(&host);
        }
    }
    // Keeping even one copy of each would add four times this.
    let grown = memory_of(&host).saturating_sub(warm);
    println!("{SWAPS} swaps of a {BALLAST} byte module added {grown} bytes to {warm}");
    assert!(grown < SWAPS * BALLAST / 4, "{grown} bytes");
}

#[tokio::test]
async fn series_go_with_their_plugin_or_path_and_the_others_keep_counting() {
    let host = Host::at(site(&["/a", "/b"])).start().await;
    let series = async |label: &str, value: &str| {
        let samples = host.metrics().await.samples.into_iter();
        samples.filter(|sample| sample.labels.get(label).is_some_and(|it| it == value)).count()
    };
    assert_eq!([version(&host, "/a").await, version(&host, "/b").await], ["a1", "b1"]);
    let (of_path, of_plugin) = (series("path", "/a").await, series("plugin", "a").await);
    assert!(of_path > of_plugin && of_plugin > 0);

    let mut renamed = fail_closed("/a");
    renamed["plugins"][0]["name"] = "renamed".into();
    host.site.write("config.yaml", config([renamed]).to_string());
    goes_from(&host, "/b", "b1", "404").await;
    assert_eq!([series("path", "/b").await, series("plugin", "a").await], [0, 0]);
    assert_eq!(
        [series("path", "/a").await, series("plugin", "renamed").await],
        [of_path, of_plugin]
    );
    assert_eq!(host.metrics().await.sum("wadmit_requests_total", &[("path", "/a")]), 1.0);
}
