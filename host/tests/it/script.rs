//! The `script` plugin. Each test compiles the engine once, so each tries many scripts.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn scripts_decide_edit_and_fail_as_the_manual_says() {
    let documented = blocks("plugins/script/README.md", "js").remove(0);
    let cases = fs::read_to_string(repo("host/tests/data/script/cases.yaml")).unwrap();
    let site = Site::new(fs::read_to_string(repo("host/tests/data/script/wadmit.yaml")).unwrap());
    site.write("documented.js", documented);
    site.write("cases.yaml", format!("config: config.yaml\n{cases}"));
    let count = cases.matches("\n  - name: ").count();
    site.wadmit(["test"]).run().ok().says(&format!("{count} passed"));
}

#[test]
fn a_script_that_cannot_run_fails_the_load_with_its_line() {
    let bad = [
        (
            json!({"script": "function admit() {\n  let a = ;\n}"}),
            "line 2 of the script: SyntaxError",
        ),
        (json!({"script": "\n\nnull.a"}), "line 3 of the script: TypeError"),
        (json!({"script": "function admitt() {}"}), "must define function admit"),
        (
            json!({"script": "lookup.node('a')"}),
            "line 1 of the script: Error: there is no request yet",
        ),
        (json!({"scirpt": ""}), "`script` must be the text of a script"),
    ];
    let plugin = |(index, (settings, _)): (usize, &(Value, &str))| {
        module("script", json!({"name": index.to_string(), "settings": settings}))
    };
    let site = Site::new(config([webhook("/p", bad.iter().enumerate().map(plugin))]));
    let checked = site.wadmit(["check", "--config=config.yaml"]).run().exits(2);
    bad.iter().fold(checked, |checked, (_, error)| checked.says(error));
}

#[test]
fn a_new_project_passes_its_cases_with_no_toolchain() {
    plugin("script");
    let site = Site::empty();
    site.wadmit(["new", "--lang", "js", "team-label"]).env("PATH", "").run().ok();
    let in_project = |command| wadmit([command]).dir(site.path("team-label")).env("PATH", "");
    in_project("build").run().ok().says("needs no build");
    in_project("test").run().ok().says("2 passed");

    let script = "team-label/team-label.js";
    site.write(script, "function admit(r) { (r.object.spec ??= {}).subdomain = 'a' }");
    in_project("test").arg("--update").run().ok();
    site.write(script, "function admit( {");
    in_project("test").run().refused("SyntaxError").says("team-label.js");
}

#[test]
fn the_readmes_example_works_as_shipped() {
    let config = fs::read_to_string(repo("plugins/script/wadmit.yaml")).unwrap();
    assert_eq!(blocks("plugins/script/README.md", "yaml")[0], config);
    let in_image =
        config.replace("version: 1\n", "").replace("script.wasm", "/plugins/script.wasm");
    assert_eq!(blocks("README.md", "yaml")[0], in_image);
    let site = Site::new(config);
    site.wadmit(["test", "--modules=."]).arg(repo("plugins/script")).run().ok().says("2 passed");
}

#[test]
fn the_readmes_first_command_prints_what_it_shows_with_the_bundled_plugin() {
    plugin("script");
    let site = Site::empty();
    site.write("wadmit.yaml", &blocks("README.md", "yaml")[0]);
    let session = blocks("README.md", "console").remove(0);
    let (command, shown) = session.split_once("' | wadmit run -\n").unwrap();
    let run = site.wadmit(["run", "-"]).stdin(command.strip_prefix("$ echo '").unwrap()).run().ok();
    shown.lines().fold(run, |run, line| run.says(line));

    // A server watches the file that it reads.
    let config = wadmit::source::read(&site.path("wadmit.yaml")).unwrap().config;
    let watched = Vec::from_iter(wadmit::modules::files(&config.webhooks[0].plugins[0]));
    assert!(matches!(&watched[..], [file] if file.is_file()), "{watched:?}");

    site.write("wadmit.yaml", blocks("README.md", "yaml")[0].replace("script.wasm", "typo.wasm"));
    site.wadmit(["run", "-"])
        .stdin(pod("web").to_string())
        .run()
        .refused("folder `plugins` beside");
}

#[test]
fn a_script_of_the_first_release_keeps_its_meaning() {
    let site = Site::empty();
    site.write("script.wasm", plugin("script"));
    let cases = repo("host/tests/data/frozen/cases-v1-script.yaml");
    site.wadmit(["test", "--modules=."]).arg(cases).run().ok().says("2 passed");
}
