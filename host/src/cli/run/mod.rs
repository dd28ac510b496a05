//! `wadmit run`.

mod evaluation;
mod render;
mod totals;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::{
    ValueEnum,
    builder::{PossibleValuesParser, TypedValueParser},
};
use wadmit_core::{
    config::{Source, Team},
    review::Operation,
    yaml,
};

use self::{evaluation::Chosen, render::Changes, totals::Totals};
use super::{cache, exit::Exit, sender, source, terminal};
use crate::{
    kube::{Inventory, Schemas},
    lookup::Owners,
    manifest_files::Object,
    offline::{self, AdmissionTrace, Catalog, RequestOverrides, SimulatedRequest, input},
    webhook::Runtime,
};

/// Put manifests or recorded AdmissionReviews through a config, with no cluster
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wadmit run --config wadmit.yaml pod.yaml
  helm template ./chart | wadmit run --config wadmit.yaml -
  wadmit run --config wadmit.yaml --objects nodes.yaml -o object manifests/ | kubectl apply -f -
  wadmit run --config wadmit.yaml --old before.yaml --user alice after.yaml
  wadmit run --config wadmit.yaml --path /mutate-pods -o review review.json
  wadmit run --config wadmit.yaml --baseline main/wadmit.yaml --strict manifests/

Exits 1 if a reply is a denial or an HTTP 500.")]
pub struct Args {
    /// YAML or JSON files, folders of them, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The config file
    #[arg(long, short, value_name = "FILE", default_value = "wadmit.yaml")]
    config: PathBuf,
    /// Call this webhook alone [default: those whose rules and selectors match]
    #[arg(long, value_name = "PATH")]
    path: Option<String>,
    /// Show only the objects whose results differ from those under this config
    #[arg(long, value_name = "CONFIG")]
    baseline: Option<PathBuf>,
    /// Also exit 1 for a plugin's failure, a verdict in warn mode, or pods that would be denied
    #[arg(long)]
    strict: bool,
    /// What to print
    #[arg(long, short, value_enum, default_value = "diff", value_name = "FORMAT")]
    output: Output,
    #[command(flatten)]
    source: source::Args,
    #[command(flatten)]
    cache: cache::Args,
    /// What is done to each object [default: CREATE, or UPDATE if it has an old version]
    #[arg(long, ignore_case = true, value_parser = operations(), help_heading = "The request")]
    operation: Option<Operation>,
    /// The objects as they were before an update, matched by kind, namespace and name
    #[arg(long, visible_alias = "old-object", value_name = "PATH")]
    #[arg(help_heading = "The request")]
    old: Option<PathBuf>,
    /// The namespace of objects that name none [default: default]
    #[arg(long, short, value_name = "NAME", help_heading = "The request")]
    namespace: Option<String>,
    /// Such as status or ephemeralcontainers
    #[arg(long, value_name = "NAME", help_heading = "The request")]
    subresource: Option<String>,
    /// Mark the request as a dry run
    #[arg(long, help_heading = "The request")]
    dry_run: bool,
    #[command(flatten, next_help_heading = "The request")]
    sender: sender::Args,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Output {
    /// Verdicts, warnings, logs and what changed
    Diff,
    /// Each admitted object as YAML, for `kubectl apply -f -`
    Object,
    /// Each reply exactly as the server would send it, one a line
    Review,
}

fn operations() -> impl TypedValueParser<Value = Operation> {
    PossibleValuesParser::new(Operation::ALL.map(Operation::as_str)).map(|name| {
        let mut all = Operation::ALL.into_iter();
        all.find(|it| it.as_str().eq_ignore_ascii_case(&name)).expect("clap has checked the name")
    })
}

pub async fn run(args: Args) -> Result<Exit> {
    let source = crate::source::read(&args.config)?;
    let config = &source.config;
    let baseline = args.baseline.as_deref().map(crate::source::read).transpose()?;
    let only = args.path.as_deref().map(|path| offline::find(&source, path)).transpose()?;
    if only.is_none() && offline::has_no_rules(&source) {
        bail!(
            "no webhook in {} has `rules` to be chosen by; name one with --path",
            source.file.display()
        );
    }
    let (lookups, client) = args.source.open().await?;
    let owners = Owners::default();
    let lookups = lookups.with_owners(&owners);
    let client = client.filter(|_| args.source.kubeconfig.is_some());
    let path = only.map(|index| &*config.webhooks[index].path);
    let mut catalog = Catalog::default();
    let chosen = config.webhooks.iter().filter(|it| path.is_none_or(|path| it.path == path));
    catalog.rules.extend(chosen.flat_map(|webhook| webhook.rules.clone()));
    let needs_labels = only.is_none_or(|index| {
        let webhook = &config.webhooks[index];
        webhook.namespace_selector.is_some()
            || webhook.plugins.iter().any(|it| it.selects_namespaces())
    });
    if let Some(client) = client.clone().filter(|_| needs_labels)
        && let Err(why) = catalog.learn_namespaces(&Inventory::new(client)).await
    {
        terminal::warn(&format!("cannot read the cluster's namespaces: {why}"));
    }
    let (objects, known) = (args.input()?, args.source.read_objects()?);
    let all = || known.iter().chain(objects.iter().map(|object| &object.value));
    all().for_each(|object| catalog.learn(object));
    let schemas = match client {
        Some(client) => Schemas::loaded(client, config).await,
        None => Schemas::defined_by(all()),
    };
    let requests = args.requests(objects, &catalog)?;
    let runtime = Runtime::new(lookups, args.cache.options(&source))?.with_schemas(schemas);
    let is_needed = |team: &Team| match only {
        Some(index) => team.has_path(&config.webhooks[index].path),
        None => requests
            .iter()
            .any(|(_, request)| request.parse_attributes().is_ok_and(|it| team.covers(&it))),
    };
    let load = async |source: &Source| {
        let webhooks = offline::load(&runtime, source, is_needed).await?;
        offline::warnings(source, &webhooks).iter().for_each(|warning| terminal::warn(warning));
        anyhow::Ok(Chosen::new(&webhooks, path))
    };
    let chosen = load(&source).await?;
    let baseline = match &baseline {
        Some(baseline) => Some(load(baseline).await.context("the baseline does not load")?),
        None => None,
    };

    let mut totals = Totals::default();
    let mut exit = Exit::Fine;
    for (origin, request) in &requests {
        let evaluation = chosen.evaluate(request.clone(), &owners).await.context(origin.clone())?;
        let difference = match &baseline {
            Some(baseline) => {
                let before =
                    baseline.evaluate(request.clone(), &owners).await.context(origin.clone())?;
                Some(evaluation.difference(&before))
            }
            None => None,
        };
        let changes = match difference.as_deref() {
            Some("") => {
                totals.as_in_baseline += 1;
                continue;
            }
            _ if args.output != Output::Diff => Changes::None,
            Some(diff) => Changes::FromBaseline(diff),
            None => Changes::FromOriginal,
        };
        let is_doubtful =
            evaluation.has_refused_pods() || evaluation.is_warned_of() || evaluation.failures() > 0;
        if evaluation.has_bad_reply() || args.strict && is_doubtful {
            exit = Exit::Finding;
        }
        totals.add(&evaluation);
        args.report(&render::evaluation(origin, &evaluation, &changes));
        terminal::emit(&args.data(&evaluation.own))?;
    }
    args.report(&format!("{totals}\n"));
    Ok(exit)
}

impl Args {
    /// All input is read before any plugin runs.
    fn input(&self) -> Result<Vec<Object>> {
        let mut objects = Vec::new();
        for file in &self.files {
            objects.extend(input::read(file, terminal::warn)?);
        }
        if objects.is_empty() {
            let names: Vec<_> = self.files.iter().map(|file| name(file)).collect();
            bail!("there is no object in {}", names.join(", "));
        }
        Ok(objects)
    }

