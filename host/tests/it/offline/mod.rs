//! The commands that need no server: run, test, audit and the plugin author's loop.

mod baseline;
mod cases;
mod choosing;
mod conditions;
mod docs;
mod requests;
mod run;
mod schemas;
mod tools;
mod workloads;

use serde_json::Value;

use crate::support::{Output, parrot::*};

/// The objects that `wadmit run -o object` printed.
fn objects(output: &Output) -> Vec<Value> {
    let documents = wadmit_core::yaml::parse(output.stdout.as_bytes()).unwrap();
    documents.into_iter().map(|document| document.value).collect()
}
