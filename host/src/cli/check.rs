//! `wadmit check`.

use std::path::PathBuf;

use wadmit_core::{
    config::{Config, FailurePolicy, OverrideState, Source, Webhook, WebhookType},
    matching::{
        Matcher, mistake_in_condition,
        timeouts::{self, Calls, Waited},
    },
};

use super::{
    cache,
    exit::Exit,
    pin, source,
    terminal::{count, printable},
};
use crate::{
    control::{refused_webhooks, reload::CertificateSource},
    source::{absent_teams, team_problems},
    webhook::{Problem, Runtime, Severity},
};

/// Load everything as `serve` would, and report every problem at once
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wadmit check --config wadmit.yaml
  wadmit check --config wadmit.yaml --kubeconfig staging.yaml
  wadmit check --config wadmit.yaml --tls-cert tls.crt --tls-key tls.key

With a cluster, it also tries the registration there, as a dry run.
Exits 2 if the config, a module or the certificate cannot be used. Warnings alone exit 0.")]
pub struct Args {
    /// The config file
    #[arg(long, short, value_name = "FILE", default_value = "wadmit.yaml")]
    config: PathBuf,
    /// Exit 1 if there is a warning
    #[arg(long)]
    strict: bool,
    /// A certificate to check, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    #[command(flatten)]
    source: source::Args,
    #[command(flatten)]
    cache: cache::Args,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let mut errors = Vec::new();
    let mut warnings = 0;
    if let Some((cert, key)) = args.tls_cert.zip(args.tls_key) {
        errors.extend(
            CertificateSource::Files { cert, key, published: None }
                .read(jiff::Timestamp::now())
                .err()
                .map(|error| error.to_string()),
        );
    }
    let source = args.source.open().await.map_err(|error| errors.push(format!("{error:#}")));
    let config = crate::source::read(&args.config)
        .map_err(|problems| errors.extend(problems.to_string().lines().map(String::from)));
    if let (Ok(config), Ok((lookups, client))) = (&config, source) {
        let of_teams = team_problems(config).flat_map(|(_, problems)| problems.lines());
        errors.extend(of_teams.map(|line| printable(line)));
        for text in absent_teams(config) {
            eprintln!("warning: {}", printable(&text));
            warnings += 1;
        }
        errors.extend(unregistrable(config, client.as_ref()).await.iter().map(|it| printable(it)));
        let runtime = Runtime::new(lookups, args.cache.options(config))?;
        let webhooks = runtime.load(config, None).await;
        pin::suggest(config, runtime.puller());
        for problem in webhooks.problems().cloned().chain(ending_overrides(config)) {
            let text = printable(&problem.to_string());
            match problem.severity {
                Severity::Error => errors.push(text),
                Severity::Warning => {
                    eprintln!("warning: {text}");
                    warnings += 1;
                }
            }
        }
    }
    errors.iter().for_each(|error| eprintln!("error: {error}"));
    let Some(config) = config.map(|source| source.config).ok().filter(|_| errors.is_empty()) else {
        anyhow::bail!("{} found", count(errors.len(), "problem"));
    };
    note_timeouts(&config);
    let plugins = config.webhooks.iter().map(|webhook| webhook.plugins.len()).sum();
    let counts = [(config.webhooks.len(), "webhook"), (plugins, "plugin"), (warnings, "warning")];
    println!(
        "{} is ok: {}",
        args.config.display(),
        counts.map(|(n, noun)| count(n, noun)).join(", ")
    );
    Ok(if args.strict && warnings > 0 { Exit::Finding } else { Exit::Fine })
}

/// Why Kubernetes would refuse the registration. A cluster has the last word, since it checks types
/// and may be newer than wadmit.
async fn unregistrable(source: &Source, cluster: Option<&kube::Client>) -> Vec<String> {
    let webhooks = source.config.webhooks.iter().enumerate();
    let mut refused = None;
    if let Some(client) = cluster {
        match refused_webhooks(client, &source.config).await {
            Ok(answer) => refused = Some(answer),
            Err(why) => {
                eprintln!("note: the registration was not tried: {}", printable(&why.to_string()))
            }
        }
    }
    let mut problems = Vec::new();
    for (w, Webhook { path, match_conditions, .. }) in webhooks {
        let Some(refused) = &refused else {
            problems.extend(match_conditions.iter().enumerate().filter_map(|(c, condition)| {
                let mistake = mistake_in_condition(&condition.expression)?;
                let place = source.locate(&format!("/webhooks/{w}/matchConditions/{c}/expression"));
                Some(format!("{place}: the matchCondition {} of {path} {mistake}", condition.name))
            }));
            continue;
        };
        let place = source.locate(&format!("/webhooks/{w}"));
        let answers = refused.iter().filter(|(it, _)| it == path);
        problems.extend(answers.map(|(_, why)| format!("{place}: webhook {path}: {why}")));
    }
    problems
}

/// A warning for each override that has ended or soon will.
fn ending_overrides(source: &Source) -> Vec<Problem> {
    let (now, mut problems) = (jiff::Timestamp::now(), Vec::new());
    for (w, webhook) in source.config.webhooks.iter().enumerate() {
        for (at, plugin) in webhook.chain() {
            for (o, each) in plugin.overrides.iter().enumerate() {
                let news = match (each.state(now), each.until) {
                    (OverrideState::Ended, Some(at)) => format!("ended at {at}; take it out or"),
                    (OverrideState::Ending, Some(at)) => {
                        format!("ends soon, at {at}; if it must not,")
                    }
                    _ => continue,
                };
                let reason = each.reason.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
                problems.push(Problem {
                    severity: Severity::Warning,
                    place: source.locate(&format!("/webhooks/{w}{at}/overrides/{o}/until")),
                    message: format!(
                        "plugin {} on {}: the {} override{reason} {news} move its `until`",
                        plugin.name,
                        webhook.path,
                        each.mode.as_str(),
                    ),
                });
            }
        }
    }
    problems
}

/// A note and not a warning, so that a config which has passed `--strict` still does.
fn note_timeouts(config: &Config) {
    let ignored = config.webhooks.iter().filter(|it| it.failure_policy == FailurePolicy::Ignore);
    let matchers: Vec<_> = ignored.clone().map(Matcher::registered).collect();
    let webhooks = ignored.zip(&matchers).map(|(webhook, matcher)| Waited {
        name: &webhook.path,
        matcher,
        seconds: webhook.timeout.as_secs(),
        calls: Calls::of(webhook.kind == WebhookType::Mutating, webhook.reinvocation_policy()),
    });
    for overrun in timeouts::overruns(&Vec::from_iter(webhooks)) {
        let (fact, outage, fix) = (&overrun.fact, timeouts::OUTAGE, &overrun.fix);
        eprintln!("note: {}", printable(&format!("{fact}; {outage}; {fix}")));
    }
}
