//! The kinds of work that are measured, each on a path of its own.

use serde_json::Value;

use crate::{
    client::Call,
    work::{self, mirrored, webhook},
};

/// Plugins, and the call that measures them.
pub struct Work {
    pub name: &'static str,
    pub webhook: Value,
    call: fn(&str, &Value) -> Call,
}

impl Work {
    fn new(
        name: &'static str,
        path: &str,
        plugins: impl IntoIterator<Item = Value>,
        call: fn(&str, &Value) -> Call,
    ) -> Self {
        Self { name, webhook: webhook(path, plugins), call }
    }

    pub fn call(&self, review: &Value) -> Call {
        (self.call)(self.webhook["path"].as_str().unwrap_or_default(), review)
    }
}

/// The first six are in Rust.
pub fn all() -> [Work; 9] {
    [
        Work::new("Read one field", "/one", work::one_field(1), Call::review),
        Work::new("The same and a node lookup", "/lookup", [work::node_lookup()], Call::review),
        Work::new("image-mirror", "/mirror", [work::image_mirror(1)], mirrored),
        Work::new("image-mirror, 200 rules", "/rules", [work::image_mirror(200)], mirrored),
        Work::new("Ten plugins, one field each", "/ten", work::one_field(10), Call::review),
        Work::new("waPC policy", "/wapc", [work::wapc()], mirrored),
        Work::new("Go plugin", "/go", [work::go()], mirrored),
        Work::new("JavaScript", "/js", [work::javascript()], mirrored),
        Work::new("Rego validation", "/rego", [work::rego()], Call::review),
    ]
}
