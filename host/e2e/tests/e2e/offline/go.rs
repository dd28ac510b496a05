//! The ABI serves a language that has no SDK.

use crate::support::{Cmd, Output, Site, repo, tool, wadmit};

/// Builds the plugin in `folder` as `module`, and runs its cases.
fn test(folder: &str, module: &str) -> Output {
    let (source, modules) = (repo(folder), Site::empty());
    Cmd::new(tool("go", "go"))
        .args(["build", "-buildmode=c-shared", "-buildvcs=false", "-o"])
        .arg(modules.path(module))
        .dir(&source)
        .env("GOOS", "wasip1")
        .env("GOARCH", "wasm")
        .env("GOTOOLCHAIN", "local")
        .env("GOCACHE", repo("target/go-cache"))
        .run()
        .ok();
    wadmit(["test", "--modules"]).arg(modules.root()).arg(&source).run()
}

#[test]
fn a_go_plugin_that_uses_only_the_standard_library_passes_its_cases() {
    test("host/tests/data/go-plugin", "zone-label.wasm").ok().says("6 cases: 6 passed");
}

#[test]
fn a_go_plugin_that_imports_net_http_loads_and_knows_its_name() {
    test("host/tests/data/go-http", "teapot.wasm").ok().says("1 passed");
}
