//! Settings that are the text of a file.

use std::{fs, os::unix::fs::symlink};

use serde_json::{Value, json};

use super::{echoing, status_says};
use crate::support::*;

/// Its plugin denies with the setting `message`.
fn site(keys: Value) -> Site {
    let plugin = merged(json!({"settings": {"allowed": false}, "limits": {"timeout": "8s"}}), keys);
    let site = Site::new(config([webhook("/p", [module("echo", plugin)])]));
    site.write("echo.wasm", echoing(""));
    site
}

#[tokio::test]
async fn the_file_is_reloaded_and_its_last_good_text_is_kept() {
    let site = site(json!({"settingsFiles": {"message": "texts/no.txt"}}));
    site.swap_volume("texts", &[("no.txt", "\u{feff}\"é\"\r\n")]);
    let host = Host::at(site).start().await;
    let message = async || host.admit("/p", &Review::create(pod("p"))).await.denial();
    let becomes = async |want: &str| {
        eventually(want, async || Some(message().await).filter(|it| it.ends_with(want)).ok_or(()))
            .await;
    };
    assert_eq!(message().await.trim_end(), "\"é\"");

    host.site.swap_volume("texts", &[("no.txt", "second")]);
    becomes("second").await;
    fs::remove_file(host.site.path("texts/no.txt")).unwrap();
    status_says(&host, "/reload/modules/error", "no.txt").await;
    assert_eq!(message().await, "second");
    host.site.write("texts/no.txt", "third");
    becomes("third").await;
}

#[test]
fn a_file_that_cannot_be_a_setting_is_named_with_the_reason() {
    for (files, error) in [
        (json!({"message": "missing.txt"}), "cannot read missing.txt: No such file"),
        (json!({"message": "../a"}), "in or beneath this one's folder"),
        (json!({"message": repo("README.md")}), "in or beneath this one's folder"),
        (json!({"message": "link"}), "it leads out of"),
        (json!({"message": "latin1.txt"}), "not UTF-8"),
        (json!({"message": "large.txt"}), "larger than 1024 KiB"),
        (json!({"a": "half.txt", "b": "half.txt"}), "the files are over 1024 KiB"),
        (json!({"allowed": "latin1.txt"}), "is in `settings` too"),
    ] {
        let site = site(json!({"settingsFiles": files}));
        symlink(repo("README.md"), site.path("link")).unwrap();
        site.write("latin1.txt", b"caf\xe9");
        site.write("half.txt", "a".repeat(600 << 10));
        site.write("large.txt", "a".repeat((1 << 20) + 1));
        site.wadmit(["check", "--config=config.yaml"]).run().exits(2).says(error);
    }
}
