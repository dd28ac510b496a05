//! What a registry that misbehaves, or an image name that a tenant chose, cannot make the host do.

use std::sync::Arc;

use parking_lot::Mutex;
use wadmit::lookup::GrantState;

use super::{
    mock::{Mock, authorization, body, challenge, redirect},
    oci::{OCI, PASSWORD, basic_header, descriptor, pull_secret},
    *,
};
use crate::support::{Authority, Site, merged};

/// Access to a mock registry, with a login and these `authHosts`.
fn access_to(ca: &Authority, registry: &Mock, auth_hosts: &[&Mock]) -> Access {
    let site = Site::empty();
    let secret =
        site.write("secret.json", pull_secret("pull", &registry.host, PASSWORD).to_string());
    let grant = json!({
        "host": registry.host, "caFile": site.write("ca.crt", ca.pem()), "authSecret": "pull",
        "authHosts": Vec::from_iter(auth_hosts.iter().map(|mock| &mock.host)),
    });
    Lookups::from_files(&secret).unwrap().access(&plugin(json!({"registries": [grant]}))).unwrap()
}

fn image(registry: &Mock, name: &str) -> Value {
    json!({"image": format!("{}/{name}", registry.host)})
}

fn index() -> Value {
    json!({"schemaVersion": 2, "manifests": []})
}

fn repository(request: &http::request::Parts) -> &str {
    request.uri.path().split('/').nth(2).unwrap()
}

