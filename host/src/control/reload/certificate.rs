//! Keeping the served certificate in step with its files or its Secret.

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use prometheus_client::metrics::counter::Counter;
use tracing::{info, warn};

use super::{context::ReloadContext, outcomes::ReloadKind, tls::Clients, trigger::Trigger};
use crate::{
    control::{
        certificate::{Ca, Candidate, Handover, Identity, Pem, PemError},
        supervisor::Task,
    },
    kube::ServerClock,
};

#[derive(Clone)]
pub enum CertificateSource {
    Files {
        cert: PathBuf,
        key: PathBuf,
        /// The file of CAs to publish, and the name that the API server calls the host by.
        published: Option<(PathBuf, String)>,
    },
    /// The one that the cluster's replicas share.
    Secret,
    /// A certificate that nobody trusts, for trying the host out on loopback.
    Throwaway,
}

pub struct CertificateReloader {
    context: ReloadContext,
    trigger: Trigger,
    source: CertificateSource,
    client_ca: Option<PathBuf>,
    clients: Clients,
    handover: Handover,
    installed: Option<Identity>,
    rotations: Counter,
    /// `None` with no cluster.
    clock: Option<ServerClock>,
}

impl Task for CertificateReloader {
    const NAME: &str = "certificate";

    async fn run(&mut self, restarted: bool) {
        self.trigger.rescan(restarted);
        loop {
            let was_waiting = self.handover.is_waiting();
            let has_changed = !self.trigger.changes(true).await.is_empty();
            let error =
                if has_changed { self.read_files(self.now().await).await.err() } else { None };
            self.serve(has_changed);
            if has_changed {
                self.context.outcomes.note(ReloadKind::Tls, error.map(|error| error.to_string()));
            }
            if self.handover.is_waiting() && !was_waiting {
                info!("a new certificate is waiting for its CA to be published, or to be valid");
            }
        }
    }
}

impl CertificateReloader {
    /// Fails if the files are not usable now; later, that only keeps the last good ones.
    pub async fn start(
        context: ReloadContext,
        trigger: Trigger,
        source: CertificateSource,
        client_ca: Option<PathBuf>,
        overlap: Duration,
        clock: Option<ServerClock>,
    ) -> anyhow::Result<Self> {
        let rotations = Counter::default();
        let help = "Times that this replica changed certificate";
        context.state.registry.lock().register("certificate_rotations", help, rotations.clone());
        let (clients, mut handover) = (Clients::anyone(), Handover::new(overlap));
        let mut files = Vec::from_iter(client_ca.clone());
        match &source {
            CertificateSource::Files { cert, key, published } => {
                files.extend(
                    [cert, key].into_iter().chain(published.iter().map(|it| &it.0)).cloned(),
                );
            }
            CertificateSource::Secret => {}
            CertificateSource::Throwaway => handover.offer(throwaway()?),
        }
        trigger.watch(files).await;
        let mut this = Self {
            context,
            trigger,
            source,
            client_ca,
            clients,
            handover,
            installed: None,
            rotations,
            clock,
        };
        // The API server may be away, so the start waits for its clock only to avoid a refusal.
        if this.read_files(Timestamp::now()).await.is_err() {
            this.read_files(this.now().await).await?;
        }
        this.serve(false);
        Ok(this)
    }

    /// The API server's time, or this machine's if that has never been read.
    async fn now(&self) -> Timestamp {
        let Some(clock) = &self.clock else { return Timestamp::now() };
        clock.now().await.ok().or_else(|| clock.estimate()).unwrap_or_else(Timestamp::now)
    }

    /// Takes up whichever of the certificate and the client CA is sound.
    async fn read_files(&mut self, now: Timestamp) -> Result<(), PemError> {
        let (source, client_ca) = (self.source.clone(), self.client_ca.clone());
        let read = self.trigger.with(move |_| {
            let clients =
                client_ca.map(|file| Clients::signed_by(&Pem::read("--tls-client-ca", &file)?));
            (source.read(now), clients.transpose())
        });
        let (offer, clients) = read.await;
        let offer = offer.map(|offer| offer.into_iter().for_each(|it| self.handover.offer(it)));
        offer.and(clients.map(|clients| clients.into_iter().for_each(|it| self.clients = it)))
    }

    fn serve(&mut self, files_changed: bool) {
        let cluster = self.context.cluster.borrow();
        if let Some(offer) = &cluster.offer {
            self.handover.offer(offer.clone());
        }
        let clock = self.clock.as_ref().and_then(ServerClock::estimate);
        self.handover.advance(Instant::now(), clock, cluster.trusted.as_ref());
        drop(cluster);

        let Some(Candidate { identity, signer, .. }) = self.handover.serving() else { return };
        let is_new = self.installed.as_ref() != Some(identity);
        if is_new || files_changed {
            self.context.state.tls.store(Some(Arc::new(self.clients.served(identity))));
        }
        if is_new && self.installed.replace(identity.clone()).is_some() {
            self.rotations.inc();
            info!(expires = %identity.not_after, "serving a new certificate");
        }
        self.context.announce(|served| {
            (served.has_certificate, served.signer, served.cas) =
                (true, signer.clone(), self.handover.cas());
        });
    }
}

impl CertificateSource {
    /// `None` if it is not in files.
    pub fn read(&self, now: Timestamp) -> Result<Option<Candidate>, PemError> {
        let Self::Files { cert, key, published } = self else { return Ok(None) };
        let cert = Pem::read("--tls-cert", cert)?;
        let identity = Identity::parse(&cert, &Pem::read("--tls-key", key)?)?;
        if identity.not_after < now {
            return Err(cert.error(format!("the certificate expired at {}", identity.not_after)));
        }
        let Some((bundle, host)) = published else {
            return Ok(Some(Candidate { identity, signer: None, cas: Vec::new() }));
        };
        if !identity.is_for(host) {
            return Err(cert
                .error(format!("the certificate is not for {host}, which the API server calls")));
        }
        let bundle = Pem::read("--ca-bundle", bundle)?;
        let cas = Ca::parse_all(&bundle)?;
        let unsigned = || bundle.error(format!("holds no CA that signed {}", cert.origin));
        let signer = identity.signer(&cas).ok_or_else(unsigned)?.clone();
        Ok(Some(Candidate { identity, signer: Some(signer), cas }))
    }
}

fn throwaway() -> anyhow::Result<Candidate> {
    warn!("serving a self-signed certificate, which no API server trusts; see --tls-cert");
    let made =
        rcgen::generate_simple_self_signed(["localhost".to_owned(), "127.0.0.1".to_owned()])?;
    let pem = |text: String| Pem::new("the self-signed certificate", text);
    let identity = Identity::parse(&pem(made.cert.pem()), &pem(made.signing_key.serialize_pem()))?;
    Ok(Candidate { identity, signer: None, cas: Vec::new() })
}
