//! A real registry on loopback, with a private CA and images pushed through its API.

use base64::prelude::*;
use http::request::Parts;
use rcgen::{KeyPair, SigningKey};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde_json::{Value, json};

pub use wadmit_harness::oci::*;
use wadmit_harness::{
    Authority, Cmd, KeyAndCert, Process, Site, merged,
    mock::{self, Mock},
    tool,
};

const PASSWORD_BCRYPT: &str = "$2b$04$abcdefghijklmnopqrstuuA54UOWIoteQgvVwyhCXB2JyNiFFsVcC";

#[derive(Clone, Copy, PartialEq)]
pub enum Auth {
    /// Not even TLS.
    PlainHttp,
    Open,
    Basic,
    /// From a service on another port, which lets anyone read under `public/`.
    Token,
}

pub struct Registry {
    pub host: String,
    pub process: Process,
    tokens: Option<(Mock, KeyAndCert)>,
    auth: Auth,
    site: Site,
    client: reqwest::Client,
}

impl Registry {
    pub async fn start(auth: Auth) -> Self {
        wadmit::crypto::install();
        let (site, ca) = (Site::empty(), Authority::generate());
        let pair = ca.issue(&["127.0.0.1"]);
        let ca_file = site.write("ca.crt", ca.pem());
        let mut config = json!({
            "version": "0.1", "log": {"formatter": "json", "accesslog": {"disabled": true}},
            "storage": {"filesystem": {"rootdirectory": site.path("data")}}, "http": {"addr": "127.0.0.1:0", "secret": "unused"},
        });
        if auth != Auth::PlainHttp {
            let files = (site.write("tls.crt", &pair.cert), site.write("tls.key", &pair.key));
            config["http"]["tls"] = json!({"certificate": files.0, "key": files.1});
        }
        let mut tokens = None;
        if auth == Auth::Basic {
            let file = site.write("htpasswd", format!("{USER}:{PASSWORD_BCRYPT}\n"));
            config["auth"] = json!({"htpasswd": {"realm": "test", "path": file}});
        } else if auth == Auth::Token {
            let signer = KeyAndCert { key: pair.key.clone(), cert: pair.cert.clone() };
            let service = Mock::start(&ca, move |request| issue_token(&signer, request)).await;
            let realm = format!("https://{}/token", service.host);
            let token = json!({"realm": realm, "service": "test", "issuer": "test", "rootcertbundle": ca_file});
            config["auth"] = json!({"token": token});
            tokens = Some((service, pair));
        }
        site.write("registry.yaml", config.to_string());
        let (process, host) = serve(&site, "127.0.0.1:0").await;
        let root = reqwest::Certificate::from_pem(ca.pem().as_bytes()).unwrap();
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([root]).build().unwrap();
        Self { host, process, tokens, auth, site, client }
    }

    /// Starts it again after its process has been killed, at the same address and with what it held.
    pub async fn restart(&mut self) {
        self.process = serve(&self.site, &self.host).await.0;
    }

    /// An item of `registries`, without an `authSecret`.
    pub fn grant(&self) -> Value {
        let auth_hosts = Vec::from_iter(self.tokens.iter().map(|(service, _)| &service.host));
        let ca_file = (self.auth != Auth::PlainHttp).then(|| self.site.path("ca.crt"));
        merged(json!({"host": self.host}), json!({"caFile": ca_file, "authHosts": auth_hosts}))
    }

