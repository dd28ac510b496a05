//! Loading what is new in a team's files, before any of them is served.

use std::sync::Arc;

use wadmit_core::config::{Config, Plugin, TeamSource, Webhook};

use crate::{
    control::{
        registration::DryRun,
        reload::rollout::{CACHE_WAIT, load_errors},
    },
    webhook::{Loads, Runtime},
};

pub(super) struct Trial {
    pub files: Arc<TeamSource>,
    /// Of the first webhook that was refused, or plugin that did not load.
    pub error: Option<String>,
    /// While these are kept, loading the same again compiles nothing.
    pub _loads: Loads,
}

/// The plugins of `files` that `accepted` does not load, each with its webhook and its index there.
///
/// One that it has may be broken by now, but going back to `accepted` would not mend that.
pub(super) fn new_plugins<'a>(
    files: &'a TeamSource,
    accepted: Option<&TeamSource>,
) -> Vec<(&'a Webhook, usize, &'a Plugin)> {
    let loaded = accepted.iter().flat_map(|it| &it.webhooks).flat_map(|it| &it.plugins);
    let is_same = |a: &Plugin, b: &Plugin| {
        a.runs_like(b)
            && a.pull == b.pull
            && (a.limits.memory, &a.lookups, &a.registries)
                == (b.limits.memory, &b.lookups, &b.registries)
    };
    let all = files.webhooks.iter().flat_map(|webhook| {
        webhook.plugins.iter().enumerate().map(move |(index, plugin)| (webhook, index, plugin))
    });
    all.filter(|(.., plugin)| !loaded.clone().any(|it| is_same(it, plugin))).collect()
}

/// `config` with only those webhooks of `files` that are registered otherwise than in `accepted`.
pub(super) fn new_entries(
    config: &Config,
    files: &TeamSource,
    accepted: Option<&TeamSource>,
) -> Config {
    let entry = |webhook: &Webhook| Webhook { group: None, plugins: Vec::new(), ..webhook.clone() };
    let known = Vec::from_iter(accepted.iter().flat_map(|it| &it.webhooks).map(entry));
    let mut config = config.clone();
    config.webhooks = files.webhooks.iter().map(entry).filter(|it| !known.contains(it)).collect();
    config
}

/// One plugin at a time, so that a team takes only one of the turns to compile and to configure.
pub(super) async fn run(
    runtime: Arc<Runtime>,
    dry_run: Option<(Arc<DryRun>, Config)>,
    files: Arc<TeamSource>,
    accepted: Option<Arc<TeamSource>>,
) -> Trial {
    let (mut loads, mut wanted, mut error) = (runtime.loads(), Vec::new(), None);
    // If the API server cannot be asked, the files go ahead, and a refused entry fails alone later.
    if let Some((dry_run, entries)) = dry_run
        && let Ok(Some((path, why))) = dry_run.first_refused(&entries).await
    {
        let place = files.locate(&path, "").unwrap_or_default();
        let error = Some(format!("{place}: the API server refuses webhook {path}: {why}"));
        return Trial { files, error, _loads: loads };
    }
    loads.cache_wait = CACHE_WAIT;
    for (webhook, index, plugin) in new_plugins(&files, accepted.as_deref()) {
        wanted.push(plugin);
        loads.want(wanted.clone());
        loads.finished().await;
        let alone = Webhook { plugins: vec![plugin.clone()], ..webhook.clone() };
        let locate = |key: &str| {
            let key = key.replacen("/plugins/0/", &format!("/plugins/{index}/"), 1);
            files.locate(&webhook.path, &key).unwrap_or_default()
        };
        error = load_errors([&runtime.assemble(&alone, &locate, None, &loads)]);
        if error.is_some() {
            break;
        }
    }
    Trial { files, error, _loads: loads }
}
