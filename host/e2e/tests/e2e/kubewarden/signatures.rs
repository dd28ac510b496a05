//! `oci/v1/verify` and `oci/v2/verify`.

use super::*;
use crate::support::{
    registry::MockRegistry,
    registry_server::{Auth, OCI, Registry},
    sigstore::{LEGACY, Sigstore},
};

const GITHUB: &str = "https://token.actions.githubusercontent.com";

#[tokio::test]
async fn an_image_needs_cosigns_signature_by_every_key_with_every_annotation() {
    let registry = Registry::start(Auth::Open).await;
    let publisher = Publisher::new(&registry).await;
    publisher.shell("cosign generate-key-pair --output-key-prefix second").await.ok();
    let [first, second] = ["cosign.pub", "second.pub"]
        .map(|name| fs::read_to_string(publisher.site.path(name)).unwrap());
    let webhooks =
        [context("/p", json!({"registries": [registry.grant()]})), context("/none", json!({}))];
    let host = Host::with(config(webhooks)).start_slowly().await;
    for (name, flag, suffix) in
        [("bundle", "", ""), ("legacy", "--new-bundle-format=false", ".sig")]
    {
        let mut digests = Vec::new();
        for (tag, platform) in
            [("one", "amd64"), ("both", "arm64"), ("copied", "s390x"), ("none", "riscv64")]
        {
            let (image, platform) = (format!("{name}:{tag}"), format!("linux/{platform}"));
            digests.push(registry.push(&image, OCI, &[&platform]).await);
        }
        let [one, both, copied, _] = &digests[..] else { unreachable!() };
        let (at, tag) =
            (format!("{}/{name}", registry.host), |it: &str| it.replace(':', "-") + suffix);
        let sign =
            format!("cosign sign --yes --use-signing-config=false --tlog-upload=false {flag}");
        let script = format!(
            "{sign} --key cosign.key -a env=prod {at}@{one}
            {sign} --key cosign.key -a env=prod {at}@{both}
            {sign} --key second.key {at}@{both}
            oras tag {at}:{} {}",
            tag(one),
            tag(copied),
        );
        publisher.shell(&script).await.ok();

        let (prod, pinned) = (json!({"env": "prod"}), format!("@{one}"));
        let joined = format!("{first}{second}");
        for (version, keys, annotations, want) in [
            (":one", json!([first]), Value::Null, &*format!("true {one}")),
            (&pinned, json!([first]), prod.clone(), &format!("true {one}")),
            (":both", json!([first, second]), Value::Null, &format!("true {both}")),
            (":one", json!([first, second]), Value::Null, "signer 2: it is signed by someone else"),
            (":one", json!([first]), json!({"env": "dev"}), "lacks the annotation \"env\""),
            (":both", json!([second]), prod.clone(), "lacks the annotation \"env\""),
            (":copied", json!([first]), Value::Null, &format!("carries the signature of {one}")),
            (":none", json!([first]), Value::Null, "it is not signed"),
            (":absent", json!([first]), Value::Null, "no such image"),
            (":one", json!([]), Value::Null, "give from 1 to 16 signers"),
            (":one", json!(["text"]), Value::Null, "must be one public key"),
            (":one", json!([joined]), Value::Null, "must be one public key"),
        ] {
            let asked = json!({"image": format!("{at}{version}"), "pub_keys": keys, "annotations": annotations});
            let v2 = merged(asked.clone(), json!({"type": "SigstorePubKeyVerify"}));
            for (call, payload) in
                [("v1/verify", &json!({"SigstorePubKeyVerify": asked})), ("v2/verify", &v2)]
            {
                let answer = ask(&host, "/p", call, payload).await;
                assert!(answer.contains(want), "{name}{version}: {want}: {answer}");
            }
            assert!(ask(&host, "/none", "v2/verify", &v2).await.contains("notGranted"));
        }
    }
}

#[tokio::test]
async fn a_keyless_signature_needs_the_root_the_issuer_and_the_identity_prefix_or_repository() {
    let (registry, sigstore) = (MockRegistry::start().await, Sigstore::generate());
    let workflow = "https://github.com/acme/ci/.github/workflows/sign.yml@refs/heads/main";
    for (tag, issuer, repository) in [
        ("old", GITHUB, Some((5, "acme/app"))),
        ("new", GITHUB, Some((12, "https://github.com/acme/app"))),
        ("borrowed", GITHUB, Some((5, "other/app"))),
        ("bare", GITHUB, None),
        ("foreign", "https://id.example.com", Some((5, "acme/app"))),
    ] {
        let digest = registry.module(&format!("a:{tag}"), tag.as_bytes());
        let (payload, annotations) =
            sigstore.signer_with(workflow, issuer, repository).legacy(&digest);
        let layer = registry.blob("a", LEGACY, payload.as_bytes());
        let layer = merged(layer, json!({"annotations": annotations}));
        registry.image(&format!("a:{}.sig", digest.replace(':', "-")), &[layer]);
    }
    let public = json!({"host": registry.mock.host, "caFile": registry.ca_file});
    let own = merged(public.clone(), json!({"trustedRoot": "root.json"}));
    let webhooks = [("/own", own), ("/public", public)];
    let webhooks = webhooks.map(|(path, grant)| context(path, json!({"registries": [grant]})));
    let host = Host::with(config(webhooks)).file("root.json", sigstore.trusted_root().to_string());
    let host = host.start_slowly().await;
    let verify = async |path, tag: &str, asked: Value| {
        let image = json!({"image": format!("{}/a:{tag}", registry.mock.host)});
        ask(&host, path, "v2/verify", merged(asked, image)).await
    };
    let exact = |subject: &str| json!({"type": "SigstoreKeylessVerify", "keyless": [{"issuer": GITHUB, "subject": subject}]});
    let prefix = |url: &str| json!({"type": "SigstoreKeylessPrefixVerify", "keyless_prefix": [{"issuer": GITHUB, "url_prefix": url}]});
    let actions = |owner: &str, repo: Option<&str>| json!({"type": "SigstoreGithubActionsVerify", "owner": owner, "repo": repo});
    let certificate = json!({"type": "SigstoreCertificateVerify", "certificate": [1], "require_rekor_bundle": false});
    let (trusted, other) = ("true sha256:", "signed by someone else");
    for (tag, asked, want) in [
        ("old", exact(workflow), trusted),
        ("old", exact("https://github.com/acme/*"), other),
        ("foreign", exact(workflow), other),
        (
            "old",
            merged(exact(workflow), json!({"annotations": {"a": "b"}})),
            "lacks the annotation",
        ),
        ("old", prefix("https://github.com/acme"), trusted),
        ("old", prefix("https://github.com/acme/"), trusted),
        ("old", prefix("https://github.com/ac"), other),
        ("old", prefix(""), "a prefix must be a URL"),
        ("old", actions("acme", None), trusted),
        ("old", actions("acme", Some("app")), trusted),
        ("new", actions("acme", Some("app")), trusted),
        ("old", actions("acme", Some("ci")), other),
        ("borrowed", actions("acme", None), other),
        ("bare", actions("acme", None), other),
        ("foreign", actions("acme", None), other),
        ("old", certificate, "with a certificate is not supported"),
    ] {
        let answer = verify("/own", tag, asked.clone()).await;
        assert!(answer.contains(want), "{tag}: {asked}: {answer}");
    }
    assert!(verify("/public", "old", exact(workflow)).await.contains("does not vouch"));
    registry.set_down(true);
    assert!(verify("/own", "new", exact(workflow)).await.contains("unavailable"));
}
