//! The API server's and registries' certificates are judged as kubectl judges them.

use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, CustomExtension, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    date_time_ymd,
};
use rustls::{
    ServerConfig, SupportedProtocolVersion,
    pki_types::PrivateKeyDer,
    sign::{CertifiedKey, SingleCertAndKey},
    version::{TLS12, TLS13},
};
use wadmit::kube::Inventory;

use super::{
    mock::{Mock, body},
    *,
};
use crate::support::{Authority, Cmd, Site, tool, wadmit};

/// A server's self-signed certificate, marked as a CA, and what its clients trust.
struct Case {
    params: CertificateParams,
    version: &'static SupportedProtocolVersion,
    has_the_key: bool,
    is_trusted: bool,
}

impl Case {
    fn new(edit: impl FnOnce(&mut Self)) -> Self {
        let mut params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let mut case = Self { params, version: &TLS13, has_the_key: true, is_trusted: true };
        edit(&mut case);
        case
    }

    /// The server, and the PEM that clients are given.
    async fn serve(&self) -> (Mock, String) {
        let [key, other] = [(); 2].map(|()| KeyPair::generate().unwrap());
        let [ours, lookalike] = [&key, &other].map(|key| self.params.self_signed(key).unwrap());
        let provider = Arc::new(wadmit::crypto::provider());
        let signer = if self.has_the_key { key } else { other };
        let signer = PrivateKeyDer::try_from(signer.serialize_der()).unwrap();
        let signer = provider.key_provider.load_private_key(signer).unwrap();
        let identity = SingleCertAndKey::from(CertifiedKey::new(vec![ours.der().clone()], signer));
        let tls = ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(&[self.version])
            .unwrap()
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(identity));
        let answer = json!({"groups": [], "schemaVersion": 2, "manifests": []});
        let server = Mock::start_with(tls, move |_| body(200, &answer)).await;
        let trusted = if self.is_trusted { ours } else { lookalike };
        (server, Authority::generate().pem() + &trusted.pem())
    }
}

fn kubeconfig(site: &Site, cluster: Value, user: Value) -> std::path::PathBuf {
    let config = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
        "clusters": [{"name": "c", "cluster": cluster}], "users": [{"name": "u", "user": user}],
    });
    site.write("kubeconfig", config.to_string())
}

/// Whether kubectl gets an answer, and the host's error if it gets none.
async fn outcomes(kubeconfig: &Path) -> (bool, Option<String>) {
    let kubectl = Cmd::new(tool("kube", "kubectl")).args(["get", "--raw=/apis", "--kubeconfig"]);
    let error = match wadmit::kube::connect(Some(kubeconfig)).await {
        Ok(client) => {
            Inventory::new(client.unwrap()).api_versions().await.err().map(|it| it.to_string())
        }
        Err(error) => Some(error.to_string()),
    };
    (kubectl.arg(kubeconfig).await.result().is_ok(), error)
}

#[tokio::test]
async fn a_server_whose_certificate_is_the_trusted_ca_is_accepted_exactly_when_kubectl_accepts_it()
{
    use ExtendedKeyUsagePurpose::{Any, ClientAuth, ServerAuth};
    let mut unknown = CustomExtension::from_oid_content(&[1, 3, 6, 1, 4, 1, 32473, 1], vec![5, 0]);
    unknown.set_criticality(true);
    let elsewhere = CertificateParams::new(["other.example".to_owned()]).unwrap().subject_alt_names;
    let named_only = |case: &mut Case| {
        case.params.subject_alt_names.clear();
        case.params.distinguished_name.push(rcgen::DnType::CommonName, "127.0.0.1");
    };
    let cases = [
        (Case::new(|_| {}), None),
        (Case::new(|it| it.version = &TLS12), None),
        (Case::new(|it| it.params.is_ca = IsCa::NoCa), None),
        (Case::new(|it| it.params.extended_key_usages = vec![ClientAuth, ServerAuth]), None),
        (Case::new(|it| it.params.extended_key_usages = vec![Any]), None),
        (Case::new(|it| it.params.key_usages = vec![rcgen::KeyUsagePurpose::KeyCertSign]), None),
        (Case::new(|it| it.params.extended_key_usages = vec![ClientAuth]), Some("=serverAuth")),
        (Case::new(|it| it.params.subject_alt_names = elsewhere), Some("not valid for name")),
        (Case::new(named_only), Some("The common name does not count")),
        (Case::new(|it| it.params.not_after = date_time_ymd(2020, 1, 1)), Some("expired")),
        (Case::new(|it| it.params.not_before = date_time_ymd(2999, 1, 1)), Some("machine's clock")),
        (Case::new(|it| it.params.custom_extensions = vec![unknown]), Some("critical extension")),
        (Case::new(|it| it.has_the_key = false), Some("BadSignature")),
        (Case::new(|it| (it.has_the_key, it.version) = (false, &TLS12)), Some("BadSignature")),
        (Case::new(|it| it.is_trusted = false), Some("it must itself be trusted")),
    ];
    for (index, (case, refusal)) in cases.into_iter().enumerate() {
        let (site, (server, trusted)) = (Site::empty(), case.serve().await);
        let (host, ca) = (&server.host, site.write("ca.crt", trusted));
        let cluster = json!({"server": format!("https://{host}"), "certificate-authority": ca});
        let (by_kubectl, api) = outcomes(&kubeconfig(&site, cluster, json!({"token": "t"}))).await;
        assert_eq!(by_kubectl, refusal.is_none(), "case {index}");

        let grant = plugin(json!({"registries": [{"host": host, "caFile": ca}]}));
        let image = json!({"image": format!("{host}/app")});
        let answer = ask(&Lookups::none().access(&grant).unwrap(), &image).await;
        for error in [api.as_deref(), answer["message"].as_str()] {
            let is_right = refusal.map_or(error.is_none(), |it| error.unwrap_or("").contains(it));
            assert!(is_right, "case {index}: {error:?}");
        }
        assert_eq!(server.methods().is_empty(), refusal.is_some(), "case {index}");
    }
}

