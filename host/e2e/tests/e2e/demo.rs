//! `make demo`.

use std::fs;

use crate::support::{Cmd, Site, guest, plugin, repo};

#[test]
fn the_demo_shows_its_three_cases_and_cleans_up() {
    _ = (plugin("image-mirror"), guest("scripted"));
    let temp = Site::empty();
    let demo = Cmd::new(repo("deploy/local/demo.sh")).arg(crate::support::binary());
    demo.env("TMPDIR", temp.root())
        .run()
        .ok()
        .says("\nharbor.example.com/hub/library/nginx:1.27\n")
        .says(r#"{"added":"by-the-plugin","precious":"keep-me"}"#)
        .says("dropped removals by plugin careless: /data/precious")
        .says("pod/survivor created");

    assert_eq!(fs::read_dir(temp.root()).unwrap().count(), 0);
    let command_lines = fs::read_dir("/proc").unwrap().flatten();
    for line in command_lines.filter_map(|entry| fs::read(entry.path().join("cmdline")).ok()) {
        let line = String::from_utf8_lossy(&line);
        assert!(!line.contains(temp.root().to_str().unwrap()), "still running: {line}");
    }
}
