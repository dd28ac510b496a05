//! `wadmit build` with the real cargo, when the build fails.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::{Site, tool_path};

#[test]
fn build_says_how_to_get_what_is_missing() {
    let site = Site::empty();
    site.wadmit(["build"]).run().exits(2).says("`wadmit new NAME`");
    site.wadmit(["new", "a"]).run().ok();
    site.wadmit(["build", "a"])
        .env("PATH", "")
        .run()
        .exits(2)
        .says("cargo is not on PATH; install Rust");
    // The real compiler, with a library folder that holds no target.
    let rustc = site.write("rustc", "#!/bin/sh\nexec rustc --sysroot /nowhere \"$@\"\n");
    fs::set_permissions(&rustc, fs::Permissions::from_mode(0o755)).unwrap();
    let build = site.wadmit(["build", "a"]).env("PATH", tool_path("wasm")).env("RUSTC", rustc);
    build.run().exits(2).says("rustup target add wasm32-unknown-unknown");
}

#[test]
fn build_tells_code_that_does_not_compile_from_code_that_is_no_plugin() {
    let site = Site::empty();
    let manifest = "[package]\nname = \"a\"\nedition = \"2024\"\n";
    let build =
        || site.wadmit(["build"]).env("PATH", tool_path("wasm")).env("CARGO_TARGET_DIR", "t").run();
    site.write("Cargo.toml", manifest);
    site.write("src/lib.rs", "fn broken(");
    build().exits(1).says("unclosed delimiter");
    site.write("src/lib.rs", "");
    build().exits(2).says("add `crate-type = [\"cdylib\"]`");
    site.write("Cargo.toml", format!("{manifest}[lib]\ncrate-type = [\"cdylib\"]"));
    build().exits(2).says("does not export `wadmit_v1_admit`");
}

#[test]
fn build_adds_to_the_projects_own_flags_however_they_are_written() {
    let site = Site::empty();
    let manifest = "[package]\nname = 'a'\nedition = '2024'\n[lib]\ncrate-type = ['cdylib']";
    // Cargo gives rustc the whole path of a file that is included so.
    let source = r#"include!(concat!(env!("CARGO_MANIFEST_DIR"), "/admit.rs"));"#;
    let admit = "#[cfg(own)] #[unsafe(no_mangle)] extern fn wadmit_v1_admit() { panic!() }";
    let mut modules = Vec::new();
    for (folder, flags) in [
        ("a", "[target.wasm32-unknown-unknown]\nrustflags = '--cfg own'"),
        ("b", "[build]\nrustflags = '--cfg own'"),
        ("c d", "[build]\nrustflags = ['--cfg', 'own']"),
    ] {
        let names = ["Cargo.toml", "src/lib.rs", "admit.rs", ".cargo/config.toml"];
        for (name, text) in names.iter().zip([manifest, source, admit, flags]) {
            site.write(&format!("{folder}/{name}"), text);
        }
        let build = site.wadmit(["build", folder]).env("PATH", tool_path("wasm"));
        build.env("CARGO_TARGET_DIR", "t").run().ok();
        modules.push(fs::read(site.path(&format!("{folder}/target/plugins/a.wasm"))).unwrap());
    }
    assert!(modules.iter().all(|module| *module == modules[0]));
}
