//! The fuzz targets that need this crate's private parts.

use std::sync::{Arc, LazyLock};

use serde_json::Value;
use wadmit_core::json::{Document, Node};

pub use crate::rego::fuzzing::rego;
use crate::{Engine, Options, inspect, module::Outline, split::split, wapc};

/// Both halves of a module that may run here are valid.
pub fn module(wasm: &[u8]) {
    static ENGINE: LazyLock<Arc<Engine>> =
        LazyLock::new(|| Engine::new(Options::default()).unwrap());
    let validate = |wasm: &[u8]| wasmtime::Module::validate(ENGINE.linker.engine(), wasm);
    let Ok(inspection) = inspect(wasm) else { return };
    if let Some(metadata) = &inspection.metadata {
        wapc::metadata::needs(metadata);
        wapc::metadata::cautions(metadata, false, false, true);
    }
    if Outline::of(wasm).is_ok_and(|outline| outline.abi().is_ok())
        && validate(wasm).is_ok()
        && let Some(parts) = split(wasm).unwrap()
    {
        validate(&parts.code).unwrap();
        validate(&parts.data).unwrap();
    }
}

/// A Kubewarden policy that returns the `object` that it was given has changed nothing. If it returns
/// `mutated_object`, the patch has the same keys and items, nulls apart.
pub fn mutation(document: &Document) {
    fn size(value: &Value) -> usize {
        let members = value.as_object().into_iter().flat_map(|map| map.values());
        let items = value.as_array().into_iter().flatten();
        1 + members.filter(|it| !it.is_null()).chain(items).map(size).sum::<usize>()
    }
    let read = |node: Node<'_>| node.decode::<Value>().ok();
    let Some(given) = document.root().get("object") else { return };
    assert!(!matches!(wapc::mutation::patch(Some(given), given), Ok(Some(_))));
    if let Some(mutated) = document.root().get("mutated_object")
        && let Ok(Some(patch)) = wapc::mutation::patch(Some(given), mutated)
        && given.get("apiVersion").and(given.get("kind")).is_some()
        && let Some(wanted) = read(mutated)
        && serde_json::to_string(&wanted).unwrap() == mutated.raw()
    {
        assert_eq!(size(&read(patch.ops()).unwrap()[0]["value"]), size(&wanted));
    }
}
