//! What each fuzz target checks, and its inputs. `runner` hands these to libFuzzer.

mod documents;
mod expressions;
pub mod inputs;
mod lookup;
mod patches;
mod sandbox;
mod sdk;
mod texts;

/// Panics if it finds a fault.
pub type Target = fn(&[u8]);

/// Each target has a file of its name in `seeds`.
pub fn target(name: &str) -> Option<Target> {
    Some(match name {
        "answer" => sandbox::answer,
        "cases" => wadmit::fuzzing::cases,
        "cel" => expressions::cel,
        "config" => documents::config,
        "formats" => texts::formats,
        "guard" => patches::guard,
        "image" => texts::image,
        "import" => wadmit::fuzzing::import,
        "json" => documents::json,
        "kinds" => patches::kinds,
        "manifests" => wadmit::fuzzing::manifests,
        "merge" => patches::merge,
        "module" => wadmit_sandbox::fuzzing::module,
        "pattern" => expressions::pattern,
        "quantity" => texts::quantity,
        "query" => lookup::query,
        "registry" => wadmit::fuzzing::registry,
        "rego" => wadmit_sandbox::fuzzing::rego,
        "review" => documents::review,
        "schema" => patches::schema,
        "selector" => texts::selector,
        "stored" => wadmit::fuzzing::stored,
        "team" => documents::team,
        "yaml" => documents::yaml,
        _ => return None,
    })
}
