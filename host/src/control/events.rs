//! Kubernetes Events for what does not load or cannot be registered.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use k8s_openapi::{
    api::core::v1::{Event, EventSource, ObjectReference},
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time},
};
use kube::{Api, Client};

use super::options::Options;
use crate::kube::api;

/// The API server drops an Event after an hour, so a failure that lasts is raised again.
const REPEAT: Duration = Duration::from_secs(30 * 60);
/// For an Event that the API server did not take.
const RETRY: Duration = Duration::from_secs(60);
/// What `events.k8s.io` allows.
const MESSAGE_BYTES: usize = 1024;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Failure {
    /// `LoadFailed` or `RegistrationFailed`.
    pub reason: &'static str,
    pub team: Option<String>,
    pub message: String,
}

/// Each is about the Service, and lies in the host's namespace.
pub struct Events {
    api: Api<Event>,
    options: Options,
    /// When each failure that lasts is to be raised again.
    due: BTreeMap<Failure, Instant>,
}

impl Events {
    pub fn new(client: &Client, options: &Options) -> Self {
        let api = Api::namespaced(client.clone(), &options.namespace);
        Self { api, options: options.clone(), due: BTreeMap::new() }
    }

    /// Raises those of the current `failures` that are new, or due again.
    pub async fn raise(&mut self, failures: Vec<Failure>) {
        self.due.retain(|failure, due| failures.contains(failure) && *due > Instant::now());
        for failure in failures {
            if self.due.contains_key(&failure) {
                continue;
            }
            let (params, event) = (api::update(), self.event(&failure));
            let raised =
                api::call("create an Event".into(), self.api.create(&params, &event)).await;
            let pause = raised.map_err(|error| tracing::warn!("{error}")).map_or(RETRY, |_| REPEAT);
            self.due.insert(failure, Instant::now() + pause);
        }
    }

    fn event(&self, Failure { reason, team, message }: &Failure) -> Event {
        let Options { namespace, service, replica_id, .. } = &self.options;
        let now = Some(Time(jiff::Timestamp::now()));
        Event {
            metadata: ObjectMeta {
                generate_name: Some(format!("{service}-")),
                labels: team.clone().map(|team| [("wadmit.dev/team".into(), team)].into()),
                ..ObjectMeta::default()
            },
            involved_object: ObjectReference {
                api_version: Some("v1".into()),
                kind: Some("Service".into()),
                namespace: Some(namespace.clone()),
                name: Some(service.clone()),
                ..ObjectReference::default()
            },
            type_: Some("Warning".into()),
            reason: Some((*reason).into()),
            message: Some(message[..message.floor_char_boundary(MESSAGE_BYTES)].into()),
            source: Some(EventSource {
                component: Some(api::MANAGER.into()),
                host: Some(replica_id.clone()),
            }),
            count: Some(1),
            first_timestamp: now.clone(),
            last_timestamp: now,
            ..Event::default()
        }
    }
}
