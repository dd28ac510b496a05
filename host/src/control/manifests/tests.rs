use std::collections::BTreeSet;

use super::webhook_name;

#[test]
fn a_webhook_is_named_after_its_path() {
    assert_eq!(webhook_name("/mutate-pods"), "mutate-pods.wadmit.dev");
    assert_eq!(webhook_name("/team-a/pods"), "team-a.pods.wadmit.dev");
}

#[test]
fn awkward_paths_get_distinct_valid_names() {
    let (wide, deep) = (format!("/{}", "a".repeat(64)), "/a".repeat(130));
    let paths = ["/", "/a/b", "/a.b", "/a/b/", &wide, &deep];
    let names = BTreeSet::from(paths.map(webhook_name));
    assert_eq!(names.len(), paths.len());
    for name in names {
        assert!(name.len() <= 253 && name.split('.').all(|label| (1..=63).contains(&label.len())));
    }
}
