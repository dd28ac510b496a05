//! Where a fetch may go. Every URL passes through here before it is requested.

use reqwest::Url;
use wadmit_core::oci::canonical_host;

use super::error::RegistryError;
use crate::net::is_loopback;

const DOCKER_HUB: &str = "docker.io";
const DOCKER_HUB_API: &str = "registry-1.docker.io";
/// Its token service, and the stores that it redirects to for blobs.
const DOCKER_HUB_OTHERS: [&str; 5] = [
    "auth.docker.io",
    "production.cloudflare.docker.com",
    "production.cloudfront.docker.com",
    "docker-images-prod.6aa30f8b08e16409b46e0173d6de2f56.r2.cloudflarestorage.com",
    "docker-images-prod.s3.dualstack.us-east-1.amazonaws.com",
];
const GITHUB_BLOBS: &str = "pkg-containers.githubusercontent.com";

#[derive(Clone)]
pub(super) struct Hosts {
    api: String,
    others: Vec<String>,
    /// As for container runtimes, a registry on this very machine need not have TLS.
    plain_http: bool,
}

impl Hosts {
    pub fn new(host: &str, auth_hosts: &[String], has_ca: bool) -> Self {
        let name = canonical_host(host);
        let api = if name == DOCKER_HUB { DOCKER_HUB_API.into() } else { name.clone() };
        let plain_http = !has_ca && is_loopback(&api);
        let mut others = auth_hosts.to_vec();
        if name == DOCKER_HUB {
            others.extend(DOCKER_HUB_OTHERS.map(String::from));
        } else if name == "ghcr.io" {
            others.push(GITHUB_BLOBS.into());
        }
        Self { api, others, plain_http }
    }

    pub fn is_local(&self) -> bool {
        is_loopback(&self.api)
    }

    /// The roots of the registry's API, in the order to try them.
    pub fn roots(&self) -> Vec<String> {
        let schemes = ["https"].into_iter().chain(self.plain_http.then_some("http"));
        schemes.map(|scheme| format!("{scheme}://{}/v2", self.api)).collect()
    }

    pub fn check(&self, url: &Url) -> Result<(), RegistryError> {
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        let host = format!("{}{port}", url.host_str().unwrap_or_default());
        let refuse = |reason| Err(RegistryError::UrlRefused { host: host.clone(), reason });
        let is_here = |granted: &String| {
            let parent = granted.strip_prefix("*.");
            let granted = Url::parse(&format!("{}://{}", url.scheme(), parent.unwrap_or(granted)));
            granted.is_ok_and(|granted| match parent {
                Some(_) => is_beneath(url, &granted),
                None => granted.origin() == url.origin(),
            })
        };
        if !std::iter::once(&self.api).chain(&self.others).any(is_here) {
            return refuse(", which is not in its authHosts");
        }
        let plain = url.scheme() == "http" && self.plain_http && is_loopback(&host);
        if url.scheme() != "https" && !plain {
            return refuse(" without TLS");
        }
        // The client would turn these into an Authorization header.
        if !url.username().is_empty() || url.password().is_some() {
            return refuse(" with a user name in the URL");
        }
        Ok(())
    }
}

fn is_beneath(url: &Url, parent: &Url) -> bool {
    let labels = url.domain().zip(parent.domain()).and_then(|(name, end)| name.strip_suffix(end));
    labels.is_some_and(|labels| labels.ends_with('.')) && url.port() == parent.port()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts(host: &str, others: &[&str]) -> Hosts {
        Hosts::new(host, &Vec::from_iter(others.iter().map(ToString::to_string)), false)
    }

    #[test]
    fn docker_hub_means_its_api_host_and_only_loopback_may_do_without_tls() {
        for name in ["docker.io", "index.docker.io", "Docker.IO:443"] {
            assert_eq!(hosts(name, &[]).roots(), ["https://registry-1.docker.io/v2"]);
        }
        let tokens = "https://auth.docker.io/token".parse().unwrap();
        assert!(hosts("docker.io", &[]).check(&tokens).is_ok());
        assert!(hosts("r.example", &[]).check(&tokens).is_err());
        assert_eq!(hosts("localhost.example", &[]).roots().len(), 1);
        assert_eq!(hosts("localhost:5000", &[]).roots()[1], "http://localhost:5000/v2");
    }

    #[test]
    fn only_the_granted_hosts_and_ports_pass_and_only_with_tls() {
        let hosts = hosts("r.example", &["auth.example:8443", "localhost:1", "*.cdn.example"]);
        for (url, allowed) in [
            ("https://r.example/token", true),
            ("https://R.example:443/token", true),
            ("https://auth.example:8443/token", true),
            ("https://a.cdn.example/blob", true),
            ("https://a.b.CDN.example:443/blob", true),
            ("https://cdn.example/blob", false),
            ("https://othercdn.example/blob", false),
            ("https://a.cdn.example.other.example/blob", false),
            ("https://a.cdn.example:8443/blob", false),
            ("http://a.cdn.example/blob", false),
            ("https://auth.example/token", false),
            ("https://r.example:8443/", false),
            ("http://r.example/", false),
            ("http://localhost:1/", false),
            ("ftp://r.example/", false),
            ("file://r.example/etc", false),
            ("https://r.example.other.example/", false),
            ("https://r.example@other.example/", false),
            ("https://other.example\\@r.example/", false),
            ("https://user:pass@r.example/", false),
        ] {
            assert_eq!(hosts.check(&url.parse().unwrap()).is_ok(), allowed, "{url}");
        }
    }
}
