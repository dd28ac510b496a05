//! A guest's query, and the cached objects that it is run on.

#[path = "../../host/src/lookup/answer.rs"]
mod answer;
#[path = "../../host/src/lookup/fields.rs"]
mod fields;
#[path = "../../host/src/lookup/object.rs"]
mod object;
#[path = "../../host/src/lookup/query.rs"]
mod query;

use answer::Miss;
use object::Object;
use query::Query;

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
