//! What stops the start, what `check` reports, and starting on a small machine.

use serde_json::json;

use super::{SERVE, admit_unverified, setting};
use crate::support::*;

#[test]
fn a_bad_config_stops_the_start_naming_file_line_and_key() {
    let site =
        Site::new("version: 1\nwebhooks:\n  - path: /p\n    type: mutating\n    plugns: []\n");
    for command in [&SERVE[..], &["check", "--config", "config.yaml"]] {
        site.wadmit(command).run().exits(2).says("config.yaml:5").says("plugns").says("plugins");
    }
}

#[test]
fn a_bad_certificate_stops_the_start_naming_the_file() {
    let site = Site::new(config([]));
    let authority = Authority::generate();
    let (pair, other) = (authority.issue(&["a"]), authority.issue(&["b"]));
    let key = rcgen::KeyPair::generate().unwrap();
    let mut old = rcgen::CertificateParams::default();
    old.not_after = rcgen::date_time_ymd(2020, 1, 1);
    let expired = old.self_signed(&key).unwrap().pem();
    for (cert, key, problem) in [
        ("junk", &*pair.key, "--tls-cert c.pem: holds no PEM certificate"),
        (&pair.cert[..200], &pair.key, "--tls-cert c.pem: holds a damaged or incomplete"),
        (&pair.cert, &pair.cert, "--tls-key k.pem: holds no unencrypted PEM private key"),
        (&pair.cert, &other.key, "--tls-key k.pem: the key does not match --tls-cert c.pem"),
        (&expired, &key.serialize_pem(), "--tls-cert c.pem: the certificate expired at 2020-01-01"),
    ] {
        site.write("c.pem", cert);
        site.write("k.pem", key);
        site.wadmit(SERVE)
            .args(["--tls-cert", "c.pem", "--tls-key", "k.pem"])
            .run()
            .exits(2)
            .says(problem);
    }
    site.wadmit(SERVE)
        .args(["--tls-cert", "none.pem", "--tls-key", "k.pem"])
        .run()
        .exits(2)
        .says("none.pem: cannot read");

    site.write("both.pem", format!("\u{feff}{}{}", pair.cert, pair.key).replace('\n', "\r\n"));
    site.wadmit(["check", "-c", "config.yaml", "--tls-cert", "both.pem", "--tls-key", "both.pem"])
        .run()
        .ok();
}

#[test]
fn a_port_in_use_stops_the_start_naming_the_flag() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let site = Site::new(config([]));
    site.wadmit(&SERVE[..6])
        .arg(&address)
        .run()
        .exits(2)
        .says(&format!("--admin-listen {address}"));
}

#[test]
fn check_reports_every_module_that_would_not_load() {
    let site = Site::new(format!(
        "version: 1
webhooks:
  - path: /p
    type: mutating
    plugins:
      - module: missing.wasm
      - module: scripted.wasm
        settings: {{configure: {{error: \"no \\e[31mrules\"}}}}
      - module: scripted.wasm
        name: pinned
        sha256: \"{}\"
",
        "0".repeat(64),
    ));
    let report = site.wadmit(["check", "--config", "config.yaml"]).run().exits(2);
    report
        .says("config.yaml:6: plugin missing on /p")
        .says(
            "config.yaml:8: plugin scripted on /p: the plugin rejects its settings: no  [31mrules",
        )
        .says("config.yaml:11: plugin pinned on /p: the module's sha256 is")
        .says("3 problems found");
}

#[test]
fn check_warns_of_slow_chains_and_missing_grants() {
    let needy = scripted(json!({"configure": {"needs": {"lookups": ["nodes"]}}}));
    let site = Site::new(config([merged(webhook("/p", [needy]), json!({"timeoutSeconds": 5}))]));
    let check = || site.wadmit(["check", "--config", "config.yaml"]);
    check()
        .run()
        .ok()
        .says("add up to 8s, past the deadline of 3.75s")
        .says("nodes")
        .says("2 warnings");
    check().arg("--strict").run().exits(1);
}

#[tokio::test]
async fn with_little_address_space_it_falls_back_loudly_and_serves_a_certificate_of_its_own() {
    let site = Site::new(config([webhook("/p", [scripted(setting("hostname"))])]));
    let limited = Cmd::new("bash").args(["-c", r#"ulimit -v 16000000 && exec "$@""#, "-"]);
    let serve =
        limited.arg(env!("CARGO_BIN_EXE_wadmit")).args(SERVE).args(["--log-format", "json"]);
    let process = serve.dir(site.root()).spawn();
    assert_eq!(process.wait_for_log("falling back").await["level"], "WARN");
    let address = process.wait_for_log("listening").await["address"].take();
    let reply = admit_unverified(address.as_str().unwrap(), &Review::create(pod("web"))).await;
    assert_eq!(reply.patch().unwrap(), setting("hostname")["patch"]);
}

#[tokio::test]
async fn the_table_of_open_files_is_grown_before_any_connection_comes() {
    let host = Host::with(config([])).start().await;
    let status = std::fs::read_to_string(format!("/proc/{}/status", host.pid())).unwrap();
    let size = status.lines().find_map(|line| line.strip_prefix("FDSize:")).unwrap();
    assert!(size.trim().parse::<usize>().unwrap() > wadmit_core::limits::CONNECTIONS, "{size}");
}
