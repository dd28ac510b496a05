//! `deploy/local/tools.sh` on a machine that has next to nothing.

use std::{fs, os::unix::fs::symlink};

use crate::support::{Cmd, Site, repo, tool};

/// A copy of the script, with no `.tools`, no conda, no Rust, and a kubectl without its server.
fn bare_machine() -> Site {
    let site = Site::empty();
    site.write("deploy/local/tools.sh", fs::read(repo("deploy/local/tools.sh")).unwrap());
    fs::create_dir(site.path("bin")).unwrap();
    for program in ["bash", "dirname", "mkdir", "kubectl"] {
        symlink(tool("kube", program), site.path("bin").join(program)).unwrap();
    }
    site
}

fn find(site: &Site, set: &str) -> Cmd {
    let script = Cmd::new(site.path("bin/bash")).arg(site.path("deploy/local/tools.sh")).arg(set);
    script.env("PATH", site.path("bin")).env("KUBEBUILDER_ASSETS", "")
}

#[test]
fn what_cannot_be_installed_is_named() {
    let site = bare_machine();
    find(&site, "kube").run().refused("etcd kube-apiserver").says("kubernetes-server=1.34.3");
    find(&site, "wasm").run().refused("rustup target add wasm32-unknown-unknown");
    find(&site, "all").run().refused("error: ");
}

#[test]
fn kubebuilder_assets_are_used() {
    let site = bare_machine();
    fs::create_dir(site.path("assets")).unwrap();
    for program in ["etcd", "kube-apiserver", "kube-controller-manager"] {
        symlink(tool("kube", program), site.path("assets").join(program)).unwrap();
    }
    let found = find(&site, "kube").env("KUBEBUILDER_ASSETS", site.path("assets")).run().ok();
    assert!(found.stdout.starts_with(site.path("assets").to_str().unwrap()), "{found:?}");
}
