//! `wadmit import`.

use std::path::PathBuf;

use anyhow::Result;

use super::{
    exit::Exit,
    terminal::{self, BAD, paint, printable},
};
use crate::offline::{
    import::{self, Source},
    input,
};

const HELP: &str = "Examples:
  wadmit import kubewarden policies.yml > wadmit.yaml
  kubectl get clusteradmissionpolicies -o yaml | wadmit import kubewarden - > wadmit.yaml
  wadmit import gatekeeper --modules modules templates/ constraints/ > wadmit.yaml

What is not carried over goes to standard error. Exits 1 if a whole policy was left out.";

/// Print a config that does what another webhook's does
#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Args {
    #[command(subcommand)]
    from: From,
}

#[derive(clap::Subcommand)]
enum From {
    /// From a policy-server's policies.yml, or manifests of policies and policy groups
    #[command(after_help = HELP)]
    Kubewarden {
        /// Files or folders; - is standard input
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Where Kubewarden is installed; its cluster-wide policies skip that namespace
        #[arg(long, value_name = "NAME", default_value = "kubewarden")]
        kubewarden_namespace: String,
    },
    /// From ConstraintTemplates and their constraints. Needs `opa`, to compile the templates
    #[command(after_help = HELP)]
    Gatekeeper {
        /// Files or folders, which may also hold Gatekeeper's Config and SyncSets; - is standard input
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Where to write the modules
        #[arg(long, value_name = "FOLDER", default_value = ".")]
        modules: PathBuf,
        /// Where Gatekeeper is installed; its constraints skip that namespace
        #[arg(long, value_name = "NAME", default_value = "gatekeeper-system")]
        gatekeeper_namespace: String,
    },
}

pub async fn run(args: Args) -> Result<Exit> {
    let imported = match args.from {
        From::Kubewarden { files, kubewarden_namespace } => {
            let mut sources = Vec::new();
            for path in files {
                let contents = input::contents(&path)?.into_iter();
                sources.extend(contents.map(|(file, bytes)| Source { file, bytes }));
            }
            import::kubewarden(&sources, &kubewarden_namespace)?
        }
        From::Gatekeeper { files, modules, gatekeeper_namespace } => {
            let objects: Vec<_> =
                files.iter().map(|it| input::read(it, terminal::warn)).collect::<Result<_>>()?;
            import::gatekeeper(&objects.concat(), &modules, &gatekeeper_namespace).await?
        }
    };
    terminal::emit(&imported.config)?;
    imported.warnings.iter().for_each(|warning| terminal::warn(warning));
    if !imported.downloads.is_empty() {
        eprintln!("Put the modules beside the config, then run `wadmit check`:");
        imported.downloads.iter().for_each(|command| eprintln!("  {}", printable(command)));
    }
    for policy in &imported.left_out {
        anstream::eprintln!("{} {}", paint(BAD, "left out:"), printable(policy));
    }
    Ok(if imported.left_out.is_empty() { Exit::Fine } else { Exit::Finding })
}
