//! A webhook's `matchConditions`, evaluated offline.

use std::sync::{Arc, LazyLock};

use cel::{Context, Env, ExecutionError, Program, extensions};
use k8s_openapi::api::admissionregistration::v1::MatchCondition;

use super::{hook::Called, probe::Probe};

/// Parsing and evaluation recurse, so their depth is bounded by this.
const LONGEST_EXPRESSION: usize = 16 << 10;

/// Ample for that depth. Only the pages that get touched are real.
const STACK_BYTES: usize = 512 << 20;

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    // One that is missing only leaves the conditions that use it undecided.
    _ = env.add_extension(extensions::strings);
    _ = env.add_extension(extensions::lists);
    Arc::new(env)
});

/// By name. `None` for one that cannot be parsed here.
pub(super) struct Conditions(Vec<(String, Option<Program>)>);

impl Conditions {
    pub fn compile(conditions: &[MatchCondition]) -> Self {
        let compile = |text: &str| {
            (text.len() <= LONGEST_EXPRESSION).then(|| isolated(|| ENV.compile(text).ok()))?
        };
        Self(
            conditions
                .iter()
                .map(|each| (each.name.clone(), compile(&each.expression).flatten()))
                .collect(),
        )
    }

    pub fn evaluate(&self, probe: &Probe) -> Called {
        self.0.iter().fold(Called::Yes, |called, (name, program)| {
            called.and(|| {
                match program.as_ref().and_then(|program| isolated(|| run(program, probe))?) {
                    Some(true) => Called::Yes,
                    Some(false) => Called::No,
                    None => Called::Perhaps(format!(
                        "the matchCondition {name}, which cannot be decided offline"
                    )),
                }
            })
        })
    }
}

fn run(program: &Program, probe: &Probe) -> Option<bool> {
    let mut context = Context::with_env(Arc::clone(&ENV));
    context.add_variable("request", probe.request()).ok()?;
    context.add_variable("object", &probe.object).ok()?;
    context.add_variable("oldObject", &probe.old_object).ok()?;
    match program.execute(&context) {
        Ok(cel::Value::Bool(matches)) => Some(matches),
        // A real request lacks these too, and under `Fail` the error refuses it. Any other missing
        // key may only be missing from the probe.
        Err(ExecutionError::NoSuchKey(key))
            if matches!(key.as_str(), "namespace" | "subResource") =>
        {
            Some(true)
        }
        _ => None,
    }
}

/// Runs the interpreter on other people's text with room to recurse, and survives its panic.
fn isolated<T: Send>(work: impl FnOnce() -> T + Send) -> Option<T> {
    std::thread::scope(|scope| {
        std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, work)
            .ok()?
            .join()
            .ok()
    })
}
