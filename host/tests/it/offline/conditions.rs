//! `wadmit check` on match conditions, with no cluster.

use crate::support::conditions::{invalid, site_with, valid};

#[test]
fn check_takes_what_kubernetes_does_and_names_each_mistake() {
    site_with(valid()).wadmit(["check", "--strict"]).run().ok();
    let (expressions, mistakes): (Vec<_>, Vec<_>) = invalid().into_iter().unzip();
    let output = site_with(expressions).wadmit(["check"]).run().exits(2);
    let lines = Vec::from_iter(output.stderr.lines().filter(|it| it.contains("matchCondition")));
    assert_eq!(lines.len(), mistakes.len(), "{output:?}");
    for (line, mistake) in lines.iter().zip(mistakes) {
        assert!(line.starts_with("error: wadmit.yaml:1: ") && line.contains(&mistake), "{line}");
    }
}