    /// Each request with where it came from.
    fn requests(
        &self,
        objects: Vec<Object>,
        catalog: &Catalog,
    ) -> Result<Vec<(String, SimulatedRequest)>> {
        let request = |(object, old_object): (Object, _)| {
            let given = RequestOverrides {
                operation: self.operation,
                old_object,
                namespace: self.namespace.clone(),
                subresource: self.subresource.clone(),
                dry_run: self.dry_run,
                ..self.sender.overrides()
            };
            let origin = object.origin();
            let request =
                SimulatedRequest::new(object.value, &given, catalog).context(origin.clone())?;
            Ok((origin, request))
        };
        let old = match &self.old {
            Some(old) => {
                let namespace = self.namespace.as_deref().unwrap_or("default");
                input::pair(&objects, &input::read(old, terminal::warn)?, namespace)
                    .context(name(old))?
            }
            None => vec![None; objects.len()],
        };
        objects.into_iter().zip(old).map(request).collect()
    }

    /// Text for people goes to standard error when standard output is for a program.
    fn report(&self, text: &str) {
        match self.output {
            Output::Diff => anstream::print!("{text}"),
            Output::Object | Output::Review => anstream::eprint!("{text}"),
        }
    }

    fn data(&self, trace: &AdmissionTrace) -> String {
        let object = trace.request.object();
        match self.output {
            Output::Object if !trace.is_refused() && !object.is_null() => {
                format!("---\n{}", yaml::to_string(object))
            }
            Output::Review => {
                let replies = trace.calls().map(|call| call.outcome.reply.to_review(&call.request));
                replies.map(|reply| reply.unwrap_or_else(str::to_owned) + "\n").collect()
            }
            _ => String::new(),
        }
    }
}

fn name(file: &Path) -> String {
    if file == Path::new("-") { "standard input".into() } else { file.display().to_string() }
}
