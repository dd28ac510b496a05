//! Reloading the certificate, its key and the client CA.

use super::{fail_closed, metric_becomes, stamping, status_says};
use crate::support::{
    Authority, Host, Http, KeyAndCert, Review, Site, config, eventually, handshake, pod,
};

fn mount(site: &Site, cert: &str, key: &str) {
    site.swap_volume("tls", &[("tls.crt", cert), ("tls.key", key)]);
}

fn site() -> Site {
    let site = Site::new(config([fail_closed("/a")]));
    site.write("a.wasm", stamping("labels", "a1"));
    site
}

#[tokio::test]
async fn new_connections_get_each_new_certificate_and_a_mismatched_key_keeps_the_old_pair() {
    let authorities = [(); 4].map(|()| Authority::generate());
    let pairs = authorities.each_ref().map(|authority| authority.issue(&["localhost"]));
    let site = site();
    mount(&site, &pairs[0].cert, &pairs[0].key);
    let flags = ["--tls-cert=tls/tls.crt", "--tls-key=tls/tls.key"];
    let host = Host::at(site).without_tls_files().args(flags).start().await;
    let signed_by =
        async |n: usize| handshake(host.address, "localhost", &authorities[n].pem()).await;
    signed_by(0).await.unwrap();

    for n in [1, 2] {
        mount(&host.site, &pairs[n].cert, &pairs[n].key);
        eventually("the new certificate", async || signed_by(n).await).await;
    }
    metric_becomes(&host, "wadmit_certificate_rotations_total", &[], 2.0).await;

    let KeyAndCert { cert, key } = &pairs[3];
    for (cert, key, cause) in [
        (&cert[..], &pairs[0].key[..], "the key does not match"),
        (&cert[..cert.len() / 2], &key[..], "damaged or incomplete"),
    ] {
        mount(&host.site, cert, key);
        status_says(&host, "/reload/tls/error", cause).await;
        metric_becomes(&host, "wadmit_reload_failing", &[("what", "tls")], 1.0).await;
        signed_by(2).await.unwrap();
    }

    mount(&host.site, cert, key);
    eventually("the mended certificate", async || signed_by(3).await).await;
    metric_becomes(&host, "wadmit_reload_failing", &[("what", "tls")], 0.0).await;
    let year_4096 = 67_090_118_400.0;
    metric_becomes(&host, "wadmit_certificate_expiry_timestamp_seconds", &[], year_4096).await;
}

#[tokio::test]
async fn a_new_client_ca_replaces_the_old_one() {
    let (old, new) = (Authority::generate(), Authority::generate());
    let builder = Host::at(site()).file("clients.crt", old.pem());
    let host = builder.args(["--tls-client-ca=clients.crt"]).start().await;
    let call_as = async |authority: &Authority| {
        let KeyAndCert { key, cert } = authority.issue(&["kube-apiserver"]);
        let identity = reqwest::Identity::from_pem((cert + &key).as_bytes()).unwrap();
        let client = host.client_builder(Http::V1).identity(identity).build().unwrap();
        let request = client.post(host.url("/a")).json(&Review::create(pod("web")).0);
        request.send().await.map(|response| assert_eq!(response.status(), 200))
    };
    call_as(&old).await.unwrap();
    call_as(&new).await.unwrap_err();

    host.site.write("clients.crt", new.pem());
    eventually("the new client CA", async || call_as(&new).await).await;
    call_as(&old).await.unwrap_err();
}
