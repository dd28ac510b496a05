//! What every workload that keeps pods running asks of its selector and its template.

use crate::guard::check::{
    formats::Format,
    kinds::selector,
    metadata::LABEL_SELECTOR,
    place::Place,
    rule::{Rule, Rule::*, Rules},
};

pub const SELECTOR: Rules = &[Required, All(LABEL_SELECTOR), Check(selects_something), Frozen];

/// For the workload's spec.
pub const SELECTS_TEMPLATE: Rule = Across(&["selector", "labels"], |spec| {
    let labels = spec.find("template/metadata/labels");
    let is_match = selector::matches(spec.get("selector"), &selector::labels(labels));
    labels.require(is_match, selector::MISMATCH);
});

/// For its template.
pub const KEEPS_RUNNING: Rule = Fields(&[("spec", &[Fields(POD_SPEC)])]);

const POD_SPEC: &[(&str, Rules)] = &[
    ("restartPolicy", &[Is(&ALWAYS)]),
    ("activeDeadlineSeconds", &[Forbidden("this workload's pods cannot have a deadline")]),
];

const ALWAYS: Format =
    Format { is_valid: |policy| policy == "Always", rule: "in this workload it must be Always" };

fn selects_something(selector: Place<'_>) {
    let has = |key| selector.get(key).value.is_some_and(|terms| !terms.is_empty());
    selector.require(has("matchLabels") || has("matchExpressions"), "it cannot be empty");
}
