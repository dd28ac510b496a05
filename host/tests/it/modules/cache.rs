//! The cache of compiled code: what is taken from it, and what never is.

use std::{
    fs::{self, File, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
    path::PathBuf,
    time::{Duration, SystemTime},
};

use super::*;
use crate::support::{Host, Review, config};

fn entries(site: &Site, folder: &str) -> Vec<PathBuf> {
    fs::read_dir(site.path(folder)).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn one_plugin() -> Value {
    config([webhook("/p", [json!({"module": "a.wasm", "limits": {"timeout": "8s"}})])])
}

/// Serves version `name` with the cache in `folder`, and returns the log.
async fn serve(folder: &Site, name: &str) -> String {
    let host = Host::with(one_plugin()).file("a.wasm", version(name));
    let host = host.env("WADMIT_CACHE_DIR", folder.path("cache")).start().await;
    let reply = host.admit("/p", &Review::create(pod("web"))).await;
    assert_eq!(reply.object()["metadata"]["labels"]["version"], name);
    host.wait_for_log("serving").await;
    host.log_text()
}

#[tokio::test]
async fn only_a_whole_private_entry_for_the_same_module_spares_the_compiler() {
    let folder = Site::empty();
    let compiles = async |name| serve(&folder, name).await.contains("compiling a module");
    assert!(compiles("v2").await);
    let other = fs::read(&entries(&folder, "cache")[0]).unwrap();
    fs::remove_dir_all(folder.path("cache")).unwrap();
    assert!(compiles("v1").await);
    assert!(!compiles("v1").await);

    let entry = entries(&folder, "cache").remove(0);
    let mut flipped = fs::read(&entry).unwrap();
    *flipped.last_mut().unwrap() ^= 1;
    let spoil: [&dyn Fn(); 5] = [
        &|| fs::write(&entry, &flipped).unwrap(),
        &|| fs::write(&entry, "short").unwrap(),
        &|| fs::write(&entry, &other).unwrap(),
        &|| fs::set_permissions(&entry, Permissions::from_mode(0o644)).unwrap(),
        &|| {
            fs::rename(&entry, folder.path("moved")).unwrap();
            symlink(folder.path("moved"), &entry).unwrap();
        },
    ];
    for (index, spoil) in spoil.iter().enumerate() {
        spoil();
        assert!(compiles("v1").await, "{index}");
    }
    assert!(!compiles("v1").await, "the entry has been made again");

    fs::set_permissions(folder.path("cache"), Permissions::from_mode(0o770)).unwrap();
    let log = serve(&folder, "v1").await;
    assert!(log.contains("compiling a module") && log.contains("chmod 700"), "{log}");
}

#[test]
fn a_command_uses_the_users_cache_folder_and_never_one_among_the_modules() {
    let site = Site::new(merged(one_plugin(), json!({"modules": "modules"})));
    site.write("modules/a.wasm", version("v1"));
    let check = || site.wadmit(["check", "--config=config.yaml"]);
    let by_default =
        check().without_env("WADMIT_CACHE_DIR").env("XDG_CACHE_HOME", site.path("home"));
    by_default.run().ok();
    assert_eq!(entries(&site, "home/wadmit").len(), 1);
    check().arg("--cache-dir=modules/cache").run().ok().says("it is in the folder of modules");
    check().arg("--cache-dir=config.yaml").run().ok().says("it is not a folder");
    site.write("pod.yaml", pod("web").to_string());
    let cases = json!({"config": "config.yaml", "cases": [{"name": "a", "object": "pod.yaml"}]});
    site.write("cases.yaml", cases.to_string());
    let test = site.wadmit(["test", "cases.yaml", "--cache-dir=modules/cache"]).run();
    test.says("it is in the folder of modules");
    assert_eq!(entries(&site, "modules/cache").len(), 0);
}

#[test]
fn the_code_that_has_been_unused_longest_makes_room_and_nothing_else_does() {
    let site = Site::new(one_plugin());
    site.write("a.wasm", version("v1"));
    let name = |kind, digit: &str| format!("{kind}-{}", digit.repeat(64));
    let files =
        [name("pulled", "0"), "code-review.md".into(), name("code", "1"), name("code", "2")];
    for (age, file) in (1..5).rev().zip(&files) {
        let file =
            File::options().write(true).open(site.write(&format!("cache/{file}"), "")).unwrap();
        file.set_len(512 << 20).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(60 * age)).unwrap();
    }
    fs::set_permissions(site.path("cache"), Permissions::from_mode(0o700)).unwrap();
    site.wadmit(["check", "--config=config.yaml", "--cache-dir=cache"]).run().ok();
    assert_eq!(files.map(|file| site.path("cache").join(file).exists()), [true, true, false, true]);
}
