//! What loads, and with which words the rest is refused.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use serde_json::json;
use wadmit_core::limits::MODULE_BYTES;
use wadmit_sandbox::{LoadError, ModuleFile, inspect};

use super::{input, load, load_with, module, outcome};
use crate::support::{Site, wat};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[tokio::test]
async fn a_module_that_cannot_be_a_plugin_is_refused_by_name() {
    let good = module("", "");
    let with = |more| module(more, "");
    let bare = |fields: &str| wat(&format!("(module {fields})"));
    let admit = r#"(func (export "wadmit_v1_admit"))"#;
    for (wasm, words) in [
        (Vec::new(), "the file is empty"),
        (b"<html>".to_vec(), "not a WebAssembly module"),
        (b"\x7fELF\x02\x01".to_vec(), "precompiled"),
        (b"\0asm\x0d\0\x01\0".to_vec(), "component"),
        (good[..good.len() / 2].to_vec(), "is the file complete?"),
        (gzip(&good)[..60].to_vec(), "is the file complete?"),
        (bare(""), "does not export `wadmit_v1_admit`"),
        (bare(admit), "does not export `memory`"),
        (bare(&format!(r#"{admit} (func (export "memory"))"#)), "`memory` is not a memory"),
        (
            bare(r#"(memory (export "memory") 1) (func (export "wadmit_v1_admit") (param i32))"#),
            "wrong signature",
        ),
        (bare(&format!(r#"{admit} (memory (export "memory") 1025)"#)), "limits.memory"),
        (with(r#"(import "env" "open_socket" (func))"#), "`env.open_socket`"),
        (with(r#"(import "wapc" "__console_log" (func (param i32 i32)))"#), "`wapc.__console_log`"),
        (with(r#"(import "wadmit_v1" "read_file" (func))"#), "read_file"),
        (with(r#"(import "wadmit_v1" "now" (func))"#), "now"),
        (with(r#"(func (export "wadmit_v1_configure") unreachable)"#), "(trap)"),
        (
            with(r#"(func (export "wadmit_v1_configure") (param i32))"#),
            "`wadmit_v1_configure` must take",
        ),
        (with("(func $crash unreachable) (start $crash)"), "(trap)"),
        (with(r#"(data (i32.const 131072) "x")"#), "out of bounds"),
        (with("(memory 1)"), "multiple memories"),
        (
            bare(&format!(
                r#"(import "wadmit_v1" "m" (memory 1)) {admit} (export "memory" (memory 0))"#
            )),
            "`memory`",
        ),
    ] {
        let error =
            load_with(&wasm, json!({})).await.err().unwrap_or_else(|| panic!("loaded: {words}"));
        assert!(error.to_string().contains(words), "{words}: {error}");
    }
}

/// Code that traps unless the byte at this address has this value.
fn expect_byte(address: u32, value: u8) -> String {
    format!(
        "(if (i32.ne (i32.load8_u (i32.const {address})) (i32.const {value})) (then unreachable))"
    )
}

#[tokio::test]
async fn a_module_with_as_many_data_segments_as_go_writes_is_snapshotted() {
    // With the two that every test module has, that makes 100,000.
    let segments = (0..99_998).map(|index| format!(r#"(data (i32.const {}) "x")"#, 8192 + index));
    let configure =
        r#"(func (export "wadmit_v1_configure") (i32.store8 (i32.const 8192) (i32.const 7)))"#;
    let admit = expect_byte(8192, 7) + &expect_byte(8192 + 99_997, b'x') + "(call $allow)";
    let guest = load(&(segments.collect::<String>() + configure), &admit).await;
    assert!(guest.starts_initialized());
    assert_eq!(outcome(&guest.call(input()).await), Ok(true));
}

#[tokio::test]
async fn a_snapshot_keeps_grown_memory_zeroed_data_passive_segments_and_one_run_of_start() {
    let state = r#"
        (data $passive "p")
        (data (i32.const 70000) "gone")
        (global $runs (mut i64) (i64.const 0))
        (func $start
          (global.set $runs (i64.add (global.get $runs) (i64.const 1)))
          (i32.store (i32.const 70000) (i32.const 0))
          (drop (memory.grow (i32.const 400)))
          (i32.store8 (i32.const 26000000) (i32.const 9)))
        (start $start)"#;
    let admit = format!(
        "(memory.init $passive (i32.const 100) (i32.const 0) (i32.const 1))
         (if (i64.ne (global.get $runs) (i64.const 1)) (then unreachable))
         {} {} {} (call $allow)",
        expect_byte(100, b'p'),
        expect_byte(70_000, 0),
        expect_byte(26_000_000, 9),
    );
    for (more, is_snapshotted) in [("", true), ("(func (data.drop $passive))", false)] {
        let guest = load(&format!("{state} {more}"), &admit).await;
        assert_eq!(guest.starts_initialized(), is_snapshotted);
        for _ in 0..2 {
            assert_eq!(outcome(&guest.call(input()).await), Ok(true));
        }
    }
}

#[tokio::test]
async fn a_gzipped_module_runs_and_is_pinned_by_either_digest() {
    let plain = module("", "(call $allow)");
    let packed = gzip(&plain);
    assert_eq!(
        outcome(&load_with(&packed, json!({})).await.unwrap().call(input()).await),
        Ok(true)
    );
    let site = Site::empty();
    let file = site.write("m.wasm.gz", &packed);
    let pinned_to =
        |bytes: &[u8]| wadmit::modules::read(&file, Some(&inspect(bytes).unwrap().sha256));
    assert!(pinned_to(&plain).is_ok() && pinned_to(&packed).is_ok());
    let Err(LoadError::Digest { found, .. }) = pinned_to(&module("", "")) else { panic!() };
    let [inner, outer] = [&plain, &packed].map(|bytes| inspect(bytes).unwrap().sha256);
    assert_eq!(found, format!("{inner} ({outer} for the gzipped file)"));
}

#[test]
fn a_module_is_read_up_to_its_limit_however_well_it_compresses() {
    let mebibyte = gzip(&vec![0; 1 << 20]);
    let mut header = b"\0asm\x01\0\0\0".to_vec();
    header.resize(1 << 20, 0);
    let inside = [gzip(&header), mebibyte.repeat((MODULE_BYTES >> 20) - 1)].concat();
    assert!(ModuleFile::new(&inside).is_ok());
    assert!(matches!(ModuleFile::new(&[inside, gzip(&[0])].concat()), Err(LoadError::TooLarge)));
}
