//! The slow part of loading plugins: one background job for each module, each of its settings and
//! each set of grants. No job waits for another plugin's.

use std::{
    collections::HashMap,
    mem::take,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use wadmit_core::{
    config::{LookupGrant, Mode, Plugin, Pull, RegistryGrant, SettingsFiles},
    validate::module_stem,
};
use wadmit_sandbox::{Engine, Job, LoadError, Module, Program, Spec};

use super::settings_files;
use crate::{
    lookup::{Access, Lookups},
    modules::Puller,
};

/// Asking a registry that is down costs little, and a replica may be unready until it is back.
const FIRST_PULL_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PULL_PAUSE: Duration = Duration::from_secs(30);

/// Where a module's bytes come from.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Origin {
    path: PathBuf,
    sha256: Option<String>,
    team: Option<String>,
    /// In place of reading `path`.
    pull: Option<Pull>,
}

impl Origin {
    fn reads_any_of(&self, files: &[PathBuf]) -> bool {
        match &self.pull {
            Some(pull) => pull.source.files().any(|file| files.contains(file)),
            None => files.contains(&crate::modules::locate(&self.path)),
        }
    }
}

/// A module or a program, with the digest of its manifest if it was pulled.
pub(super) type Versioned<T> = (Arc<T>, Option<Arc<str>>);

/// A module, its settings and its memory limit.
type ProgramKey = (Origin, String, SettingsFiles, usize);

/// With their team.
type Grants = (Vec<LookupGrant>, Vec<RegistryGrant>, Option<String>);

/// Results are kept while they are wanted, failures too, so nothing is done twice.
pub struct Loads {
    /// How long a plugin waits for the caches of new grants to fill. At first it does not.
    pub cache_wait: Duration,
    engine: Arc<Engine>,
    lookups: Lookups,
    puller: Arc<Puller>,
    next_pull: Instant,
    pull_pause: Duration,
    modules: HashMap<Origin, Job<Versioned<Module>>>,
    programs: HashMap<ProgramKey, Job<Versioned<Program>>>,
    caches: HashMap<Grants, Job<Option<Arc<Access>>>>,
}

impl Loads {
    pub(super) fn new(engine: Arc<Engine>, lookups: Lookups, puller: Arc<Puller>) -> Self {
        let (modules, programs, caches) = Default::default();
        Self {
            cache_wait: Duration::ZERO,
            engine,
            lookups,
            puller,
            next_pull: Instant::now(),
            pull_pause: FIRST_PULL_PAUSE,
            modules,
            programs,
            caches,
        }
    }

    /// Starts what these plugins need and has not been started, and stops or frees all else.
    pub fn want<'a>(&mut self, plugins: impl IntoIterator<Item = &'a Plugin>) {
        let (mut modules, mut programs, mut caches) =
            (take(&mut self.modules), take(&mut self.programs), take(&mut self.caches));
        for plugin in plugins {
            let module = self.modules.entry(origin(plugin)).or_insert_with_key(|origin| {
                modules
                    .remove(origin)
                    .unwrap_or_else(|| read(&self.engine, &self.puller, origin, None))
            });
            self.programs.entry(program_key(plugin)).or_insert_with_key(|key| {
                programs.remove(key).unwrap_or_else(|| {
                    let (engine, module, spec) =
                        (self.engine.clone(), module.clone(), spec(plugin));
                    let spec = settings_files::add(spec, plugin.settings_files.clone());
                    Job::spawn(async move {
                        let spec = spec.await?;
                        let (module, digest) = module.wait().await?;
                        Ok((Program::load(&engine, &module, &spec).await?, digest))
                    })
                })
            });
            self.caches.entry(grants(plugin)).or_insert_with_key(|grants| {
                caches
                    .remove(grants)
                    .unwrap_or_else(|| fill_caches(&self.lookups, plugin, self.cache_wait))
            });
        }
    }

    /// Reads the modules and settings in these files again. The next [`want`](Self::want) loads their plugins.
    pub fn reread(&mut self, files: &[PathBuf]) {
        self.programs.retain(|(origin, ..), _| !origin.reads_any_of(files));
        self.reread_where(|origin| origin.reads_any_of(files));
        self.programs
            .retain(|(_, _, read, _), _| read.values().all(|it| !files.contains(&it.path)));
    }

    /// The same for the plugins that failed, except those whose module is `being_written`: one
    /// that is cut off between two sections may be valid.
    pub fn retry(&mut self, being_written: &[PathBuf]) {
        let failed = self.programs.extract_if(|(origin, ..), job| {
            matches!(job.result(), Some(Err(_))) && !origin.reads_any_of(being_written)
        });
        let failed = Vec::from_iter(failed.map(|((origin, ..), _)| origin));
        self.reread_where(|origin| failed.contains(origin));
    }

    /// The same for the modules whose registry was down, if that is due. Returns whether it was.
    pub fn retry_pulls(&mut self) -> bool {
        let is_down = |job: &Job<_>| {
            matches!(job.result(), Some(Err(LoadError::Fetch { may_pass: true, .. })))
        };
        let down = self.modules.iter().filter(|(_, job)| is_down(job));
        let down = Vec::from_iter(down.map(|(origin, _)| origin.clone()));
        if down.is_empty() && self.running() == 0 {
            self.pull_pause = FIRST_PULL_PAUSE;
        }
        if down.is_empty() || self.next_pull > Instant::now() {
            return false;
        }
        self.next_pull = Instant::now() + self.pull_pause;
        self.pull_pause = LONGEST_PULL_PAUSE.min(2 * self.pull_pause);
        self.programs.retain(|(origin, ..), _| !down.contains(origin));
        self.reread_where(|origin| down.contains(origin));
        true
    }

    fn reread_where(&mut self, is_stale: impl Fn(&Origin) -> bool) {
        for (origin, job) in self.modules.iter_mut().filter(|(origin, _)| is_stale(origin)) {
            *job = read(&self.engine, &self.puller, origin, Some(job.clone()));
        }
    }

    /// `None` while it is loading.
    pub(super) fn program(&self, plugin: &Plugin) -> Option<Result<Versioned<Program>, LoadError>> {
        self.programs.get(&program_key(plugin))?.result()
    }

    /// Whether `plugin` can be served in place of `served`. If it asks for the same module and
    /// settings it need not wait, because what is running carries on until they have loaded.
    pub fn is_ready(&self, plugin: &Plugin, served: Option<&Plugin>) -> bool {
        let is_same = served.is_some_and(|served| served.runs_like(plugin));
        (is_same || self.program(plugin).is_some())
            && self.caches.get(&grants(plugin)).is_some_and(|job| job.result().is_some())
    }

    /// Whether the pull of its module is under way, or has failed for a cause that may pass.
    pub fn may_be_pulled(&self, plugin: &Plugin) -> bool {
        let result = self.modules.get(&origin(plugin)).and_then(Job::result);
        matches!(result, None | Some(Err(LoadError::Fetch { may_pass: true, .. })))
    }

    /// How many jobs have not ended.
    pub fn running(&self) -> usize {
        self.programs.values().filter(|job| job.result().is_none()).count()
            + self.caches.values().filter(|job| job.result().is_none()).count()
    }

    pub async fn finished(&self) {
        for job in self.programs.values() {
            _ = job.wait().await;
        }
        for job in self.caches.values() {
            _ = job.wait().await;
        }
    }
}

