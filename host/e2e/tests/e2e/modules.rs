//! What wadmit, oras and cosign each put in a real registry, as the others read it.

use std::fs;

use serde_json::json;

use crate::support::{
    Publisher,
    registry_server::{Auth, Registry},
    sigstore::{BUNDLE, LEGACY, SIGNS, Sigstore},
    stamping::stamping,
};

const SIGN: &str = "cosign sign --yes --use-signing-config=false --tlog-upload=false";

#[tokio::test]
async fn oras_and_wadmit_read_each_others_modules_with_a_token() {
    let registry = Registry::start(Auth::Token).await;
    let publisher = Publisher::new(&registry).await;
    publisher.site.write("m.wasm", stamping("labels", "v1"));
    let script = r#"
        r=registry.example.com/team
        for layout in cncf kubewarden oras istio; do
          wadmit push m.wasm oci://$r/$layout:1 --layout $layout --auth-host $TOKENS
          wadmit pull oci://$r/$layout:1 --output back --auth-host $TOKENS
          cmp back m.wasm
          oras pull $r/$layout:1
        done
        wadmit pull oci://$r/cncf:1 --output - --auth-host $TOKENS | cmp - m.wasm
        mkfifo pipe.gz
        wadmit pull oci://$r/cncf:1 --output pipe.gz --auth-host $TOKENS &
        gzip --decompress < pipe.gz | cmp - m.wasm
        wait $!
        for layout in cncf kubewarden oras; do cmp $layout.wasm m.wasm; done
        layer=$(oras manifest fetch $r/istio:1 | grep -o 'sha256:[0-9a-f]*' | tail -n 1)
        oras blob fetch --output - $r/istio@$layer | tar -xzO plugin.wasm | cmp - m.wasm

        echo '{}' > config.json
        cp m.wasm plugin.wasm
        tar -czf layer plugin.wasm
        oras push $r/theirs:oras m.wasm config.json
        oras push $r/theirs:kubewarden --config config.json:application/vnd.wasm.config.v1+json \
          m.wasm:application/vnd.wasm.content.layer.v1+wasm
        oras push $r/theirs:istio --config config.json:application/vnd.oci.image.config.v1+json \
          layer:application/vnd.oci.image.layer.v1.tar+gzip
        for tag in oras kubewarden istio; do
          wadmit pull oci://$r/theirs:$tag --output $tag --auth-host $TOKENS
          cmp $tag m.wasm
        done"#;
    let tokens = registry.grant()["authHosts"][0].take();
    publisher.shell(script).env("TOKENS", tokens.as_str().unwrap()).await.ok();
}

#[tokio::test]
async fn cosigns_signatures_in_both_formats_are_told_apart() {
    let registry = Registry::start(Auth::Basic).await;
    let publisher = Publisher::new(&registry).await;
    let source = json!({"prefix": registry.host, "verify": {"key": "cosign.pub"}});
    publisher.site.write("wadmit.yaml", json!({"sources": [source], "webhooks": []}).to_string());
    publisher.shell("cosign generate-key-pair --output-key-prefix stranger").await.ok();
    for (name, flag, suffix) in
        [("bundle", "", ""), ("legacy", "--new-bundle-format=false", ".sig")]
    {
        let at = format!("registry.example.com/{name}");
        let mut digests = Vec::new();
        for version in ["v1", "v2"] {
            publisher.site.write("m.wasm", stamping("labels", version));
            let pushed =
                publisher.shell(&format!("wadmit push m.wasm oci://{at}:{version}")).await.ok();
            digests.push(pushed.stdout.trim().split_once("@sha256:").unwrap().1.to_owned());
        }
        let [v1, v2] = &digests[..] else { unreachable!() };
        let pull =
            |version| publisher.shell(&format!("wadmit pull -c wadmit.yaml oci://{at}:{version}"));
        let sign = |key| publisher.shell(&format!("{SIGN} {flag} --key {key} {at}@sha256:{v1}"));
        pull("v1").await.exits(2).says("it is not signed");
        sign("stranger.key").await.ok();
        pull("v1").await.exits(2).says("it is signed by someone else");
        sign("cosign.key").await.ok();
        pull("v1").await.ok();
        publisher
            .shell(&format!("oras tag {at}:sha256-{v1}{suffix} sha256-{v2}{suffix}"))
            .await
            .ok();
        pull("v2")
            .await
            .exits(2)
            .says(&format!("another module's signature, which is for sha256:{v1}"));
    }
}

/// cosign cannot sign keyless without services, so it vouches for the signatures that the tests make.
#[tokio::test]
async fn cosign_and_wadmit_accept_the_same_keyless_signatures() {
    let registry = Registry::start(Auth::Open).await;
    let (publisher, sigstore) = (Publisher::new(&registry).await, Sigstore::generate());
    let (site, [identity, issuer]) =
        (&publisher.site, ["https://ci.example.com/a", "https://id.example.com"]);
    let verify = json!({"identity": identity, "issuer": issuer, "trustedRoot": "root.json"});
    let source = json!({"prefix": registry.host, "verify": verify});
    site.write("wadmit.yaml", json!({"sources": [source], "webhooks": []}).to_string());
    site.write("root.json", sigstore.trusted_root().to_string());
    site.write("m.wasm", stamping("labels", "v1"));
    let push = "for name in bundle legacy; do wadmit push m.wasm oci://registry.example.com/$name/m:1; done";
    let pushed = publisher.shell(push).await.ok().stdout;
    let (digest, signer) =
        (pushed.trim().rsplit_once('@').unwrap().1, sigstore.signer(identity, issuer));

    let (payload, annotations) = signer.legacy(digest);
    site.write("bundle", signer.bundle(digest, SIGNS).to_string());
    site.write("payload", payload);
    site.write("annotations.json", json!({"payload": annotations}).to_string());
    let script = format!(
        "r=registry.example.com
        oras attach $r/bundle/m:1 --artifact-type {BUNDLE} bundle:{BUNDLE}
        oras push $r/legacy/m:{}.sig --annotation-file annotations.json payload:{LEGACY}
        for name in bundle legacy; do
          wadmit pull --config wadmit.yaml --output $name.wasm oci://$r/$name/m:1
          cosign verify --trusted-root root.json --certificate-identity {identity} \
            --certificate-oidc-issuer {issuer} --new-bundle-format=$([ $name = bundle ] && echo true || echo false) $r/$name/m:1
        done",
        digest.replace(':', "-"),
    );
    publisher.shell(&script).await.ok();
    assert_eq!(fs::read(site.path("legacy.wasm")).unwrap(), stamping("labels", "v1"));
}
