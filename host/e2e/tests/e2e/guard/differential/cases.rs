//! From a seed to a subject, a patch and a route.

use std::collections::{HashMap, HashSet};

use fastrand::Rng;
use serde_json::Value;

use super::{
    edits::Editor,
    mischief,
    schema::Field,
    subjects::Subject,
    targets::{Targets, draw, running_total},
    values::{Values, chance},
};
use crate::{
    guard::{
        server::{Call, Server, api_path},
        webhooks::Route,
    },
    support::eventually,
};

pub struct Case<'a> {
    pub seed: u64,
    pub subject: &'a Subject,
    pub schema: &'a Field,
    /// A JSON list of operations.
    pub patch: String,
    pub route: Route,
}

/// The schema of each subject's kind, by [`type_of`].
pub type Schemas = HashMap<String, Field>;

fn type_of(subject: &Subject) -> String {
    format!("{} {}", subject.object["apiVersion"], subject.object["kind"])
}

pub async fn schemas(server: &Server, subjects: &[Subject]) -> Schemas {
    let (mut schemas, mut documents) = (Schemas::new(), HashMap::new());
    for subject in subjects {
        if schemas.contains_key(&type_of(subject)) {
            continue;
        }
        let path = format!("/openapi/v3/{}", api_path(&subject.object));
        // A new CRD takes a moment to be published.
        let schema = eventually(&path, async || {
            let find = |document| Field::of(document, &subject.object);
            if let Some(schema) = documents.get(&path).and_then(find) {
                return Ok(schema);
            }
            documents.insert(path.clone(), server.send(&Call::get(&path), None).await.body);
            Field::of(&documents[&path], &subject.object).ok_or(&subject.kind)
        });
        schemas.insert(type_of(subject), schema.await);
    }
    schemas
}

pub struct Generator<'a> {
    subjects: Vec<(&'a Subject, &'a Field, Targets<'a>)>,
    totals: Vec<f64>,
    values: Values,
}

/// A kind's share of the cases, roughly by how many fields it has.
fn share(subject: &Subject) -> f64 {
    let is_creation = subject.call.method == "POST";
    match &*subject.kind {
        _ if !subject.is_covered => 0.25,
        "Pod" if is_creation => 24.0,
        "Pod" => 6.0,
        "Service" | "Job" | "Deployment" | "StatefulSet" => 3.0,
        "CronJob" | "DaemonSet" | "Database" | "Pod/ephemeralcontainers" => 2.0,
        "ConfigMap" | "Namespace" | "ServiceAccount" | "PodDisruptionBudget" => 0.5,
        _ => 1.0,
    }
}

impl<'a> Generator<'a> {
    pub fn new(subjects: &'a [Subject], schemas: &'a Schemas) -> Self {
        let mut values = Values::new();
        let targets = subjects.iter().map(|subject| {
            let schema = &schemas[&type_of(subject)];
            values.learn(schema, &subject.object);
            let subresource = subject.kind.split_once('/').map_or("", |(_, it)| it);
            (subject, schema, Targets::new(schema, &subject.object, subresource))
        });
        let weights = subjects.iter().map(|subject| {
            let is_alike =
                |it: &&Subject| it.kind == subject.kind && it.call.method == subject.call.method;
            share(subject) / subjects.iter().filter(is_alike).count() as f64
        });
        Self { subjects: targets.collect(), totals: running_total(weights), values }
    }

    /// Without end, and no two alike.
    pub fn distinct(&self, seed: u64) -> impl Iterator<Item = Case<'a>> {
        let mut seen = HashSet::new();
        let cases = (seed << 32..).map(|seed| self.case(seed));
        cases.filter(move |it| seen.insert((&it.subject.name, it.route, it.patch.clone())))
    }

    fn case(&self, seed: u64) -> Case<'a> {
        // Neighbouring seeds start out alike.
        let random = &mut Rng::with_seed(Rng::with_seed(seed).u64(..));
        let (subject, schema, targets) = &self.subjects[draw(random, &self.totals)];
        let object = &subject.object;
        let is_mischief = object["spec"].is_object() && chance(random, 12);
        let ops = match is_mischief {
            true => mischief::patch_for(random, object),
            false => Editor { random, values: &self.values, object }.patch(targets),
        };
        let route = if chance(random, 35) { Route::GuardedRemoving } else { Route::Guarded };
        Case { seed, subject, schema, patch: Value::from(ops).to_string(), route }
    }
}
