//! A team's webhooks together with the files that they were read from.

use std::{
    collections::{BTreeMap, HashSet},
    path::{Component, Path, PathBuf},
    sync::{Arc, LazyLock},
};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    ceiling::confine,
    grant::LookupGrant,
    team::Team,
    webhook::{Config, Webhook},
};
use crate::{
    expr::{env, mistake_in_condition},
    limits::{
        TEAM_ALIAS_BYTES, TEAM_BYTES, TEAM_CONDITIONS, TEAM_PATH_BYTES, TEAM_PLUGINS,
        TEAM_RULE_TARGETS, TEAM_WATCHES, TEAM_WEBHOOKS,
    },
    validate::{self, Field, Problems},
    yaml::Positions,
};

/// The JSON Schema of a team's file.
pub static TEAM_SCHEMA: LazyLock<serde_json::Value> = LazyLock::new(validate::schema::<TeamFile>);

/// One fewer than the config's own webhooks may have, as the registration adds the team's namespaces.
const CONDITIONS: usize = 58;

/// The text of each of a team's files, by its name in their folder.
pub type TeamFiles = BTreeMap<String, String>;

/// Some of a team's webhooks. The config's `include` sets the ceiling on what they may ask for.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "wadmit team file")]
struct TeamFile {
    /// One entry for each path, which is served under /TEAM/.
    webhooks: Vec<Webhook>,
}

/// What becomes of files that ask for more than their ceiling.
#[derive(Clone, Copy, PartialEq)]
pub enum Excess {
    Refuse,
    Cut,
}

#[derive(Debug, Default, PartialEq)]
pub struct TeamSource {
    pub files: TeamFiles,
    /// Within the ceiling, and with the team's name before each path.
    pub webhooks: Vec<Webhook>,
    /// By path.
    places: BTreeMap<String, Place>,
}

#[derive(Debug, PartialEq)]
struct Place {
    file: PathBuf,
    index: usize,
    positions: Arc<Positions>,
}

impl TeamSource {
    /// The files count in the order of their names, and are refused together.
    pub fn parse(
        files: TeamFiles,
        team: &Team,
        config: &Config,
        excess: Excess,
    ) -> Result<Self, Problems> {
        let (mut this, mut problems, mut bytes) = (Self::default(), Vec::new(), 0);
        for (name, text) in &files {
            let file = team.files.with_file_name(name);
            let example = "webhooks: []";
            let document =
                validate::only_document_within(text.as_bytes(), &file, example, TEAM_ALIAS_BYTES);
            let Ok(document) = document.map_err(|found| problems.push(found)) else { continue };
            bytes += document.value.to_string().len();
            if bytes > TEAM_BYTES {
                let most = format!("{} KiB, with each alias written out", TEAM_BYTES >> 10);
                return Err(too_many(&file, &most));
            }
            let read = validate::read(&document, &file, &TEAM_SCHEMA, |it: &mut TeamFile, at| {
                let list = at.get("webhooks");
                // First, since the work that follows grows with these counts.
                if let Some(most) = exceeded(this.webhooks.iter().chain(&it.webhooks)) {
                    return list.problem(format!("a team's files may hold at most {most}"));
                }
                config.resolve_webhooks(&mut it.webhooks, &list, team.folder());
                for (webhook, at) in it.webhooks.iter_mut().zip(list.items()) {
                    this.resolve(webhook, &at, team);
                    if excess == Excess::Refuse {
                        check_conditions(webhook, &at.get("matchConditions"));
                        webhook.check_sources(&at);
                    } else {
                        webhook.plugins.retain(|it| it.pull.is_some() || it.reference().is_none());
                    }
                    webhook.written_in(&file, text.as_bytes());
                    check_exemptions(webhook, &at, config, excess);
                    confine(webhook, team, &mut |pointer, why| {
                        if excess == Excess::Refuse {
                            pointer.split('/').fold(at.clone(), |at, key| at.get(key)).problem(why);
                        }
                    });
                }
            });
            let Ok(read) = read.map_err(|found| problems.push(found)) else { continue };
            let positions = Arc::new(document.positions);
            for (index, webhook) in read.webhooks.into_iter().enumerate() {
                let place = Place { file: file.clone(), index, positions: positions.clone() };
                this.places.insert(webhook.path.clone(), place);
                this.webhooks.push(webhook);
            }
            if excess == Excess::Refuse && watches(&this.webhooks) > TEAM_WATCHES {
                let most =
                    format!("{TEAM_WATCHES} watches, one for each namespace and name granted");
                return Err(too_many(&file, &most));
            }
        }
        if problems.is_empty() {
            Ok(Self { files, ..this })
        } else {
            Err(problems.into_iter().collect())
        }
    }

    /// `file:line` of a key, such as `/plugins/1/module`, of the webhook on `path`.
    pub fn locate(&self, path: &str, key: &str) -> Option<String> {
        let Place { file, index, positions } = self.places.get(path)?;
        Some(format!(
            "{}:{}",
            file.display(),
            positions.of(&format!("/webhooks/{index}{key}")).line
        ))
    }