/// `earlier` is held until the digest is known, so that the same bytes are not compiled again.
fn read(
    engine: &Arc<Engine>,
    puller: &Arc<Puller>,
    origin: &Origin,
    earlier: Option<Job<Versioned<Module>>>,
) -> Job<Versioned<Module>> {
    let (engine, puller) = (engine.clone(), puller.clone());
    let Origin { path, sha256, team, pull } = origin.clone();
    Job::spawn(async move {
        let _earlier = earlier;
        if let Some(pull) = pull {
            let pulled = puller.pull(&pull, team.as_deref()).await?;
            let (bytes, digest) = (pulled.reading_bytes(), pulled.digest.as_str().into());
            let read = move || pulled.read()?.verify(sha256.as_deref());
            return Ok((Module::load(&engine, team.as_deref(), bytes, read).await?, Some(digest)));
        }
        let file = path.clone();
        let bytes = tokio::task::spawn_blocking(move || crate::modules::reading_bytes(&file)).await;
        let read = move || crate::modules::read(&path, sha256.as_deref());
        Ok((Module::load(&engine, team.as_deref(), bytes.unwrap_or_default(), read).await?, None))
    })
}

/// The result keeps the watches open, for the plugin to share. A grant's error is the plugin's to report.
fn fill_caches(lookups: &Lookups, plugin: &Plugin, wait: Duration) -> Job<Option<Arc<Access>>> {
    let access = lookups.access(plugin).ok();
    Job::spawn(async move {
        let Some(access) = access else { return Ok(None) };
        _ = tokio::time::timeout(wait, access.settled()).await;
        Ok(Some(Arc::new(access)))
    })
}

fn origin(plugin: &Plugin) -> Origin {
    let Plugin { module, sha256, team, pull, .. } = plugin;
    Origin { path: module.clone(), sha256: sha256.clone(), team: team.clone(), pull: pull.clone() }
}

fn program_key(plugin: &Plugin) -> ProgramKey {
    (
        origin(plugin),
        plugin.settings.to_string(),
        plugin.settings_files.clone(),
        plugin.limits.memory,
    )
}

fn grants(plugin: &Plugin) -> Grants {
    (plugin.lookups.clone(), plugin.registries.clone(), plugin.team.clone())
}

/// What the sandbox needs to know of a plugin's config.
pub fn spec(plugin: &Plugin) -> Spec {
    Spec {
        name: plugin.name.clone(),
        program_name: program_name(&plugin.module),
        settings: plugin.settings.to_string(),
        timeout: plugin.limits.timeout,
        memory_bytes: plugin.limits.memory,
        shadow: plugin.mode == Mode::Shadow,
        team: plugin.team.clone(),
    }
}

/// The module's name and not the plugin's, because plugins share snapshots that may hold it.
fn program_name(module: &Path) -> String {
    module_stem(&module.to_string_lossy()).unwrap_or_default().to_owned()
}
