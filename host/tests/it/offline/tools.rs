//! `new`, `inspect`, `completions`, and `audit` with no cluster.

use std::{fs, io::Write};

use flate2::{Compression, write::GzEncoder};
use serde_json::json;

use super::{allowing, parrot, site};
use crate::support::{Cmd, Site, wadmit, wat, webhook};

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
fn with_no_cluster_it_says_how_to_name_one() {
    let site = site([webhook("/p", [allowing()])]);
    site.wadmit(["audit"]).run().exits(2).says("--kubeconfig");
}
