//! Getting a module from the cache or its registry, with its signature checked either way.
//!
//! The registry is contacted only for what the cache lacks.

use std::{sync::Arc, time::Duration};

use wadmit_core::config::Pull;
use wadmit_memory::{Charge, Purpose, budget};
use wadmit_sandbox::{Cache, EntryKind, LoadError, ModuleFile, blocking, room_to_load};

use super::{
    error::PullError,
    layout::{self, LAYER_BYTES},
    signature::{self, Signature, Trust},
    tags::{TagLease, Tags},
    turns::Turns,
};
use crate::{
    lookup::Lookups,
    net::Charged,
    registry::{Client, Manifest, RegistryError, Session, digest_of, docker_login, read_ca},
};

/// For the whole of one pull. A registry that goes silent is given up on much sooner.
const PULL_TIME: Duration = Duration::from_secs(300);

type Result<T> = std::result::Result<T, PullError>;

pub struct Puller {
    /// Where pull Secrets are read.
    lookups: Lookups,
    cache: Option<Arc<Cache>>,
    tags: Tags,
    turns: Turns,
    /// A server logs in only as its config says.
    uses_docker_login: bool,
}

pub struct Pulled {
    /// Of the manifest.
    pub digest: String,
    content: Content,
}

enum Content {
    /// So that a module which waits for its turn to compile holds no memory.
    Cached {
        cache: Arc<Cache>,
        key: String,
        bytes: usize,
    },
    Held {
        wasm: Vec<u8>,
        _memory: Charge,
    },
}

impl Pulled {
    /// About the memory that [`read`](Self::read) takes.
    pub fn reading_bytes(&self) -> usize {
        match &self.content {
            Content::Cached { bytes, .. } => 2 * bytes,
            Content::Held { wasm, .. } => wasm.len(),
        }
    }

    /// This blocks.
    pub fn read(&self) -> std::result::Result<ModuleFile, LoadError> {
        match &self.content {
            Content::Cached { cache, key, .. } => {
                let gone = || LoadError::Unavailable("it has just left the cache".into());
                ModuleFile::new(&cache.get(EntryKind::Pulled, key).ok_or_else(gone)?)
            }
            Content::Held { wasm, .. } => ModuleFile::new(wasm),
        }
    }
}

impl Puller {
    /// For a command, which resolves each tag once in its run and can use Docker's login.
    pub fn new(lookups: Lookups, cache: Option<Arc<Cache>>) -> Self {
        let (tags, turns) = (Tags::for_one_run(cache.clone()), Turns::default());
        Self { lookups, cache, tags, turns, uses_docker_login: true }
    }

    /// For a command that is about what the registry holds now.
    pub fn direct() -> Self {
        Self::new(Lookups::none(), None)
    }

    /// For a server, which resolves each tag once for each config, together with its peers.
    pub(crate) fn serving(
        lookups: Lookups,
        cache: Option<Arc<Cache>>,
        peers: Option<TagLease>,
    ) -> Self {
        let tags = Tags::for_each_config(cache.clone(), peers);
        Self { tags, uses_docker_login: false, ..Self::new(lookups, cache) }
    }

    pub async fn pull(&self, pull: &Pull, team: Option<&str>) -> Result<Pulled> {
        let mut attempt = Attempt { puller: self, pull, team, session: None };
        let pulled = tokio::time::timeout(PULL_TIME, attempt.run()).await;
        let pulled = pulled.map_err(|_| RegistryError::TimedOut)??;
        let module = pull.reference.pinned_to(&pulled.digest).to_string();
        match attempt.session {
            Some(_) => tracing::info!(module, "pulled a module"),
            None => tracing::info!(module, "took a pulled module from the cache"),
        }
        Ok(pulled)
    }

    /// The digest that a pull of a tag has come to.
    pub fn resolved(&self, pull: &Pull) -> Option<String> {
        self.tags.known(pull)
    }

    /// Makes no request of the registry.
    pub(super) async fn connect(&self, Pull { reference, source, .. }: &Pull) -> Result<Session> {
        let (host, repository) = (reference.host.clone(), &reference.repository);
        let from_secret = match &source.auth_secret {
            Some(secret) => self.lookups.login(secret, &host, repository).await.map(Some),
            None => Ok(None),
        };
        let (source, uses_docker_login) = (source.clone(), self.uses_docker_login);
        let prepare = move || {
            let login = match from_secret {
                Ok(Some(login)) => Some(login),
                _ if uses_docker_login => docker_login(&host),
                other => other.map_err(PullError::Secret)?,
            };
            let ca = source.ca_file.as_deref().map(read_ca).transpose()?;
            Result::Ok((Client::new(&host, &source.auth_hosts, ca.as_deref())?, login))
        };
        let (client, login) = blocking(prepare).await?;
        Ok(Session::new(&client, repository, login))
    }
}

struct Attempt<'a> {
    puller: &'a Puller,
    pull: &'a Pull,
    team: Option<&'a str>,
    session: Option<Session>,
}

