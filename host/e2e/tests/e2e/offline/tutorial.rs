//! Follows `docs/tutorial.md` in an empty folder.
//!
//! A block with `title="FILE"` is written to that file. In a `console` block each `$` line is run,
//! and what it prints must have the lines below it, in order; `…` stands for any text.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::support::{Cmd, Output, Process, Site, docs::page, eventually, fenced, repo, tool_path};

const ADDRESS: &str = "127.0.0.1:8443";

struct Reader {
    folder: PathBuf,
    path: String,
    /// The server, and the free port that stands in for the tutorial's.
    server: Option<(Process, String)>,
}

impl Reader {
    fn shell(&self, line: &str) -> Cmd {
        let shell = Cmd::new("bash").args(["-c", line]).dir(&self.folder).env("PATH", &self.path);
        // The crates that the SDK needs came with the repository's, and stay compiled between runs.
        shell
            .env("CARGO_NET_OFFLINE", "true")
            .env("CARGO_TARGET_DIR", repo("target/tutorial"))
            .env("CARGO_PROFILE_DEV_DEBUG", "false")
            .env("KUBERNETES_SERVICE_HOST", "")
            .env("no_proxy", "127.0.0.1")
    }

    async fn follow(&mut self, line: &str, expected: &str) {
        if let Some(folder) = line.strip_prefix("cd ") {
            self.folder.push(folder);
        } else if line.starts_with("wadmit serve") {
            let flags = "--listen 127.0.0.1:0 --admin-listen 127.0.0.1:0 --log-format json";
            let server = self.shell(&format!("exec {line} {flags}")).spawn();
            let log = server.wait_for_log_where(|line| line["message"] == "listening").await;
            let ready = format!(
                "curl --silent --fail http://{}/readyz",
                log["admin_address"].as_str().unwrap()
            );
            eventually("readiness", async || self.shell(&ready).await.result()).await;
            self.server = Some((server, log["address"].as_str().unwrap().into()));
        } else {
            let address = self.server.as_ref().map_or(ADDRESS, |(_, address)| address);
            let output =
                self.shell(&format!("exec 2>&1; {}", line.replace(ADDRESS, address))).await;
            assert_prints(&output.exits(i32::from(expected.contains("FAILED"))), expected);
        }
    }
}

#[track_caller]
fn assert_prints(output: &Output, expected: &str) {
    let mut rest = &*output.stdout;
    for part in expected.split(['\n', '…']).map(str::trim) {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("expected {part:?}: {output:?}")).1;
    }
}

#[tokio::test]
async fn the_tutorial_leads_from_nothing_to_a_served_module() {
    let site = Site::empty();
    // A copy, as an installed binary would be.
    fs::create_dir(site.path(".bin")).unwrap();
    Cmd::new("cp").arg(crate::support::binary()).arg(site.path(".bin")).await.ok();
    let path = format!("{}:{}", site.path(".bin").display(), tool_path("wasm"));
    let mut reader = Reader { folder: site.root().into(), path, server: None };
    for (info, text) in fenced(&page("tutorial.md")) {
        if let Some((_, title)) = info.split_once("title=") {
            fs::write(reader.folder.join(title.trim_matches('"')), text).unwrap();
        } else if info == "console" {
            for step in format!("\n{text}").split("\n$ ").skip(1) {
                let (line, expected) = step.split_once('\n').unwrap_or((step, ""));
                reader.follow(line, expected).await;
            }
        }
    }
    assert!(reader.server.is_some(), "the tutorial must end in a served module");
    assert_stands_alone(&reader.folder);

    // As in someone else's CI: another folder, another home for cargo, and flags of its own.
    let elsewhere = r#"set -e; cp -r . ../elsewhere; cd ../elsewhere; rm -r target
        home=${CARGO_HOME:-$HOME/.cargo}; ln -s "$home" ../other-home
        CARGO_HOME=$PWD/../other-home CARGO_TARGET_DIR=t RUSTFLAGS=-Dwarnings wadmit build
        cmp target/plugins/team-label.wasm "$OLDPWD/target/plugins/team-label.wasm"
        ! grep -aF -e "$home" -e other-home -e "$PWD" target/plugins/team-label.wasm"#;
    reader.shell(elsewhere).await.ok();
    reader
        .shell("gzip --decompress --stdout target/plugins/*.gz | cmp - target/plugins/*.wasm")
        .await
        .ok();
}

/// Nothing in the project points back at this checkout.
fn assert_stands_alone(project: &Path) {
    let search =
        Cmd::new("grep").args(["-rF", "--exclude-dir=target"]).arg(repo("sdk")).arg(project);
    search.run().exits(1);
}
