//! Plugins in Go, with the SDK and on the bare ABI.

use std::fs;

use crate::support::{Cmd, Review, Site, blocks, repo, tool, tool_path, wadmit};

fn with_go(command: Cmd) -> Cmd {
    command.env("PATH", tool_path("go")).env("GOTOOLCHAIN", "local")
}

fn go<const N: usize>(args: [&str; N]) -> Cmd {
    with_go(Cmd::new(tool("go", "go")).args(args))
}

/// Builds the plugin in `folder`, and runs its cases.
fn passes(folder: &str, summary: &str) {
    let (source, modules) = (repo(folder), Site::empty());
    with_go(wadmit(["build", "--out"]).arg(modules.root()).arg(&source)).run().ok();
    wadmit(["test", "--modules"]).arg(modules.root()).arg(&source).run().ok().says(summary);
}

#[test]
fn a_go_plugin_that_uses_only_the_standard_library_passes_its_cases() {
    passes("host/tests/data/go-plugin", "6 cases: 6 passed");
}

#[test]
fn a_go_plugin_that_imports_net_http_loads_and_knows_its_name() {
    passes("host/tests/data/go-http", "1 passed");
}

#[test]
fn the_sdk_passes_its_tests_and_those_written_against_its_first_release() {
    for folder in ["sdk/go", "host/tests/data/frozen/go-v1"] {
        go(["test", "-trimpath", "./..."]).dir(repo(folder)).run().ok().says("ok ");
    }
}

#[test]
fn a_new_go_project_passes_its_tests_and_takes_the_documented_example() {
    let site = Site::empty();
    site.wadmit(["new", "--lang", "go", "team-label"]).run().ok().says("go test");
    let project = site.path("team-label");
    let go_test = || go(["test", "-trimpath", "-v"]).dir(&project).run().ok();
    go_test().says("PASS: TestLabelsAPod");
    with_go(wadmit(["build"]).dir(&project)).run().ok().says("target/plugins/team-label.wasm");
    wadmit(["test"]).dir(&project).run().ok().says("2 passed");

    // An error is a failure, which lets the request through, and no denial.
    let Review(mut undecodable) = Review::recorded("pod-create-generatename");
    undecodable["request"]["object"]["metadata"]["labels"]["app"] = 1.into();
    let run = wadmit(["run", "-"]).dir(&project).stdin(undecodable.to_string()).run();
    run.ok().says("failed (error)").says("cannot unmarshal number");

    for (file, text) in ["main.go", "main_test.go"].into_iter().zip(blocks("docs/go.md", "go")) {
        fs::write(project.join(file), text).unwrap();
    }
    go_test().says("PASS: TestTooManyReplicasAreDenied");
}

#[test]
fn build_tells_a_missing_go_from_code_that_does_not_compile_or_is_no_plugin() {
    let site = Site::empty();
    site.write("go.mod", "module example.com/a\n\ngo 1.24\n");
    let build = |source: &str| {
        site.write("main.go", source);
        with_go(site.wadmit(["build"]))
    };
    build("").env("PATH", "").run().exits(2).says("go is not on PATH");
    build("package main\nfunc main() {").run().exits(1).says("syntax error");
    build("package main\nfunc main() {}").run().exits(2).says("does not export `wadmit_v1_admit`");
}

#[test]
fn a_controller_runtime_defaulter_of_a_real_pod_changes_only_what_it_sets() {
    let site = Site::empty();
    for (from, to) in [("host/tests/data/go-pod", "go-pod"), ("sdk/go", "wadmit.dev/wadmit")] {
        let to = site.path("src").join(to);
        fs::create_dir_all(to.parent().unwrap()).unwrap();
        Cmd::new("cp").arg("-R").arg(repo(from)).arg(to).run().ok();
    }
    let api = Cmd::new(repo("deploy/local/tools.sh")).arg("k8s_go").run().ok().stdout;
    let path = format!("{}:{}", site.root().display(), api.trim());
    let project = site.path("src/go-pod");
    let build = with_go(wadmit(["build"]).dir(&project));
    build.env("GO111MODULE", "off").env("GOPATH", path).run().ok();
    wadmit(["test"]).dir(&project).run().ok().says("3 passed");
}
