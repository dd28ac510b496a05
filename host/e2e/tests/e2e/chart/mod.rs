//! The Helm chart.

mod audit;
mod forced;
mod guide;
mod install;
mod monitoring;
mod render;
mod teams;

use serde_json::{Value, json};

use crate::support::{merged, rule, webhook};

/// On a resource that does not exist, so that registering it disturbs no other test.
fn idle_webhook(path: &str, plugins: impl IntoIterator<Item = Value>) -> Value {
    merged(
        webhook(path, plugins),
        json!({"rules": [rule("idle.example.com", "idlers", &["CREATE"])]}),
    )
}
