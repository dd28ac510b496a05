//! A `matchCondition`, evaluated without an API server.

use std::sync::{Arc, LazyLock, OnceLock};

use cel::{Context, Env, ExecutionError, Program, extensions};
use k8s_openapi::api::admissionregistration::v1::MatchCondition;
use serde_json::Value;

use super::outcome::{Match, Mismatch, Unknown};
use crate::review::Request;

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

pub(super) struct Condition {
    source: MatchCondition,
    /// Parsed on first use. Holds `None` if the expression cannot be parsed here.
    program: OnceLock<Option<Program>>,
}

impl Condition {
    pub fn new(source: MatchCondition) -> Self {
        Self { source, program: OnceLock::new() }
    }

    pub fn evaluate(&self, request: &Request) -> Match {
        let condition = self.source.name.clone();
        match isolated(|| self.execute(request)).flatten() {
            Some(Ok(cel::Value::Bool(true))) => Match::Yes,
            Some(Ok(cel::Value::Bool(false))) => Match::No(Mismatch::Condition(condition)),
            Some(Err(ExecutionError::NoSuchKey(key))) => {
                Unknown::MissingKey { condition, key: key.to_string() }.into()
            }
            _ => Unknown::Condition(condition).into(),
        }
    }

    fn execute(&self, request: &Request) -> Option<Result<cel::Value, ExecutionError>> {
        let expression = &self.source.expression;
        let compile =
            || (expression.len() <= LONGEST_EXPRESSION).then(|| ENV.compile(expression).ok())?;
        let program = self.program.get_or_init(compile).as_ref()?;
        let request: Value = request.json().decode().ok()?;
        let mut context = Context::with_env(Arc::clone(&ENV));
        context.add_variable("request", &request).ok()?;
        for name in ["object", "oldObject"] {
            context.add_variable(name, &request[name]).ok()?;
        }
        Some(program.execute(&context))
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
