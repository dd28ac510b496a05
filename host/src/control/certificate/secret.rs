//! Keeping the shared Secret. Every write names the version it read, so racing replicas converge.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client, ResourceExt};
use tracing::info;

use super::{
    backup::Backup,
    handover::Candidate,
    identity::Ca,
    issue::Pair,
    rotation::{Rotation, RotationInput, RotationStep},
    stored::Stored,
};
use crate::{
    control::{options::Options, replicas::ReplicaReport},
    kube::{
        ServerClock,
        api::{self, Error},
    },
};

/// Any value starts a rotation. The replica that starts it takes the annotation off.
const ROTATE: &str = "wadmit.dev/rotate";

pub(in crate::control) struct SharedCertificate {
    api: Api<Secret>,
    name: String,
    host: String,
    validity: Duration,
    rotation: Rotation,
    backup: Backup,
    clock: ServerClock,
}

impl SharedCertificate {
    pub fn new(client: &Client, options: &Options, name: &str, clock: ServerClock) -> Self {
        let api = Api::namespaced(client.clone(), &options.namespace);
        Self {
            backup: Backup::new(api.clone(), name),
            api,
            name: name.to_owned(),
            host: options.host(),
            validity: options.timings.cert_validity,
            rotation: Rotation::new(options.timings.ca_overlap),
            clock,
        }
    }

    /// Reads the Secret, and fills it or moves its rotation on if that is called for.
    ///
    /// `trusted` is `None` when someone else publishes the CAs, and `replicas` when it is not
    /// known who is alive.
    pub async fn sync(
        &mut self,
        trusted: Option<&BTreeSet<Ca>>,
        replicas: Option<&BTreeMap<String, ReplicaReport>>,
    ) -> Result<Candidate, Error> {
        let mut secret = api::get_or_make(&self.api, &self.name).await?;
        if secret.data.iter().flatten().all(|(_, value)| value.0.is_empty())
            && let Some(data) = self.backup.read(&secret, &self.host).await?
        {
            secret.data = Some(data);
            secret = self.write(&secret).await?;
            info!(secret = self.name, "the Secret was emptied; restored it from its backup");
        }
        let mut data = secret.data.clone().unwrap_or_default();
        let stored =
            Stored::read(&data, &self.host).map_err(|why| self.unusable(&why.to_string()))?;
        if stored.is_some() {
            self.backup.keep(&secret).await;
        }
        let clock = match (self.clock.now().await, &stored) {
            (Ok(clock), _) => clock,
            // Only a change needs the time. A cause that lasts is reported once one is called for.
            (Err(_), Some(stored)) if !self.seems_due(stored) => return Ok(stored.offer()),
            (Err(error), _) => return Err(error),
        };
        let issue = || Pair::issue(&self.host, clock, self.validity);
        let cannot_issue = |error| Error::Failed(format!("cannot make a certificate: {error:#}"));

        let (stored, step) = match stored {
            None => (Stored::new(issue().map_err(cannot_issue)?), None),
            Some(mut stored) => {
                let switched =
                    |report: &ReplicaReport| report.signer.as_ref() == Some(&stored.current.signer);
                let input = RotationInput {
                    now: Instant::now(),
                    clock,
                    forced: secret.annotations().contains_key(ROTATE),
                    next_is_published: (stored.next.as_ref())
                        .is_some_and(|next| trusted.is_none_or(|cas| cas.contains(&next.signer))),
                    all_have_switched: replicas.is_some_and(|all| all.values().all(switched)),
                };
                let Some(step) = self.rotation.next_step(&stored, input) else {
                    return Ok(stored.offer());
                };
                step.take(&mut stored, issue).map_err(cannot_issue)?;
                (stored, Some(step))
            }
        };
        if matches!(step, None | Some(RotationStep::Publish)) {
            secret.annotations_mut().remove(ROTATE);
        }
        stored.write(&mut data);
        secret.data = Some(data);
        let secret = self.write(&secret).await?;
        self.backup.keep(&secret).await;
        let done = match step {
            None => "made a CA and a serving certificate",
            Some(RotationStep::Publish) => "CA rotation: publishing the next CA",
            Some(RotationStep::Switch) => "CA rotation: switching to the next certificate",
            Some(RotationStep::Retire) => "CA rotation: retiring the old CA",
        };
        info!(secret = self.name, "{done}");
        Ok(stored.offer())
    }

    async fn write(&self, secret: &Secret) -> Result<Secret, Error> {
        let action = format!("update Secret {}", self.name);
        api::call(action, self.api.replace(&self.name, &api::update(), secret)).await
    }

    fn seems_due(&self, stored: &Stored) -> bool {
        stored.current.is_due(self.clock.estimate().unwrap_or_else(jiff::Timestamp::now))
    }

    fn unusable(&self, why: &str) -> Error {
        Error::Failed(format!(
            "cannot use Secret {}: {why}. It was left as it is: name another with --cert-secret, \
             or delete it to have a new CA made",
            self.name
        ))
    }
}
