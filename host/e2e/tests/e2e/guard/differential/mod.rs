//! The guard's verdicts beside a real API server's, on patches made from each kind's schema.
//!
//! `DIFFERENTIAL_CASES` and `DIFFERENTIAL_SEED` choose how many and which. After
//! `DIFFERENTIAL_MINUTES` it reports on those that it has run, and fails. `docs/guard.md` has the
//! method and the figures.

mod cases;
mod edits;
mod mischief;
mod report;
mod schema;
mod subjects;
mod targets;
mod trial;
mod values;

use std::{collections::BTreeSet, time::Duration};

use futures_util::{StreamExt, stream};

use self::{
    cases::Generator,
    report::Report,
    trial::{Outcome, Trial},
};
use super::{
    server::Server,
    webhooks::{Guarded, Route, Unguarded},
};

/// Cases under way at one time. The API server keeps 25 connections to a webhook open.
const PARALLEL: usize = 24;

/// This many cases are repeated with the API server calling wadmit itself.
const REPEATED: usize = 300;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}

#[tokio::test]
async fn the_guard_fails_the_patches_that_the_api_server_refuses_and_no_others() {
    let (count, seed) = (setting("DIFFERENTIAL_CASES", 3000), setting("DIFFERENTIAL_SEED", 0));
    let (server, relay) = (Server::start().await, Unguarded::start().await);
    let subjects = subjects::install(&server, &relay).await;
    let schemas = cases::schemas(&server, &subjects).await;
    let apis =
        BTreeSet::from_iter(subjects.iter().filter_map(|it| it.object["apiVersion"].as_str()));
    let wadmit = Guarded::start(&server, &Vec::from_iter(apis)).await;

    let time = Duration::from_secs(60 * setting("DIFFERENTIAL_MINUTES", 90));
    let generator = Generator::new(&subjects, &schemas);
    let mut trials: Vec<Trial<'_>> = stream::iter(generator.distinct(seed).take(count as usize))
        .take_until(tokio::time::sleep(time))
        .map(|case| Trial::run(case, &wadmit, &server))
        .buffer_unordered(PARALLEL)
        .inspect(|_| relay.forget())
        .collect()
        .await;
    trials.sort_by_key(|trial| trial.case.seed);
    let report = Report::new(&trials, wadmit.failures());
    println!("Kubernetes 1.{}, seed {seed}\n{report}", subjects::minor(&server).await);

    // A trial passes wadmit's reply on through another webhook, which must make no difference.
    for route in [Route::Guarded, Route::GuardedRemoving] {
        wadmit.register(&server, route).await;
        for trial in trials.iter().take(REPEATED).filter(|trial| trial.case.route == route) {
            let response = route.send(&server, &trial.case.subject.call, &trial.case.patch).await;
            assert_eq!(
                (response.is_admitted(), response.warnings.contains("failed (")),
                (trial.outcome != Outcome::Rejected, trial.outcome.is_failure()),
                "{} {}: {response:?}",
                trial.case.subject.name,
                trial.case.patch,
            );
        }
    }

    assert_eq!(trials.len() as u64, count, "the time ran out");
    assert_eq!(report.count(Outcome::Lost), 0, "fields were lost");
    assert_eq!(report.count(Outcome::TooStrict), 0, "valid patches were failed");
    // A short run has a handful of rejections, and chance can double them.
    let most = if count < 20_000 { 0.004 } else { 0.002 };
    assert!(report.rejected_share() < most, "too many requests were rejected");
    // Patches that were all valid, or all invalid, would prove only half of that.
    for outcome in [Outcome::Applied, Outcome::Skipped, Outcome::RemovalsDropped] {
        assert!(report.count(outcome) > trials.len() / 20, "too few cases were {outcome:?}");
    }
}
