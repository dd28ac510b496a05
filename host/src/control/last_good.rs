//! The last config that every replica served, kept in a ConfigMap for a replica that starts on a
//! broken file, or that lacks a path which is still registered.
//!
//! Each team's files are kept in a further one. So no team can fill another's room, and a release
//! that knows no teams finds its own ConfigMap as it left it.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use k8s_openapi::{ByteString, api::core::v1::ConfigMap};
use kube::{Api, Client};
use serde_json::Value;
use tracing::info;
use wadmit_core::{
    config::{Source, TeamFiles},
    yaml,
};

use super::kept_settings::KeptSettings;
use crate::kube::api::{self, Error};

/// Unlike any name that the config itself would be mounted under.
const KEY: &str = "last-good-config";

/// The API server may be restarting too. Past these, the kubelet's restarts do the retrying.
const ATTEMPTS: usize = 3;
const PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct LastGood {
    api: Api<ConfigMap>,
    pub name: String,
}

impl LastGood {
    pub fn new(client: &Client, namespace: &str, name: &str) -> Self {
        Self { api: Api::namespaced(client.clone(), namespace), name: name.to_owned() }
    }

    /// Where `team`'s files are kept.
    pub(super) fn of_team(&self, team: &str) -> Self {
        Self { api: self.api.clone(), name: format!("{}-{team}", self.name) }
    }

    pub(super) async fn read_team(&self) -> Result<Option<TeamFiles>, Error> {
        let files =
            content(&self.read_patiently().await?).map(|json| serde_json::from_slice(&json));
        let damaged = |error| Error::Failed(format!("ConfigMap {} is damaged: {error}", self.name));
        files.transpose().map_err(damaged)
    }

    pub(super) async fn read_patiently(&self) -> Result<ConfigMap, Error> {
        let mut map = self.get().await;
        for _ in 1..ATTEMPTS {
            if map.is_err() {
                tokio::time::sleep(PAUSE).await;
                map = self.get().await;
            }
        }
        map
    }

    pub async fn read(&self) -> Result<Option<Arc<[u8]>>, Error> {
        Ok(content(&self.get().await?))
    }

    /// An empty one if there is none.
    async fn get(&self) -> Result<ConfigMap, Error> {
        let action = format!("read ConfigMap {}", self.name);
        Ok(api::call(action, self.api.get_opt(&self.name)).await?.unwrap_or_default())
    }

    /// Makes `config` and its `settings` the ones that are kept, except on the `unsettled` paths.
    /// Gives the config that is then kept.
    pub(super) async fn keep_except(
        &self,
        config: &Source,
        settings: &KeptSettings,
        unsettled: &BTreeSet<String>,
    ) -> Result<Option<Arc<[u8]>>, Error> {
        let mut map = api::get_or_make(&self.api, &self.name).await?;
        let (kept, mut next) = (content(&map), config.text.clone());
        if !unsettled.is_empty() {
            match kept.as_ref().and_then(|kept| updated(kept, config, unsettled)) {
                Some(text) => next = text,
                None => return Ok(kept),
            }
        }
        if settings.write(&mut map, unsettled) || kept.as_ref() != Some(&next) {
            self.replace(map, &next).await?;
        }
        Ok(Some(next))
    }

    /// Makes `config` the one that is kept.
    pub(super) async fn keep(&self, config: &[u8]) -> Result<(), Error> {
        let map = api::get_or_make(&self.api, &self.name).await?;
        if content(&map).as_deref() == Some(config) {
            return Ok(());
        }
        self.replace(map, config).await
    }

    async fn replace(&self, mut map: ConfigMap, config: &[u8]) -> Result<(), Error> {
        if let Some(other) = keys(&map).find(|key| *key != KEY) {
            return Err(Error::Failed(format!(
                "cannot keep the config in ConfigMap {}: it holds `{other}`, so it has some other \
                 use. It was left as it is: name another with --last-good-config",
                self.name
            )));
        }
        (map.data, map.binary_data) = match String::from_utf8(config.to_vec()) {
            Ok(text) => (Some(BTreeMap::from([(KEY.into(), text)])), None),
            Err(_) => (None, Some(BTreeMap::from([(KEY.into(), ByteString(config.to_vec()))]))),
        };
        let action = format!("update ConfigMap {}", self.name);
        api::call(action, self.api.replace(&self.name, &api::update(), &map)).await?;
        info!(config_map = self.name, "kept the config as the last good one");
        Ok(())
    }
}

