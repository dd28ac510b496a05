//! The cases that are kept as data: an object, a patch, and the object that must result.

use super::*;

#[test]
fn every_reference_case_gives_its_object() {
    let file = include_str!("../../../../tests/data/guard-cases.json");
    let cases: Vec<Value> = serde_json::from_str(file).unwrap();
    assert_eq!(cases.len(), 32);
    for case in &cases {
        let allow = case["allowRemove"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let trial = creating(case["object"].clone()).allowing(&Vec::from_iter(allow));
        let got = trial.run(&case["patch"]).map_or(json!("failure"), |outcome| outcome.object);
        assert_eq!(got, case["want"], "{}", case["name"]);
    }
}

#[test]
fn every_example_in_the_manual_gives_its_result() {
    let rows = include_str!("../../../../../docs/guard.md").lines().filter_map(|line| {
        let cells = line.split('`').skip(1).step_by(2).map(serde_json::from_str::<Value>);
        <[Value; 3]>::try_from(cells.collect::<Result<Vec<_>, _>>().ok()?).ok()
    });
    let rows: Vec<_> = rows.collect();
    assert_eq!(rows.len(), 6);
    for [given, written, result] in rows {
        assert_eq!(widget(given).spec(&[replace("/spec", written)]), result);
    }
}