impl Attempt<'_> {
    async fn run(&mut self) -> Result<Pulled> {
        let (tags, pull) = (&self.puller.tags, self.pull);
        if let Some(digest) = &pull.reference.digest {
            return self.by_digest(digest).await;
        }
        let record = tags.read(pull).await?;
        let digest = match record.decided {
            Some(digest) => digest,
            None => self.resolve(record.latest).await?,
        };
        // Only what has passed is agreed on, so that a tag can still be mended or signed.
        let pulled = self.by_digest(&digest).await?;
        let agreed = tags.agree(pull, &digest).await?;
        if agreed == digest { Ok(pulled) } else { self.by_digest(&agreed).await }
    }

    /// What the tag means now, or if the registry cannot say, what it meant last.
    async fn resolve(&mut self, latest: Option<String>) -> Result<String> {
        let reference = &self.pull.reference;
        let tag = reference.tag.as_deref().expect("it has no digest");
        let now = async { Result::Ok(self.session().await?.manifest(tag).await?) };
        match (now.await, latest) {
            (Ok((_, manifest)), _) => Ok(digest_of(manifest.as_bytes())),
            (Err(PullError::Registry(cause)), Some(digest))
                if cause.is_outage() || matches!(cause, RegistryError::Throttled { .. }) =>
            {
                let module = reference.pinned_to(&digest).to_string();
                tracing::warn!(module, %cause, "cannot resolve a tag, so it keeps its last digest");
                Ok(digest)
            }
            (Err(error), _) => Err(error),
        }
    }

    async fn by_digest(&mut self, digest: &str) -> Result<Pulled> {
        let reference = &self.pull.reference;
        let key = format!("{}/{}@{digest}", reference.host, reference.repository);
        self.verify(digest, format!("the signature of {key}")).await?;
        let content = match self.cached(key.clone()).await? {
            Some(content) => content,
            None => self.download(digest, key).await?,
        };
        Ok(Pulled { digest: digest.into(), content })
    }

    /// A signature from the cache is checked again, since whom the config trusts may have changed.
    async fn verify(&mut self, digest: &str, key: String) -> Result<()> {
        let Some(verify) = self.pull.source.verify.clone() else { return Ok(()) };
        let (cache, wanted) = (self.puller.cache.clone(), key.clone());
        let read = move || {
            let kept = cache.and_then(|cache| cache.get(EntryKind::Pulled, &wanted));
            let kept = kept.and_then(|json| serde_json::from_slice::<Signature>(&json).ok());
            Result::Ok((Trust::read(&verify)?, kept))
        };
        let (trust, kept) = blocking(read).await?;
        if kept.is_some_and(|kept| trust.check(&kept, digest).is_ok()) {
            return Ok(());
        }
        let found = signature::find(self.session().await?, digest, &trust).await??;
        if let Some(cache) = self.puller.cache.clone() {
            let json = serde_json::json!(found).to_string();
            blocking(move || Result::Ok(cache.put(EntryKind::Pulled, &key, &[json.as_bytes()])))
                .await?;
        }
        Ok(())
    }

    async fn cached(&self, key: String) -> Result<Option<Content>> {
        let Some(cache) = self.puller.cache.clone() else { return Ok(None) };
        let (from, wanted) = (cache.clone(), key.clone());
        let size = blocking(move || Result::Ok(from.size(EntryKind::Pulled, &wanted))).await?;
        let Some(bytes) = size else { return Ok(None) };
        let _memory = room_to_load(bytes).await?;
        let is_whole = move || {
            Ok(cache.get(EntryKind::Pulled, &key).map(|_| Content::Cached { cache, key, bytes }))
        };
        blocking(is_whole).await
    }

    async fn download(&mut self, digest: &str, key: String) -> Result<Content> {
        let Self { puller, pull, team, .. } = *self;
        let session = self.session().await?;
        let mut manifest = session.manifest_by_digest(digest).await?;
        if let Manifest::Index { manifests, .. } = &manifest {
            manifest = session.manifest_by_digest(&layout::entry(manifests)?.digest).await?;
        }
        let Manifest::Image { layers, .. } = manifest else {
            return Err(PullError::NoModule("it is an index of indexes"));
        };
        let layer = layout::layer(&layers)?;
        if layer.size > LAYER_BYTES {
            return Err(LoadError::TooLarge.into());
        }
        let _turn = puller.turns.take(team, &pull.reference.host, layer.size).await;
        let layer = session.blob(&layer.digest, layer.size).await.map_err(|error| match error {
            RegistryError::TooLarge(_) => {
                RegistryError::Protocol("a layer is larger than its manifest says")
            }
            other => other,
        })?;
        let layer =
            layer.ok_or(RegistryError::Protocol("the registry lacks the module's layer"))?;
        let (module, cache) = (layout::module(layer).await?, puller.cache.clone());
        blocking(move || {
            let Charged { bytes: wasm, memory: _loading } = module;
            if let Some(cache) = cache.filter(|it| it.put(EntryKind::Pulled, &key, &[&wasm])) {
                return Ok(Content::Cached { cache, key, bytes: wasm.len() });
            }
            // Charged as a load, it could keep its own compilation waiting.
            let mut memory = budget().charge(Purpose::Modules);
            memory.try_grow_to(wasm.capacity()).map_err(PullError::NoMemory)?;
            Ok(Content::Held { wasm, _memory: memory })
        })
        .await
    }

    async fn session(&mut self) -> Result<&mut Session> {
        let session = match self.session.take() {
            Some(session) => session,
            None => self.puller.connect(self.pull).await?,
        };
        Ok(self.session.insert(session))
    }
}
