//! RFC 6902, strictly; and the patch that is sent.

use super::*;

fn subject() -> Trial<'static> {
    widget(
        json!({"n": 30, "list": [{"name": "a"}, {"name": "b"}], "map": {"k": "v", "": 1}, "none": null}),
    )
}

#[test]
fn what_the_api_server_would_bend_or_choke_on_is_refused() {
    for (op, because) in [
        (add("/spec/no/k", json!(1)), "/spec/no/k: its parent does not exist"),
        (add("/spec/no/-", json!(1)), "its parent does not exist"),
        (add("/spec/none/k", json!(1)), "not a map or a list"),
        (add("/spec/list/3", json!({})), "past the end"),
        (add("/spec/list/01", json!({})), "a list index"),
        (add("/spec/list/+1", json!({})), "a list index"),
        (remove("/spec/list/-1"), "a list index"),
        (replace("/spec/list/-", json!({})), "no such value"),
        (replace("/spec/no", json!(1)), "no such value"),
        (add("x/spec/n", json!(1)), "starts with `/`"),
        (add("/spec/a~2", json!(1)), "`~0` and `~1`"),
        (copy("/spec/no", "/spec/n"), "no such value"),
        (shift("/spec/no", "/spec/n"), "no such value"),
        (shift("/spec/map", "/spec/map/k"), "into itself"),
        (replace("", json!([])), "must remain a JSON object"),
        (json!({"op": "add", "path": "/spec/n"}), "`value` is missing"),
        (json!({"op": "copy", "path": "/spec/n"}), "`from` must be a string"),
        (json!({"op": "Remove", "path": "/spec/n"}), "`op` must be"),
        (json!({"Op": "remove", "path": "/spec/n"}), "`op` must be"),
        (json!({"op": "test", "path": "/spec/no", "value": null}), "no such value"),
        (json!("remove"), "operation 1: it must be an object"),
    ] {
        subject().fails(&[add("/spec/fine", json!(1)), op], because);
    }
    assert!(subject().run(&json!({})).is_err());
    let twice = r#"[{"op":"add","op":"remove","path":"/a","value":1}]"#;
    assert!(subject().text(r#"{"a":0}"#, twice).is_err());
}

#[test]
fn test_compares_by_value_and_is_never_sent() {
    let test = |path, value| json!({"op": "test", "path": path, "value": value});
    let passing = [test("/spec/n", json!(30.0)), test("/spec/map", json!({"": 1, "k": "v"}))];
    subject().only_drops(&passing, &[]);
    subject().fails(&[test("/spec/map", json!({"k": "v"}))], "the test failed");
    subject().fails(&[test("/spec/n", json!("30"))], "the test failed");
    let large = widget(json!(9_007_199_254_740_992_u64));
    large.fails(&[test("/spec", json!(9_007_199_254_740_993_u64))], "the test failed");
}

#[test]
fn only_a_mutating_create_or_update_can_be_patched() {
    let ops = [add("/spec/a", json!(1))];
    for (trial, because) in [
        (Trial { validating: true, ..subject() }, "validating"),
        (Trial { operation: "DELETE", ..subject() }, "DELETE"),
        (Trial { operation: "CONNECT", ..subject() }, "CONNECT"),
    ] {
        trial.fails(&ops, because);
        trial.only_drops(&[], &[]);
    }
}

#[test]
fn a_whole_object_is_sent_as_its_differences() {
    let mut wanted = subject().object;
    wanted["spec"]["list"][1]["on"] = true.into();
    wanted["spec"]["map"][""] = 2.into();
    let sent = subject().ok(&[replace("", wanted)]).sent;
    assert_eq!(sent, [add("/spec/list/1/on", json!(true)), replace("/spec/map/", json!(2))]);
}

#[test]
fn a_change_that_is_undone_or_only_respelled_sends_nothing() {
    let undone = [
        replace("/spec/n", json!(1)),
        shift("/spec/map", "/spec/m"),
        shift("/spec/m", "/spec/map"),
        replace("/spec/n", json!(30)),
    ];
    subject().only_drops(&undone, &[]);
    let respelled = r#"[{"op":"replace","path":"","value":{ "b" : [ "\u003c" ], "\u0061":1}}]"#;
    assert!(subject().text(r#"{"a":1,"b":["<"]}"#, respelled).unwrap().change.is_none());
}

#[test]
fn numbers_pass_digit_for_digit() {
    let patch = r#"[{"op":"add","path":"/b","value":[1.10,1E400,123456789012345678901234567890]}]"#;
    let change = subject().text(r#"{"a":0.10}"#, patch).unwrap().change.unwrap();
    assert_eq!(change.patch, patch);
    assert_eq!(change.object, r#"{"a":0.10,"b":[1.10,1E400,123456789012345678901234567890]}"#);
}

#[test]
fn a_repeated_key_cannot_carry_a_value_past_the_guard() {
    let patch =
        r#"[{"op":"add","path":"/metadata","value":{"labels":{"no good":""},"labels":{}}}]"#;
    let change = subject().text("{}", patch).unwrap().change.unwrap();
    assert_eq!(change.object, r#"{"metadata":{"labels":{}}}"#);
}

#[test]
fn a_failure_shows_a_short_printable_path_and_no_value() {
    let path = format!("/spec/no/\n{}", "x".repeat(1000));
    let message = subject().run(&json!([add(&path, json!("hunter2"))])).unwrap_err().to_string();
    assert!(message.len() < 350 && !message.contains('\n') && !message.contains("hunter2"));
}

#[test]
fn a_chains_diff_follows_items_and_says_remove_only_of_what_is_gone() {
    let sent = |before: Value, after: Value| {
        let [before, after] = [before, after].map(|list| document(&json!({"l": list})));
        diff(before.root(), after.root(), None)
            .map(|patch| serde_json::from_str::<Value>(&patch).unwrap())
    };
    let [a, b, c] = ["a", "b", "c"].map(|name| json!({"name": name}));
    assert_eq!(sent(json!([a, b]), json!([a, b])), None);
    let (old, renamed) = (json!({"name": "a", "n": 1}), json!({"name": "b", "n": 2}));
    let behind_a_new_one = sent(json!([old]), json!([c, renamed])).unwrap();
    assert!(!behind_a_new_one.to_string().contains("remove"), "{behind_a_new_one}");
    assert_eq!(sent(json!([a, b]), json!([c, a, b])), Some(json!([add("/l/0", c.clone())])));
    assert_eq!(sent(json!([a, b]), json!([c, b])), Some(json!([replace("/l/0/name", json!("c"))])));
    assert_eq!(sent(json!([a, b]), json!([b, c])), Some(json!([remove("/l/0"), add("/l/1", c)])));
}
