//! `wadmit audit`.

use std::{collections::BTreeMap, path::PathBuf};

use anstream::{eprintln, println};
use anyhow::{Result, bail};
use clap::ValueEnum;
use wadmit_core::config::Team;
use wadmit_sandbox::Options;

use super::{
    exit::Exit,
    sender,
    terminal::{self, HEADING, count, paint},
};
use crate::{
    kube::{Inventory, Schemas, connect_as_kubectl},
    lookup::Lookups,
    offline::{
        self, Registration,
        audit::{Audit, AuditReport, Finding},
    },
    webhook::Runtime,
};

/// Report what a config would deny or change among a cluster's objects. Writes nothing to it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wadmit audit --config wadmit.yaml
  wadmit audit --config wadmit.yaml --namespace team-a --path /mutate-pods
  wadmit audit --config wadmit.yaml --kubeconfig staging.yaml -o json

Exits 1 if there is a finding, and 2 if some objects could not be read.")]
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
    /// How to print the findings
    #[arg(long, short, value_enum, default_value = "table", value_name = "FORMAT")]
    output: Output,
    #[command(flatten)]
    sender: sender::Args,
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    Table,
    Json,
}

pub async fn run(mut args: Args) -> Result<Exit> {
    let source = crate::source::read(&args.config)?;
    let config = &source.config;
    let only = args.path.as_deref().map(|path| offline::find(&source, path)).transpose()?;
    let is_chosen = |index: &usize| only.is_none_or(|only| only == *index);
    if only.map_or(offline::has_no_rules(&source), |index| config.webhooks[index].rules.is_empty())
    {
        bail!("{}: an audit needs `rules` to say which objects to read", source.file.display());
    }
    let client = connect_as_kubectl(args.kubeconfig.as_deref()).await?;
    let runtime = Runtime::new(Lookups::from_cluster(client.clone()), Options::default())?
        .with_schemas(Schemas::loaded(client.clone(), config).await);
    let is_only = |team: &Team| only.is_some_and(|it| team.has_path(&config.webhooks[it].path));
    let webhooks = offline::load(&runtime, &source, is_only).await?;
    offline::warnings(&source, &webhooks).iter().for_each(|warning| terminal::warn(warning));
    let broken = offline::errors(&source, &webhooks).filter_map(|(team, _)| team);
    let broken = BTreeMap::from_iter(broken.map(|team| (&*team.name, team)));
    let chosen = webhooks.iter().enumerate().filter(|(index, webhook)| {
        is_chosen(index) && webhook.config.team_name().is_none_or(|it| !broken.contains_key(it))
    });
    args.namespace.sort();
    args.namespace.dedup();
    let audit = Audit {
        inventory: Inventory::new(client),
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
    match args.output {
        Output::Table => show(&report),
        Output::Json => terminal::emit(&(serde_json::to_string_pretty(&report)? + "\n"))?,
    }
    if !report.unread.is_empty() {
        bail!("the audit is incomplete. These could not be read:\n{}", report.unread.join("\n"));
    }
    Ok(if report.findings.is_empty() { Exit::Fine } else { Exit::Finding })
}

fn show(report: &AuditReport) {
    if !report.findings.is_empty() {
        let heading = ["RESULT", "KIND", "NAMESPACE", "NAME", "WEBHOOK", "PLUGIN", "DETAIL"];
        let rows: Vec<_> = [heading.map(String::from)]
            .into_iter()
            .chain(report.findings.iter().map(row))
            .collect();
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
        let widths: Vec<_> = (0..heading.len() - 1).filter_map(width).chain([0]).collect();
        for (index, row) in rows.iter().enumerate() {
            let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}"));
            let style = if index == 0 { HEADING } else { anstyle::Style::new() };
            println!("{}", paint(style, Vec::from_iter(cells).join("  ").trim_end()));
        }
        println!();
    }
    for (path, all) in &report.not_evaluated {
        all.iter().for_each(|what| {
            terminal::warn(&format!("{path}: not evaluated, and taken to match: {what}"))
        });
    }
    for plugin in &report.undecided {
        terminal::warn(&format!("{plugin}: kept its own mode, for want of a namespace's labels"));
    }
    for path in &report.idle {
        terminal::warn(&format!("{path}: no stored object reaches it as a CREATE or an UPDATE"));
    }
    let mut totals = BTreeMap::<_, usize>::new();
    report.findings.iter().for_each(|finding| *totals.entry(finding.result).or_default() += 1);
    let totals: Vec<_> = totals.iter().map(|(result, n)| format!("{n} {result}")).collect();
    let totals = if totals.is_empty() { "no findings".into() } else { totals.join(", ") };
    let skipped = match report.skipped.len() {
        0 => String::new(),
        calls => format!("; {} skipped", count(calls, "plugin call")),
    };
    println!("{} audited: {totals}{skipped}", count(report.objects, "object"));
}

fn row(finding: &Finding) -> [String; 7] {
    let Finding { kind, namespace, name, webhook, plugin, result, .. } = finding;
    let result = terminal::with_mode(result, finding.mode);
    let detail = finding.message.clone().unwrap_or_else(|| finding.paths.join(", "));
    let namespace = if namespace.is_empty() { "-" } else { namespace };
    [&*result, kind, namespace, name, webhook, plugin, &detail].map(|cell| cell.replace('\n', " "))
}
