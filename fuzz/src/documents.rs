//! Parsers of whole files and bodies.

use std::path::Path;

use serde::de::IgnoredAny;
use serde_json::Value;
use wadmit_core::{
    config::Source,
    guard::{self, PointerSet, Proposal},
    json::{self, Document, Kind, Node},
    review::Request,
    schema::OpenApi,
    yaml,
};

use crate::patches;

/// The index accepts what serde_json accepts, and reads the same values.
pub fn json(input: &[u8]) {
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

/// An OpenAPI document, with a `patch` to judge by each schema that it gives.
pub fn schema(input: &[u8]) {
    let Ok(document) = Document::from_bytes(input.to_vec()) else { return };
    let request =
        patches::request(&serde_json::json!({"spec": {"l": [{"k": 1}]}}), &Value::Null, "");
    for (_, schema) in OpenApi::new(document.root()).kinds("g", "v1") {
        assert!(schema.bytes() > 0);
        _ = guard::guard(Proposal {
            write_object: true,
            context: guard::Context { request: &request, schema: Some(&schema), minor: None },
            object: request.object().unwrap(),
            patch: document.root().get("patch").unwrap_or(document.root()),
            omits_zeros: false,
            validating: false,
            allow_remove: &PointerSet::default(),
            allow_invalid: &PointerSet::default(),
            may_be_repaired: false,
        });
    }
}

/// What is read can be written, and reads back the same.
pub fn yaml(input: &[u8]) {
    for document in yaml::parse(input).unwrap_or_default() {
        let written = yaml::to_string(&document.value);
        let again =
            yaml::parse(written.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{written}"));
        assert_eq!(again[0].value, document.value, "{written}");
    }
}

/// Every problem names the file.
pub fn config(input: &[u8]) {
    if let Err(problems) = Source::parse(input, Path::new("wadmit.yaml")) {
        assert!(problems.to_string().starts_with("wadmit.yaml"), "{problems}");
    }
}
