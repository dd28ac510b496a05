//! YAML means what it means to the real kubectl, in both directions.

use serde_json::{Value, json};
use wadmit_core::yaml;

use crate::support::{Cmd, Output, tool};

const HEAD: &str = "apiVersion: example.com/v1\nkind: X\nmetadata: {name: x}\n";

/// Has kubectl read a manifest and print it as JSON, with no cluster.
fn kubectl(text: &str) -> Output {
    let args = ["annotate", "--local", "--filename=-", "--output=json", "unused-"];
    Cmd::new(tool("kube", "kubectl")).args(args).env("KUBECONFIG", "/dev/null").stdin(text).run()
}

fn ours(text: &str) -> Value {
    yaml::parse(text.as_bytes()).unwrap().remove(0).value["spec"].take()
}

const WORDS: &str = "\
    y Y n N yes Yes YES yEs no NO on On OFF oN true True TRUE tRUE ~ null Null NULL nULL = << \
    0 -0 +1 00 0755 -0644 0o17 0O17 089 0x1F 0X1f -0x10 0x 0xg 0x_1 0x+1 0b11 -0b11 0b2 1_000 _1 1_ 0_7 \
    9223372036854775807 -9223372036854775808 9007199254740993 18446744073709551616 \
    1.0 -0.0 1.50 1_0.5 1e3 1E+3 1e-7 1e18 1e21 1.5e300 1e400 1e .5 5. -.5 +.5 ._5 .5_0 .e1 . - + \
    9007199254740993.0 0x1p2 inf +inf nan 1.2.3 1:30 80:80 2020-01-01 2001-12-14T21:59:43.10-05:00 \
    500m 1Gi 1e3m";

#[test]
fn kubectl_reads_what_we_read() {
    let words: String =
        WORDS.split(' ').filter(|word| *word != "-").map(|word| format!("  - {word}\n")).collect();
    let text = format!(
        r#"{HEAD}spec:
  words:
{words}
  tagged: [!!str 1, !!int "1", !!float 1, !!bool "yes", !!null "", !!binary aGk=, !own 1, ! 1]
  keys: {{1: a, yes: b, 1.50: c, 0x10: d, 1e3: e, 2020-01-01: f, "<<": g, 3.14159265358979: h}}
  base: &base {{a: 1, b: &two 2}}
  merges:
  - {{a: 9, <<: *base}}
  - {{<<: *base, a: 9}}
  - {{<<: [{{a: 0, c: 3}}, *base], *two : alias}}
  repeated: {{a: 1, a: 2}}
  empty:
  quoted: ['it''s', "\t\x41\u00e9\e\0", "one
    two", "no", '1']
  plain: one
    two#three # four
  folded: >
    one
    two

      three
  kept: |+
    one

  stripped: |2-
      one
  last: |
    no newline"#
    );
    assert_eq!(ours(&text), kubectl(&text).ok().json()["spec"]);
}

#[test]
fn kubectl_refuses_what_we_refuse() {
    for spec in [".inf", "{~: 1}", "{[a]: 1}", "!!int abc", "*nothing", "{<<: 1}", "\n\t- a"] {
        let text = format!("{HEAD}spec: {spec}\n");
        kubectl(&text).refused("error converting YAML to JSON");
        assert!(yaml::parse(text.as_bytes()).is_err(), "{spec}");
    }
}

#[test]
fn kubectl_reads_back_what_we_write() {
    let pieces = [
        "", "a", " ", "\n", "\t", "\r", ":", "#", "-", "---", "...", "\"", "'", "\\", "é😀",
        "\u{85}", "\u{a0}", "\u{2028}", "\u{feff}", "\u{7f}", "\0", "{", "*", "!", "|", "%", "?",
    ];
    let mut texts: Vec<String> = WORDS.split(' ').map(String::from).collect();
    for (first, second) in pieces.iter().flat_map(|first| pieces.map(|second| (first, second))) {
        texts.extend([
            format!("{first}{second}"),
            format!("a{first}{second}"),
            format!("a\n{first}{second}\n"),
        ]);
    }
    texts.push("long ".repeat(300) + "key");
    let spec = json!({
        "texts": texts,
        "keys": Value::from_iter(texts.iter().map(|text| (text, json!([{"a": [[], {}, [text]]}])))),
        "others": [null, true, i64::MAX, i64::MIN, 0.1, 1e-7, 1e21, -1.5e300],
    });
    let text = format!("{HEAD}{}", yaml::to_string(&json!({"spec": spec})));
    let read = kubectl(&text).ok().json()["spec"].take();
    let wrong: Vec<_> =
        texts.iter().zip(read["texts"].as_array().unwrap()).filter(|(a, b)| a != b).collect();
    assert_eq!(wrong, []);
    assert!(read == spec && ours(&text) == spec);
}
