//! The offline commands on a config with teams.

use wadmit_core::yaml;

use super::*;
use crate::support::{Output, parrot::stream, rule};

fn wadmit(site: &Site, line: &str) -> Output {
    site.wadmit(line.split(' ')).args(["--config", "config.yaml"]).run()
}

#[test]
fn a_broken_team_stops_only_the_commands_that_need_it() {
    let site = two_teams();
    site.write_config(merged(
        including(["a", "b", "c"].map(|it| team(it, json!({})))),
        json!({"webhooks": []}),
    ));
    for name in ["a", "b", "x"] {
        site.write(&format!("{name}.json"), stream([pod_in(name)]));
        let case = json!({"name": "c", "path": format!("/{name}/p"), "object": pod_in(name), "expect": {"verdict": "denied"}});
        site.write(&format!("{name}.cases.yaml"), json!({"cases": [case]}).to_string());
    }
    wadmit(&site, "check").ok().says("2 webhooks").says("warning: team c has no file");
    wadmit(&site, "run x.json").ok();
    wadmit(&site, "run --path /a/p b.json").ok().says("outside the ceiling of team a");

    let missing = file([webhook("/p", [json!({"module": "missing.wasm"})])]);
    for (text, why) in [
        ("webhoks: []", "teams/b/1.yaml:1:1: webhoks"),
        (&missing, "teams/b/1.yaml:1: plugin missing"),
    ] {
        site.write("teams/b/1.yaml", text);
        for line in ["check", "run b.json", "run --path /b/p b.json", "test b.cases.yaml"] {
            wadmit(&site, line).exits(2).says(why);
        }
        wadmit(&site, "run a.json").exits(1).says("a1").says(why);
        wadmit(&site, "test a.cases.yaml").ok().says("1 passed").says(why);
    }
    site.write("teams/b/1.yaml", "webhoks: []");
    assert_eq!(wadmit(&site, "manifests -n wadmit").exits(2).says("webhoks").stdout, "");
    wadmit(&site, "manifests -n wadmit --only rbac").ok();
}

#[test]
fn the_registration_reaches_only_a_teams_namespaces_and_doctor_sees_that() {
    let site = Site::empty();
    let strict = |name, more| merged(team(name, json!({"failurePolicy": "Fail"})), more);
    let teams = [strict("a", json!({})), strict("b", json!({"namespaces": ["b", "c"]}))];
    site.write_config(json!({"exempt": {"system": false}, "webhooks": [], "include": teams}));
    let write = |check: bool| {
        let rules = [rule("", "pods", &["*"]), rule("coordination.k8s.io", "*", &["*"])];
        let keys = json!({"failurePolicy": "Fail", "rules": rules, "checkFinalizerRemoval": check});
        for name in ["a", "b"] {
            site.write(
                &format!("teams/{name}/1.yaml"),
                file([merged(webhook("/p", []), keys.clone())]),
            );
        }
        wadmit(&site, "manifests -n wadmit").ok().stdout
    };
    let printed = write(false);
    let entries = yaml::parse(printed.as_bytes()).unwrap().into_iter();
    let entries =
        entries.map(|it| it.value).find(|it| it["kind"] == "MutatingWebhookConfiguration").unwrap();
    let [a, b] = [0, 1].map(|index| &entries["webhooks"][index]);
    assert_eq!(
        [&a["clientConfig"]["service"]["path"], &a["rules"][1]["scope"]],
        ["/a/p", "Namespaced"]
    );
    assert!(a["matchConditions"][0]["expression"].as_str().unwrap().contains("^(a|a-.*)$"));
    assert_eq!(b["namespaceSelector"]["matchExpressions"][1]["values"], json!(["b", "c"]));

    let doctor = |printed: String| site.wadmit(["doctor", "-"]).stdin(printed).run();
    doctor(printed).ok().says("2 webhooks: 0 dangers, 0 warnings");
    let found = doctor(write(true)).says("taking a finalizer off a terminating pod");
    found.says("blocked-deletion: a.p.wadmit.dev").says("also:   b.p.wadmit.dev");
}
