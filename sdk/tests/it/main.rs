//! The SDK as a plugin sees it.

mod edits;
mod random_edits;
mod random_typed;
mod requests;
mod typed;

use wadmit_sdk::testing::Test;
use wadmit_sdk::{Field, NoSettings, Result, Value, allow};

/// Makes edits and returns their patch and its result, as another implementation applies it.
#[track_caller]
fn edited(object: &Value, edit: impl FnOnce(Field) -> Result<()>) -> (Value, Value) {
    let outcome = Test::create(object).run_once(|request, _: &NoSettings| {
        edit(request.object())?;
        allow()
    });
    let mut patched = object.clone();
    let patch: json_patch::Patch = serde_json::from_value(outcome.patch()).unwrap();
    json_patch::patch(&mut patched, &patch).unwrap_or_else(|error| panic!("{error}: {patch}"));
    assert_eq!(patched, outcome.object(), "the plugin saw another result than {patch} gives");
    (outcome.patch(), patched)
}

#[track_caller]
fn patch(object: Value, edit: impl FnOnce(Field) -> Result<()>) -> Value {
    edited(&object, edit).0
}

fn count(patch: &Value, op: &str) -> usize {
    patch.as_array().unwrap().iter().filter(|each| each["op"] == op).count()
}

/// A review that a real API server sent.
fn recorded(name: &str) -> Test {
    let path = format!("{}/../host/tests/data/reviews/{name}.json", env!("CARGO_MANIFEST_DIR"));
    Test::review(&std::fs::read_to_string(path).unwrap())
}
