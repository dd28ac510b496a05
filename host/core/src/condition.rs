//! A `matchCondition`, evaluated without an API server.

use std::sync::{Arc, LazyLock};

use cel::{Context, Env, ExecutionError, Program, extensions};
use serde_json::Value;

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

pub enum Undecided {
    /// It reads a key that is not there, which is an error in CEL.
    Missing(String),
    /// It is not valid, or needs what only Kubernetes has, such as `authorizer`.
    Unsupported,
}

/// Holds nothing if the expression cannot be parsed here.
pub struct Condition(Option<Program>);

impl Condition {
    pub fn new(expression: &str) -> Self {
        let compile = || isolated(|| ENV.compile(expression).ok())?;
        Self((expression.len() <= LONGEST_EXPRESSION).then(compile).flatten())
    }

    pub fn holds(&self, request: &Value, object: &Value, old: &Value) -> Result<bool, Undecided> {
        let program = self.0.as_ref().ok_or(Undecided::Unsupported)?;
        let run = || {
            let mut context = Context::with_env(Arc::clone(&ENV));
            for (name, value) in [("request", request), ("object", object), ("oldObject", old)] {
                context.add_variable(name, value).map_err(|_| Undecided::Unsupported)?;
            }
            match program.execute(&context) {
                Ok(cel::Value::Bool(holds)) => Ok(holds),
                Err(ExecutionError::NoSuchKey(key)) => Err(Undecided::Missing(key.to_string())),
                _ => Err(Undecided::Unsupported),
            }
        };
        isolated(run).unwrap_or(Err(Undecided::Unsupported))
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