#[tokio::test]
async fn such_a_certificate_may_be_among_the_systems_cas_unless_the_kubeconfig_names_its_own() {
    let (site, (server, trusted)) = (Site::empty(), Case::new(|_| {}).serve().await);
    let call = async |ca: Value| {
        let cluster =
            json!({"server": format!("https://{}", server.host), "certificate-authority": ca});
        let command = wadmit(["break-glass", "absent", "--kubeconfig"]);
        let command = command.arg(kubeconfig(&site, cluster, json!({})));
        command.env("SSL_CERT_FILE", site.write("system.crt", &trusted)).await
    };
    call(json!(site.write("ca.crt", Authority::generate().pem())))
        .await
        .refused("itself be trusted");
    assert!(server.methods().is_empty());
    call(Value::Null).await;
    assert!(!server.methods().is_empty());
}

/// From 3.2 on, OpenSSL makes version 1 only when asked to.
const OPENSSL: &str = "
    new() { openssl req -nodes -days 2 -keyout $1.key -out $1.crt -newkey rsa:2048 \"${@:2}\"; }
    new api -x509 -subj /CN=api -addext subjectAltName=DNS:api.example
    openssl x509 -in api.crt -noout -text | grep CA:TRUE
    new users -x509 -subj /CN=users
    signer=(-CA users.crt -CAkey users.key -days 2 -set_serial 1)
    new user -subj /CN=user/O=system:masters -out user.csr
    openssl req -x509v1 -in user.csr -out user.crt \"${signer[@]}\" ||
        openssl x509 -req -in user.csr -out user.crt \"${signer[@]}\"
    openssl x509 -in user.crt -noout -text | grep 'Version: 1'
    openssl pkey -in user.key -aes128 -passout pass:hunter2 -out locked.key
    new p521 -x509 -subj /CN=p521 -newkey ec -pkeyopt ec_paramgen_curve:P-521";

#[tokio::test]
async fn a_real_api_server_with_a_self_signed_certificate_takes_a_version_1_client_certificate() {
    use base64::prelude::*;
    let site = Site::empty();
    Cmd::new("bash").args(["-euo", "pipefail", "-c", OPENSSL]).dir(site.root()).await.ok();
    let root = site.root().display();
    let flags = format!(
        "--tls-sni-cert-key={root}/api.crt,{root}/api.key --client-ca-file={root}/users.crt"
    );
    let cluster = Cluster::private().api_flags(&flags).start().await;
    let view = cluster.kubectl(["config", "view", "-o=json"]).await.ok().json();
    let server = &view["clusters"][0]["cluster"]["server"];
    let api = json!({"server": server, "tls-server-name": "api.example", "certificate-authority": "api.crt"});
    let as_user = async |user| outcomes(&kubeconfig(&site, api.clone(), user)).await;
    let files = |certificate, key| json!({"client-certificate": certificate, "client-key": key});

    assert_eq!(as_user(files("user.crt", "user.key")).await, (true, None));
    let data = |name| BASE64_STANDARD.encode(std::fs::read(site.path(name)).unwrap());
    let inline =
        json!({"client-certificate-data": data("user.crt"), "client-key-data": data("user.key")});
    assert_eq!(as_user(inline).await, (true, None));

    for (user, cause) in [
        (files("user.crt", "api.key"), "does not belong to the client certificate"),
        (files("user.crt", "locked.key"), "not an unencrypted private key"),
        (files("user.key", "user.key"), "not an X.509 certificate"),
        (files("user.crt", "absent.key"), "cannot read its client-key"),
        (files("p521.crt", "p521.key"), "a P-256, P-384 or Ed25519 key, or use a token"),
        (files("api.crt", "api.key"), "the API server answered 40"),
        (
            json!({"client-certificate": "user.crt"}),
            "only one of client-certificate and client-key",
        ),
    ] {
        let (by_kubectl, error) = as_user(user).await;
        assert!(
            !by_kubectl && error.as_ref().is_some_and(|it| it.contains(cause)),
            "{cause}: {error:?}"
        );
    }
}
