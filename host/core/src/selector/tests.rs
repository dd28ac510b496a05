use serde_json::{Value, json};

use super::*;
use crate::json::Document;

fn read(selector: &Value) -> Result<Selector, Error> {
    Selector::from_json(Document::parse(selector.to_string()).unwrap().root())
}

fn expression(key: &str, operator: &str, values: &[&str]) -> Value {
    json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]})
}

#[test]
fn every_form_matches_as_in_kubernetes_and_survives_printing() {
    let labels = Document::parse(r#"{"a":"b","x.io/n":"5","empty":"","matchLabels":"m"}"#).unwrap();
    for (selector, want) in [
        (json!(""), true),
        (json!(" a = b , x.io/n==5 "), true),
        (json!("a=b,x.io/n=6"), false),
        (json!("a!=b"), false),
        (json!("gone!=b"), true),
        (json!("a in (c, b),x.io/n notin(1,2)"), true),
        (json!("a\tin\t(b), x.io/n > 4"), true),
        (json!("gone in (b)"), false),
        (json!("gone notin (b,c)"), true),
        (json!("empty="), true),
        (json!("gone="), false),
        (json!("a,!gone"), true),
        (json!("!a"), false),
        (json!("x.io/n>4,x.io/n<6"), true),
        (json!("x.io/n>5"), false),
        (json!("a>1"), false),
        (json!({}), true),
        (json!({"a": "b"}), true),
        (json!({"a": "c"}), false),
        (json!({"matchLabels": "m"}), true),
        (json!({"matchLabels": {"a": "b"}, "matchExpressions": null}), true),
        (json!({"matchLabels": {"a": "c"}}), false),
        (expression("a", "In", &["b", "c"]), true),
        (expression("a", "NotIn", &["b"]), false),
        (expression("a", "Exists", &[]), true),
        (expression("a", "DoesNotExist", &[]), false),
    ] {
        let read = read(&selector).unwrap();
        assert_eq!(read.matches(|key| labels.root().text(key)), want, "{selector}");
        assert_eq!(Selector::parse(&read.to_string()).unwrap(), read);
    }
}

#[test]
fn a_bad_selector_is_refused_with_its_cause() {
    for (selector, cause) in [
        (json!("a=b,"), r#""" is not a label key"#),
        (json!("a b"), "is not like a=b"),
        (json!("a in (b"), "is not like a=b"),
        (json!("a>x"), "is not like a=b"),
        (json!("UPPER.io/a=b"), "is not a label key"),
        (json!({"a": "b,c=d"}), "is not a label value"),
        (json!({"a": "x".repeat(64)}), "is not a label value"),
        (json!({"matchLabel": {"a": "b"}}), r#""matchLabel" fits neither"#),
        (json!(["a"]), "expected a string or a map"),
        (expression("a", "In", &[]), "In needs values"),
        (expression("a", "Exists", &["b"]), "Exists takes no values"),
        (expression("a", "in", &["b"]), "is not In, NotIn"),
    ] {
        let error = read(&selector).unwrap_err().to_string();
        assert!(error.contains(cause), "{selector}: {error}");
    }
}