    /// Pushes `repository:tag`, as an index if it has several platforms, and returns its digest.
    pub async fn push(&self, image: &str, format: Format, platforms: &[&str]) -> String {
        let (repository, tag) = image.split_once(':').unwrap();
        let mut manifests = Vec::new();
        for platform in platforms {
            let parts = ["os", "architecture", "variant"].into_iter().zip(platform.split('/'));
            let platform = Value::from_iter(parts);
            let config = descriptor(format[1], &platform);
            let upload = self.send("POST", repository, "blobs/uploads/", "", "").await;
            let location = upload.headers()["location"].to_str().unwrap();
            let location = &location[location.find("blobs/uploads/").unwrap()..];
            let path = format!("{location}&digest={}", config["digest"].as_str().unwrap());
            self.send("PUT", repository, &path, "application/octet-stream", &platform).await;

            let manifest =
                json!({"schemaVersion": 2, "mediaType": format[0], "config": config, "layers": []});
            self.send("PUT", repository, &format!("manifests/{tag}"), format[0], &manifest).await;
            manifests.push(merged(descriptor(format[0], &manifest), json!({"platform": platform})));
        }
        if let [only] = &manifests[..] {
            return only["digest"].as_str().unwrap().into();
        }
        let index = json!({"schemaVersion": 2, "mediaType": format[2], "manifests": manifests});
        let pushed =
            self.send("PUT", repository, &format!("manifests/{tag}"), format[2], index).await;
        pushed.headers()["docker-content-digest"].to_str().unwrap().into()
    }

    async fn send(
        &self,
        method: &str,
        repository: &str,
        path: &str,
        media_type: &str,
        body: impl ToString,
    ) -> reqwest::Response {
        let scheme = if self.auth == Auth::PlainHttp { "http" } else { "https" };
        let url = format!("{scheme}://{}/v2/{repository}/{path}", self.host);
        let request = self.client.request(method.parse().unwrap(), url).body(body.to_string());
        let request = match &self.tokens {
            Some((_, signer)) => request.bearer_auth(token(signer, repository, &["pull", "push"])),
            None => request.basic_auth(USER, Some(PASSWORD)),
        };
        let response = request.header("content-type", media_type).send().await.unwrap();
        assert!(response.status().is_success(), "{path}: {:?}", response.text().await);
        response
    }
}

async fn serve(site: &Site, address: &str) -> (Process, String) {
    let registry = Cmd::new(tool("registry", "docker-registry")).env("REGISTRY_HTTP_ADDR", address);
    let process = registry.arg("serve").arg(site.path("registry.yaml")).spawn();
    let line = process.wait_for_log("listening on").await;
    (process, line["msg"].as_str().unwrap().split([' ', ',']).nth(2).unwrap().into())
}

fn issue_token(signer: &KeyAndCert, request: &Parts) -> mock::Reply {
    let url = reqwest::Url::parse(&format!("https://127.0.0.1{}", request.uri)).unwrap();
    let parameter = |name| url.query_pairs().find(|(key, _)| key == name).unwrap().1;
    let scope = parameter("scope");
    let (repository, asked) = scope.strip_prefix("repository:").unwrap().split_once(':').unwrap();
    let asked = Vec::from_iter(asked.split(','));
    assert_eq!(parameter("service"), "test");
    let actions: &[&str] = match mock::authorization(request) {
        "" if repository.starts_with("public/") => &["pull"],
        "" => &[],
        login if login == basic_header() => &asked,
        _ => return mock::body(401, "wrong password"),
    };
    mock::body(200, json!({"token": token(signer, repository, actions)}))
}

/// A JSON Web Token that the registry accepts, since its CA signed the signer's certificate.
fn token(signer: &KeyAndCert, repository: &str, actions: &[&str]) -> String {
    let certificate = CertificateDer::from_pem_slice(signer.cert.as_bytes()).unwrap();
    let header =
        json!({"typ": "JWT", "alg": "ES384", "x5c": [BASE64_STANDARD.encode(certificate)]});
    let access = json!([{"type": "repository", "name": repository, "actions": actions}]);
    let claims = json!({"iss": "test", "aud": "test", "exp": u32::MAX, "access": access});
    let signed =
        [header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let der = KeyPair::from_pem(&signer.key).unwrap().sign(signed.as_bytes()).unwrap();
    // DER has two integers, each after a tag and a length. A token has them as 48 bytes each.
    let (r, s) = der[4..].split_at(der[3].into());
    let signature = [r, &s[2..]].map(|number| [&[0; 48], number].concat().split_off(number.len()));
    format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature.concat()))
}
