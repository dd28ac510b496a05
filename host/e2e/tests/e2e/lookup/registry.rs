//! Image lookups against a real registry.

use futures_util::future::join_all;

use super::*;
use crate::support::{
    Site,
    registry_server::{Auth, DOCKER, OCI, PASSWORD, Registry, pull_secret},
};

fn image(registry: &Registry, name: &str) -> Value {
    json!({"image": format!("{}/{name}", registry.host)})
}

fn with_grant(lookups: &Lookups, grant: Value) -> Access {
    lookups.access(&plugin(json!({"registries": [grant]}))).unwrap()
}

#[tokio::test]
async fn docker_and_oci_images_give_their_digest_and_platforms() {
    let registry = Registry::start(Auth::Open).await;
    let access = with_grant(&Lookups::none(), registry.grant());
    let many = ["linux/arm64/v8", "linux/amd64", "linux/arm/v7", "unknown/unknown"];
    for (name, format) in [("docker", DOCKER), ("team/oci", OCI)] {
        for (tag, pushed, media_type, want) in [
            ("latest", &many[..], format[2], json!(["linux/amd64", "linux/arm/v7", "linux/arm64"])),
            ("one", &["linux/arm/v6"], format[0], json!(["linux/arm/v6"])),
        ] {
            let digest = registry.push(&format!("{name}:{tag}"), format, pushed).await;
            let want = json!({"found": {"digest": digest, "platforms": want}});
            let by_tag = image(&registry, format!("{name}:{tag}").trim_end_matches(":latest"));
            assert_eq!(ask(&access, &by_tag).await, want);
            let pinned = image(&registry, &format!("{name}:moved@{digest}"));
            assert_eq!(ask(&access, &pinned).await, want);
            let whole = ask(&access, &merged(by_tag, json!({"manifest": true}))).await;
            assert_eq!(whole["found"]["manifest"]["mediaType"], media_type);
        }
    }
    for absent in ["docker:absent", "absent", &format!("docker@sha256:{}", "0".repeat(64))] {
        assert_eq!(brief(&ask(&access, &image(&registry, absent)).await), "notFound");
    }
}

#[tokio::test]
async fn answers_are_shared_and_outlast_the_registry() {
    let registry = Registry::start(Auth::PlainHttp).await;
    registry.push("app:1", OCI, &["linux/amd64"]).await;
    let (lookups, query) = (Lookups::none(), image(&registry, "app:1"));
    let plugins = [(); 8].map(|()| with_grant(&lookups, registry.grant()));
    let answers = join_all(plugins.iter().map(|access| ask(access, &query))).await;
    assert!(
        answers.iter().all(|each| each["found"]["platforms"][0] == "linux/amd64"),
        "{answers:?}"
    );
    assert_eq!(plugins[0].status()[0].state, GrantState::Ready);

    registry.process.kill();
    assert_eq!(ask(&plugins[0], &query).await, answers[0]);
    for _ in 0..2 {
        let answer = ask(&plugins[0], &image(&registry, "app:2")).await;
        assert_miss(&answer, "unavailable", "cannot be reached");
    }
    assert_eq!(metrics(&lookups).sum("lookup_registry_fetches_total", &[]), 2.0);
    assert_eq!(plugins[0].status()[0].state, GrantState::Unavailable);
}

#[tokio::test]
async fn a_private_ca_is_trusted_only_through_its_file() {
    let registry = Registry::start(Auth::Open).await;
    let access = with_grant(&Lookups::none(), json!(registry.host));
    assert_miss(&ask(&access, &image(&registry, "app")).await, "unavailable", "certificate");

    let site = Site::empty();
    let grant = json!({"host": registry.host, "caFile": site.write("ca.crt", "not a certificate")});
    let refused = Lookups::none().access(&plugin(json!({"registries": [grant]})));
    let error = refused.err().unwrap().to_string();
    assert!(error.contains("ca.crt: expected PEM certificates"), "{error}");
}

#[tokio::test]
async fn basic_and_token_logins_come_from_the_secret_and_follow_its_rotation() {
    let cluster = Cluster::shared().await;
    let ns = cluster.namespace().await;
    let lookups = as_admin(cluster).await.in_namespace(&ns.name);
    let login = async |auth, name: &str, without_secret: &str| {
        let registry = Registry::start(auth).await;
        let digest = registry.push("private/app:1", OCI, &["linux/amd64"]).await;
        let query = image(&registry, "private/app:1");
        let anonymous = with_grant(&lookups, registry.grant());
        assert_miss(&ask(&anonymous, &query).await, "unavailable", without_secret);

        let access = with_grant(&lookups, merged(registry.grant(), json!({"authSecret": name})));
        let absent = ask(&access, &image(&registry, "private/app:2")).await;
        assert_miss(&absent, "unavailable", &format!("Secret {}/{name}: not found", ns.name));
        ns.apply(pull_secret(name, &registry.host, "outdated")).await.ok();
        let until = async |wanted: &dyn Fn(&Value) -> bool| {
            eventually("the registry's answer", async || {
                let answer = ask(&access, &query).await;
                if wanted(&answer) { Ok(()) } else { Err(answer) }
            })
            .await;
        };
        until(&|answer| answer["message"].as_str().unwrap().contains("401")).await;
        ns.apply(pull_secret(name, &registry.host, PASSWORD)).await.ok();
        until(&|answer| answer["found"]["digest"] == digest).await;

        assert_eq!(brief(&ask(&access, &get("secrets", &ns, name)).await), "notGranted");
        let other_grant = ask(&anonymous, &query).await;
        assert_eq!(brief(&other_grant), "unavailable", "what a login found is not shared");
    };
    tokio::join!(
        login(Auth::Basic, "basic", "needs an authSecret"),
        login(Auth::Token, "token", "401")
    );
}

#[tokio::test]
async fn a_public_image_needs_a_token_but_no_secret() {
    let registry = Registry::start(Auth::Token).await;
    let digest = registry.push("public/app:1", DOCKER, &["linux/amd64"]).await;
    let access = with_grant(&Lookups::none(), registry.grant());
    assert_eq!(ask(&access, &image(&registry, "public/app:1")).await["found"]["digest"], digest);
    assert_miss(&ask(&access, &image(&registry, "mistyped:1")).await, "unavailable", "401");
    assert_eq!(access.status()[0].state, GrantState::Ready, "one closed repository is no outage");
}
