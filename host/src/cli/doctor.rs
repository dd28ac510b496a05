//! `wadmit doctor`.

use std::path::PathBuf;

use super::{
    exit::Exit,
    terminal::{count, emit, warn},
};
use crate::{
    kube::connect_as_kubectl,
    offline::{
        doctor::{Report, Snapshot, diagnose},
        input,
    },
};

/// Find the lock-outs in anyone's webhook configurations, in files or in a cluster
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wadmit doctor
  wadmit doctor manifests/
  helm template ./chart | wadmit doctor -

Exits 1 if there is a danger. Warnings alone exit 0.")]
pub struct Args {
    /// Files or folders of manifests; - is standard input
    #[arg(value_name = "FILE", conflicts_with = "kubeconfig")]
    files: Vec<PathBuf>,
    /// Examine this cluster, by listing only [default, with no FILE: kubectl's]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Exit 1 if there is a warning
    #[arg(long)]
    strict: bool,
    /// How to print the findings
    #[arg(short, long, value_enum, default_value_t = Output::Text)]
    output: Output,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    Text,
    /// With every webhook and fact, of which text shows the first few
    Json,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let snapshot = if args.files.is_empty() {
        let client = connect_as_kubectl(args.kubeconfig.as_deref()).await?;
        Snapshot::from_cluster(&client).await?
    } else {
        let objects =
            args.files.iter().map(|path| input::read(path, warn)).collect::<Result<Vec<_>, _>>()?;
        Snapshot::from_files(objects.concat())?
    };

    let report = diagnose(&snapshot, jiff::Timestamp::now());
    let Report { webhooks, dangers, warnings, notes, .. } = report;
    emit(&match args.output {
        Output::Json => serde_json::to_string_pretty(&report)? + "\n",
        Output::Text => {
            let mut found = vec![count(dangers, "danger"), count(warnings, "warning")];
            found.extend((notes > 0).then(|| count(notes, "note")));
            format!("{report}{}: {}\n", count(webhooks, "webhook"), found.join(", "))
        }
    })?;
    Ok(if dangers > 0 || args.strict && warnings > 0 { Exit::Finding } else { Exit::Fine })
}
