//! The one CEL environment, for match conditions and CRDs' rules.

use std::sync::{Arc, LazyLock};

use cel::{Context, Env, ParseErrors, Program, extensions};

use super::{instrument, library};

/// Parsing and evaluation recurse, so their depth is bounded by this.
const LONGEST_EXPRESSION: usize = 16 << 10;

/// Ample for that depth. Only the pages that get touched are real.
const STACK_BYTES: usize = 512 << 20;

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    // One that is missing only leaves the expressions that use it undecided.
    _ = env.add_extension(extensions::strings);
    _ = env.add_extension(extensions::lists);
    for function in library::FUNCTIONS.iter().chain(instrument::FUNCTIONS) {
        function.declare(&mut env);
    }
    Arc::new(env)
});

/// To be called [`isolated`].
pub fn parse(expression: &str) -> Option<Program> {
    compile(expression)?.ok()
}

/// The same with the errors. `None` if the expression is too long to try.
pub(super) fn compile(expression: &str) -> Option<Result<Program, ParseErrors>> {
    (expression.len() <= LONGEST_EXPRESSION).then(|| ENV.compile(expression))
}

pub fn context<'p, 'v>() -> Context<'p, 'v> {
    Context::with_env(Arc::clone(&ENV))
}

/// Runs the interpreter on other people's text with room to recurse, and survives its panic.
pub fn isolated<T: Send>(work: impl FnOnce() -> T + Send) -> Option<T> {
    std::thread::scope(|scope| {
        std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, work)
            .ok()?
            .join()
            .ok()
    })
}
