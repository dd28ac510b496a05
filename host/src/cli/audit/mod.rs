//! `wadmit audit`.

mod table;

use std::{collections::BTreeMap, path::PathBuf};

use anstream::eprintln;
use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use wadmit_core::{config::Team, names::is_dns_label, yaml};

use super::{cache, exit::Exit, sender, terminal};
use crate::{
    kube::{Inventory, Schemas, connect_as_kubectl},
    lookup::{Lookups, Owners},
    offline::{
        self, Registration,
        audit::{Audit, Reports},
    },
    webhook::Runtime,
};

/// Report what a config would deny or change among a cluster's objects
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wadmit audit --config wadmit.yaml
  wadmit audit --config wadmit.yaml --namespace team-a --path /mutate-pods
  wadmit audit --config wadmit.yaml --kubeconfig staging.yaml -o json
  wadmit audit --config wadmit.yaml --baseline main/wadmit.yaml
  wadmit audit --config wadmit.yaml --write-reports

It writes nothing to the cluster without --write-reports.

Exits 1 if a stored object has a finding, and 2 if some objects could not be read.")]
pub struct Args {
    /// The config file
    #[arg(long, short, value_name = "FILE", default_value = "wadmit.yaml")]
    config: PathBuf,
    /// The cluster [default: the one that kubectl would use]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Audit for this webhook alone
    #[arg(long, value_name = "PATH")]
    path: Option<String>,
    /// Read only this namespace; repeat it for more
    #[arg(long, short, value_name = "NAME")]
    namespace: Vec<String>,
    /// Show only the findings that differ from those under this config
    #[arg(long, value_name = "CONFIG")]
    baseline: Option<PathBuf>,
    /// Also exit 1 if the pods that a workload would make are denied, or fail a plugin
    #[arg(long)]
    strict: bool,
    /// Exit 0 whatever is found, as a scheduled audit should
    #[arg(long, conflicts_with = "strict")]
    exit_zero: bool,
    /// Write the findings to the cluster as OpenReports, and delete the stale ones
    #[arg(long, conflicts_with_all = ["path", "baseline"])]
    write_reports: bool,
    /// Names the reports, so that audits of two configs keep apart
    #[arg(long, value_name = "NAME", default_value = "wadmit")]
    report_name: String,
    /// How to print the findings
    #[arg(long, short, value_enum, default_value = "table", value_name = "FORMAT")]
    output: Output,
    #[command(flatten)]
    sender: sender::Args,
    #[command(flatten)]
    cache: cache::Args,
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    Table,
    Json,
    /// The reports that --write-reports writes, as YAML
    Openreports,
}

pub async fn run(mut args: Args) -> Result<Exit> {
    if !is_dns_label(&args.report_name) {
        bail!("--report-name must be up to 63 lower-case letters, digits and inner hyphens");
    }
    let baseline = args.baseline.as_deref().map(crate::source::read).transpose()?;
    let source = crate::source::read(&args.config)?;
    let config = &source.config;
    let only = args.path.as_deref().map(|path| offline::find(&source, path)).transpose()?;
    let is_chosen = |index: &usize| only.is_none_or(|only| only == *index);
    if only.map_or(offline::has_no_rules(&source), |index| config.webhooks[index].rules.is_empty())
    {
        bail!("{}: an audit needs `rules` to say which objects to read", source.file.display());
    }
    let client = connect_as_kubectl(args.kubeconfig.as_deref()).await?;
    let owners = Owners::default();
    let lookups = Lookups::from_cluster(client.clone()).with_owners(&owners);
    let runtime = Runtime::new(lookups, args.cache.options(&source))?
        .with_schemas(Schemas::loaded(client.clone(), config).await);
    let is_only = |team: &Team| only.is_some_and(|it| team.has_path(&config.webhooks[it].path));
    let webhooks = offline::load(&runtime, &source, is_only).await?;
    offline::warnings(&source, &webhooks).iter().for_each(|warning| terminal::warn(warning));
    let broken = offline::errors(&source, &webhooks).filter_map(|(team, _)| team);
    let broken = BTreeMap::from_iter(broken.map(|team| (&*team.name, team)));
    let chosen = webhooks.iter().enumerate().filter(|(index, webhook)| {
        is_chosen(index) && webhook.config.team_name().is_none_or(|it| !broken.contains_key(it))
    });
    let baseline = match &baseline {
        Some(baseline) => {
            let loaded = offline::load(&runtime, baseline, is_only).await;
            let loaded = loaded.context("the baseline does not load")?;
            let chosen = loaded
                .iter()
                .filter(|it| only.is_none_or(|only| it.config.path == config.webhooks[only].path));
            Some(chosen.map(Registration::new).collect())
        }
        None => None,
    };
    args.namespace.sort();
    args.namespace.dedup();
    let audit = Audit {
        inventory: Inventory::new(client.clone()),
        baseline,
        owners,
        registrations: chosen.map(|(_, webhook)| Registration::new(webhook)).collect(),
        namespaces: &args.namespace,
        sender: args.sender.overrides(),
        progress: &|resource, read| eprintln!("{resource}: {read} read"),
    };
    let mut report = audit.run().await?;
    let is_missed = |team: &&Team| {
        let is_asked = args.namespace.iter().any(|name| team.namespaces.contains(name));
        only.is_none() && (is_asked || args.namespace.is_empty())
    };
    let missed = broken.into_values().filter(is_missed);
    report.unread.extend(missed.map(|team| format!("the webhooks of team {}", team.name)));
    let reports = || Reports::of(&report.findings, &args.report_name, jiff::Timestamp::now());
    match args.output {
        Output::Table => table::show(&report),
        Output::Json => terminal::emit(&(serde_json::to_string_pretty(&report)? + "\n"))?,
        Output::Openreports => {
            for object in &reports().objects {
                terminal::emit(&format!("---\n{}", yaml::to_string(object)))?;
            }
        }
    }
    for why in &report.unread_workloads {
        terminal::warn(&format!("the pods that some workloads would make are left out: {why}"));
    }
    if args.write_reports {
        let reports = reports();
        let mut errors = reports.write(&client).await;
        // An incomplete audit cannot tell what is stale.
        if report.unread.is_empty() {
            errors.extend(reports.prune(&client, &args.namespace).await.err());
        }
        if let Some(first) = errors.first() {
            bail!(
                "{first}\n--write-reports needs the CRDs of OpenReports, and the right to list, create, patch and delete reports"
            );
        }
    }
    if !report.unread.is_empty() {
        bail!("the audit is incomplete. These could not be read:\n{}", report.unread.join("\n"));
    }
    let is_found =
        report.findings.iter().any(|it| it.would_make.is_none() || args.strict && it.is_bad());
    Ok(if is_found && !args.exit_zero { Exit::Finding } else { Exit::Fine })
}