#[tokio::test]
async fn no_image_name_realm_or_redirect_reaches_a_host_outside_the_grant() {
    let ca = Authority::generate();
    let outside = Mock::start(&ca, |_| body(200, index())).await;
    let url = format!("https://{}/token?signature=private", outside.host);
    let onward = url.clone();
    let allowed = Mock::start(&ca, move |_| redirect(&onward)).await;
    let by_way_of = format!("https://{}/token", allowed.host);
    let registry = Mock::start(&ca, move |request| match repository(request) {
        "realm" => challenge(&format!(r#"Bearer realm="{url}""#)),
        "realm-by-way-of" => challenge(&format!(r#"Bearer realm="{by_way_of}""#)),
        "redirect" => redirect(&url),
        "redirect-no-scheme" => redirect(url.strip_prefix("https:").unwrap()),
        _ => redirect(&by_way_of),
    })
    .await;
    let access = access_to(&ca, &registry, &[&allowed]);

    for name in ["realm", "realm-by-way-of", "redirect", "redirect-no-scheme", "by-way-of"] {
        let answer = ask(&access, &image(&registry, name)).await;
        assert_miss(
            &answer,
            "unavailable",
            &format!("{:?}, which is not in its authHosts", outside.host),
        );
        assert!(!answer.to_string().contains("private"), "{answer}");
    }
    let (granted, other) = (&registry.host, &outside.host);
    for name in [
        format!("{other}/app"),
        format!("{}/app", allowed.host),
        format!("{granted}@{other}/app"),
        format!("{other}#{granted}/app"),
        format!("{granted}/../../{other}/app"),
        format!("https://{other}/app"),
    ] {
        assert_eq!(brief(&ask(&access, &json!({"image": name})).await), "notGranted", "{name}");
    }
    assert_eq!(outside.connections(), 0);
}

#[tokio::test]
async fn credentials_never_follow_a_redirect_to_another_host_or_come_back_in_an_answer() {
    let ca = Authority::generate();
    let config = json!({"os": "linux", "architecture": "arm64"});
    let manifest = json!({"schemaVersion": 2, "config": descriptor(OCI[1], &config), "layers": []});
    let storage = Mock::start(&ca, move |request| match request.uri.path() {
        "/blob" => body(200, &config),
        _ => challenge(r#"Basic realm="storage""#),
    })
    .await;
    let at = format!("https://{}", storage.host);
    let registry =
        Mock::start(&ca, move |request| match (repository(request), authorization(request)) {
            ("lure", _) => redirect(&format!("{at}/login")),
            (_, "") => challenge(r#"Basic realm="registry""#),
            ("echo", login) => body(500, login),
            ("garbage", login) => body(200, json!({"schemaVersion": login})),
            _ if request.uri.path().contains("/blobs/") => redirect(&format!("{at}/blob")),
            _ => body(200, &manifest),
        })
        .await;
    let access = access_to(&ca, &registry, &[&storage]);

    let found = ask(&access, &image(&registry, "app")).await;
    assert_eq!(found["found"]["platforms"], json!(["linux/arm64"]));
    assert_eq!(registry.authorizations(), [String::new(), basic_header(), basic_header()]);
    assert_miss(&ask(&access, &image(&registry, "lure")).await, "unavailable", "401");
    assert_eq!(storage.authorizations(), ["", ""]);
    for name in ["echo", "garbage"] {
        let answer = ask(&access, &image(&registry, name)).await;
        assert_eq!(answer["error"], "unavailable");
        assert!(!answer.to_string().contains(&basic_header()[6..]), "{answer}");
    }
}

#[tokio::test]
async fn sizes_redirects_digests_and_pauses_are_held_to() {
    let ca = Authority::generate();
    let padded =
        |bytes: usize| index().to_string() + &" ".repeat(bytes - index().to_string().len());
    let registry = Mock::start(&ca, move |request| match repository(request) {
        "largest" => body(200, padded(4 << 20)),
        "too-large" => body(200, padded((4 << 20) + 1)),
        "loop" => redirect(request.uri.path()),
        "climb" => {
            let config = merged(descriptor(OCI[1], &index()), json!({"digest": "../../other"}));
            body(200, json!({"schemaVersion": 2, "config": config, "layers": []}))
        }
        "busy" => body(429, ""),
        _ => body(200, index()),
    })
    .await;
    let access = access_to(&ca, &registry, &[]);
    assert_eq!(ask(&access, &image(&registry, "largest")).await["found"]["platforms"], json!([]));
    for (name, error, cause) in [
        ("too-large", "tooLarge", "over 4 MiB"),
        ("loop", "unavailable", "more than 5 times"),
        ("climb", "unavailable", "invalid digest"),
        (&format!("app@sha256:{}", "0".repeat(64)), "unavailable", "another digest"),
        ("busy", "unavailable", "429"),
        ("after-busy", "unavailable", "asked for a pause"),
    ] {
        assert_miss(&ask(&access, &image(&registry, name)).await, error, cause);
    }
}

#[tokio::test]
async fn a_slow_fetch_is_left_to_finish_and_one_that_hangs_is_ended() {
    let ca = Authority::generate();
    let registry = Mock::start(&ca, |_| body(200, index())).await;
    let (access, slow) = (access_to(&ca, &registry, &[]), image(&registry, "slow"));
    registry.held.send_replace(true);
    let impatient = ask_within(&access, &slow, Duration::from_millis(500)).await;
    assert_miss(&impatient, "unavailable", "in time");

    registry.held.send_replace(false);
    eventually("the fetch", async || {
        let answer = ask_within(&access, &slow, Duration::ZERO).await;
        if answer["found"].is_object() { Ok(()) } else { Err(answer) }
    })
    .await;
    assert_eq!(registry.authorizations().len(), 1);

    registry.held.send_replace(true);
    assert_miss(&ask(&access, &image(&registry, "hangs")).await, "unavailable", "in time");
    assert_eq!(
        access.status().last().unwrap().state,
        GrantState::Unavailable,
        "the fetch itself ended"
    );
}

#[tokio::test]
async fn an_expired_answer_is_renewed_without_a_pull_until_its_tag_moves() {
    let ca = Authority::generate();
    let digest = Arc::new(Mutex::new(String::from("sha256:0")));
    let announced = digest.clone();
    let registry = Mock::start(&ca, move |_| {
        let mut reply = body(if announced.lock().is_empty() { 429 } else { 200 }, index());
        reply.headers_mut().insert("docker-content-digest", announced.lock().parse().unwrap());
        reply
    })
    .await;
    let (access, app) = (access_to(&ca, &registry, &[]), image(&registry, "app"));
    let found = ask(&access, &app).await;
    let ask_later = async || {
        tokio::time::pause();
        tokio::time::sleep(Duration::from_secs(121)).await;
        tokio::time::resume();
        // The wait is by the real clock, which is now behind.
        ask_within(&access, &app, Duration::from_secs(3 * 121) + PATIENCE).await
    };

    assert_eq!(ask_later().await, found);
    assert_eq!(registry.methods(), ["GET", "HEAD", "GET"]);
    *digest.lock() = found["found"]["digest"].as_str().unwrap().into();
    assert_eq!(ask_later().await, found);
    assert_eq!(registry.methods()[3..], ["HEAD"]);
    digest.lock().clear();
    assert_miss(&ask_later().await, "unavailable", "429");
    assert_eq!(registry.methods()[4..], ["HEAD"]);
}

#[tokio::test]
async fn a_token_service_can_close_one_repository_or_ask_for_a_pause() {
    let ca = Authority::generate();
    let registry = Mock::start(&ca, |request| match request.uri.query() {
        Some(query) => body(if query.contains("private") { 403 } else { 429 }, ""),
        None => {
            let host = request.headers["host"].to_str().unwrap();
            challenge(&format!(r#"Bearer realm="https://{host}/token""#))
        }
    })
    .await;
    let site = Site::empty();
    let grant = json!({"host": registry.host, "caFile": site.write("ca.crt", ca.pem())});
    let objects = site.write("objects.json", config_map("a", json!({})).to_string());
    let access = Lookups::from_files(&objects)
        .unwrap()
        .access(&plugin(json!({"registries": [grant]})))
        .unwrap();
    for (access, state) in
        [(&access, GrantState::Ready), (&access_to(&ca, &registry, &[]), GrantState::Unavailable)]
    {
        assert_miss(&ask(access, &image(&registry, "private")).await, "unavailable", "403");
        assert_eq!(access.status().last().unwrap().state, state);
    }
    for (name, cause) in [("busy", "429"), ("after-busy", "asked for a pause")] {
        assert_miss(&ask(&access, &image(&registry, name)).await, "unavailable", cause);
    }
}

#[tokio::test]
async fn a_digest_or_a_manifest_is_given_without_the_blob_that_a_platform_needs() {
    let ca = Authority::generate();
    let cdn = Mock::start(&ca, |_| body(200, "{}")).await;
    let manifest =
        json!({"schemaVersion": 2, "config": descriptor(OCI[1], &json!({})), "layers": []});
    let (served, blob) = (manifest.clone(), format!("https://{}/blob", cdn.host));
    let registry = Mock::start(&ca, move |request| match request.uri.path().contains("/blobs/") {
        true => redirect(&blob),
        false => body(200, &served),
    })
    .await;
    let (access, app) = (access_to(&ca, &registry, &[]), image(&registry, "app"));
    assert_miss(&ask(&access, &app).await, "unavailable", "not in its authHosts");

    let digest = descriptor("", &manifest)["digest"].take();
    let alone = merged(app, json!({"config": false}));
    assert_eq!(ask(&access, &alone).await["found"], json!({"digest": digest}));
    let with_manifest = ask(&access, &merged(alone, json!({"manifest": true}))).await;
    assert_eq!(with_manifest["found"], json!({"digest": digest, "manifest": manifest}));
    assert_eq!(registry.methods().len(), 3, "a manifest and its blob, and then a manifest");
}

#[tokio::test]
async fn a_granted_host_that_is_redirected_to_gets_its_own_anonymous_token() {
    let ca = Authority::generate();
    let mirror = Mock::start(&ca, |request| match (request.uri.query(), authorization(request)) {
        (Some("scope=repository%3Aprod%2Fapp%3Apull"), _) => body(200, json!({"token": "its-own"})),
        (None, "Bearer its-own") => body(200, index()),
        _ => {
            let realm = format!("https://{}/token", request.headers["host"].to_str().unwrap());
            challenge(&format!(r#"Bearer realm="{realm}",scope="repository:prod/app:pull""#))
        }
    })
    .await;
    let there = format!("https://{}/v2/prod/app/manifests/latest", mirror.host);
    let registry = Mock::start(&ca, move |request| match authorization(request) {
        "" => challenge(r#"Basic realm="registry""#),
        _ => redirect(&there),
    })
    .await;
    let found = ask(&access_to(&ca, &registry, &[&mirror]), &image(&registry, "app")).await;
    assert_eq!(found["found"]["platforms"], json!([]), "{found}");
    assert_eq!(mirror.authorizations(), ["", "", "Bearer its-own"]);
}
