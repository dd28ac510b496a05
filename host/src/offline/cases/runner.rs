//! Running the cases of a file.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use wadmit_core::{
    config::{Mode, Override, Source, Team},
    matching::{Match, Matcher},
};
use wadmit_sandbox::Options;

use super::{
    expect::{Observed, Verdict},
    file::{Case, CaseFile},
};
use crate::{
    kube::Schemas,
    lookup::Lookups,
    offline::{self, call::Call, catalog::Catalog, diff, request::SimulatedRequest},
    source::team_problems,
    webhook::{Runtime, StepResult, Webhook, Webhooks},
};

pub struct Suite {
    pub file: PathBuf,
    /// About the config.
    pub warnings: Vec<String>,
    pub results: Vec<CaseResult>,
}

pub struct CaseResult {
    pub name: String,
    pub line: usize,
    /// None if it passed.
    pub failures: Vec<String>,
    pub logs: Vec<String>,
    pub updated: bool,
    /// Whether it failed for what `update` would write.
    pub is_outdated: bool,
    pub time: Duration,
    /// Whether a cluster would send the request, as far as the webhook's rules go.
    is_covered: bool,
}

pub struct Runner {
    /// In place of each config's own folder of modules.
    pub modules: Option<PathBuf>,
    /// Gives the options for a config.
    pub sandbox: Box<dyn Fn(&Source) -> Options>,
    /// Only cases with this in their name.
    pub filter: String,
    /// Write what happened into the case files instead of failing.
    pub update: bool,
    /// The [named files](CaseFile::named_files) of all case files, so that none overwrites another's.
    pub named_files: Vec<PathBuf>,
}

impl Runner {
    pub async fn run(&self, file: &CaseFile) -> Result<Suite> {
        let config = self.config(file)?;
        let runtime = Runtime::new(Lookups::none(), (self.sandbox)(&config))?;
        // A module stays compiled for as long as something uses it.
        let mut loaded = Vec::new();
        let (mut results, mut updates) = (Vec::new(), Vec::new());
        let mut covered_paths = BTreeMap::<_, bool>::new();
        for (index, case) in file.cases.iter().enumerate() {
            if !case.name.contains(&self.filter) {
                continue;
            }
            let place = || format!("{}:{}", file.file.display(), case.line);
            let (webhook, webhooks) = load(case, &config, &runtime).await.with_context(place)?;
            loaded.push(webhooks);
            let (mut result, seen) = observe(case, &webhook).await.with_context(place)?;
            *covered_paths.entry(webhook.config.path.clone()).or_default() |= result.is_covered;
            let mismatches = case.expect.mismatches(&seen);
            // A crash is never made the expectation unasked.
            let crashed = seen.verdict == Verdict::Failed && case.expect.verdict != Verdict::Failed;
            if self.update && !crashed {
                updates.push((index, seen));
            } else {
                result.is_outdated = !crashed && !mismatches.is_empty();
                result.failures.splice(..0, mismatches);
            }
            results.push((index, result));
        }
        let updated = file.update(&updates, &self.named_files)?;
        let results = results
            .into_iter()
            .map(|(index, result)| CaseResult { updated: updated.contains(&index), ..result });
        let mut warnings =
            Vec::from_iter(loaded.iter().flat_map(|it| offline::warnings(&config, it)));
        warnings.extend(covered_paths.iter().filter(|(_, is_covered)| !**is_covered).map(|(path, _)| {
            let file = file.file.display();
            format!("{file}: the rules of {path} match none of its cases, so a cluster would not call it for them")
        }));
        warnings.sort();
        warnings.dedup();
        Ok(Suite { file: file.file.clone(), warnings, results: results.collect() })
    }

    fn config(&self, file: &CaseFile) -> Result<Source> {
        if !file.config.exists() {
            let (cases, config) = (file.file.display(), file.config.display());
            bail!("{cases}: there is no {config}; name the config to test with `config:`");
        }
        let mut source = crate::source::read(&file.config)?;
        let config = &mut source.config;
        for plugin in config.webhooks.iter_mut().flat_map(|webhook| &mut webhook.plugins) {
            if let Some((modules, name)) =
                self.modules.as_ref().zip(plugin.module.strip_prefix(&config.modules).ok())
            {
                plugin.module = modules.join(name);
            }
            enforce(&mut plugin.mode, &mut plugin.overrides);
        }
        for group in config.webhooks.iter_mut().filter_map(|webhook| webhook.group.as_mut()) {
            enforce(&mut group.mode, &mut group.overrides);
        }
        self.modules.iter().for_each(|modules| config.modules.clone_from(modules));
        for team in config.webhooks.iter_mut().filter_map(|webhook| webhook.team.as_mut()) {
            Arc::make_mut(team).modules = config.modules.clone();
        }
        Ok(source)
    }
}

