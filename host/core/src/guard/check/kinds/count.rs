//! Numbers of pods, and percentages of them.

use crate::{
    guard::{
        check::{
            place::Place,
            rule::{Rule, Rule::*},
        },
        view::View,
    },
    json::Kind,
};

/// A 32-bit integer of zero or more.
pub const COUNT: Rule = Range(0, i32::MAX as i64);
pub const POSITIVE: Rule = Range(1, i32::MAX as i64);
pub const INT32: Rule = Range(i32::MIN as i64, i32::MAX as i64);

pub const COUNT_OR_PERCENT: Rule = Check(count_or_percent);
pub const UP_TO_100_PERCENT: Rule = Check(|share| {
    share.require(percent(share).is_none_or(|percent| percent <= 100), "it cannot exceed 100%");
});

/// Whether it is `0` or `0%`. `None` if it is absent.
pub fn is_zero(share: Place<'_>) -> Option<bool> {
    share.is_set().then(|| percent(share).or(share.int()) == Some(0))
}

fn count_or_percent(share: Place<'_>) {
    const RULE: &str = "it must be an integer of zero or more, or a percentage such as 25%";
    match (share.value.map(View::kind), share.int().map(i32::try_from)) {
        (None, _) => {}
        (Some(Kind::String), _) => share.require(percent(share).is_some(), RULE),
        (_, Some(Ok(count))) => share.require(count >= 0, RULE),
        _ => share.refuse_decoding(RULE),
    }
}

fn percent(share: Place<'_>) -> Option<i64> {
    let text = share.text();
    let digits = text.strip_suffix('%').filter(|digits| !digits.is_empty())?;
    digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| digits.parse().unwrap_or(i64::MAX))
}
