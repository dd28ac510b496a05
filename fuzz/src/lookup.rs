//! A guest's query, and the cached objects that it is run on.

use wadmit_core::lookup::{Miss, Object, Query};

/// A query and a node, on two lines.
pub fn query(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (query, node) = text.split_once('\n').unwrap_or((&text, ""));
    let node = Object::new(node, "v1", "Node");
    _ = node.as_ref().map(|node| node.labels().count());
    match Query::parse(query.as_bytes()) {
        Ok(Query::List { filter, .. }) => _ = node.map(|node| filter.matches(&node)),
        Ok(_) => {}
        Err(refusal) => assert_eq!(refusal.miss, Miss::NotGranted),
    }
}
