//! The cases that are kept as data: an object, a patch, and the object that must result.

use super::*;

#[test]
fn every_reference_case_gives_its_object() {
    let file = include_str!("../../../tests/data/guard-cases.json");
    let cases: Vec<Value> = serde_json::from_str(file).unwrap();
    assert_eq!(cases.len(), 32);
    for case in &cases {
        let allow = case["allowRemove"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let trial = creating(case["object"].clone()).allowing(&Vec::from_iter(allow));
        let got = trial.run(&case["patch"]).map_or(json!("failure"), |outcome| outcome.object);
        assert_eq!(got, case["want"], "{}", case["name"]);
    }
}
