//! `wadmit doctor`.

use std::{
    io::{Read, stdin},
    path::{Path, PathBuf},
};

use anyhow::Context;

use super::{
    exit::Exit,
    terminal::{count, emit},
};
use crate::{
    kube::connect_as_kubectl,
    manifest_files,
    offline::doctor::{Severity, Snapshot, diagnose},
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
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let snapshot = if args.files.is_empty() {
        let client = connect_as_kubectl(args.kubeconfig.as_deref()).await?;
        Snapshot::from_cluster(&client).await?
    } else {
        let objects = args.files.iter().map(|path| read(path)).collect::<Result<Vec<_>, _>>()?;
        Snapshot::from_files(objects.concat())?
    };

    let diagnoses = diagnose(&snapshot, jiff::Timestamp::now());
    let findings = diagnoses.iter().flat_map(|diagnosis| &diagnosis.findings);
    let [dangers, warnings, notes] = [Severity::Danger, Severity::Warning, Severity::Note]
        .map(|severity| findings.clone().filter(|finding| finding.severity == severity).count());
    let report: String = diagnoses.iter().map(ToString::to_string).collect();
    let webhooks = count(diagnoses.len(), "webhook");
    let mut found = vec![count(dangers, "danger"), count(warnings, "warning")];
    found.extend((notes > 0).then(|| count(notes, "note")));
    emit(&format!("{report}{webhooks}: {}\n", found.join(", ")))?;
    Ok(if dangers > 0 || args.strict && warnings > 0 { Exit::Finding } else { Exit::Fine })
}

fn read(path: &Path) -> anyhow::Result<Vec<manifest_files::Object>> {
    if path != "-" {
        return Ok(manifest_files::objects(path)?);
    }
    let mut bytes = Vec::new();
    stdin().read_to_end(&mut bytes).context("cannot read standard input")?;
    Ok(manifest_files::objects_in(&bytes, Path::new("standard input"))?)
}
