//! The fuzz target for the files that wadmit edits in place.

use serde_json::{Value, json};
use wadmit_core::yaml;

use super::{
    CaseFile,
    expect::{Observed, Verdict},
};
use crate::offline::rewrite::Rewrite;

/// After `--update` a case file loads and its cases pass. After `pin` a config has the new modules.
pub fn cases(input: &[u8]) {
    // A case may name any file or folder to be read.
    if !yaml::parse(input).is_ok_and(|all| all.iter().all(|it| !names_files(&it.value))) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("cases.yaml");
    std::fs::write(&file, input).unwrap();

    if let Ok(loaded) = CaseFile::load(&file) {
        let seen = |index: usize| Observed {
            verdict: [Verdict::Allowed, Verdict::Denied][index % 2],
            message: ["", "no:\n# why"][index % 2].into(),
            before: json!({"apiVersion": "v1", "kind": "Pod"}),
            after: json!({"apiVersion": "v1", "kind": "Pod", "a/b": [1]}),
            warnings: vec!["w".into()],
            dropped: Vec::new(),
        };
        let seen = Vec::from_iter((0..loaded.cases.len()).map(|index| (index, seen(index))));
        if loaded.update(&seen, &[]).is_ok() {
            for (case, (_, seen)) in CaseFile::load(&file).unwrap().cases.iter().zip(&seen) {
                assert_eq!(case.expect.mismatches(seen), [""; 0]);
            }
        }
    } else if let Ok(rewrite) = Rewrite::plugins(&file, |_| Some(vec![("module", "new".into())])) {
        rewrite.save().unwrap();
        let again = Rewrite::plugins(&file, |module| (module == "new").then(Vec::new));
        assert_eq!(again.unwrap().plugins, rewrite.plugins);
    }
}

fn names_files(value: &Value) -> bool {
    let listed = value["objects"].as_array().into_iter().flatten();
    let members = value.as_object().into_iter().flat_map(|map| map.values());
    listed.chain([&value["object"], &value["oldObject"]]).any(Value::is_string)
        || members.chain(value.as_array().into_iter().flatten()).any(names_files)
}
