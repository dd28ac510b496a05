//! Only a module that the trusted signer signed is loaded, and a refusal says what is wrong.

use super::*;
use crate::support::sigstore::{BUNDLE, LEGACY, SIGNS, Signer, Sigstore};

const IDENTITY: &str = "https://ci.example.com/policies/release@refs/tags/v1";
const ISSUER: &str = "https://issuer.example.com";

#[derive(Clone, Copy)]
enum Place {
    Referrers,
    ReferrersTag,
    Legacy,
}

/// Stores these signers' signatures of `signed` where those of the module `a@of` belong.
fn attach(registry: &MockRegistry, place: Place, of: &str, signed: &str, signers: &[&Signer<'_>]) {
    if let Place::Legacy = place {
        let layers = signers.iter().map(|signer| {
            let (payload, annotations) = signer.legacy(signed);
            merged(
                registry.blob("a", LEGACY, payload.as_bytes()),
                json!({"annotations": annotations}),
            )
        });
        registry.image(&format!("a:{}.sig", of.replace(':', "-")), &Vec::from_iter(layers));
    } else {
        list(registry, place, of, signers.iter().map(|signer| signer.bundle(signed, SIGNS)));
    }
}

fn list(registry: &MockRegistry, place: Place, of: &str, bundles: impl IntoIterator<Item = Value>) {
    let entries = bundles.into_iter().map(|bundle| {
        let layer = registry.blob("a", BUNDLE, bundle.to_string().as_bytes());
        json!({"digest": registry.image("a:bundle", &[layer]), "artifactType": BUNDLE})
    });
    let path = match place {
        Place::Referrers => format!("a/referrers/{of}"),
        _ => format!("a/manifests/{}", of.replace(':', "-")),
    };
    registry
        .put(&path, json!({"schemaVersion": 2, "manifests": Vec::from_iter(entries)}).to_string());
}

/// With no cache, so that each sees what the registry then holds.
fn pull(site: &Site, registry: &MockRegistry, verify: &Value) -> Cmd {
    let source = merged(registry.source(), json!({"verify": verify}));
    site.write("config.yaml", json!({"sources": [source], "webhooks": []}).to_string());
    site.wadmit(["pull", "--config=config.yaml", &registry.reference("a:1")])
}

#[tokio::test]
async fn either_kind_of_signer_is_checked_in_each_place_that_cosign_uses() {
    let (site, sigstore, key) = (Site::empty(), Sigstore::generate(), Signer::with_new_key());
    site.write("cosign.pub", key.key.public_key_pem());
    site.write("root.json", sigstore.trusted_root().to_string());
    let keyless = json!({"identity": IDENTITY, "issuer": ISSUER, "trustedRoot": "root.json"});
    for (verify, trusted, stranger) in [
        (json!({"key": "cosign.pub"}), key, Signer::with_new_key()),
        (
            keyless,
            sigstore.signer(IDENTITY, ISSUER),
            sigstore.signer("https://other.example", ISSUER),
        ),
    ] {
        for place in [Place::Referrers, Place::ReferrersTag, Place::Legacy] {
            let registry = MockRegistry::start().await;
            let (module, other) = (registry.module("a:1", &version("v1")), digest("other"));
            let pull = || pull(&site, &registry, &verify);
            pull().await.exits(2).says("it is not signed");
            attach(&registry, place, &module, &module, &[&stranger]);
            pull().await.exits(2).says("it is signed by someone else");
            attach(&registry, place, &module, &other, &[&trusted]);
            pull()
                .await
                .exits(2)
                .says(&format!("another module's signature, which is for {other}"));
            attach(&registry, place, &module, &module, &[&stranger, &trusted, &stranger]);
            pull().await.ok();
        }
    }
}

#[tokio::test]
async fn a_keyless_signature_needs_the_identity_the_issuer_the_root_and_a_timely_log_entry() {
    let (site, sigstore, elsewhere) = (Site::empty(), Sigstore::generate(), Sigstore::generate());
    let (root, foreign) = (sigstore.trusted_root(), elsewhere.trusted_root());
    site.write("root.json", root.to_string());
    for part in ["tlogs", "ctlogs", "certificateAuthorities"] {
        site.write(part, merged(root.clone(), json!({part: foreign[part]})).to_string());
    }
    let (trusted, mut late) =
        (sigstore.signer(IDENTITY, ISSUER), sigstore.signer(IDENTITY, ISSUER));
    late.time += 1200;
    let mut forger = sigstore.signer(IDENTITY, ISSUER);
    forger.key = Signer::with_new_key().key;
    let (keyed, untrusted) = (Signer::with_new_key(), Some("the trusted root does not vouch"));
    for place in [Place::Referrers, Place::Legacy] {
        let registry = MockRegistry::start().await;
        let module = registry.module("a:1", &version("v1"));
        for (signer, change, refusal) in [
            (&trusted, json!({"identity": "https://ci.example.com/policies/*"}), None),
            (&trusted, json!({"identity": "https://ci.example.com/policies/"}), Some(IDENTITY)),
            (&trusted, json!({"issuer": "https://other.example"}), Some(ISSUER)),
            (&trusted, json!({"trustedRoot": "tlogs"}), untrusted),
            (&trusted, json!({"trustedRoot": "ctlogs"}), untrusted),
            (&trusted, json!({"trustedRoot": "certificateAuthorities"}), untrusted),
            (&trusted, json!({"trustedRoot": null}), untrusted),
            (&late, json!({}), untrusted),
            (&forger, json!({}), untrusted),
            (&keyed, json!({}), Some("no certificate and log entry")),
        ] {
            attach(&registry, place, &module, &module, &[signer]);
            let verify =
                json!({"identity": IDENTITY, "issuer": ISSUER, "trustedRoot": "root.json"});
            let pulled = pull(&site, &registry, &merged(verify, change)).await;
            pulled.exits(refusal.map_or(0, |_| 2)).says(refusal.unwrap_or("wrote a.wasm"));
        }
    }
}

#[tokio::test]
async fn a_log_entry_vouches_only_for_its_own_signature() {
    let (site, sigstore, registry) =
        (Site::empty(), Sigstore::generate(), MockRegistry::start().await);
    site.write("root.json", sigstore.trusted_root().to_string());
    let verify = json!({"identity": IDENTITY, "issuer": ISSUER, "trustedRoot": "root.json"});
    let (signer, earlier) = (sigstore.signer(IDENTITY, ISSUER), digest("earlier"));

    // As from someone who has the key of a certificate that has expired.
    let module = registry.module("a:1", &version("v1"));
    let logged = signer.bundle(&earlier, SIGNS)["verificationMaterial"]["tlogEntries"].take();
    for entries in [logged, json!([])] {
        let material = json!({"verificationMaterial": {"tlogEntries": entries}});
        let bundle = merged(signer.bundle(&module, SIGNS), material);
        list(&registry, Place::Referrers, &module, [bundle]);
        pull(&site, &registry, &verify).await.exits(2).says("the trusted root does not vouch");
    }
    let module = registry.module("a:1", &version("v2"));
    let (receipt, (payload, mut annotations)) =
        ("dev.sigstore.cosign/bundle", signer.legacy(&module));
    annotations[receipt] = signer.legacy(&earlier).1[receipt].take();
    let layer = registry.blob("a", LEGACY, payload.as_bytes());
    let layer = merged(layer, json!({"annotations": annotations}));
    registry.image(&format!("a:{}.sig", module.replace(':', "-")), &[layer]);
    pull(&site, &registry, &verify).await.exits(2).says("the trusted root does not vouch");
}

#[tokio::test]
async fn a_referrers_api_that_misbehaves_hides_no_signature_elsewhere() {
    let (site, signer) = (Site::empty(), Signer::with_new_key());
    site.write("cosign.pub", signer.key.public_key_pem());
    let (verify, web_site) = (json!({"key": "cosign.pub"}), MockRegistry::start().await);
    for (status, location, unsigned) in [
        (303, &*format!("https://{}/v2/packages", web_site.mock.host), "it is not signed"),
        (405, "", "it is not signed"),
        (429, "", "answered 429"),
        (500, "", "answered 500"),
    ] {
        let registry = MockRegistry::start().await;
        let module = registry.module("a:1", &version("v1"));
        registry.fail(&format!("a/referrers/{module}"), status, location);
        pull(&site, &registry, &verify).await.exits(2).says(unsigned);
        attach(&registry, Place::ReferrersTag, &module, &module, &[&signer]);
        pull(&site, &registry, &verify).await.ok();
    }
    assert_eq!(web_site.mock.methods(), [""; 0]);

    let source = merged(web_site.source(), json!({"verify": verify}));
    let mistyped = web_site.reference(&format!("a@{}", digest("absent")));
    run(&site, &config_of(&source, &mistyped)).await.exits(2).says("no such image");
}

#[tokio::test]
async fn an_attestation_is_no_signature_and_the_cache_is_no_way_round_a_changed_key() {
    let (site, registry) = (Site::empty(), MockRegistry::start().await);
    let (signer, next) = (Signer::with_new_key(), Signer::with_new_key());
    let module = registry.module("a:1", &version("v1"));
    let reference = registry.reference(&format!("a@{module}"));
    run(&site, &config_of(&registry.source(), &reference)).await.ok();

    let config =
        config_of(&merged(registry.source(), json!({"verify": {"key": "keys.pub"}})), &reference);
    run(&site, &config).await.exits(2).says("cannot verify signatures with keys.pub");
    site.write("keys.pub", signer.key.serialize_pem());
    run(&site, &config).await.exits(2).says("expected PEM public keys");
    let both = format!("\u{feff}{}{}", next.key.public_key_pem(), signer.key.public_key_pem());
    site.write("keys.pub", both.replace('\n', "\r\n"));
    list(
        &registry,
        Place::Referrers,
        &module,
        [signer.bundle(&module, "https://spdx.dev/Document")],
    );
    run(&site, &config).await.exits(2).says("it is not signed");
    attach(&registry, Place::Referrers, &module, &module, &[&signer]);
    run(&site, &config).await.ok();

    registry.set_down(true);
    run(&site, &config).await.ok().says("version: v1");
    site.write("keys.pub", next.key.public_key_pem());
    run(&site, &config).await.exits(2).says("503");
    registry.set_down(false);
    run(&site, &config).await.exits(2).says("it is signed by someone else");
}
