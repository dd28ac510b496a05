//! What each tag means for each config. The first answer stands, so that every replica runs the same
//! bytes and a config that is rolled back gets the bytes that it had.

mod lease;
pub(super) mod record;

use std::sync::Arc;

pub use lease::TagLease;
use parking_lot::Mutex;
use record::Record;
use wadmit_core::config::{ConfigVersion, Pull};
use wadmit_sandbox::{Cache, EntryKind, blocking};

use super::error::PullError;

const CACHE_KEY: &str = "tags";

pub(super) struct Tags {
    /// What this process has agreed to.
    own: Arc<Mutex<Record>>,
    /// Has what earlier processes here agreed to.
    cache: Option<Arc<Cache>>,
    /// Has the last word, whenever it can be read.
    peers: Option<TagLease>,
    /// Stands for every config in a command's run, so that the next run asks the registry again.
    run: Option<ConfigVersion>,
}

pub(super) struct Resolutions {
    /// The tag's digest for this config.
    pub decided: Option<String>,
    /// The last that it had for any.
    pub latest: Option<String>,
}

impl Tags {
    pub fn for_each_config(cache: Option<Arc<Cache>>, peers: Option<TagLease>) -> Self {
        Self { own: Arc::default(), cache, peers, run: None }
    }

    pub fn for_one_run(cache: Option<Arc<Cache>>) -> Self {
        let run = ConfigVersion { file: String::new(), sha256: format!("{:x}", fastrand::u64(..)) };
        Self { run: Some(run), ..Self::for_each_config(cache, None) }
    }

    pub fn known(&self, pull: &Pull) -> Option<String> {
        self.own.lock().find(&pull.reference, self.config(pull))
    }

    pub async fn read(&self, pull: &Pull) -> Result<Resolutions, PullError> {
        let (reference, config, cache) = (&pull.reference, self.config(pull), self.cache.clone());
        let kept = blocking(move || Ok::<_, PullError>(kept(cache.as_deref()))).await?;
        let local = self.known(pull).or_else(|| kept.find(reference, config));
        let shared = match &self.peers {
            Some(peers) => peers.read().await,
            None => Ok(Record::default()),
        };
        let shared = if local.is_some() { shared.unwrap_or_default() } else { shared? };
        let latest = [&shared, &*self.own.lock(), &kept].iter().find_map(|it| it.latest(reference));
        Ok(Resolutions { decided: shared.find(reference, config).or(local), latest })
    }

    /// Proposes `digest`, and returns the one that stands.
    pub async fn agree(&self, pull: &Pull, digest: &str) -> Result<String, PullError> {
        let (reference, config) = (pull.reference.clone(), self.config(pull).clone());
        let shared = match &self.peers {
            Some(peers) => Some(peers.agree(&reference, &config, digest).await),
            None => None,
        };
        let (own, cache, digest) = (self.own.clone(), self.cache.clone(), digest.to_owned());
        blocking(move || {
            let (mut own, mut kept) = (own.lock(), kept(cache.as_deref()));
            let local = own.find(&reference, &config).or_else(|| kept.find(&reference, &config));
            let agreed = match shared {
                Some(shared) => shared.or_else(|error| local.ok_or(error))?,
                None => local.unwrap_or(digest),
            };
            own.set(&reference, &config, &agreed);
            kept.set(&reference, &config, &agreed);
            if let Some(cache) = cache {
                cache.put(EntryKind::Pulled, CACHE_KEY, &[kept.to_json().as_bytes()]);
            }
            Ok(agreed)
        })
        .await
    }

    fn config<'a>(&'a self, pull: &'a Pull) -> &'a ConfigVersion {
        self.run.as_ref().unwrap_or(&pull.config)
    }
}

fn kept(cache: Option<&Cache>) -> Record {
    let json = cache.and_then(|cache| cache.get(EntryKind::Pulled, CACHE_KEY));
    Record::from_json(&json.unwrap_or_default())
}
