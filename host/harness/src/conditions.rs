//! Match conditions that Kubernetes accepts, and others that it refuses.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{parrot, site::Site, tools::repo};

fn read<T: serde::de::DeserializeOwned>(key: &str) -> T {
    let text = std::fs::read(repo("host/tests/data/match-conditions.json")).unwrap();
    serde_json::from_value(serde_json::from_slice::<Value>(&text).unwrap()[key].take()).unwrap()
}

pub fn valid() -> Vec<String> {
    read("valid")
}

/// Each with a part of what `check` says of it.
pub fn invalid() -> BTreeMap<String, String> {
    read("invalid")
}

/// With a webhook for each: `/c0`, `/c1` and so on.
pub fn site_with(expressions: Vec<String>) -> Site {
    parrot::site(expressions.iter().enumerate().map(|(index, expression)| {
        let conditions = [json!({"name": "c", "expression": expression})];
        parrot::hook(&format!("/c{index}"), json!({"matchConditions": conditions}))
    }))
}
