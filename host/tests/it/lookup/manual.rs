//! The examples in `docs/lookups.md` work as printed.

use super::*;
use crate::support::{Site, repo};

#[tokio::test]
async fn each_documented_query_finds_something_with_the_documented_grants_and_objects() {
    let page = std::fs::read_to_string(repo("docs/lookups.md")).unwrap();
    let [config, indexed, objects] = &crate::support::blocks("docs/lookups.md", "yaml")[..] else {
        panic!("expected three examples")
    };
    let mut config = Source::parse(config.as_bytes(), Path::new("config.yaml")).unwrap().config;
    let indexed = wadmit_core::yaml::parse(indexed.as_bytes()).unwrap().remove(0).value;
    config.webhooks[0].plugins[0].lookups.extend(plugin(indexed).lookups);
    let site = Site::empty();
    let lookups = Lookups::from_files(&site.write("objects.yaml", objects)).unwrap();
    let access = lookups.access(&config.webhooks[0].plugins[0]).unwrap();

    let rows = page.lines().filter(|line| line.starts_with("| `{"));
    let queries: Vec<_> = rows.map(|row| row.split('`').nth(1).unwrap()).collect();
    assert_eq!(queries.len(), 11);
    for query in queries {
        let answer = ask(&access, &query.parse().unwrap()).await;
        assert!(!answer["found"].is_null() && answer["found"] != json!([]), "{query}: {answer}");
    }
}
