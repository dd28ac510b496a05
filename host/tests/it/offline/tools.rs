//! `new`, `build`, `inspect`, `completions` and help, where no compiler has to run.

use std::{fs, io::Write, os::unix::fs::PermissionsExt};

use flate2::{Compression, write::GzEncoder};
use serde_json::json;

use super::parrot;
use crate::support::{Cmd, Site, tool_path, wadmit, wat};

#[test]
fn new_overwrites_nothing_and_takes_only_names_that_build() {
    let site = Site::empty();
    let file = site.write("mine/src/lib.rs", "precious");
    site.wadmit(["new", "mine"]).run().exits(2).says("exists already");
    assert_eq!(fs::read_to_string(file).unwrap(), "precious");
    for (name, why) in
        [("My Plugin", "use lower-case"), ("a\"b", "use lower-case"), ("serde", "try serde-plugin")]
    {
        site.wadmit(["new", name]).run().exits(2).says(why);
        assert!(!site.path(name).exists());
    }
}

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
fn inspect_shows_the_abi_imports_size_and_digest() {
    let (site, module) = (Site::empty(), parrot(""));
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(&module).unwrap();
    let stored = gzip.finish().unwrap();
    let file = site.write("a.wasm.gz", &stored);
    let digest = Cmd::new("openssl").args(["dgst", "-sha256", "-r"]).arg(&file).run().ok().stdout;
    wadmit(["inspect"])
        .arg(&file)
        .run()
        .ok()
        .says(&format!("{} bytes gzipped, {} bytes unpacked", stored.len(), module.len()))
        .says(&format!("sha256:  {}\nimports:\n  wadmit_v1.request\n", &digest[..64]));
    let json = wadmit(["inspect", "-o", "json"]).arg(&file).run().ok().json();
    assert_eq!((&json["abi"], &json["sha256"]), (&json!("wadmit v1"), &json!(digest[..64])));

    site.write("other.wasm", wat("(module)"));
    site.wadmit(["inspect", "other.wasm"]).run().exits(1).says("is it a wadmit plugin?");
    site.write("text.wasm", "hello");
    site.wadmit(["inspect", "text.wasm"])
        .run()
        .exits(2)
        .says("text.wasm: not a WebAssembly module");
}

#[test]
fn bash_completes_a_flag_with_the_script() {
    let script = wadmit(["completions", "bash"]).run().ok().stdout;
    let ask =
        "COMP_WORDS=(wadmit test --ju); COMP_CWORD=2; _wadmit wadmit --ju test; echo $COMPREPLY";
    assert_eq!(Cmd::new("bash").stdin(format!("{script}\n{ask}")).run().ok().stdout, "--junit\n");
}

#[test]
fn every_commands_help_has_examples() {
    let help = wadmit(["--help"]).run().ok().stdout;
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names: Vec<_> = names.filter(|name| !matches!(*name, "" | "help")).collect();
    assert!(names.contains(&"audit"), "{help}");
    for name in names {
        wadmit([name, "--help"]).run().ok().says("Examples:\n");
    }
}
