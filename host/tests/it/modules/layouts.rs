//! Pushing and pulling, and what a registry cannot make a pull do.

use std::{fs, io::Write};

use flate2::{Compression, write::GzEncoder};

use super::*;
use crate::support::{
    Authority,
    mock::{self, Mock},
    oci::{PASSWORD, USER, basic_header},
};

const TAR: &str = "application/vnd.oci.image.layer.v1.tar";

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(bytes).unwrap();
    gzip.finish().unwrap()
}

fn tar(files: &[(&str, &[u8])]) -> Vec<u8> {
    let site = Site::empty();
    files.iter().for_each(|(name, content)| _ = site.write(&format!("root/{name}"), content));
    Cmd::new("tar").args(["-cf", "layer", "-C", "root", "."]).dir(site.root()).run().ok();
    fs::read(site.path("layer")).unwrap()
}

fn pull(site: &Site, registry: &MockRegistry, name: &str) -> Cmd {
    site.wadmit(["pull", &registry.reference(name), "--ca-file"]).arg(&registry.ca_file)
}

#[tokio::test]
async fn each_layout_is_pushed_with_a_lasting_digest_and_pulled_back() {
    let (registry, site, module) = (MockRegistry::start().await, Site::empty(), version("v1"));
    site.write("in.wasm.gz", gzip(&module));
    let mut digests = Vec::new();
    for layout in ["cncf", "kubewarden", "oras", "istio", "istio"] {
        let name = format!("team/{layout}:1");
        let push =
            site.wadmit(["push", "in.wasm.gz", &registry.reference(&name), "--layout", layout]);
        let pushed = push.arg("--ca-file").arg(&registry.ca_file).await.ok().stdout;
        assert_eq!(pull(&site, &registry, &name).await.ok().stdout, pushed);
        assert_eq!(fs::read(site.path(&format!("{layout}.wasm"))).unwrap(), module);
        digests.push(pushed.split_once('@').unwrap().1.to_owned());
    }
    digests.dedup();
    assert_eq!(digests.len(), 4);
    let inspect = site.wadmit(["inspect", &registry.reference("team/istio:1"), "--ca-file"]);
    inspect.arg(&registry.ca_file).await.ok().says(&digest(&module)["sha256:".len()..]);

    site.write("other.wasm", crate::support::wat("(module)"));
    site.wadmit(["push", "other.wasm", &registry.reference("a:1")])
        .await
        .exits(2)
        .says("cannot run");
}

#[tokio::test]
async fn a_push_that_is_refused_gives_the_registrys_reason_as_text() {
    let (ca, site) = (Authority::generate(), Site::empty());
    let refusal =
        json!({"errors": [{"code": "NAME_UNKNOWN", "message": "make it\u{1b}[2J first"}]});
    let registry = Mock::start(&ca, move |_| mock::body(404, &refusal)).await;
    site.write("ca.crt", ca.pem());
    site.write("a.wasm", version("v1"));
    let to = format!("oci://{}/a:1", registry.host);
    let push = site.wadmit(["push", "--ca-file=ca.crt", "a.wasm", &to]).await.exits(2);
    assert!(!push.says("404 Not Found: make it").stderr.contains('\u{1b}'));
}

#[tokio::test]
async fn the_module_is_found_among_other_layers_and_behind_an_index() {
    let (registry, site, module) = (MockRegistry::start().await, Site::empty(), version("v1"));
    let blob = |media_type, content: &[u8]| registry.blob("a", media_type, content);
    let titled = |layer, title| {
        merged(layer, json!({"annotations": {"org.opencontainers.image.title": title}}))
    };
    let (readme, docker) =
        (blob(TAR, b"Read me"), "application/vnd.docker.image.rootfs.diff.tar.gzip");
    let istio = blob("application/vnd.module.wasm.content.layer.v1+wasm", &module);
    registry.image("a:istio", &[istio, readme.clone()]);
    let packed = titled(blob(TAR, &gzip(&module)), "a.wasm.gz");
    registry.image("a:oras", &[packed, titled(readme.clone(), "README.md")]);
    let files = tar(&[("LICENSE", b"text"), ("plugin.wasm", &module)]);
    let image = registry.image("a:docker", &[readme.clone(), blob(docker, &gzip(&files))]);
    let attestation = registry.image("a:attestation", &[readme]);
    let entry =
        |digest, name| json!({"digest": digest, "platform": {"os": name, "architecture": name}});
    registry.manifest(
        "a:index",
        json!({"manifests": [entry(attestation, "unknown"), entry(image, "arm64")]}),
    );

    for tag in ["istio", "oras", "docker", "index"] {
        pull(&site, &registry, &format!("a:{tag}")).args(["-o", tag]).await.ok();
        assert_eq!(fs::read(site.path(tag)).unwrap(), module, "{tag}");
    }
}

