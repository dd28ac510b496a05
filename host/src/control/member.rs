//! One replica's part in its cluster: a round of reads and writes every sync interval.
//!
//! It hears what the replica serves through [`Local`] and answers through [`View`]. Nothing on the
//! request path waits for either.

use std::{collections::BTreeSet, sync::Arc, time::Instant};

use kube::Client;
use prometheus_client::registry::Registry;
use tokio::{sync::watch, time::MissedTickBehavior};
use tokio_util::sync::CancellationToken;
use tracing::info;
use wadmit_core::config::Source;

use super::{
    certificate::{Ca, Offer, SharedCertificate, Trust},
    digest,
    last_good::LastGood,
    options::Options,
    readiness,
    registration::{Registrar, Standing},
    replicas::{Replicas, Report, Reports, Route, Want},
    status,
    status::{Metrics, Replica, Status},
};

/// After this many rounds in a row with no answer from the cluster, a starting replica stops waiting for one.
const PATIENCE: u32 = 3;

/// What this replica serves.
#[derive(Clone, PartialEq)]
pub struct Local {
    pub source: Arc<Source>,
    /// Every path that it answers, which includes those on their way out.
    pub answers: Vec<String>,
    /// Paths with a fail-closed plugin that has no module.
    pub impaired: Vec<String>,
    /// Some plugin runs as it was before, so a restart on `source` would not give what is served.
    pub relies_on_memory: bool,
    pub has_certificate: bool,
    /// The CA of the certificate that it serves.
    pub signer: Option<Ca>,
    /// The CAs that it needs in every `caBundle`.
    pub cas: Vec<Ca>,
    pub draining: bool,
}

impl Local {
    /// Before anything is served.
    pub fn new(source: Arc<Source>) -> Self {
        let (answers, impaired, cas) = Default::default();
        Self {
            source,
            answers,
            impaired,
            relies_on_memory: false,
            has_certificate: false,
            signer: None,
            cas,
            draining: false,
        }
    }
}

/// What this replica last learned of its cluster.
#[derive(Clone, Default)]
pub struct View {
    /// Why it must not take traffic yet. Once it may, it always may: were replicas to go unready
    /// over something that they all see, the Service would have no endpoints.
    pub unready: Option<String>,
    /// What the shared Secret holds.
    pub offer: Option<Offer>,
    /// The CAs that the API server trusts; `None` if this host does not publish them.
    pub trusted: Option<BTreeSet<Ca>>,
    pub registered: Option<Registered>,
    /// Read only while some registered path is not answered.
    pub last_good: Option<Arc<[u8]>>,
    pub status: Status,
}

/// What the API server sends to this Service.
#[derive(Clone)]
pub struct Registered {
    pub read_at: Instant,
    pub routes: BTreeSet<Route>,
}

pub struct Member {
    options: Options,
    replicas: Replicas,
    certificate: Option<SharedCertificate>,
    registrar: Option<Registrar>,
    last_good: Option<LastGood>,
    trust: Trust,
    metrics: Metrics,
    view: View,
    /// `None` while it is not known who is alive.
    reports: Option<Reports>,
    failed_rounds: u32,
    /// What kept it unready when it last knew its peers.
    obstacle: Option<String>,
    ready_since: Option<Instant>,
}

impl Member {
    pub fn new(client: &Client, options: Options, registry: &mut Registry) -> Self {
        let Options { cert_secret, publish, last_good_config, namespace, timings, .. } = &options;
        Self {
            replicas: Replicas::new(client, &options),
            certificate: cert_secret
                .as_ref()
                .map(|name| SharedCertificate::new(client, &options, name)),
            registrar: publish.as_ref().map(|publish| Registrar::new(client, &options, publish)),
            last_good: last_good_config.as_ref().map(|name| LastGood::new(client, namespace, name)),
            trust: Trust::new(timings.settle_time),
            metrics: Metrics::new(registry, &options),
            view: View {
                unready: Some("it has not heard from the cluster yet".into()),
                trusted: publish.as_ref().map(|_| BTreeSet::new()),
                ..View::default()
            },
            reports: None,
            failed_rounds: 0,
            obstacle: None,
            ready_since: None,
            options,
        }
    }

    pub fn view(&self) -> View {
        self.view.clone()
    }

    /// Runs until `stop`, and then gives up the Lease.
    pub async fn run(
        mut self,
        mut local: watch::Receiver<Local>,
        view: watch::Sender<View>,
        stop: CancellationToken,
    ) {
        let mut ticks = tokio::time::interval(self.options.timings.sync_interval);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let rounds = async {
            loop {
                tokio::select! {
                    _ = ticks.tick() => {}
                    Ok(()) = local.changed() => {}
                }
                let local = local.borrow_and_update().clone();
                self.round(&local).await;
                view.send_replace(self.view());
            }
        };
        stop.run_until_cancelled(rounds).await;
        self.replicas.leave().await;
    }

