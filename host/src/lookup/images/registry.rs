//! Asking a granted registry about an image, and remembering what it said.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use wadmit_core::{
    config::RegistryGrant,
    lookup::{ImageParts, LookupError, LookupResult, Miss, Signers, malformed},
    oci::canonical_host,
};

use super::{image::Image, signatures, stand_ins::StandIns};
use crate::{
    lookup::{
        single_flight::{Bounds, FetchError, Fetched, SingleFlight},
        status::{GrantState, GrantStatus},
        watched::WatchedResource,
    },
    modules::signature::Root,
    registry::{Client, Login, Reference, RegistryError, Session, login},
};

const BOUNDS: Bounds = Bounds { rate: 20.0, running: 16, remembered_bytes: 16 << 20 };
/// For all the requests of one fetch together.
const FETCH_TIME: Duration = Duration::from_secs(10);
const KEEP_TAG: Duration = Duration::from_secs(120);
const KEEP_DIGEST: Duration = Duration::from_secs(600);
/// So that a registry slower than a plugin's patience does not change its answers at each expiry.
const GRACE: Duration = Duration::from_secs(600);
/// As in Kubewarden.
const KEEP_SIGNED: Duration = Duration::from_secs(60);
const KEEP_NOT_FOUND: Duration = Duration::from_secs(30);
const KEEP_FAILURE: Duration = Duration::from_secs(5);

pub(in crate::lookup) struct GrantedRegistry {
    pub grant: RegistryGrant,
    /// Holds the one Secret that the grant names. No guest's query reaches it.
    pub secret: Option<Arc<WatchedResource>>,
    /// As images name it.
    host: String,
    /// An error here, such as a system with no CAs, fails lookups rather than the plugin's load.
    client: Result<Client, RegistryError>,
    /// Where there are any, the registry is never contacted.
    stand_ins: Option<Arc<StandIns>>,
    /// By reference, and by whether the config is wanted.
    images: SingleFlight<(Reference, bool), LookupResult<Arc<Image>>>,
    /// `None` for the public one.
    root: Option<Root>,
    /// By the digest of the query.
    signatures: SingleFlight<String, LookupResult<Arc<str>>>,
    last_failure: Mutex<Option<String>>,
    paused_until: Mutex<Instant>,
}

pub(in crate::lookup) fn granted<'a>(
    registries: &'a [Arc<GrantedRegistry>],
    host: &str,
) -> Option<&'a Arc<GrantedRegistry>> {
    let host = canonical_host(host);
    registries.iter().find(|registry| registry.host == host)
}

/// The granted registry that holds `image`.
pub(in crate::lookup) fn locate<'a>(
    registries: &'a [Arc<GrantedRegistry>],
    image: &str,
) -> LookupResult<(&'a Arc<GrantedRegistry>, Reference)> {
    let not_granted = |what: &str| {
        Miss::NotGranted.because(format!("this plugin's registries do not grant {what}"))
    };
    if registries.is_empty() {
        return Err(not_granted("any host"));
    }
    let reference = Reference::parse(image).map_err(malformed)?;
    let registry = granted(registries, &reference.host);
    Ok((registry.ok_or_else(|| not_granted(&reference.host))?, reference))
}

pub(in crate::lookup) async fn answer(
    registries: &[Arc<GrantedRegistry>],
    image: &str,
    wanted: ImageParts,
    until: Instant,
) -> LookupResult<Arc<str>> {
    let (registry, reference) = locate(registries, image)?;
    let image = match &registry.stand_ins {
        Some(images) => images.get(&reference)?,
        None => {
            let key = (reference, wanted.config);
            let fetch = || registry.clone().fetch(key.clone());
            let found = registry.images.get(key.clone(), until, fetch).await;
            found.map_err(|error| error.of("the registry"))??
        }
    };
    Ok(image.to_json(wanted))
}

impl GrantedRegistry {
    pub fn new(
        grant: RegistryGrant,
        ca: Option<&[u8]>,
        root: Option<Root>,
        secret: Option<Arc<WatchedResource>>,
        stand_ins: Option<Arc<StandIns>>,
    ) -> Self {
        let client = Client::new(&grant.host, &grant.auth_hosts, ca);
        let last_failure = Mutex::new(client.as_ref().err().map(ToString::to_string));
        Self {
            host: canonical_host(&grant.host),
            grant,
            secret,
            client,
            stand_ins,
            images: SingleFlight::new(BOUNDS),
            root,
            signatures: SingleFlight::new(BOUNDS),
            paused_until: Mutex::new(Instant::now()),
            last_failure,
        }
    }

    /// The digest of the image, if it is signed as `wanted`. `key` is the same for the same query.
    pub async fn signatures(
        self: &Arc<Self>,
        reference: Reference,
        wanted: Signers,
        key: String,
        until: Instant,
    ) -> LookupResult<Arc<str>> {
        if self.stand_ins.is_some() {
            let why =
                "signatures are checked only in a registry, and objects stand in for this one";
            return Err(Miss::Unavailable.because(why));
        }
        let found =
            self.signatures.get(key, until, || self.clone().verify(reference, wanted)).await;
        found.map_err(|error| error.of("the registry"))?
    }

