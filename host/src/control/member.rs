//! One replica's part in its cluster: a round of reads and writes every sync interval.
//!
//! It hears what the replica serves through [`ServedState`] and answers through [`ClusterState`]. Nothing on the
//! request path waits for either.

use std::{collections::BTreeSet, sync::Arc, time::Instant};

use kube::Client;
use prometheus_client::registry::Registry;
use tokio::{sync::watch, time::MissedTickBehavior};
use tracing::info;
use wadmit_core::digest::sha256;

use super::{
    certificate::{SharedCertificate, Trust},
    kept_teams::{self, KeptTeams},
    last_good::LastGood,
    options::Options,
    readiness,
    registration::{Readiness, Registrar},
    replicas::{ReplicaReport, Replicas, Reports, Route, Want},
    state::{ClusterState, Registered, ServedState},
    status::{self, Metrics, Replica},
    warmup::{Missing, Peers, TEAM_WAIT, Warmup},
};
use crate::kube::ServerClock;

/// After this many rounds in a row with no answer from the cluster, a starting replica stops waiting for one.
const PATIENCE: u32 = 3;

pub struct Member {
    options: Options,
    replicas: Replicas,
    certificate: Option<SharedCertificate>,
    registrar: Option<Registrar>,
    last_good: Option<LastGood>,
    kept_teams: KeptTeams,
    trust: Trust,
    metrics: Metrics,
    cluster: ClusterState,
    /// `None` while it is not known who is alive.
    reports: Option<Reports>,
    failed_rounds: u32,
    /// What kept it unready when it last knew its peers.
    obstacle: Option<String>,
    /// Its peers as it last knew them, while it is not ready.
    peers: Reports,
    ready_since: Option<Instant>,
}

impl Member {
    pub fn new(
        client: &Client,
        clock: ServerClock,
        options: Options,
        registry: &mut Registry,
    ) -> Self {
        let Options { cert_secret, publish, last_good_config, namespace, timings, .. } = &options;
        Self {
            replicas: Replicas::new(client, &options),
            certificate: cert_secret
                .as_ref()
                .map(|name| SharedCertificate::new(client, &options, name, clock)),
            registrar: publish.as_ref().map(|publish| Registrar::new(client, &options, publish)),
            last_good: last_good_config.as_ref().map(|name| LastGood::new(client, namespace, name)),
            kept_teams: KeptTeams::default(),
            trust: Trust::new(timings.settle_time),
            metrics: Metrics::new(registry, &options),
            cluster: ClusterState {
                unready: Some("it has not heard from the cluster yet".into()),
                trusted: publish.as_ref().map(|_| BTreeSet::new()),
                ..ClusterState::default()
            },
            reports: None,
            failed_rounds: 0,
            obstacle: None,
            peers: Reports::new(),
            ready_since: None,
            options,
        }
    }

    pub fn cluster(&self) -> ClusterState {
        self.cluster.clone()
    }

