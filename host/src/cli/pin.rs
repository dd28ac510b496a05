//! `wadmit pin`.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, Result};
use wadmit_core::{config::Source, oci::ModuleReference};

use super::{
    exit::Exit,
    terminal::{printable, warn},
};
use crate::{modules::Puller, offline::rewrite::Rewrite};

/// Write into a config the digest that each module's tag has now
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wadmit pin --config wadmit.yaml
  wadmit pin --update

Each module is pulled and its signature checked first. If one fails, nothing is written.")]
pub struct Args {
    /// The config file. The files that it includes are pinned too
    #[arg(long, short, value_name = "FILE", default_value = "wadmit.yaml")]
    config: PathBuf,
    /// Also move the modules that have both a tag and a digest to the tag's present digest
    #[arg(long)]
    update: bool,
}

pub async fn run(args: Args) -> Result<Exit> {
    let source = crate::source::read(&args.config)?;
    let plugins = source.config.webhooks.iter().flat_map(|webhook| &webhook.plugins);
    let (puller, mut pins) = (Puller::direct(), BTreeMap::new());
    for (written, mut pull) in
        plugins.filter_map(|it| Some((it.module.to_str()?, it.pull.clone()?)))
    {
        let ModuleReference { tag, digest, .. } = &mut pull.reference;
        digest.take_if(|_| args.update && tag.is_some());
        if digest.is_none() && !pins.contains_key(written) {
            let pulled =
                puller.pull(&pull, None).await.with_context(|| format!("cannot pin {written}"))?;
            let unpinned = written.split('@').next().unwrap_or_default();
            pins.insert(written, format!("{unpinned}@{}", pulled.digest));
        }
    }
    pins.retain(|old, new| old != new);
    let new = |module: &str| Some(vec![("module", pins.get(module)?.clone())]);
    let mut files = vec![source.file.clone()];
    for team in &source.config.include {
        match &source.teams[&team.name] {
            Ok(read) => files.extend(read.files.keys().map(|it| team.files.with_file_name(it))),
            Err(problems) => warn(&format!("team {} is not pinned: {problems}", team.name)),
        }
    }
    let rewrites = files.iter().map(|file| Rewrite::plugins(file, new));
    rewrites.collect::<Result<Vec<_>>>()?.iter().try_for_each(Rewrite::save)?;
    pins.values().for_each(|pinned| println!("{pinned}"));
    if pins.is_empty() {
        eprintln!("{} has nothing to pin", args.config.display());
    }
    Ok(Exit::Fine)
}

/// For `check`: a note for each tag that `puller` has resolved.
pub(super) fn suggest(source: &Source, puller: &Puller) {
    for (w, webhook) in source.config.webhooks.iter().enumerate() {
        for (p, plugin) in webhook.plugins.iter().enumerate() {
            if let Some(digest) = plugin.pull.as_ref().and_then(|pull| puller.resolved(pull)) {
                let place = source.locate(&format!("/webhooks/{w}/plugins/{p}/module"));
                let pinned = format!("{}@{digest}", plugin.module.display());
                let note = format!("{place}: a tag can be moved; `wadmit pin` writes {pinned}");
                eprintln!("note: {}", printable(&note));
            }
        }
    }
}