    fn resolve(&self, webhook: &mut Webhook, at: &Field<'_>, team: &Team) {
        webhook.path = format!("/{}{}", team.name, webhook.path.trim_end_matches('/'));
        if let Some(place) = self.locate(&webhook.path, "/path") {
            let why = format!("{} is already served by the webhook at {place}", webhook.path);
            at.get("path").problem(why);
        }
        if webhook.path.len() > TEAM_PATH_BYTES {
            let why = format!("with /{} it is longer than {TEAM_PATH_BYTES} characters", team.name);
            at.get("path").problem(why);
        }
        for (plugin, at) in webhook.plugins.iter_mut().zip(at.get("plugins").items()) {
            let (limits, written) = (&mut plugin.limits, at.get("limits"));
            if !written.get("timeout").is_set() {
                limits.timeout = limits.timeout.min(team.limits.timeout);
            }
            if !written.get("memory").is_set() {
                limits.memory = limits.memory.min(team.limits.memory);
            }
            if plugin.reference().is_none() && !is_beneath(&plugin.module, &team.modules) {
                at.get("module").problem("must be a file in the folder of modules, with no `..`");
            }
            for (grant, at) in plugin.registries.iter_mut().zip(at.get("registries").items()) {
                let Some(file) = &grant.ca_file else { continue };
                if !is_beneath(file, team.folder()) {
                    at.get("caFile").problem("must be a file beside this one, with no `..`");
                }
                grant.ca_folder = Some(team.folder().to_owned());
            }
        }
    }
}

/// The first limit that `webhooks` are over.
fn exceeded<'a>(webhooks: impl Iterator<Item = &'a Webhook> + Clone) -> Option<String> {
    let sum = |count: fn(&Webhook) -> usize| webhooks.clone().map(count).sum::<usize>();
    let targets = sum(|webhook| {
        let lists =
            webhook.rules.iter().map(|it| [&it.api_groups, &it.api_versions, &it.resources]);
        lists.map(|lists| lists.iter().copied().flatten().map(Vec::len).product::<usize>()).sum()
    });
    let counts = [
        (sum(|_| 1), TEAM_WEBHOOKS, "webhooks"),
        (sum(|it| it.plugins.len()), TEAM_PLUGINS, "plugins"),
        (sum(|it| it.match_conditions.len()), TEAM_CONDITIONS, "match conditions"),
        (targets, TEAM_RULE_TARGETS, "combinations of a rule's groups, versions and resources"),
    ];
    counts
        .iter()
        .find(|(count, most, _)| count > most)
        .map(|(_, most, what)| format!("{most} {what}"))
}

/// At most how many watches the grants come to. Plugins with the same grants share theirs.
fn watches(webhooks: &[Webhook]) -> usize {
    let plugins = webhooks.iter().flat_map(|webhook| &webhook.plugins);
    let distinct: HashSet<&Vec<LookupGrant>> = plugins.map(|plugin| &plugin.lookups).collect();
    let count = |grants: &Vec<LookupGrant>| {
        let (mut scopes, mut whole_namespaces, mut names_anywhere) = (0, 0, 0);
        for LookupGrant { namespaces, names, .. } in grants {
            scopes += namespaces.len().max(1) * names.len().max(1);
            whole_namespaces += if names.is_empty() { namespaces.len() } else { 0 };
            names_anywhere += if namespaces.is_empty() { names.len() } else { 0 };
        }
        // Where two such grants meet, the object may need a cache of its own.
        scopes + whole_namespaces * names_anywhere
    };
    distinct.into_iter().map(count).sum()
}

/// The registration may put each inside another expression, so it must be a whole one by itself.
fn check_conditions(webhook: &Webhook, list: &Field<'_>) {
    if webhook.match_conditions.len() > CONDITIONS {
        return list.problem(format!("may have at most {CONDITIONS} items"));
    }
    for (condition, at) in webhook.match_conditions.iter().zip(list.items()) {
        if let Some(mistake) = mistake_in_condition(&condition.expression) {
            at.get("expression").problem(mistake.to_string());
        } else if env::isolated(|| env::parse(&condition.expression).is_some()) != Some(true) {
            at.get("expression").problem("must be valid CEL of at most 16 KiB");
        }
    }
}

/// A team adds to the config's exemptions, and takes none away.
fn check_exemptions(webhook: &mut Webhook, at: &Field<'_>, config: &Config, excess: Excess) {
    let (own, inherited) = (&mut webhook.exempt, &config.exempt);
    let is_relabelled = inherited.label.is_some() && own.label != inherited.label;
    for (key, is_undone) in [("system", inherited.system && !own.system), ("label", is_relabelled)]
    {
        if is_undone && excess == Excess::Refuse {
            at.get("exempt").get(key).problem("a team cannot undo the config's own `exempt`");
        }
    }
    own.system |= inherited.system;
    own.label = inherited.label.clone().or(own.label.take());
}

/// As written. Where links lead is checked each time that the file is read.
fn is_beneath(file: &Path, folder: &Path) -> bool {
    let is_name = |part| matches!(part, Component::Normal(_));
    file.strip_prefix(folder).is_ok_and(|rest| rest.components().all(is_name))
}

fn too_many(file: &Path, most: &str) -> Problems {
    Problems::one(format!("{}: a team's files may hold at most {most}", file.display()))
}
