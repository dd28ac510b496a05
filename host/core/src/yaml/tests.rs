//! What kubectl makes of the same text is checked in `host/e2e/tests/e2e/offline/yaml.rs`.

use std::thread;

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::*;
use crate::limits::{NESTING, THREAD_STACK_BYTES};

fn values(bytes: impl AsRef<[u8]>) -> Vec<Value> {
    parse(bytes.as_ref()).unwrap().into_iter().map(|document| document.value).collect()
}

fn error(bytes: impl AsRef<[u8]>) -> String {
    parse(bytes.as_ref()).unwrap_err().to_string()
}

#[test]
fn every_way_of_saving_a_file_reads_the_same() {
    let text = "---\n# Source: empty\n---\na: |\n  é\n  😀\n...\n---\nb: 1\n---\n";
    let windows = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{windows}");
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
    let files: [Vec<u8>; 8] = [
        text.into(),
        text.replace('\n', "\r").into(),
        windows.clone().into(),
        marked.clone().into(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(&windows, u16::to_le_bytes),
        "{\n\t\"a\": \"\\u00e9\\n\\ud83d\\ude00\\n\"\n}\n{\"b\": 1.0}".into(),
    ];
    for file in files {
        assert_eq!(values(&file), [json!({"a": "é\n😀\n"}), json!({"b": 1})], "{file:?}");
    }
}

#[test]
fn unreadable_text_is_refused_with_its_place_and_cause() {
    for (bytes, start, why) in [
        (&b"a: 1\nb: caf\xe9"[..], "2:7", "save the file as UTF-8"),
        (b"\xff\xfea\0:", "1:2", "broken UTF-16"),
        (b"\0asm\x01\0\0\0", "1:1", "not YAML or JSON"),
        (b"a:\n\tb: 1", "2:", "not tabs"),
        (b"a: {{ .Values.a }}", "1:5", "render it first"),
        (b"a: [*]", "1:", "write \"*\""),
        ("a: 1\nb:\u{a0}2\nc: 3".as_bytes(), "2:", "line 2 has a no-break space"),
        (b"```yaml\na: 1\n```", "1:1", "Markdown fence"),
        (b"// ours\n{\n\"a\": 1}", "3:", "line 1 is no comment"),
        (b"a: .inf", "1:4", "no infinity"),
        (b"a: &a [*a]", "1:8", "its own anchor"),
        (b"a: {<<: 1}", "1:5", "takes a map"),
        (b"{\"a\":\n [1,", "2:", "cut short"),
        (b"{\"a\": 1e999}", "1:7", "too large"),
    ] {
        let error = error(bytes);
        assert!(error.starts_with(start) && error.contains(why), "{error}");
    }
}

#[test]
fn aliases_cannot_expand_without_bound() {
    let mut text = "a0: &a0 [x, x, x, x, x, x, x, x]\n".to_owned();
    for level in 1..12 {
        text += &format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(8));
    }
    assert!(error(text).contains("expand to more than 64 MiB"));
}

#[test]
fn nesting_is_accepted_up_to_the_limit() {
    let check = || {
        let json = |levels| "[".repeat(levels) + &"]".repeat(levels);
        let flow = |levels| format!("# YAML\n{}", json(levels));
        let block = |levels: usize| "- ".repeat(levels - 1) + "[]";
        let aliased = |levels: usize| format!("- &a {}\n- [*a]", json(levels - 2));
        for nested in [&json as &dyn Fn(usize) -> String, &flow, &block, &aliased] {
            let value = values(nested(NESTING)).remove(0);
            assert_eq!(values(to_string(&value)), [value]);
            assert!(error(nested(NESTING + 1)).contains("more than 1000 levels"));
        }
    };
    thread::Builder::new().stack_size(THREAD_STACK_BYTES).spawn(check).unwrap().join().unwrap();
}

#[test]
fn a_merged_key_stands_where_it_was_written() {
    let document = parse(b"base: &b\n  x: 1\nlist:\n  - <<: *b\n    z/1: 2\n").unwrap().remove(0);
    let at = |pointer| document.positions.of(pointer).to_string();
    assert_eq!([at("/list/0/x"), at("/list/0/z~11"), at("/list/7")], ["2:3", "5:5", "3:1"]);
    assert!(document.repeats.is_empty());
}

fn any_value() -> impl Strategy<Value = Value> {
    let text =
        "([-?:,#&*!|>'\"%@`{}\\[\\]~=<\\\\ \t\n\r\u{85}\u{2028}\u{a0}._a01eyé]|no|null|0x){0,6}";
    let scalar = prop_oneof![
        1 => any::<Option<bool>>().prop_map(Value::from),
        1 => any::<i64>().prop_map(Value::from),
        6 => text.prop_map(Value::from),
    ];
    scalar.prop_recursive(4, 30, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text, inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..Default::default() })]

    #[test]
    fn what_is_written_reads_back(value in any_value()) {
        let wrapped = [json!({"v": value})];
        prop_assert_eq!(&values(to_string(&wrapped[0])), &wrapped);
        prop_assert_eq!(&values(format!("v: {}", inline(&value))), &wrapped);
    }
}

#[test]
fn blank_lines_after_what_is_written_do_not_change_it() {
    let value = json!({"a": "one\n\n"});
    assert_eq!(values(to_string(&value) + "\n\n"), [value]);
}

#[test]
fn a_lone_dash_in_a_flow_list_is_text() {
    assert_eq!(
        values("é: [-, apply, -f, - , -]\nb: {c: -}"),
        [json!({"é": ["-", "apply", "-f", "-", "-"], "b": {"c": "-"}})]
    );
    assert!(error("a: \"one\"#remark").contains("a space before its #"));
}
