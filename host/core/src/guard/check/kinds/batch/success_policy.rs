//! When an Indexed Job counts as done before all of its indexes are.

use super::job_spec::{completions, is_indexed};
use crate::guard::check::{
    kinds::count::COUNT,
    place::Place,
    rule::{Rule::*, Rules},
};

/// For the Job's spec.
pub const SPEC: Rules = &[
    Fields(&[("successPolicy", &[Fields(&[("rules", &[Required, MaxItems(20), Each(RULE)])])])]),
    Across(&["successPolicy", "completionMode", "completions", "parallelism"], fits_job),
];

const RULE: Rules = &[Fields(&[("succeededIndexes", &[Text]), ("succeededCount", &[COUNT])])];

const INDEXES_BYTES: usize = 64 * 1024;

fn fits_job(spec: Place<'_>) {
    let policy = spec.get("successPolicy");
    policy.require(!policy.is_set() || is_indexed(spec), "only an Indexed Job takes it");
    let Some(completions) = completions(spec) else { return };
    for rule in policy.get("rules").items() {
        let (indexes, count) = (rule.get("succeededIndexes"), rule.get("succeededCount"));
        rule.require(
            indexes.is_set() || count.is_set(),
            "it needs succeededIndexes or a succeededCount",
        );
        let available = if indexes.is_set() {
            count_indexes(&indexes.text(), completions)
        } else {
            Some(completions)
        };
        match available {
            Some(most) => {
                count.require(count.int() <= Some(most), "it cannot exceed the number of indexes")
            }
            None => indexes.refuse(
                "it must list rising indexes below completions, as in 1,3-5, in up to 64 KiB",
            ),
        }
    }
}

/// `None` if the list is invalid.
fn count_indexes(list: &str, completions: i64) -> Option<i64> {
    let (mut count, mut previous) = (0, -1);
    let mut next = |text: &str| {
        previous = text.parse().ok().filter(|index| previous < *index && *index < completions)?;
        Some(previous)
    };
    for range in list.split(',').filter(|_| !list.is_empty()) {
        count += match range.split_once('-') {
            Some((first, last)) => {
                let first = next(first)?;
                next(last)? - first + 1
            }
            None => next(range).map(|_| 1)?,
        };
    }
    (list.len() <= INDEXES_BYTES).then_some(count)
}
