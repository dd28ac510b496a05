//! The fuzz targets for the files that the offline commands read.

use std::path::Path;

use futures_util::FutureExt;
use serde_json::{Value, json};
use wadmit_core::config;

pub use super::cases::fuzzing::cases;
use super::{
    Catalog, RequestOverrides, SimulatedRequest,
    doctor::{Snapshot, diagnose},
    import::{self, Source},
};
use crate::{
    lookup::Lookups,
    manifest_files::{self, Object},
};

fn objects(input: &[u8]) -> Option<Vec<Object>> {
    let file = Path::new("in.yaml");
    let documents = manifest_files::manifests(input, file, false).ok()??.into_iter();
    let each = documents.map(|document| manifest_files::objects_of(document, file).ok());
    Some(each.collect::<Option<Vec<_>>>()?.concat())
}

/// Whatever is imported from Kubewarden or Gatekeeper loads as a config.
pub fn import(input: &[u8]) {
    let source = Source { file: "in.yaml".into(), bytes: input.into() };
    let kubewarden = import::kubewarden(&[source], "k").ok();
    let gatekeeper = objects(input)
        .and_then(|objects| import::gatekeeper::uncompiled(&objects).now_or_never().unwrap().ok());
    for text in [kubewarden, gatekeeper].into_iter().flatten().map(|imported| imported.config) {
        if let Err(problems) = config::Source::parse(text.as_bytes(), Path::new("out.yaml")) {
            panic!("{problems}\n{text}");
        }
    }
}

/// The objects are the same inside a List. Each becomes a request and a lookup's answer, and `doctor`
/// examines them.
pub fn manifests(input: &[u8]) {
    let Some(found) = objects(input) else { return };
    let values = |objects: &[Object]| Vec::from_iter(objects.iter().map(|it| it.value.clone()));
    let (items, mut catalog) = (values(&found), Catalog::default());
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string();
    if let Some(again) = objects(list.as_bytes()) {
        assert_eq!(values(&again), items);
    }
    for object in &items {
        catalog.learn(object);
        let subresource = object.get("subresource").and_then(Value::as_str).map(Into::into);
        let given = RequestOverrides { subresource, ..RequestOverrides::default() };
        if let Ok(request) = SimulatedRequest::new(object.clone(), &given, &catalog) {
            request.parse_attributes().unwrap();
        }
    }
    _ = Lookups::from_objects(items);
    if let Ok(snapshot) = Snapshot::from_files(found) {
        diagnose(&snapshot, jiff::Timestamp::UNIX_EPOCH).to_string();
    }
}
