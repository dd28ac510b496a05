//! Asking a granted registry about an image.

mod credentials;
mod hosts;
mod image;
mod reference;
mod session;
mod stand_ins;

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use reqwest::Certificate;
use rustls::pki_types::{CertificateDer, pem::PemObject};
pub(super) use stand_ins::StandIns;
use wadmit_core::{
    config::RegistryGrant,
    lookup::{LookupResult, Miss, malformed},
};

use self::{
    hosts::Hosts,
    image::Image,
    reference::Reference,
    session::{Session, Trouble},
};
use super::{
    Error,
    feed::Feed,
    flights::{Bounds, Flights, Landed},
    status::{GrantStatus, State},
};
use crate::net::with_causes;

const BOUNDS: Bounds = Bounds { rate: 20.0, running: 16, remembered_bytes: 16 << 20 };
/// For all the requests of one fetch together.
const FETCH_TIME: Duration = Duration::from_secs(10);
const KEEP_TAG: Duration = Duration::from_secs(120);
const KEEP_DIGEST: Duration = Duration::from_secs(600);
/// So that a registry slower than a plugin's patience does not change its answers at each expiry.
const GRACE: Duration = Duration::from_secs(600);
const KEEP_NOT_FOUND: Duration = Duration::from_secs(30);
const KEEP_FAILURE: Duration = Duration::from_secs(5);

pub(super) struct Registry {
    pub grant: RegistryGrant,
    /// Holds the one Secret that the grant names. No guest's query reaches it.
    pub secret: Option<Arc<Feed>>,
    hosts: Hosts,
    /// An error here, such as a system with no CAs, fails lookups rather than the plugin's load.
    client: Result<reqwest::Client, String>,
    /// Where there are any, the registry is never contacted.
    stand_ins: Option<Arc<StandIns>>,
    images: Flights<Reference, LookupResult<Arc<Image>>>,
    last_failure: Mutex<Option<String>>,
    paused_until: Mutex<Instant>,
}

pub(super) fn granted<'a>(
    registries: &'a [Arc<Registry>],
    host: &str,
) -> Option<&'a Arc<Registry>> {
    let host = hosts::canonical(host);
    registries.iter().find(|registry| registry.hosts.name == host)
}

pub(super) async fn answer(
    registries: &[Arc<Registry>],
    image: &str,
    with_manifest: bool,
    until: Instant,
) -> LookupResult<Arc<str>> {
    let not_granted = |what: &str| {
        Miss::NotGranted.because(format!("this plugin's registries do not grant {what}"))
    };
    if registries.is_empty() {
        return Err(not_granted("any host"));
    }
    let reference = Reference::parse(image).map_err(malformed)?;
    let registry = granted(registries, &reference.host);
    let registry = registry.ok_or_else(|| not_granted(&reference.host))?;
    let image = match &registry.stand_ins {
        Some(images) => images.get(&reference)?,
        None => {
            let fetch = || registry.clone().fetch(reference.clone());
            let found = registry.images.get(reference.clone(), until, fetch).await;
            found.map_err(|missed| Miss::Unavailable.because(missed.describe("the registry")))??
        }
    };
    Ok(image.to_json(with_manifest))
}

/// The file's bytes, once they are known to hold certificates.
pub(super) fn read_ca(file: &Path) -> Result<Vec<u8>, Error> {
    let failed = |cause: String| Error::CaFile { file: file.into(), cause };
    let pem = std::fs::read(file).map_err(|error| failed(error.to_string()))?;
    let certificates = CertificateDer::pem_slice_iter(&pem).map_while(Result::ok);
    match rustls::RootCertStore::empty().add_parsable_certificates(certificates) {
        (1.., 0) => Ok(pem),
        _ => Err(failed("expected PEM certificates".into())),
    }
}