/// A case says what a plugin decides, which is the same at every stage of its rollout. An exception
/// is part of the policy, so an override that skips the plugin stays.
fn enforce(mode: &mut Mode, overrides: &mut [Override]) {
    *mode = Mode::Enforce;
    for each in overrides.iter_mut().filter(|it| it.mode != Mode::Skip) {
        each.mode = Mode::Enforce;
    }
}

/// The case's webhook, with the case's settings and lookups.
async fn load(case: &Case, source: &Source, runtime: &Runtime) -> Result<(Arc<Webhook>, Webhooks)> {
    let index = match (&case.path, source.config.webhooks.len()) {
        (Some(path), _) => offline::find(source, path)?,
        (None, 0) if let Some((_, problems)) = team_problems(source).next() => bail!("{problems}"),
        (None, 1) => 0,
        (None, count) => bail!("the config has {count} webhooks; give this case a `path`"),
    };
    let mut source = source.clone();
    match (&case.settings, &mut source.config.webhooks[index].plugins[..]) {
        (None, _) => {}
        (Some(settings), [only]) => only.settings = settings.clone(),
        (Some(_), _) => bail!("`settings` needs a webhook with exactly one plugin"),
    }
    let runtime = runtime.with_lookups(Lookups::from_objects(case.objects.clone())?);
    let runtime = runtime.with_schemas(Schemas::defined_by(&case.objects));
    let path = &source.config.webhooks[index].path;
    // With no `path`, the case may be meant for a team whose files do not load.
    let is_needed = |team: &Team| case.path.is_none() || team.has_path(path);
    let webhooks = offline::load(&runtime, &source, is_needed).await?;
    let webhook =
        webhooks.iter().nth(index).expect("each of the config's webhooks is loaded").clone();
    Ok((webhook, webhooks))
}

/// Runs the case, and then runs any change on its own result.
async fn observe(case: &Case, webhook: &Arc<Webhook>) -> Result<(CaseResult, Observed)> {
    let started = Instant::now();
    let mut catalog = Catalog::default();
    catalog.rules.clone_from(&webhook.config.rules);
    case.objects.iter().for_each(|object| catalog.learn(object));
    let mut request = SimulatedRequest::new(case.object.clone(), &case.overrides(), &catalog)?;
    let call = Call::make(webhook, &request).await?;
    let seen = Observed::of(&call, &request);
    let mut failures = Vec::new();
    if call.changed.is_some() {
        request.set_object(seen.after.clone());
        let again = Observed::of(&Call::make(webhook, &request).await?, &request);
        let preamble = "Kubernetes may call a webhook again on its own output, and then it";
        if again.verdict != Verdict::Allowed {
            failures.push(format!("{preamble} is {}: {}", again.verdict.as_str(), again.message));
        } else if again.after != again.before {
            failures.push(format!(
                "{preamble} changes again:\n{}",
                diff::unified(&again.before, &again.after)
            ));
        }
    }
    let steps = call.outcome.steps.iter().flat_map(|step| step.calls());
    let logs = steps
        .flat_map(|step| step.logs.iter().map(|line| format!("{}: {}", step.plugin, line.text)));
    let unseen = webhook.config.team.iter().filter(|team| !team.covers(&call.request));
    let logs =
        logs.chain(unseen.map(|it| format!("team {}: the case is outside its ceiling", it.name)));
    let by_rules = Matcher::registered(&webhook.config).match_rules(&call.request);
    let result = CaseResult {
        name: case.name.clone(),
        line: case.line,
        failures,
        logs: logs.collect(),
        updated: false,
        is_outdated: false,
        time: started.elapsed(),
        is_covered: webhook.config.rules.is_empty() || !matches!(by_rules, Match::No(_)),
    };
    Ok((result, seen))
}

impl Observed {
    fn of(call: &Call, request: &SimulatedRequest) -> Self {
        let steps = || call.outcome.steps.iter();
        let failure = steps().find_map(|step| match &step.result {
            StepResult::Failed(failure) => Some(format!("{}: {failure}", failure.cause.as_str())),
            _ => None,
        });
        let (verdict, message) = match (failure, &call.outcome.reply.decision) {
            (Some(failure), _) => (Verdict::Failed, failure),
            (None, wadmit_core::review::Decision::Deny { message, .. }) => {
                (Verdict::Denied, message.clone())
            }
            (None, _) => (Verdict::Allowed, String::new()),
        };
        // A case answers only for the fields that it wrote.
        let sent = request.as_sent(call.webhook.config.kind);
        let is_filled_in = |path: &String| {
            sent.object().pointer(path).is_some() && request.object().pointer(path).is_none()
        };
        Self {
            verdict,
            message,
            before: request.object().clone(),
            after: call.changed.as_ref().unwrap_or(request.object()).clone(),
            warnings: steps().flat_map(|step| step.warnings.clone()).collect(),
            dropped: steps()
                .flat_map(|step| step.dropped.clone())
                .filter(|path| !is_filled_in(path))
                .collect(),
        }
    }
}
