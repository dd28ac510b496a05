//! Whether a user may do something, as the API server says or as files say for it.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use k8s_openapi::api::authorization::v1::{SubjectAccessReview, SubjectAccessReviewStatus};
use kube::{Api, api::PostParams};
use serde::Deserialize;
use serde_json::json;
use wadmit_core::{
    config::LookupGrant,
    lookup::{AccessReview, LookupResult, Miss, malformed, not_granted},
};

use super::single_flight::{Bounds, Fetched, SingleFlight};
use crate::kube::api;

/// A policy may ask dozens of questions about one pod.
const BOUNDS: Bounds = Bounds { rate: 200.0, running: 32, remembered_bytes: 8 << 20 };
/// As in Kubewarden.
const KEEP: Duration = Duration::from_secs(5);
const KEEP_FAILURE: Duration = Duration::from_secs(1);

const NO_ANSWER: &str = "there is no cluster to ask, and no SubjectAccessReview among the objects \
    answers this; give --kubeconfig, or add one with a `spec` and a `status`";

/// One plugin's grants of access reviews, and who answers them.
pub(super) struct GrantedReviews {
    pub grants: Vec<LookupGrant>,
    pub reviewer: Arc<Reviewer>,
}

pub(super) enum Reviewer {
    Cluster(kube::Client, SingleFlight<AccessReview, LookupResult<Arc<str>>>),
    /// The first that matches answers.
    Files(Vec<StandIn>),
}

#[derive(Clone, Deserialize)]
pub(super) struct StandIn {
    spec: AccessReview,
    status: SubjectAccessReviewStatus,
}

impl Reviewer {
    pub fn of_cluster(client: kube::Client) -> Self {
        Self::Cluster(client, SingleFlight::new(BOUNDS))
    }
}

impl GrantedReviews {
    /// The review's `status`. One that is `fresh` is asked for after this call began.
    pub async fn answer(
        &self,
        review: AccessReview,
        fresh: bool,
        until: Instant,
    ) -> LookupResult<Arc<str>> {
        self.check(review.namespace())?;
        match &*self.reviewer {
            Reviewer::Files(all) => match all.iter().find(|it| it.spec.stands_for(&review)) {
                Some(found) => Ok(json!(found.status).to_string().into()),
                None => Err(Miss::Unavailable.because(NO_ANSWER)),
            },
            Reviewer::Cluster(client, calls) => {
                if fresh {
                    calls.forget(&review);
                }
                let found = calls.get(review.clone(), until, || ask(client.clone(), review)).await;
                found.map_err(|error| error.of("the API server"))?
            }
        }
    }

    fn check(&self, namespace: &str) -> LookupResult<()> {
        let covers = |grant: &LookupGrant| {
            let mut ceiling = grant.team_namespaces.iter();
            (grant.namespaces.is_empty() || grant.namespaces.iter().any(|it| it == namespace))
                && ceiling.all(|team| !namespace.is_empty() && team.contains(namespace))
        };
        if self.grants.iter().any(covers) {
            return Ok(());
        }
        Err(not_granted(&match namespace {
            _ if self.grants.is_empty() => LookupGrant::ACCESS_REVIEWS.into(),
            "" => format!("{} outside namespaces", LookupGrant::ACCESS_REVIEWS),
            _ => format!("{} in {namespace}", LookupGrant::ACCESS_REVIEWS),
        }))
    }
}

async fn ask(client: kube::Client, review: AccessReview) -> Fetched<LookupResult<Arc<str>>> {
    let body = json!({"spec": review});
    let call = async {
        let review = SubjectAccessReview::deserialize(&body).map_err(malformed)?;
        let (reviews, params) = (Api::all(client), PostParams::default());
        let answer = api::call("review access".into(), reviews.create(&params, &review)).await;
        let answer = answer.map_err(|error| Miss::Unavailable.because(error.to_string()))?;
        let status = answer.status.ok_or(Miss::Unavailable.because("the review has no status"))?;
        LookupResult::<Arc<str>>::Ok(json!(status).to_string().into())
    };
    let value = call.await;
    let keep = if value.is_ok() { KEEP } else { KEEP_FAILURE };
    // The table and the call's task each hold the question, whose groups take more than their text.
    let answer_bytes = value.as_ref().map_or_else(|error| error.message.len(), |it| it.len());
    Fetched {
        value,
        keep,
        grace: Duration::ZERO,
        bytes: 16 * body.to_string().len() + answer_bytes,
    }
}