#[tokio::test]
async fn what_is_damaged_too_large_or_no_module_is_refused_with_its_cause() {
    let (registry, site, module) = (MockRegistry::start().await, Site::empty(), version("v1"));
    let wasm = |content: &[u8]| registry.blob("a", "application/wasm", content);
    let sized = |size: usize| merged(wasm(&module), json!({"size": size}));
    // Many small members, so that the test need not compress 66 MiB.
    let bomb = [gzip(&module), gzip(&vec![0; 1 << 20]).repeat(66)].concat();
    let swapped = wasm(&version("v2"));
    registry.put(&format!("a/blobs/{}", swapped["digest"].as_str().unwrap()), version("v3"));
    for (layers, cause) in [
        (vec![swapped], "has another digest"),
        (vec![sized(1 << 40)], "larger than 67108864 bytes"),
        (vec![sized(10)], "larger than its manifest says"),
        (vec![registry.blob("a", TAR, &bomb)], "larger than 67108864 bytes"),
        (
            vec![merged(wasm(&module), json!({"digest": digest("absent")}))],
            "lacks the module's layer",
        ),
        (vec![merged(wasm(&module), json!({"digest": "../../b"}))], "invalid digest"),
        (vec![wasm(&module), wasm(&version("v4"))], "several of its layers are modules"),
        (vec![registry.blob("a", TAR, &tar(&[("app", b"text")]))], "with a plugin.wasm"),
        (vec![], "it has no layers"),
    ] {
        registry.image("a:1", &layers);
        pull(&site, &registry, "a:1").await.exits(2).says("cannot pull oci://").says(cause);
    }
    let pinned = registry.module("a:1", &module);
    registry.put(&format!("a/manifests/{pinned}"), r#"{"schemaVersion": 2, "manifests": []}"#);
    pull(&site, &registry, &format!("a@{pinned}")).await.exits(2).says("has another digest");
    pull(&site, &registry, "a:2").await.exits(2).says("no such image");
    assert!(!site.path("a.wasm").exists());
}

#[tokio::test]
async fn dockers_login_may_be_a_password_a_helper_or_an_identity_token() {
    let (ca, site) = (Authority::generate(), Site::empty());
    let registry =
        Mock::start(&ca, |request| match (request.uri.path(), mock::authorization(request)) {
            ("/token", login)
                if login == basic_header()
                    || mock::text(request).contains("refresh_token=r%26t") =>
            {
                mock::body(200, json!({"access_token": "t"}))
            }
            ("/token", _) => mock::body(401, ""),
            (_, "Bearer t") => mock::body(404, ""),
            _ => mock::challenge(&format!(
                r#"Bearer realm="https://{}/token""#,
                request.headers["host"].to_str().unwrap()
            )),
        })
        .await;
    site.write("ca.crt", ca.pem());
    let stored = json!({"Username": USER, "Secret": PASSWORD});
    let helper =
        site.write("docker-credential-test", format!("#!/bin/sh\nread -r host\necho '{stored}'\n"));
    Cmd::new("chmod").arg("+x").arg(helper).run().ok();
    let host = &registry.host;
    for (login, answer) in [
        (json!({"auths": {host: {"auth": basic_header()[6..]}}}), "no such image"),
        (json!({"credsStore": "test"}), "no such image"),
        (json!({"auths": {host: {"identitytoken": "r&t"}}}), "no such image"),
        (json!({"auths": {"other.example": {"auth": basic_header()[6..]}}}), "answered 401"),
        (json!({"auths": {host: {"auth": "?"}}}), "run `docker login` again"),
        (json!({"credsStore": "absent"}), "its credential helper failed"),
        (json!({"auths": []}), "it is not a Docker config"),
    ] {
        site.write("config.json", login.to_string());
        let pull = site.wadmit(["pull", "--ca-file=ca.crt", &format!("oci://{host}/a:1")]);
        pull.env("DOCKER_CONFIG", site.root()).env("PATH", site.root()).await.exits(2).says(answer);
    }
}
