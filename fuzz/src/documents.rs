//! Parsers of whole files and bodies.

use std::{path::Path, sync::LazyLock};

use serde::de::IgnoredAny;
use serde_json::Value;
use wadmit_core::{
    config::{Excess, Source, TeamSource},
    guard,
    json::{self, Document, Kind, Node},
    review::Request,
    yaml,
};

use crate::sdk;

/// The index accepts what serde_json accepts, and reads the same values.
pub fn json(input: &[u8]) {
    sdk::json(input);
    let Ok(text) = str::from_utf8(input) else { return };
    let ours = Document::parse(text);
    if !matches!(ours, Err(json::Error::TooDeep)) {
        assert_eq!(ours.is_ok(), serde_json::from_str::<IgnoredAny>(text).is_ok());
    }
    let Ok(document) = ours else { return };
    let read = rebuild(document.root());
    if let Ok(theirs) = serde_json::from_str::<Value>(text) {
        assert_eq!(read, theirs);
    }
}

fn rebuild(node: Node<'_>) -> Value {
    match node.kind() {
        Kind::List => node.items().map(rebuild).collect(),
        Kind::Map => (node.entries())
            .inspect(|(key, _)| assert!(node.get(key).is_some()))
            .map(|(key, value)| (key, rebuild(value)))
            .collect(),
        Kind::String => node.as_str().into(),
        _ => node.decode().unwrap_or_default(),
    }
}

pub fn review(input: &[u8]) {
    let Ok(request) = Request::parse(input.to_vec()) else { return };
    assert!(!request.uid().is_empty());
    assert!(request.object().is_none_or(|object| object.kind() == Kind::Map));
    _ = (request.display_name(), request.groups().count(), request.is_secret(), request.resource());
    assert!(!guard::only_removes_finalizers(&request) || request.old_object().is_some());
}

/// What is read can be written, and reads back the same. JSON means what it means to serde_json.
pub fn yaml(input: &[u8]) {
    _ = yaml::parse_1_2(input);
    let documents = yaml::parse(input).unwrap_or_default();
    if let ([only], Ok(json)) = (&documents[..], serde_json::from_slice(input)) {
        assert!(same(&only.value, &json), "{}", only.value);
    }
    for document in documents {
        let written = yaml::to_string(&document.value);
        let again =
            yaml::parse(written.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{written}"));
        assert_eq!(again[0].value, document.value, "{written}");
    }
}

/// kubectl does not tell `1.0` from `1`.
fn same(ours: &Value, json: &Value) -> bool {
    match (ours, json) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| same(a, &json[key]))
        }
        _ => ours == json,
    }
}

/// Every problem names the file.
pub fn config(input: &[u8]) {
    if let Err(problems) = Source::parse(input, Path::new("wadmit.yaml")) {
        assert!(problems.to_string().starts_with("wadmit.yaml"), "{problems}");
    }
}

/// What is served of a team's file is within its ceiling, and nothing is cut from one that is accepted.
pub fn team(input: &[u8]) {
    static SOURCE: LazyLock<Source> = LazyLock::new(|| {
        let text = include_bytes!("../../host/tests/data/frozen/config-v1-include.yaml");
        Source::parse(text, Path::new("/etc/wadmit.yaml")).unwrap()
    });
    let (config, text) = (&SOURCE.config, String::from_utf8_lossy(input));
    let team = &config.include[input.len() % 2];
    let [accepted, cut] = [Excess::Refuse, Excess::Cut].map(|excess| {
        TeamSource::parse([("t.yaml".into(), (*text).into())].into(), team, config, excess)
    });
    if accepted.is_ok() {
        assert_eq!(accepted, cut);
    }
    for webhook in cut.iter().flat_map(|source| &source.webhooks) {
        assert!(team.has_path(&webhook.path));
        for plugin in &webhook.plugins {
            assert!(plugin.limits.timeout <= team.limits.timeout);
            assert!(plugin.limits.memory <= team.limits.memory);
            assert!(
                plugin.lookups.iter().all(|it| ["nodes", "configmaps"].contains(&&*it.resource))
            );
            assert!(plugin.registries.iter().all(|it| it.host == "mirror.example.com"));
        }
    }
}
