//! `wadmit break-glass`.

use std::path::PathBuf;

use anyhow::ensure;

use super::exit::Exit;
use crate::{
    control::{self, BreakGlassResult},
    kube::connect_as_kubectl,
};

/// Unregister every webhook, and keep it so until --undo
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wadmit break-glass wadmit --reason 'incident 4711'
  wadmit break-glass wadmit --undo")]
pub struct Args {
    /// The name of the two webhook configurations, as given to `serve --register`
    name: String,
    /// The cluster [default: kubectl's]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Shown by every replica, in its log and /status
    #[arg(long, value_name = "TEXT", conflicts_with = "undo")]
    reason: Option<String>,
    /// Let the replicas register again
    #[arg(long)]
    undo: bool,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let client = connect_as_kubectl(args.kubeconfig.as_deref()).await?;
    let reason = args.reason.as_deref().unwrap_or("no reason given");
    let mark = format!("{:.0}: {reason}", jiff::Timestamp::now());
    let (mut found, mut errors) = (false, Vec::new());
    for BreakGlassResult { title, webhooks } in
        control::break_glass(&client, &args.name, (!args.undo).then_some(&mark)).await
    {
        found |= !matches!(webhooks, Ok(None));
        match webhooks {
            Ok(None) => {}
            Ok(Some(_)) if args.undo => println!("{title}: replicas may register again"),
            Ok(Some(1)) => println!("{title}: unregistered 1 webhook"),
            Ok(Some(count)) => println!("{title}: unregistered {count} webhooks"),
            Err(error) => errors.push(error.to_string()),
        }
    }
    ensure!(errors.is_empty(), "{}", errors.join("\n"));
    ensure!(
        found,
        "no webhook configuration is named {}; `kubectl get mutatingwebhookconfigurations` lists them",
        args.name
    );
    if !args.undo {
        println!("No policy is enforced until you run this again with --undo.");
    }
    Ok(Exit::Fine)
}
