//! Each team loads, fails and is mended on its own.

use std::fs;

use super::*;

fn hanging() -> String {
    file([webhook("/p", [json!({"module": "echo.wasm"})])])
}

#[tokio::test]
async fn a_teams_files_change_together_or_not_at_all() {
    let host = Host::at(two_teams()).start().await;
    status_says(&host, "/teams/a/state", "loaded").await;
    host.site.write("teams/a/2.yaml", file([webhook("/new", [json!({"module": "late.wasm"})])]));
    host.site.write("teams/a/1.yaml", saying("a2"));
    host.site.write("teams/b/1.yaml", saying("b2"));
    status_says(&host, "/teams/a/error", "teams/a/2.yaml:1: plugin late on /a/new").await;
    answer_becomes(&host, "/b/p", "b", "b2").await;
    assert_eq!(
        [answer(&host, "/a/p", "a").await, answer(&host, "/a/new", "a").await],
        ["a1", "404"]
    );
    let status = host.admin("/status").await.json();
    assert_eq!(
        [&status["teams"]["a"]["state"], &status["teams"]["b"]["state"]],
        ["lastGood", "loaded"]
    );
    let metrics = host.metrics().await;
    assert_eq!(metrics.sum("wadmit_reload_failing", &[("what", "team"), ("team", "a")]), 1.0);
    assert_eq!(metrics.sum("wadmit_reload_failing", &[]), 1.0);

    host.site.write("late.wasm", stamping("labels", "late"));
    answer_becomes(&host, "/a/p", "a", "a2").await;
    answer_becomes(&host, "/a/new", "a", "allowed").await;
    metric_becomes(&host, "wadmit_reload_failing", &[], 0.0).await;

    fs::remove_file(host.site.path("teams/a/1.yaml")).unwrap();
    answer_becomes(&host, "/a/p", "a", "404").await;
}

#[tokio::test]
async fn a_start_waits_for_no_team_that_is_broken_or_hangs() {
    let site = two_teams();
    site.write_config(including(["a", "b", "c", "d"].map(|name| team(name, json!({})))));
    site.write("teams/c/1.yaml", "webhoks: []");
    site.write("echo.wasm", echoing(""));
    // One after another, each for as long as it may, these would outlast the wait for readiness.
    let plugins = (0..40).map(|n| json!({"module": "echo.wasm", "name": n.to_string(), "limits": {"memory": format!("{}Mi", n + 1)}}));
    site.write("teams/a/1.yaml", file([webhook("/p", plugins)]));
    let host = Host::at(site).start().await;
    assert_eq!([answer(&host, "/own", "b").await, answer(&host, "/b/p", "b").await], ["own", "b1"]);
    let teams = host.admin("/status").await.json()["teams"].take();
    assert_eq!(["a", "c", "d"].map(|name| &teams[name]["state"]), ["loading", "failed", "failed"]);
    status_says(&host, "/teams/d/error", "team d has no file at teams/d/*.yaml").await;

    // A call to a team that is loading waits for it.
    let mend = async { host.site.write("teams/a/1.yaml", saying("mended")) };
    assert_eq!(tokio::join!(answer(&host, "/a/p", "a"), mend).0, "mended");
    host.site.write("teams/d/1.yaml", saying("d1"));
    answer_becomes(&host, "/d/p", "d", "d1").await;
}

#[tokio::test]
async fn the_config_adds_moves_and_removes_teams_while_one_hangs() {
    let host = Host::at(two_teams()).file("echo.wasm", echoing("")).start().await;
    status_says(&host, "/teams/a/state", "loaded").await;
    host.site.write("teams/a/1.yaml", hanging());
    host.site.write("teams/c/1.yaml", saying("c1"));
    let narrower = team("a", json!({"namespaces": ["a"]}));
    host.site.write_config(including([narrower.clone(), team("c", json!({}))]));
    answer_becomes(&host, "/c/p", "c", "c1").await;
    for (path, namespace, want) in
        [("/a/p", "a", "a1"), ("/a/p", "a-dev", "allowed"), ("/b/p", "b", "404")]
    {
        assert_eq!(answer(&host, path, namespace).await, want);
    }
    assert!(!host.metrics().await.text.contains("team=\"b\""));

    host.site.write_config(including([narrower, team("c", json!({"files": "teams/b/1.yaml"}))]));
    answer_becomes(&host, "/c/p", "c", "b1").await;
}

