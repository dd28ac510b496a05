use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::Value;

use super::{Document, Error, Kind, Node, pointer, write_string};
use crate::limits::NESTING;

fn rebuild(node: Node<'_>) -> Value {
    match node.kind() {
        Kind::Map => node.entries().map(|(key, value)| (key, rebuild(value))).collect(),
        Kind::List => node.items().map(rebuild).collect(),
        Kind::String => node.as_str().unwrap().into(),
        _ => node.decode().unwrap(),
    }
}

fn values() -> impl Strategy<Value = Value> {
    let text = r#"[a-c~/"\\\n\x01é😀]{0,12}"#;
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        text.prop_map(Value::from),
    ];
    scalar.prop_recursive(4, 40, 5, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            prop::collection::vec((text, inner), 0..5).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..Default::default() })]

    #[test]
    fn reads_what_serde_json_writes(value in values()) {
        let compact = Document::parse(value.to_string()).unwrap();
        let pretty = Document::parse(format!("{value:#}")).unwrap();
        prop_assert_eq!(&rebuild(compact.root()), &value);
        prop_assert!(compact.root().same_as(pretty.root()));
        for (key, child) in value.as_object().into_iter().flatten() {
            let mut path = String::new();
            pointer::push(&mut path, key);
            prop_assert_eq!(&rebuild(pretty.root().pointer(&path).unwrap()), child);
        }
    }

    #[test]
    fn accepts_exactly_what_serde_json_accepts(text in r#"([\[\]{},:"\\ 0\-+.eu]|1|"a"|"a":|null|true){0,9}"#) {
        let theirs = serde_json::from_str::<serde::de::IgnoredAny>(&text);
        prop_assert_eq!(Document::parse(text).is_ok(), theirs.is_ok());
    }

    #[test]
    fn written_strings_read_back(text in any::<String>()) {
        let mut literal = String::new();
        write_string(&mut literal, &text);
        prop_assert_eq!(serde_json::from_str::<String>(&literal).unwrap(), text);
    }
}

#[test]
fn nesting_is_accepted_up_to_the_limit() {
    let nested = |levels| Document::parse("[".repeat(levels) + &"]".repeat(levels));
    assert!(nested(NESTING).is_ok());
    assert_eq!(nested(NESTING + 1).unwrap_err(), Error::TooDeep);
}

#[test]
fn keys_and_strings_mean_what_they_do_to_kubernetes() {
    let document = Document::parse(r#"{"a":1,"\u0061":2,"s":"\ud83d\ude00\ud800x"}"#).unwrap();
    assert_eq!(document.root().get("a").unwrap().raw(), "2");
    assert_eq!(document.root().text("s").unwrap(), "😀\u{fffd}x");
}

#[test]
fn maps_are_the_same_whatever_their_order_and_by_the_last_of_a_repeated_key() {
    let same =
        |a, b| Document::parse(a).unwrap().root().same_as(Document::parse(b).unwrap().root());
    assert!(same(r#"{"a":0,"b":["x"],"a":1}"#, r#"{"b":["\u0078"],"a":1}"#));
    for other in [r#"{"a":2,"b":[]}"#, r#"{"a":1,"b":[1]}"#, r#"{"a":1,"c":[]}"#, r#"{"a":1}"#] {
        assert!(!same(r#"{"a":1,"b":[]}"#, other), "{other}");
    }
}

#[test]
fn loose_pointers_find_nothing() {
    let document = Document::parse(r#"{"a":[1,2],"~":3}"#).unwrap();
    assert_eq!(document.root().pointer("/a/1").unwrap().raw(), "2");
    for path in ["a", "/a/01", "/a/+1", "/a/-1", "/a/-", "/a/2", "/~"] {
        assert!(document.root().pointer(path).is_none(), "{path}");
    }
}
