//! `wadmit push` and `wadmit pull`.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use wadmit_core::{
    config::{ModuleSource, Pull},
    oci::ModuleReference,
};
use wadmit_sandbox::ModuleFile;

use super::{exit::Exit, terminal::size};
use crate::{
    files, manifest_files,
    modules::{self, Layout, Puller},
};

/// Put a module in a registry, and print its reference with the digest
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wadmit push target/plugins/team-label.wasm oci://registry.example.com/policies/team-label:v2
  wadmit push --layout kubewarden policy.wasm oci://localhost:5000/policy:v1

It uses the login that `docker login` stored.")]
pub struct PushArgs {
    /// A .wasm or .wasm.gz file
    module: PathBuf,
    /// oci://HOST/REPOSITORY:TAG
    reference: ModuleReference,
    #[command(flatten)]
    registry: Access,
    /// How to lay it out there; wadmit pulls each of them
    #[arg(long, value_enum, default_value = "cncf", value_name = "LAYOUT")]
    layout: Layout,
}

/// Save a module from a registry, and print its reference with the digest
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wadmit pull oci://registry.example.com/policies/team-label:v2
  wadmit pull --config wadmit.yaml --output a.wasm oci://registry.example.com/policies/a:v1

It uses the login that `docker login` stored. It checks a signature only with --config.")]
pub struct PullArgs {
    /// oci://HOST/REPOSITORY:TAG
    reference: ModuleReference,
    #[command(flatten)]
    registry: Access,
    /// Where to save it: gzipped if the name ends in .gz, and - for standard output [default: NAME.wasm, after the repository]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(super) struct Access {
    /// Reach the registry as this config's `sources` say
    #[arg(long, short, value_name = "FILE", conflicts_with_all = ["ca_file", "auth_host"])]
    config: Option<PathBuf>,
    /// PEM certificates to trust, beside the system's
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// A further host that token requests and redirects may go to, as in `authHosts`
    #[arg(long, value_name = "HOST")]
    auth_host: Vec<String>,
}

impl Access {
    /// The module, and the reference with its digest.
    pub async fn download(self, reference: ModuleReference) -> Result<(Vec<u8>, ModuleReference)> {
        let from = self.location(reference)?;
        let failed = || format!("cannot pull {}", from.reference);
        let pulled = Puller::direct().pull(&from, None).await.with_context(failed)?;
        let wasm = pulled.read().with_context(failed)?.into_wasm();
        Ok((wasm, from.reference.pinned_to(&pulled.digest)))
    }

    fn location(self, reference: ModuleReference) -> Result<Pull> {
        let Self { config, ca_file, auth_host: auth_hosts } = self;
        let source = match config {
            Some(file) => {
                let sources = crate::source::read(&file)?.config.sources;
                let source = ModuleSource::of(&sources, &reference).cloned();
                source
                    .with_context(|| format!("{} has no source for {reference}", file.display()))?
            }
            None => ModuleSource { ca_file, auth_hosts, ..ModuleSource::default() },
        };
        Ok(Pull { reference, source, config: Default::default() })
    }
}

pub async fn push(args: PushArgs) -> Result<Exit> {
    let to = args.registry.location(args.reference)?;
    ensure!(
        to.reference.digest.is_none(),
        "push to a tag, since the digest follows from the module"
    );
    let (module, about) = runnable(&args.module)?;
    let pushed = modules::push(&to, module.into_wasm(), &about, args.layout).await;
    let digest = pushed.with_context(|| format!("cannot push to {}", to.reference))?;
    println!("{}", to.reference.pinned_to(&digest));
    Ok(Exit::Fine)
}

/// A module that is about to be published.
pub(super) fn runnable(file: &Path) -> Result<(ModuleFile, wadmit_sandbox::About)> {
    let stored = manifest_files::read_bytes(file)?;
    let found = wadmit_sandbox::inspect(&stored).with_context(|| file.display().to_string())?;
    if let Err(why) = found.abi {
        bail!("wadmit cannot run {}: {why}", file.display());
    }
    Ok((ModuleFile::new(&stored)?, found.about))
}

pub async fn pull(args: PullArgs) -> Result<Exit> {
    let (wasm, pinned) = args.registry.download(args.reference).await?;
    let file = args.output.unwrap_or_else(|| format!("{}.wasm", pinned.name()).into());
    if file == Path::new("-") {
        eprintln!("{pinned}");
        let mut stdout = io::stdout();
        stdout.write_all(&wasm).and_then(|()| stdout.flush()).context("cannot write the module")?;
        return Ok(Exit::Fine);
    }
    let stored =
        if file.extension().is_some_and(|it| it == "gz") { files::gzip(&wasm) } else { wasm };
    files::replace(&file, &stored).with_context(|| format!("cannot write {}", file.display()))?;
    eprintln!("wrote {}, {}", file.display(), size(stored.len()));
    println!("{pinned}");
    Ok(Exit::Fine)
}
