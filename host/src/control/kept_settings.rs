//! The texts of the last good config's `settingsFiles`.
//!
//! They are an annotation of its ConfigMap, because earlier releases refuse one with a further key,
//! and because the config's own text says what its tags mean.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::api::core::v1::ConfigMap;
use serde::{Deserialize, Serialize};
use wadmit_core::config::Config;

use crate::webhook::Webhook;

const ANNOTATION: &str = "wadmit.dev/settings-files";

/// Kubernetes allows an object's annotations 256 KiB together.
const MOST_BYTES: usize = 240 << 10;

/// By a webhook's path, a plugin's name and a setting.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct KeptSettings(BTreeMap<String, BTreeMap<String, BTreeMap<String, String>>>);

impl KeptSettings {
    /// What these are running on, which may no longer be what is on disk.
    pub(super) fn of<'a>(webhooks: impl Iterator<Item = &'a Arc<Webhook>>) -> Self {
        let mut all = Self::default();
        for webhook in webhooks {
            for plugin in &webhook.plugins {
                let texts = plugin.settings_from_files();
                if !texts.is_empty() {
                    let path = all.0.entry(webhook.config.path.clone()).or_default();
                    path.insert(plugin.config.name.clone(), texts);
                }
            }
        }
        all
    }

    pub(super) fn read(map: &ConfigMap) -> Self {
        let text = map.metadata.annotations.as_ref().and_then(|all| all.get(ANNOTATION));
        text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    /// Puts these into `map`, except on the `unsettled` paths. Gives whether that has changed it.
    pub(super) fn write(&self, map: &mut ConfigMap, unsettled: &BTreeSet<String>) -> bool {
        let kept = Self::read(map);
        let settled = self.0.iter().filter(|(path, _)| !unsettled.contains(*path));
        let staying = kept.0.iter().filter(|(path, _)| unsettled.contains(*path));
        let (mut next, mut room) = (Self::default(), MOST_BYTES);
        for entry @ (path, texts) in staying.chain(settled) {
            if let Some(left) = room.checked_sub(serde_json::json!(entry).to_string().len()) {
                room = left;
                next.0.insert(path.clone(), texts.clone());
            }
        }
        if next != kept {
            let annotations = map.metadata.annotations.get_or_insert_default();
            annotations.insert(ANNOTATION.into(), serde_json::json!(next).to_string());
        }
        next != kept
    }

    /// Has the plugins of `config` take these texts in place of their files.
    pub(super) fn restore(&self, config: &mut Config) {
        for webhook in &mut config.webhooks {
            for plugin in &mut webhook.plugins {
                let texts = self.0.get(&webhook.path).and_then(|all| all.get(&plugin.name));
                for (key, file) in &mut plugin.settings_files {
                    file.kept = texts.and_then(|texts| texts.get(key)).cloned();
                }
            }
        }
    }
}

#[test]
fn kept_texts_stay_readable_and_follow_only_the_settled_paths_that_fit() {
    let text = include_str!("../../tests/data/frozen/last-good-settings.json");
    let mut map: ConfigMap = serde_json::from_str(text).unwrap();
    let texts = |text: &str| serde_json::json!({"p": {"script": text}});
    let served = serde_json::json!({"/a": texts("new"), "/big": texts(&"x".repeat(MOST_BYTES)), "/c": texts("new")});
    let (served, unsettled) = (KeptSettings::deserialize(served).unwrap(), ["/a".into()].into());
    assert!(served.write(&mut map, &unsettled) && !served.write(&mut map, &unsettled));
    let want = serde_json::json!({"/a": texts("old"), "/c": texts("new")});
    assert_eq!(serde_json::json!(KeptSettings::read(&map)), want);
}
