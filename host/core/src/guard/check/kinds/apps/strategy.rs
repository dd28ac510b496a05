//! How a workload replaces its pods.

use crate::guard::check::{
    kinds::count::{COUNT, COUNT_OR_PERCENT, UP_TO_100_PERCENT, is_zero},
    place::Place,
    rule::{self, Rule::*, Rules},
};

pub const DEPLOYMENT: Rules = &[
    Fields(&[("type", &[OneOf(&["RollingUpdate", "Recreate"])])]),
    Check(|strategy| rolling_update(strategy, ROLLING_DEPLOYMENT, NOT_ROLLING)),
];

/// Under `OnDelete` its `rollingUpdate` may hold anything.
pub const DAEMON_SET: Rules = &[
    Fields(&[("type", &[OneOf(&["RollingUpdate", "OnDelete"])])]),
    Check(|strategy| rolling_update(strategy, ROLLING_DAEMON_SET, &[])),
];

pub const STATEFUL_SET: Rules = &[
    Fields(&[("type", &[OneOf(&["RollingUpdate", "OnDelete"])])]),
    Check(|strategy| rolling_update(strategy, ROLLING_STATEFUL_SET, NOT_ROLLING)),
];

const NOT_ROLLING: Rules = &[Forbidden("only the type RollingUpdate takes it")];

const ROLLING_DEPLOYMENT: Rules = &[
    Fields(&[("maxUnavailable", SHARE), ("maxSurge", &[COUNT_OR_PERCENT])]),
    Check(|rolling| {
        let is_stuck = LIMITS.iter().all(|key| is_zero(rolling.get(key)) == Some(true));
        rolling.require(!is_stuck, "maxUnavailable and maxSurge cannot both be zero");
    }),
];

/// By default one pod may be unavailable, and none may surge.
const ROLLING_DAEMON_SET: Rules = &[Check(|rolling| {
    // Not as fields, which are passed over if the type alone has changed.
    LIMITS.iter().for_each(|key| rule::apply(rolling.get(key), SHARE));
    let [unavailable, surge] = LIMITS.map(|key| is_zero(rolling.get(key)));
    rolling.require(
        unavailable.unwrap_or(false) != surge.unwrap_or(true),
        "exactly one of maxUnavailable and maxSurge must be zero",
    );
})];

/// The API server drops `maxUnavailable`, whose feature gate is off.
const ROLLING_STATEFUL_SET: Rules = &[Fields(&[("partition", &[COUNT])])];

const LIMITS: [&str; 2] = ["maxUnavailable", "maxSurge"];
const SHARE: Rules = &[COUNT_OR_PERCENT, UP_TO_100_PERCENT];

fn rolling_update(strategy: Place<'_>, if_rolling: Rules, otherwise: Rules) {
    let rules = match &*strategy.get("type").text() {
        "" | "RollingUpdate" => if_rolling,
        "Recreate" | "OnDelete" => otherwise,
        _ => &[],
    };
    rule::apply(strategy.get("rollingUpdate"), rules);
}
