//! What a plugin asks of its surroundings: the real host, or a test's stand-in.

/// How much a log line matters.
///
/// ```
/// # use wadmit_sdk::{*, testing::Test};
/// # let request = Test::create(json!({})).request();
/// request.log(Level::Debug, "nothing to do");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// Something failed.
    Error = 0,
    /// Something needs an operator's attention.
    Warn = 1,
    /// What the plugin did.
    Info = 2,
    /// Why it did so.
    Debug = 3,
}

pub(crate) trait Host {
    /// Selects the JSON at a pointer into the request, and gives its length.
    fn select(&self, pointer: &str) -> Option<usize>;
    /// Copies what was last selected.
    fn take(&self, len: usize) -> String;
    fn lookup(&self, query: &str) -> String;
    fn now(&self) -> i64;
    fn log(&self, level: Level, line: &str);
}
