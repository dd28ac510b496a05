//! A guest's query, and the cached objects that it is run on.

use wadmit_core::{
    json::{Document, Error},
    lookup::{CacheSpec, Miss, Query},
};

/// A query and a node, on two lines.
pub fn query(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (query, node) = text.split_once('\n').unwrap_or((&text, ""));
    let node = CacheSpec::default().object(node, "v1", "Node");
    _ = node.as_ref().map(|node| node.labels().count());
    match Query::parse(query.as_bytes()) {
        Ok(Query::List { filter, .. } | Query::Get { filter, .. }) => {
            if let Some(Ok(Some(cut))) = node.map(|node| filter.apply(node.into())) {
                assert!(!matches!(Document::parse(&*cut.json), Err(Error::Syntax { .. })));
            }
        }
        Ok(_) => {}
        Err(refusal) => assert_eq!(refusal.miss, Miss::NotGranted),
    }
}
