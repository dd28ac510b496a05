//! PodDisruptionBudgets.

use super::count::{COUNT_OR_PERCENT, UP_TO_100_PERCENT};
use crate::guard::check::{
    metadata::LABEL_SELECTOR,
    rule::{Rule::*, Rules},
};

/// Unlike most built-in kinds, it takes any name and any finalizer that a custom resource would.
pub const BUDGET: Rules =
    &[Fields(&[("spec", &[Fields(SPEC), AtMostOne(&["minAvailable", "maxUnavailable"])])])];

const SPEC: &[(&str, Rules)] = &[
    ("minAvailable", &[COUNT_OR_PERCENT, UP_TO_100_PERCENT]),
    ("maxUnavailable", &[COUNT_OR_PERCENT, UP_TO_100_PERCENT]),
    ("selector", LABEL_SELECTOR),
    ("unhealthyPodEvictionPolicy", &[NotEmpty, OneOf(&["IfHealthyBudget", "AlwaysAllow"])]),
];
