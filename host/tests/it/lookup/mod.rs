//! Lookups against files and mock servers.

mod client;
mod fields;
mod filling;
mod manual;
mod registry_bounds;
mod sdk;

use std::{
    path::Path,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use wadmit::lookup::{Access, Lookups};
use wadmit_core::config::Source;

use crate::support::{PATIENCE, config_map, eventually, lookups::*, mock, oci};

async fn connect(kubeconfig: &Path) -> kube::Client {
    wadmit::kube::connect(Some(kubeconfig)).await.unwrap().unwrap()
}

async fn ask(access: &Access, query: &Value) -> Value {
    ask_within(access, query, PATIENCE).await
}

async fn ask_within(access: &Access, query: &Value, wait: Duration) -> Value {
    let (query, account) = (query.to_string(), wadmit_memory::budget().account());
    let text = access.answer_for(&account, query.as_bytes(), Instant::now() + wait).await.to_json();
    wadmit_core::json::Document::parse(text).unwrap().root().decode().unwrap()
}