    /// Runs a round at each interval, and whenever what is served changes.
    pub async fn run(
        &mut self,
        served: &mut watch::Receiver<ServedState>,
        warmup: &Warmup,
        publish: impl Fn(ClusterState),
    ) {
        let mut ticks = tokio::time::interval(self.options.timings.sync_interval);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                _ = ticks.tick() => {}
                Ok(()) = served.changed() => {}
            }
            let served = served.borrow_and_update().clone();
            self.round(&served, warmup).await;
            publish(self.cluster());
        }
    }

    /// Gives up the Lease.
    pub async fn leave(&mut self) {
        self.replicas.leave().await;
    }

    async fn round(&mut self, served: &ServedState, warmup: &Warmup) {
        let report = self.report(served, &warmup.missing());
        let published = self.replicas.publish(&report).await;
        if let Some(certificate) = &mut self.certificate {
            let offer =
                certificate.sync(self.cluster.trusted.as_ref(), self.reports.as_ref()).await;
            self.cluster.offer =
                self.cluster.status.note(status::CERTIFICATE, offer).or(self.cluster.offer.take());
        }
        self.replicas.keep_alive().await;
        let has_read = self.read_registration(served).await;
        let reports = match published {
            Ok(()) => self.replicas.list().await,
            Err(error) => Err(error),
        };
        self.reports = self.cluster.status.note(status::LEASES, reports);
        if self.reports.is_none() {
            self.replicas.lost_contact();
        }
        self.replicas.keep_alive().await;
        let in_step = has_read && self.write_registration(served).await;
        if let Some(registrar) = self.registrar.as_ref().filter(|_| has_read) {
            self.cluster.written = registrar.written(&self.cluster.status.refused).map(Arc::new);
        }
        self.replicas.keep_alive().await;
        self.sync_last_good(served, &report).await;
        if self.ready_since.is_none() {
            self.decide_readiness(served, &report, has_read, warmup);
        }

        let replicas = self.reports.iter().flatten().map(|(lease, report)| Replica {
            lease: lease.clone(),
            ready: report.ready,
            config: report.config.clone(),
        });
        self.cluster.status.replicas = replicas.collect();
        self.metrics.update(&self.cluster.status, in_step);
    }

    fn report(&mut self, served: &ServedState, missing: &Missing) -> ReplicaReport {
        let wants = match &mut self.registrar {
            Some(registrar) => registrar.want(&served.source.config),
            None => (served.source.config.webhooks.iter())
                .map(|webhook| Route::new(&webhook.path, webhook.kind))
                .map(|route| Want { route, entry: String::new() })
                .collect(),
        };
        ReplicaReport {
            ready: self.readiness(served) > Readiness::Unready,
            config: sha256(&served.source.text),
            wants,
            answers: served.answers.clone(),
            impaired: served.impaired.clone(),
            unpulled: served.unpulled.clone(),
            missing: missing.names(),
            filling: missing.filling(),
            relies_on_memory: !served.held.is_empty(),
            held: served.held.clone(),
            teams: served.team_files.iter().map(|(team, it)| (team.clone(), sha256(it))).collect(),
            cas: served.cas.clone(),
            signer: served.signer.clone(),
        }
    }

    fn readiness(&self, served: &ServedState) -> Readiness {
        match self.ready_since.filter(|_| !served.draining) {
            None => Readiness::Unready,
            Some(since) if since.elapsed() < self.options.timings.settle_time => Readiness::Ready,
            Some(_) => Readiness::Reachable,
        }
    }

    /// False if there is a registration to read and it could not be read.
    async fn read_registration(&mut self, served: &ServedState) -> bool {
        let Some(registrar) = &mut self.registrar else { return true };
        let read_at = Instant::now();
        if let Err(error) = registrar.read().await {
            self.cluster.status.note::<()>(status::REGISTRATION, Err(error));
            return false;
        }
        let routes = registrar.routes();
        self.cluster.trusted = Some(self.trust.observe(read_at, &served.cas, &registrar.bundles()));
        self.cluster.status.registered = routes.iter().cloned().collect();
        self.cluster.status.set_break_glass(registrar.break_glass());
        self.cluster.registered = Some(Registered { read_at, routes });
        true
    }

    /// Whether the registration is in step with this replica's config.
    async fn write_registration(&mut self, served: &ServedState) -> bool {
        let readiness = self.readiness(served);
        let Some(reports) = &self.reports else { return false };
        let Some(registrar) = &mut self.registrar else { return true };
        let pending = registrar.sync(reports, readiness).await;
        let status = &mut self.cluster.status;
        status.set_amended(registrar.amended());
        let outcome = pending.and_then(|pending| status.set_pending(pending));
        status.note(status::REGISTRATION, outcome);
        status.waiting.is_empty()
            && status.break_glass.is_none()
            && !status.errors.contains_key(status::REGISTRATION)
    }

    /// The config and each team's files are kept on their own, whatever is wrong with the others.
    async fn sync_last_good(&mut self, served: &ServedState, report: &ReplicaReport) {
        let (Some(last_good), Some(reports)) = (&self.last_good, &self.reports) else { return };
        let (cluster, source) = (&mut self.cluster, &served.source);
        let owner = |path: &String| source.config.team_of(path).map(|team| team.name.clone());
        // What is called and cannot be answered as it was registered.
        let unanswered = cluster.status.registered.iter().map(|it| &it.path);
        let unanswered = unanswered.filter(|path| !served.answers.contains(path));
        let behind = cluster.other_versions(&report.wants).map(|it| &it.route.path);
        let mut unsettled = BTreeSet::from_iter(unanswered.chain(behind).cloned());
        let lacking = BTreeSet::from_iter(unsettled.iter().map(owner));
        unsettled.extend(cluster.unregistered(&report.wants));
        unsettled
            .extend(reports.values().flat_map(|it| it.impaired.iter().chain(&it.held)).cloned());
        unsettled.extend(reports.values().flat_map(|it| &it.unpulled).map(|it| it.0.clone()));
        let unsettled_teams = BTreeSet::from_iter(unsettled.iter().filter_map(owner));
        unsettled.retain(|path| owner(path).is_none());
        let may_keep = report.ready && cluster.status.registration_error().is_none();

        // A release that does not say which paths it holds back may be holding any.
        let is_shared = |peer: &ReplicaReport| {
            peer.config == report.config && (!peer.relies_on_memory || !peer.held.is_empty())
        };
        let kept = if may_keep && reports.values().all(is_shared) {
            Some(last_good.keep_except(source, &served.settings_files, &unsettled).await)
        } else if lacking.contains(&None) {
            Some(last_good.read().await)
        } else {
            None
        };
        let kept = kept.and_then(|kept| cluster.status.note(status::LAST_GOOD_CONFIG, kept)?);
        cluster.last_good = kept.filter(|_| lacking.contains(&None));

        let mut agreed = served.team_files.clone();
        agreed.retain(|team, _| {
            may_keep
                && !unsettled_teams.contains(team)
                && reports.values().all(|it| it.teams.get(team) == report.teams.get(team))
        });
        cluster.status.note(status::LAST_GOOD_TEAMS, self.kept_teams.keep(last_good, agreed).await);
        cluster.last_good_teams = kept_teams::read(last_good, lacking.into_iter().flatten()).await;
    }

    fn decide_readiness(
        &mut self,
        served: &ServedState,
        report: &ReplicaReport,
        has_read: bool,
        warmup: &Warmup,
    ) {
        let errors = &self.cluster.status.errors;
        let failure = [status::LEASES, status::REGISTRATION].iter().find_map(|job| errors.get(job));
        self.failed_rounds = if failure.is_some() { self.failed_rounds + 1 } else { 0 };
        let (reports, config) = (self.reports.as_ref(), &served.source.config);
        // A team's path is worth a wait while it loads, and never because it is broken.
        let is_patient = warmup.waited() < self.options.timings.cache_wait;
        let is_awaited = |path: &str| {
            let Some(team) = config.team_of(path) else { return true };
            let is_borrowed = self.cluster.last_good_teams.contains_key(&team.name)
                && served.answers.iter().all(|it| it != path);
            is_patient && (is_borrowed || served.starting_teams.contains(&team.name))
        };
        let is_pull_awaited = |path: &str| is_patient || config.team_of(path).is_none();
        if let Some(reports) = reports {
            let registered = self.registrar.as_ref().map(Registrar::routes).unwrap_or_default();
            self.obstacle = readiness::obstacle(report, reports, &registered, is_awaited)
                .or_else(|| readiness::unpulled(report, reports, is_pull_awaited));
            self.peers.clone_from(reports);
        }
        // Only a replica with nothing wrong may give up on asking whether a peer does better.
        let is_sound = served.impaired.iter().all(|path| config.team_of(path).is_some());
        let may_give_up = self.failed_rounds >= PATIENCE && (reports.is_some() || is_sound);
        let is_informed = has_read
            && reports.is_some()
            && self.registrar.as_ref().is_none_or(Registrar::has_joined);
        let is_trusted = match (&served.signer, &self.cluster.trusted) {
            (Some(signer), Some(trusted)) if self.cluster.registered.is_some() => {
                trusted.contains(signer)
            }
            _ => true,
        };
        let is_unprepared = |version: &Want| {
            let path = &version.route.path;
            served.answers.contains(path)
                && !served.versions.contains(version)
                && (config.team_of(path).is_none() || warmup.waited() < TEAM_WAIT)
        };
        let missing = warmup.missing();
        let unready = if !served.has_certificate {
            let why = errors.get(status::CERTIFICATE).map(|why| format!(": {why}"));
            Some(format!("it has no certificate yet{}", why.unwrap_or_default()))
        } else if !is_informed && !may_give_up {
            Some("it has not heard from the cluster yet".to_owned())
        } else if self.cluster.other_versions(&report.wants).any(is_unprepared) {
            Some("another config is registered, and it is not ready for its requests".to_owned())
        } else if !is_trusted {
            Some("the API server does not trust its certificate's CA yet".to_owned())
        } else {
            self.obstacle.clone().or_else(|| warmup.reason(&missing, Peers::Known(&self.peers)))
        };
        match &unready {
            None => {
                missing.log();
                self.ready_since = Some(Instant::now());
            }
            Some(why) if unready != self.cluster.unready => info!("not ready: {why}"),
            Some(_) => {}
        }
        self.cluster.unready = unready;
    }
}