impl Registry {
    pub fn new(
        grant: RegistryGrant,
        ca: Option<&[u8]>,
        secret: Option<Arc<Feed>>,
        stand_ins: Option<Arc<StandIns>>,
    ) -> Self {
        // The parser compiles a large expression when first used: better now than in a request.
        let _ = Reference::parse("a");
        let hosts = Hosts::new(&grant);
        let client = client(&hosts, ca).map_err(|error| with_causes(&error));
        let last_failure = Mutex::new(client.as_ref().err().cloned());
        Self {
            grant,
            secret,
            hosts,
            client,
            stand_ins,
            images: Flights::new(BOUNDS),
            paused_until: Mutex::new(Instant::now()),
            last_failure,
        }
    }

    async fn fetch(self: Arc<Self>, reference: Reference) -> Landed<LookupResult<Arc<Image>>> {
        let repository = &reference.repository;
        let until = Instant::now() + FETCH_TIME;
        let mut trouble = None;
        let fetch = async {
            if Instant::now() < *self.paused_until.lock() {
                return Err(
                    Miss::Unavailable.because("the registry answered 429 and asked for a pause")
                );
            }
            let client = self.client.as_ref().map_err(|cause| Miss::Unavailable.because(cause))?;
            let login = match &self.secret {
                Some(secret) => {
                    Some(credentials::read(secret, &self.hosts, repository, until).await?)
                }
                None => None,
            };
            let mut session = Session::new(client, &self.hosts, repository, login);
            let held = self.images.expired(&reference).and_then(Result::ok);
            let image = Image::fetch(&mut session, &reference, held).await;
            trouble = session.trouble;
            image
        };
        let value = tokio::time::timeout(FETCH_TIME, fetch).await.unwrap_or_else(|_| {
            Err(Miss::Unavailable.because("the registry did not answer in time"))
        });
        let failure = value.as_ref().err().filter(|error| error.miss == Miss::Unavailable);
        if let Some(Trouble::Throttled(pause)) = &trouble {
            *self.paused_until.lock() = Instant::now() + *pause;
        }
        let failure = failure.filter(|_| !matches!(trouble, Some(Trouble::Repository)));
        self.note(failure.map(|error| error.message.clone()));
        let keep = match &value {
            Ok(_) if reference.digest().is_some() => KEEP_DIGEST,
            Ok(_) => KEEP_TAG,
            Err(_) if failure.is_some() => KEEP_FAILURE,
            Err(_) => KEEP_NOT_FOUND,
        };
        let grace = if value.is_ok() { GRACE } else { Duration::ZERO };
        Landed { keep, grace, bytes: value.as_deref().map_or(0, Image::bytes), value }
    }

    /// Logs a change between failing and answering. A cause names no image, URL or credential.
    fn note(&self, failure: Option<String>) {
        let (mut last, host) = (self.last_failure.lock(), &self.grant.host);
        match (&*last, &failure) {
            (None, Some(cause)) => tracing::warn!(host, cause, "registry lookups are failing"),
            (Some(_), None) => tracing::info!(host, "registry lookups work again"),
            _ => {}
        }
        *last = failure;
    }

    pub fn fetches(&self) -> u64 {
        self.images.started()
    }

    pub fn status(&self) -> GrantStatus {
        let failure = self.last_failure.lock().clone();
        GrantStatus {
            grant: self.grant.host.clone(),
            namespace: None,
            name: None,
            state: if failure.is_some() { State::Unavailable } else { State::Ready },
            message: failure.unwrap_or_default(),
            objects: 0,
            stale_seconds: 0,
        }
    }
}

fn client(hosts: &Hosts, ca: Option<&[u8]>) -> reqwest::Result<reqwest::Client> {
    crate::crypto::install();
    let builder = reqwest::Client::builder()
        .user_agent(concat!("wadmit/", env!("CARGO_PKG_VERSION")))
        // The session follows them itself, to hold each against the grant.
        .redirect(reqwest::redirect::Policy::none())
        .tls_certs_merge(ca.map(Certificate::from_pem_bundle).transpose()?.unwrap_or_default());
    if hosts.is_local() { builder.no_proxy() } else { builder }.build()
}
