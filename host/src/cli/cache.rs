//! The flag that says where pulled modules and compiled code are kept.

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use wadmit_core::config::Source;
use wadmit_sandbox::{Cache, Options};

use super::terminal;

#[derive(clap::Args)]
#[group(id = "cache")]
pub struct Args {
    /// A private folder for pulled modules and compiled code; '' for none [default: none for
    /// `serve`, and otherwise wadmit in the user's cache folder]
    #[arg(long, value_name = "DIR", env = "WADMIT_CACHE_DIR")]
    cache_dir: Option<OsString>,
}

impl Args {
    /// For `serve`. A cache that cannot be used is no reason to stay down.
    pub fn for_server(&self, config: &Source) -> Option<Arc<Cache>> {
        let cache = open(Path::new(self.cache_dir.as_ref()?), config);
        cache.inspect_err(|error| tracing::warn!("{error:#}")).ok()?
    }

    /// The sandbox's options for an offline command.
    pub fn options(&self, config: &Source) -> Options {
        let cache = match &self.cache_dir {
            Some(folder) => open(folder.as_ref(), config).unwrap_or_else(|error| {
                terminal::warn(&format!("{error:#}"));
                None
            }),
            // A user with no home, as in many containers, has not asked for a cache.
            None => users_cache().and_then(|it| open(&it.join("wadmit"), config).ok()?),
        };
        Options { cache, ..Options::default() }
    }
}

fn users_cache() -> Option<PathBuf> {
    let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    named.or_else(|| Some(env::home_dir()?.join(".cache")))
}

fn open(folder: &Path, config: &Source) -> Result<Option<Arc<Cache>>> {
    if folder.as_os_str().is_empty() {
        return Ok(None);
    }
    let open = || {
        let cache = Cache::open(folder)?;
        ensure!(
            !is_among_modules(folder, config),
            "it is in the folder of modules, where native code is never read"
        );
        Ok(Some(Arc::new(cache)))
    };
    open().with_context(|| format!("going on without the cache in {}", folder.display()))
}

/// Where modules lie beside the config, as in a project, the cache may be a folder beneath them.
fn is_among_modules(cache: &Path, config: &Source) -> bool {
    let real = |path: &Path| -> Option<PathBuf> { Path::new(".").join(path).canonicalize().ok() };
    let (Some(cache), Some(modules)) = (real(cache), real(&config.config.modules)) else {
        return false;
    };
    let holds_config =
        config.file.parent().and_then(real).is_some_and(|it| it.starts_with(&modules));
    cache == modules || cache.starts_with(&modules) && !holds_config
}