    async fn verify(
        self: Arc<Self>,
        image: Reference,
        wanted: Signers,
    ) -> Fetched<LookupResult<Arc<str>>> {
        let (value, keep) = match signatures::trusts(&wanted, self.root.as_ref()) {
            Ok(trusts) => {
                let verify = |session| signatures::verify(session, &image, &trusts);
                match self.in_session(&image, verify).await {
                    Ok(Ok(signed)) => (Ok(signed), KEEP_SIGNED),
                    // An image is often signed just after it has been pushed.
                    Ok(Err(unsigned)) => (Err(unsigned), KEEP_FAILURE),
                    Err((error, keep)) => (Err(error), keep),
                }
            }
            Err(error) => (Err(error), Duration::ZERO),
        };
        // A tag may have moved to an image that nobody has signed.
        let grace = if value.is_ok() && image.digest().is_some() { GRACE } else { Duration::ZERO };
        let bytes = value.as_ref().map_or_else(|error| error.message.len(), |it| it.len());
        Fetched { value, keep, grace, bytes }
    }

    async fn fetch(self: Arc<Self>, key: (Reference, bool)) -> Fetched<LookupResult<Arc<Image>>> {
        let (reference, with_config) = &key;
        let held = self.images.expired(&key).and_then(Result::ok);
        let fetch = |mut session| async move {
            Image::fetch(&mut session, reference, *with_config, held).await
        };
        let (value, keep, grace) = match self.in_session(reference, fetch).await {
            Ok(image) if reference.digest().is_some() => (Ok(image), KEEP_DIGEST, GRACE),
            Ok(image) => (Ok(image), KEEP_TAG, GRACE),
            Err((error, keep)) => (Err(error), keep, Duration::ZERO),
        };
        Fetched { keep, grace, bytes: value.as_deref().map_or(0, Image::bytes), value }
    }

    /// Does `work` in the image's repository. An error comes with the time for which to remember it.
    async fn in_session<T, F: Future<Output = Result<T, RegistryError>>>(
        &self,
        reference: &Reference,
        work: impl FnOnce(Session) -> F,
    ) -> Result<T, (LookupError, Duration)> {
        let mut is_closed = false;
        let fetch = async {
            if Instant::now() < *self.paused_until.lock() {
                return Err(
                    Miss::Unavailable.because("the registry answered 429 and asked for a pause")
                );
            }
            let client = self.client.as_ref().map_err(Clone::clone)?;
            let login = match &self.secret {
                Some(secret) => Some(login_in(secret, &self.host, &reference.repository).await?),
                None => None,
            };
            let result = work(Session::new(client, &reference.repository, login)).await;
            if let Err(RegistryError::Throttled { pause, .. }) = result {
                *self.paused_until.lock() = Instant::now() + pause;
            }
            is_closed = matches!(result, Err(RegistryError::RepositoryClosed { .. }));
            Ok(result?)
        };
        let value = tokio::time::timeout(FETCH_TIME, fetch).await;
        let value = value.unwrap_or_else(|_| Err(FetchError::TimedOut.of("the registry")));
        // One closed repository is no failure of the registry.
        let failure = value.as_ref().err().filter(|e| e.miss == Miss::Unavailable && !is_closed);
        self.log_change(failure.map(ToString::to_string));
        let keep = if failure.is_some() { KEEP_FAILURE } else { KEEP_NOT_FOUND };
        value.map_err(|error| (error, keep))
    }

    /// Logs a change between failing and answering. A cause names no image, URL or credential.
    fn log_change(&self, failure: Option<String>) {
        let (mut last, host) = (self.last_failure.lock(), &self.grant.host);
        match (&*last, &failure) {
            (None, Some(cause)) => tracing::warn!(host, cause, "registry lookups are failing"),
            (Some(_), None) => tracing::info!(host, "registry lookups work again"),
            _ => {}
        }
        *last = failure;
    }

    pub fn fetches(&self) -> u64 {
        self.images.started() + self.signatures.started()
    }

    pub fn status(&self) -> GrantStatus {
        let failure = self.last_failure.lock().clone();
        GrantStatus {
            grant: self.grant.host.clone(),
            namespace: None,
            name: None,
            state: if failure.is_some() { GrantState::Unavailable } else { GrantState::Ready },
            message: failure.unwrap_or_default(),
            objects: 0,
            stale_seconds: 0,
        }
    }
}

/// The login for a repository, from the one Secret that `secrets` holds.
pub(in crate::lookup) async fn login_in(
    secrets: &Arc<WatchedResource>,
    host: &str,
    repository: &str,
) -> LookupResult<Login> {
    let (scope, until) = (&secrets.scope, Instant::now() + FETCH_TIME);
    let failed = |cause: &dyn std::fmt::Display| {
        Miss::Unavailable.because(format!("Secret {scope}: {cause}"))
    };
    secrets.kind(until).await.map_err(|error| failed(&error))?;
    let name = scope.name.as_deref().unwrap_or_default();
    let secret = secrets.get(scope.namespace.as_deref(), name, None, until).await;
    let secret = secret.map_err(|error| failed(&error))?.ok_or_else(|| failed(&"not found"))?;
    login(&secret.json, host, repository).map_err(|error| failed(&error))
}

impl From<RegistryError> for LookupError {
    fn from(error: RegistryError) -> Self {
        let miss = match error {
            RegistryError::NotFound => Miss::NotFound,
            RegistryError::TooLarge(_) => Miss::TooLarge,
            _ => Miss::Unavailable,
        };
        miss.because(error.to_string())
    }
}