#[tokio::test]
async fn a_teams_modules_leave_memory_for_the_others() {
    let site = two_teams();
    let ballast = format!(r#"(data (i32.const 65536) "{}")"#, "x".repeat(4 << 20));
    let template = stamping_with("labels", "v#", &ballast);
    let place = template.iter().position(|byte| *byte == b'#').unwrap();
    // Each is kept twice, so sixteen would take all that modules may hold.
    let plugins = Vec::from_iter(('a'..='p').map(|version| {
        let mut module = template.clone();
        module[place] = version as u8;
        site.write(&format!("{version}.wasm"), module);
        json!({"module": format!("{version}.wasm")})
    }));
    site.write("teams/a/1.yaml", file([webhook("/p", plugins[1..].to_vec())]));
    let host = Host::at(site).args(["--memory-limit", "256Mi"]).start().await;
    status_says(&host, "/teams/a/error", "over a quarter of the host's memory limit").await;
    host.site.write("teams/b/1.yaml", file([webhook("/p", [plugins[0].clone()])]));
    answer_becomes(&host, "/b/p", "b", "allowed").await;
}

#[tokio::test]
async fn a_file_works_as_editors_save_it_and_a_wrong_one_is_named_briefly() {
    let host = Host::at(two_teams()).start().await;
    let yaml = |message| format!("---\nwebhooks:\n- {}\n", webhook("/p", [denying(message)]));
    let utf16 = format!("\u{feff}{}", yaml("utf16"));
    for (text, message) in [
        (format!("\u{feff}{}", yaml("bom").replace('\n', "\r\n")).into_bytes(), "bom"),
        (utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(), "utf16"),
        ((yaml("closed") + "---\n").into_bytes(), "closed"),
    ] {
        host.site.write("teams/a/1.yaml", text);
        answer_becomes(&host, "/a/p", "a", message).await;
    }
    for (text, error) in [
        ("# nothing yet\n".to_owned(), "teams/a/1.yaml:1:1: the file is empty"),
        (yaml("one") + &yaml("two"), "teams/a/1.yaml:5:1: a second document"),
        (format!("webhooks: [{}]", "é,".repeat(1000)), "`wadmit check` lists the rest"),
    ] {
        host.site.write("teams/a/1.yaml", text);
        status_says(&host, "/teams/a/error", error).await;
        assert_eq!(answer(&host, "/a/p", "a").await, "closed");
    }
    let status = host.admin("/status").await.json();
    assert!(status["teams"]["a"]["error"].as_str().unwrap().len() <= 8 << 10);
}

#[tokio::test]
async fn a_teams_settings_file_is_one_of_its_own_and_is_reloaded() {
    let from = |name: &str| {
        let keys = json!({"settings": {"message": null}, "settingsFiles": {"message": name}});
        file([webhook("/p", [merged(denying(""), keys)])])
    };
    let site = two_teams();
    site.write("teams/a/1.yaml", from("no.txt"));
    site.write("teams/a/no.txt", "first");
    site.write("teams/b/1.yaml", from("link"));
    std::os::unix::fs::symlink("../a/no.txt", site.path("teams/b/link")).unwrap();
    site.wadmit(["check", "--config=config.yaml"]).run().exits(2).says("it leads out of teams/b");

    let host = Host::at(site).start().await;
    answer_becomes(&host, "/a/p", "a", "first").await;
    host.site.write("teams/a/no.txt", "second");
    answer_becomes(&host, "/a/p", "a", "second").await;
    assert_ne!(answer(&host, "/b/p", "b").await, "second");
}
