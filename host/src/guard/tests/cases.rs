//! The cases that are kept as data.

use super::*;

/// Runs each case of a file: an object, a patch, and the object or `"failure"` that must result.
fn run_all(file: &str) -> usize {
    let cases: Vec<Value> = serde_json::from_str(file).unwrap();
    let mut wrong = Vec::new();
    for case in &cases {
        let allow = case["allowRemove"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let trial = creating(case["object"].clone()).allowing(&Vec::from_iter(allow));
        let got = trial.run(&case["patch"]).map_or(json!("failure"), |outcome| outcome.object);
        if got != case["want"] {
            wrong.push(format!("{}\n   got {got}\n  want {}", case["name"], case["want"]));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    cases.len()
}

#[test]
fn every_reference_case_gives_its_object() {
    assert_eq!(run_all(include_str!("../../../tests/data/guard-cases.json")), 32);
}
