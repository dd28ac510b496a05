//! Each bundled plugin as it ships: its module, its case file and the config in its README.

use std::{fs, io::Write};

use flate2::{Compression, write::GzEncoder};

use crate::support::{Site, plugin, repo};

/// What a ConfigMap carries comfortably.
const GZIPPED_BYTES: usize = 200_000;

fn works_as_shipped(name: &str) {
    let folder = repo("plugins").join(name);
    let config = crate::support::blocks(folder.join("README.md"), "yaml").remove(0);
    assert_eq!(config, fs::read_to_string(folder.join("wadmit.yaml")).unwrap());

    let site = Site::new(config);
    site.wadmit(["check", "--config", "config.yaml"]).run().ok().says(" 0 warnings");
    site.wadmit(["test", "--modules", "."]).arg(&folder).run().ok();

    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(&plugin(name)).unwrap();
    let size = gzip.finish().unwrap().len();
    assert!(size < GZIPPED_BYTES, "{name} is {size} bytes gzipped");
}

#[test]
fn image_mirror_works_as_shipped() {
    works_as_shipped("image-mirror");
}

#[test]
fn job_queue_works_as_shipped() {
    works_as_shipped("job-queue");
}

#[test]
fn node_protect_works_as_shipped() {
    works_as_shipped("node-protect");
}

#[test]
fn sidecar_inject_works_as_shipped() {
    works_as_shipped("sidecar-inject");
}
