//! Someone who publishes modules to a real registry, with wadmit, oras and cosign.

use std::fs;

use serde_json::json;
use wadmit_harness::{
    Authority, Cmd, Site, binary,
    mock::{self, Mock},
    oci::basic_header,
    tool_path,
};

use super::registry_server::Registry;

pub struct Publisher {
    /// Holds the registry's `ca.crt`, Docker's login, and the pair `cosign.key` and `cosign.pub`.
    pub site: Site,
    host: String,
    /// Stands in for everything beyond loopback, so that cosign cannot reach a public service.
    outside: Mock,
}

impl Publisher {
    pub async fn new(registry: &Registry) -> Self {
        let (site, host) = (Site::empty(), registry.host.clone());
        site.write("ca.crt", fs::read(registry.grant()["caFile"].as_str().unwrap()).unwrap());
        site.write(
            "docker/config.json",
            json!({"auths": {&host: {"auth": basic_header()[6..]}}}).to_string(),
        );
        let outside = Mock::start(&Authority::generate(), |_| mock::body(404, "")).await;
        let publisher = Self { site, host, outside };
        publisher.shell("cosign generate-key-pair").await.ok();
        publisher
    }

    /// Runs a script in which `registry.example.com` is the registry.
    pub fn shell(&self, script: &str) -> Cmd {
        let script = script.replace("registry.example.com", &self.host);
        let path = format!("{}:{}", binary().parent().unwrap().display(), tool_path("oci"));
        let outside = format!("http://{}", self.outside.host);
        let mut shell =
            Cmd::new("bash").args(["-euo", "pipefail", "-c", &script]).dir(self.site.root());
        for name in ["HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy", "TUF_MIRROR"] {
            shell = shell.env(name, &outside);
        }
        shell
            .without_env("NO_PROXY")
            .without_env("no_proxy")
            .env("PATH", path)
            .env("HOME", self.site.root())
            .env("DOCKER_CONFIG", self.site.path("docker"))
            .env("SSL_CERT_FILE", self.site.path("ca.crt"))
            .env("COSIGN_PASSWORD", "")
    }
}
