//! A webhook's `matchConditions`, evaluated offline.

use k8s_openapi::api::admissionregistration::v1::MatchCondition;
use wadmit_core::condition::{Condition, Undecided};

use super::{hook::Called, probe::Probe};

/// By name.
pub(super) struct Conditions(Vec<(String, Condition)>);

impl Conditions {
    pub fn compile(conditions: &[MatchCondition]) -> Self {
        let compile = |each: &MatchCondition| (each.name.clone(), Condition::new(&each.expression));
        Self(conditions.iter().map(compile).collect())
    }

    pub fn evaluate(&self, probe: &Probe) -> Called {
        self.0.iter().fold(Called::Yes, |called, (name, condition)| {
            called.and(|| {
                match condition.holds(&probe.request(), &probe.object, &probe.old_object) {
                    Ok(true) => Called::Yes,
                    Ok(false) => Called::No,
                    // A real request lacks these too, and under `Fail` the error refuses it. Any other
                    // missing key may only be missing from the probe.
                    Err(Undecided::Missing(key)) if key == "namespace" || key == "subResource" => {
                        Called::Yes
                    }
                    Err(_) => Called::Perhaps(format!(
                        "the matchCondition {name}, which cannot be decided offline"
                    )),
                }
            })
        })
    }
}