    async fn round(&mut self, local: &Local) {
        let report = self.report(local);
        let published = self.replicas.publish(&report).await;
        if let Some(certificate) = &mut self.certificate {
            let (clock, trusted) = (self.replicas.clock(), self.view.trusted.as_ref());
            let offer = certificate.sync(clock, trusted, self.reports.as_ref()).await;
            self.view.offer =
                self.view.status.note(status::CERTIFICATE, offer).or(self.view.offer.take());
        }
        self.replicas.keep_alive().await;
        let has_read = self.read_registration(local).await;
        let reports = match published {
            Ok(()) => self.replicas.list().await,
            Err(error) => Err(error),
        };
        self.reports = self.view.status.note(status::LEASES, reports);
        if self.reports.is_none() {
            self.replicas.lost_contact();
        }
        self.replicas.keep_alive().await;
        let in_step = has_read && self.write_registration(local).await;
        self.replicas.keep_alive().await;
        self.sync_last_good(local, &report, in_step).await;
        if self.ready_since.is_none() {
            self.decide_readiness(local, &report, has_read);
        }

        let replicas = self.reports.iter().flatten().map(|(lease, report)| Replica {
            lease: lease.clone(),
            ready: report.ready,
            config: report.config.clone(),
        });
        self.view.status.replicas = replicas.collect();
        self.metrics.update(&self.view.status, in_step);
    }

    fn report(&mut self, local: &Local) -> Report {
        let wants = match &mut self.registrar {
            Some(registrar) => registrar.want(&local.source.config),
            None => (local.source.config.webhooks.iter())
                .map(|webhook| Route::new(&webhook.path, webhook.kind))
                .map(|route| Want { route, entry: String::new() })
                .collect(),
        };
        Report {
            ready: self.standing(local) > Standing::Unready,
            config: digest(&local.source.text),
            wants,
            answers: local.answers.clone(),
            impaired: local.impaired.clone(),
            relies_on_memory: local.relies_on_memory,
            cas: local.cas.clone(),
            signer: local.signer.clone(),
        }
    }

    fn standing(&self, local: &Local) -> Standing {
        match self.ready_since.filter(|_| !local.draining) {
            None => Standing::Unready,
            Some(since) if since.elapsed() < self.options.timings.settle_time => Standing::Ready,
            Some(_) => Standing::Reachable,
        }
    }

    /// False if there is a registration to read and it could not be read.
    async fn read_registration(&mut self, local: &Local) -> bool {
        let Some(registrar) = &mut self.registrar else { return true };
        let read_at = Instant::now();
        if let Err(error) = registrar.read().await {
            self.view.status.note::<()>(status::REGISTRATION, Err(error));
            return false;
        }
        let routes = registrar.routes();
        self.view.trusted = Some(self.trust.observe(read_at, &local.cas, &registrar.bundles()));
        self.view.status.registered = routes.iter().cloned().collect();
        self.view.status.set_break_glass(registrar.break_glass());
        self.view.registered = Some(Registered { read_at, routes });
        true
    }

    /// Whether the registration is in step with this replica's config.
    async fn write_registration(&mut self, local: &Local) -> bool {
        let standing = self.standing(local);
        let Some(reports) = &self.reports else { return false };
        let Some(registrar) = &mut self.registrar else { return true };
        let waiting = registrar.sync(reports, standing).await;
        let status = &mut self.view.status;
        if let Some(waiting) = status.note(status::REGISTRATION, waiting) {
            status.set_waiting(waiting);
        }
        status.waiting.is_empty()
            && status.break_glass.is_none()
            && !status.errors.contains_key(status::REGISTRATION)
    }

    async fn sync_last_good(&mut self, local: &Local, report: &Report, in_step: bool) {
        let (Some(last_good), Some(reports)) = (&self.last_good, &self.reports) else { return };
        let status = &mut self.view.status;
        let is_settled = in_step || status.break_glass.is_some();
        let is_shared = |peer: &Report| {
            peer.config == report.config && peer.impaired.is_empty() && !peer.relies_on_memory
        };
        if status.registered.iter().any(|route| !local.answers.contains(&route.path)) {
            self.view.last_good =
                status.note(status::LAST_GOOD_CONFIG, last_good.read().await).flatten();
        } else if is_settled && report.ready && reports.values().all(is_shared) {
            self.view.last_good = None;
            status.note(status::LAST_GOOD_CONFIG, last_good.keep(&local.source.text).await);
        }
    }

    fn decide_readiness(&mut self, local: &Local, report: &Report, has_read: bool) {
        let errors = &self.view.status.errors;
        let trouble = [status::LEASES, status::REGISTRATION].iter().find_map(|job| errors.get(job));
        self.failed_rounds = if trouble.is_some() { self.failed_rounds + 1 } else { 0 };
        let reports = self.reports.as_ref();
        if let Some(reports) = reports {
            let registered = self.registrar.as_ref().map(Registrar::routes).unwrap_or_default();
            self.obstacle = readiness::obstacle(report, reports, &registered);
        }
        // Only a replica with nothing wrong may give up on asking whether a peer does better.
        let may_give_up =
            self.failed_rounds >= PATIENCE && (reports.is_some() || local.impaired.is_empty());
        let is_informed = has_read
            && reports.is_some()
            && self.registrar.as_ref().is_none_or(Registrar::has_joined);
        let is_trusted = match (&local.signer, &self.view.trusted) {
            (Some(signer), Some(trusted)) if self.view.registered.is_some() => {
                trusted.contains(signer)
            }
            _ => true,
        };
        let unready = if !local.has_certificate {
            let why = errors.get(status::CERTIFICATE).map(|why| format!(": {why}"));
            Some(format!("it has no certificate yet{}", why.unwrap_or_default()))
        } else if !is_informed && !may_give_up {
            Some("it has not heard from the cluster yet".to_owned())
        } else if !is_trusted {
            Some("the API server does not trust its certificate's CA yet".to_owned())
        } else {
            self.obstacle.clone()
        };
        match &unready {
            None => self.ready_since = Some(Instant::now()),
            Some(why) if unready != self.view.unready => info!("not ready: {why}"),
            Some(_) => {}
        }
        self.view.unready = unready;
    }
}