/// `config` with the webhooks of `kept` on the `unsettled` paths, if that is valid.
fn updated(text: &[u8], config: &Source, unsettled: &BTreeSet<String>) -> Option<Arc<[u8]>> {
    let read = |text| Some(yaml::parse(text).ok()?.pop()?.value);
    let (kept, mut next) = (read(text)?, read(&config.text)?);
    // These would change the meaning of the webhooks that stay.
    if ["modules", "sources", "exempt"].iter().any(|key| kept.get(key) != next.get(key)) {
        return None;
    }
    let path =
        |it: &Value| it["path"].as_str().unwrap_or_default().trim_end_matches('/').to_owned();
    let stays = |it: &Value| unsettled.contains(&path(it));
    let mut staying = Vec::from_iter(kept["webhooks"].as_array()?.iter().filter(|it| stays(it)));
    let webhooks = next["webhooks"].as_array_mut()?;
    webhooks.retain_mut(|webhook| {
        let earlier = staying.extract_if(.., |it| path(it) == path(webhook)).next();
        earlier.map(|earlier| webhook.clone_from(earlier)).is_some() || !stays(webhook)
    });
    webhooks.extend(staying.into_iter().cloned());
    if next == kept {
        return Some(text.into());
    }
    Source::parse(yaml::to_string(&next).as_bytes(), &config.file).ok().map(|source| source.text)
}

/// How a team's files are kept, and what replicas compare the digest of: a JSON map of texts.
pub(super) fn encode_team(files: &TeamFiles) -> Vec<u8> {
    serde_json::to_vec(files).expect("strings always serialise")
}

fn keys(map: &ConfigMap) -> impl Iterator<Item = &String> {
    map.data.iter().flat_map(BTreeMap::keys).chain(map.binary_data.iter().flat_map(BTreeMap::keys))
}

pub(super) fn content(map: &ConfigMap) -> Option<Arc<[u8]>> {
    let text = map.data.as_ref().and_then(|data| data.get(KEY)).map(String::as_bytes);
    text.or_else(|| Some(&map.binary_data.as_ref()?.get(KEY)?.0)).map(Arc::from)
}

#[test]
fn only_the_settled_paths_of_a_config_are_kept() {
    let config = |webhooks: &str, more: &str| {
        let webhook = |it: &str| {
            format!("{{path: /{}, timeoutSeconds: {}, plugins: []}}", &it[..1], &it[1..])
        };
        format!(
            "webhooks: [{}]\n{more}",
            Vec::from_iter(webhooks.split(' ').map(webhook)).join(",")
        )
    };
    let value = |text: &[u8]| yaml::parse(text).unwrap().remove(0).value;
    let unsettled = BTreeSet::from(["/a", "/n"].map(String::from));
    for (next, more, want) in [
        ("a2 b2 c2 n2", "", Some("a1 b2 c2")),
        ("b1", "", Some("b1 a1")),
        ("a2", "", Some("a1")),
        ("a2 b1 n2", "", Some("a1 b1")),
        ("a2 b2", "modules: other", None),
    ] {
        let source = Source::parse(config(next, more).as_bytes(), "c.yaml".as_ref()).unwrap();
        let kept = updated(config("a1 b1", "").as_bytes(), &source, &unsettled);
        assert_eq!(
            kept.as_deref().map(value),
            want.map(|it| value(config(it, "").as_bytes())),
            "{next}"
        );
    }
}

#[test]
fn a_teams_kept_files_stay_readable_and_keep_the_digest_that_a_lease_gives() {
    let map = serde_json::from_str(include_str!("../../tests/data/frozen/last-good-team.json"));
    let files: TeamFiles = serde_json::from_slice(&content(&map.unwrap()).unwrap()).unwrap();
    assert_eq!((files.len(), &*files["a.yaml"]), (2, "webhooks: []\n"));

    let text = include_str!("../../tests/data/frozen/lease-report-teams.json");
    let report: super::replicas::ReplicaReport = serde_json::from_str(text).unwrap();
    assert_eq!(report.teams["search"], wadmit_core::digest::sha256(&encode_team(&files)));
    assert_eq!(report.held, ["/own"]);
}

#[test]
fn a_config_kept_by_the_first_release_is_the_one_that_its_lease_reports() {
    use super::replicas::{Route, report_in};

    let map = serde_json::from_str(include_str!("../../tests/data/frozen/last-good-v1.json"));
    let map: ConfigMap = map.unwrap();
    assert!(keys(&map).eq([KEY]));
    let source = Source::parse(&content(&map).unwrap(), "c.yaml".as_ref()).unwrap();

    let lease = serde_json::from_str(include_str!("../../tests/data/frozen/lease-v1.json"));
    let report = report_in(&lease.unwrap());
    assert_eq!(report.config, wadmit_core::digest::sha256(&source.text));
    assert_eq!(
        Vec::from_iter(source.config.webhooks.iter().map(|it| Route::new(&it.path, it.kind))),
        Vec::from_iter(report.wants.into_iter().map(|want| want.route))
    );
}
