//! The `wadmit` binary under test.

use std::{
    env,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::LazyLock,
};

use serde_json::Value;

/// The binary, built from the sources as they are now.
pub fn binary() -> &'static Path {
    // Cargo builds a binary only for the tests of its own package, and tells only those.
    static BINARY: LazyLock<PathBuf> =
        LazyLock::new(|| env::var_os("CARGO_BIN_EXE_wadmit").map_or_else(build, PathBuf::from));
    &BINARY
}

/// Builds it as `make test` does, so that after that there is nothing to compile.
fn build() -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["test", "--locked", "--workspace", "--all-features", "--test=it", "--no-run"]);
    cargo.arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit());
    // These describe the running test. Build scripts that watch them would run again.
    for (name, _) in env::vars_os() {
        let of_package =
            |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
        if name.to_str().is_some_and(of_package) {
            cargo.env_remove(name);
        }
    }
    let output = cargo.current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
    assert!(output.status.success(), "cargo could not build wadmit");
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<Value>()
        .map(Result::unwrap)
        .filter(|message| message["target"]["name"] == "wadmit")
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .expect("cargo built no wadmit binary")
}
