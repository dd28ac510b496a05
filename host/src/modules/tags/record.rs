//! The digests that tags were resolved to, oldest first.
//!
//! Two releases read each other's records during an upgrade, so fields may only ever be added.

use std::{collections::BTreeMap, path::Path};

use serde::{Deserialize, Serialize};
use wadmit_core::{config::ConfigVersion, oci::ModuleReference};

/// For one tag in one file. It is as many revisions as Helm keeps.
const CONFIGS: usize = 10;
/// An object's annotations may take 256 KiB.
const BYTES: usize = 240 << 10;

#[derive(Default)]
pub(in crate::modules) struct Record(Vec<Resolution>);

#[derive(Serialize, Deserialize)]
struct Resolution {
    tag: String,
    file: String,
    /// The SHA-256 of that file's text.
    config: String,
    digest: String,
}

impl Record {
    /// What cannot be read is an empty record.
    pub fn from_json(json: &[u8]) -> Self {
        Self(serde_json::from_slice(json).unwrap_or_default())
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(&self.0).expect("it holds only text")
    }

    pub fn find(&self, tag: &ModuleReference, config: &ConfigVersion) -> Option<String> {
        self.newest(tag, |it| it.config == config.sha256)
    }

    pub fn latest(&self, tag: &ModuleReference) -> Option<String> {
        self.newest(tag, |_| true)
    }

    fn newest(&self, tag: &ModuleReference, fits: impl Fn(&Resolution) -> bool) -> Option<String> {
        let tag = tag.to_string();
        self.0.iter().rfind(|it| it.tag == tag && fits(it)).map(|it| it.digest.clone())
    }

    /// Makes this the newest, and forgets what no longer fits.
    pub fn set(&mut self, tag: &ModuleReference, config: &ConfigVersion, digest: &str) {
        let (tag, ConfigVersion { file, sha256 }) = (tag.to_string(), config.clone());
        self.0.retain(|it| it.tag != tag || it.config != sha256);
        let is_peer = |it: &Resolution| it.tag == tag && it.file == file;
        if self.0.iter().filter(|it| is_peer(it)).count() >= CONFIGS {
            self.0.extract_if(.., |it| is_peer(it)).next();
        }
        self.0.push(Resolution { tag, file, config: sha256, digest: digest.into() });
        while self.to_json().len() > BYTES {
            // Each team has a folder, so one that fills the record pushes out only its own.
            let mut by_folder = BTreeMap::<_, (usize, usize)>::new();
            for (at, it) in self.0.iter().enumerate() {
                let (bytes, _oldest) =
                    by_folder.entry(Path::new(&it.file).parent()).or_insert((0, at));
                *bytes += it.tag.len() + it.file.len() + it.config.len() + it.digest.len();
            }
            let (_, oldest) = by_folder.into_values().max().expect("it is not empty");
            self.0.remove(oldest);
        }
    }
}

#[test]
fn one_files_edits_push_out_its_own_oldest_configs_and_nothing_in_another_folder() {
    let tag = "oci://r.example/a:1".parse().unwrap();
    let config =
        |file: &str, edit: usize| ConfigVersion { file: file.into(), sha256: edit.to_string() };
    let mut record = Record::default();
    record.set(&tag, &config("quiet", 0), "first");
    (1..=11).for_each(|edit| record.set(&tag, &config("busy", edit), "later"));
    assert_eq!(record.find(&tag, &config("busy", 1)), None);
    assert_eq!(record.find(&tag, &config("busy", 2)).unwrap(), "later");

    let long = |edit| format!("team/{edit}{}", "f".repeat(BYTES / 4));
    (12..20).for_each(|edit| record.set(&tag, &config(&long(edit), edit), "last"));
    assert!(record.to_json().len() <= BYTES);
    let record = Record::from_json(record.to_json().as_bytes());
    assert_eq!(record.find(&tag, &config("quiet", 0)).unwrap(), "first");
    assert_eq!(record.latest(&tag).unwrap(), "last");
}

#[test]
fn a_record_of_the_first_version_is_read() {
    let record = Record::from_json(include_bytes!("../../../tests/data/frozen/tags-v1.json"));
    let config = ConfigVersion { file: String::new(), sha256: "1".repeat(64) };
    let found = record.find(&"oci://r.example/a:1".parse().unwrap(), &config);
    assert_eq!(found.unwrap(), format!("sha256:{}", "d".repeat(64)));
}
