//! `wadmit upload`.

use std::{collections::BTreeMap, fs, path::PathBuf};

use anyhow::{Context, Result, bail, ensure};
use k8s_openapi::{ByteString, api::core::v1::ConfigMap};
use kube::{
    Api,
    api::{Patch, PatchParams},
};
use serde_json::json;
use wadmit_core::{
    digest::sha256,
    validate::{content_name, module_stem},
};

use super::{exit::Exit, registry::runnable, terminal::size};
use crate::{
    files,
    kube::{api, connect_as_kubectl},
    offline::rewrite::Rewrite,
};

/// Kubernetes' limit on the values of a ConfigMap together.
const CONFIG_MAP_BYTES: usize = 1 << 20;

/// Add a module to the modules' volume, under a name that only its content has, and print that name
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wadmit upload team-label.wasm --config values.yaml
  wadmit upload team-label.wasm --folder /mnt/modules

No earlier version is overwritten, so a config that is rolled back gets its own code back.")]
pub struct Args {
    /// A .wasm or .wasm.gz file
    module: PathBuf,
    /// Make the plugins in this config, or in these Helm values, name the new version
    #[arg(long, short, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The cluster [default: kubectl's]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// wadmit's namespace
    #[arg(long, short, value_name = "NAME", default_value = "wadmit")]
    namespace: String,
    /// The ConfigMap of modules, which is made if there is none
    #[arg(long, value_name = "NAME", default_value = "wadmit-modules")]
    configmap: String,
    /// Write to this folder, such as a mounted volume, and not to a ConfigMap
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["kubeconfig", "namespace", "configmap"])]
    folder: Option<PathBuf>,
}

pub async fn run(args: Args) -> Result<Exit> {
    let stem = args.module.to_str().and_then(module_stem).unwrap_or_default();
    let is_fit = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    ensure!(
        (1..=128).contains(&stem.len()) && stem.chars().all(is_fit) && !stem.starts_with('.'),
        "name the file NAME.wasm or NAME.wasm.gz, with letters, digits, `-`, `_` and `.`"
    );
    let wasm = runnable(&args.module)?.0.into_wasm();
    let digest = sha256(&wasm);
    let (name, stored) = (content_name(stem, &digest), files::gzip(&wasm));

    // A path or a reference is some other module, such as a bundled one.
    let new = |module: &str| {
        let is_version = !module.contains('/') && module_stem(module) == Some(stem);
        is_version.then(|| vec![("module", name.clone()), ("sha256", digest.clone())])
    };
    let config = args.config.as_deref().map(|file| Rewrite::plugins(file, new)).transpose()?;
    if let Some(config) = config.as_ref().filter(|config| config.plugins == 0) {
        bail!(
            "no plugin in {} has `module: {stem}.wasm`, or a version of it",
            config.file.display()
        );
    }
    match &args.folder {
        Some(folder) => {
            let written = fs::create_dir_all(folder)
                .and_then(|()| files::replace(&folder.join(&name), &stored));
            written.with_context(|| format!("cannot write to {}", folder.display()))?;
        }
        None => to_config_map(&args, &name, stored).await?,
    }
    config.iter().try_for_each(Rewrite::save)?;
    println!("{name}");
    Ok(Exit::Fine)
}

async fn to_config_map(args: &Args, name: &str, stored: Vec<u8>) -> Result<()> {
    let Args { namespace, configmap, .. } = args;
    let client = connect_as_kubectl(args.kubeconfig.as_deref()).await?;
    let maps = Api::<ConfigMap>::namespaced(client, namespace);
    let map = api::get_or_make(&maps, configmap).await?;
    let text = map.data.iter().flatten().map(|(file, text)| (file, text.len()));
    let binary = map.binary_data.iter().flatten().map(|(file, bytes)| (file, bytes.0.len()));
    let others = BTreeMap::from_iter(text.chain(binary).filter(|(file, _)| *file != name));
    if others.values().sum::<usize>() + stored.len() > CONFIG_MAP_BYTES {
        let held = others.iter().map(|(file, bytes)| format!("\n{file}  {}", size(*bytes)));
        bail!(
            "the module takes {} gzipped, and ConfigMap {configmap} holds 1 MiB in all. Use a \
             registry (`wadmit push`), or make room with\nkubectl -n {namespace} patch configmap \
             {configmap} -p '{{\"binaryData\":{{\"FILE\":null}}}}'{}",
            size(stored.len()),
            String::from_iter(held),
        );
    }
    let patch = Patch::Merge(json!({"binaryData": {name: ByteString(stored)}}));
    let params = PatchParams { field_manager: Some(api::MANAGER.into()), ..PatchParams::default() };
    api::call(format!("update ConfigMap {configmap}"), maps.patch(configmap, &params, &patch))
        .await?;
    Ok(())
}
