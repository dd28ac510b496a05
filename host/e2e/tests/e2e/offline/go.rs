//! The ABI serves a language that has no SDK.

use crate::support::{Cmd, Site, repo, tool, wadmit};

#[test]
fn a_go_plugin_that_uses_only_the_standard_library_passes_its_cases() {
    let (source, modules) = (repo("host/tests/data/go-plugin"), Site::empty());
    Cmd::new(tool("go", "go"))
        .args(["build", "-buildmode=c-shared", "-buildvcs=false", "-o"])
        .arg(modules.path("zone-label.wasm"))
        .dir(&source)
        .env("GOOS", "wasip1")
        .env("GOARCH", "wasm")
        .env("GOTOOLCHAIN", "local")
        .env("GOCACHE", repo("target/go-cache"))
        .run()
        .ok();
    let test = wadmit(["test", "--modules"]).arg(modules.root()).arg(&source);
    test.run().ok().says("6 cases: 6 passed");
}
