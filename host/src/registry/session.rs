//! The requests of one fetch from one repository, and the authentication that they share.

use std::time::Duration;

use http::{
    HeaderValue, Method, StatusCode,
    header::{RETRY_AFTER, WWW_AUTHENTICATE},
};
use http_auth::ChallengeRef;
use reqwest::{Response, Url};
use serde_json::Value;

use super::{
    client::{Client, NOT_A_URL, read},
    error::RegistryError::{self, Protocol},
    login::header,
    manifest::{Descriptor, MEDIA_TYPES, Manifest, verify},
    reference::Reference,
};

type Result<T> = std::result::Result<T, RegistryError>;

pub struct Session<'a> {
    client: &'a Client,
    reference: &'a Reference,
    login: Option<HeaderValue>,
    /// What the registry has asked for. Nothing is sent before it asks.
    authorization: Option<HeaderValue>,
    roots: Vec<String>,
}

impl<'a> Session<'a> {
    pub fn new(client: &'a Client, reference: &'a Reference, login: Option<HeaderValue>) -> Self {
        Self { client, reference, login, authorization: None, roots: client.hosts.roots() }
    }

    /// The manifest and its text, verified if the reference has a digest.
    pub async fn manifest(&mut self) -> Result<(Manifest, String)> {
        let body = read(self.request_manifest(&Method::GET).await?).await?;
        self.reference.digest().map_or(Ok(()), |digest| verify(&body, digest))?;
        let text = String::from_utf8(body).ok();
        let parsed = text.and_then(|text| Some((serde_json::from_str(&text).ok()?, text)));
        parsed.ok_or(Protocol("the registry's answer is no Docker or OCI manifest"))
    }

    /// The digest that the registry gives for the manifest, without fetching that.
    pub async fn manifest_digest(&mut self) -> Result<Option<String>> {
        let response = self.request_manifest(&Method::HEAD).await?;
        let digest = response.headers().get("docker-content-digest");
        Ok(digest.and_then(|digest| digest.to_str().ok()).map(Into::into))
    }

    /// A verified blob; `None` if the registry lacks it.
    pub async fn blob(
        &mut self,
        Descriptor { digest, .. }: &Descriptor,
    ) -> Result<Option<Vec<u8>>> {
        // Whoever pushed the image wrote this, and it is about to become part of a URL.
        if !digest.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b':') {
            return Err(Protocol("the manifest has an invalid digest"));
        }
        let body = match self.request(&Method::GET, &format!("blobs/{digest}"), "*/*").await {
            Err(RegistryError::NotFound) => return Ok(None),
            response => read(response?).await?,
        };
        verify(&body, digest).map(|()| Some(body))
    }

    async fn request_manifest(&mut self, method: &Method) -> Result<Response> {
        let path = format!("manifests/{}", self.reference.version);
        self.request(method, &path, &MEDIA_TYPES.join(", ")).await
    }

    async fn request(&mut self, method: &Method, path: &str, accept: &str) -> Result<Response> {
        let (url, mut response) = self.try_roots(method, path, accept).await?;
        // Only the registry itself may ask for credentials, not a host that it redirects to.
        if response.status() == StatusCode::UNAUTHORIZED && response.url().origin() == url.origin()
        {
            self.authorization = Some(self.authenticate(&response).await?);
            response = self.client.send(method, url, accept, self.authorization.as_ref()).await?;
        }
        let has_token = self.authorization.is_some() && self.authorization != self.login;
        match response.status() {
            StatusCode::OK => Ok(response),
            StatusCode::NOT_FOUND => Err(RegistryError::NotFound),
            _ => Err(status_error("the registry", &response, has_token)),
        }
    }

    /// Tries each root in turn, and keeps to the one that answers.
    async fn try_roots(
        &mut self,
        method: &Method,
        path: &str,
        accept: &str,
    ) -> Result<(Url, Response)> {
        let mut failure = None;
        for root in self.roots.clone() {
            let url = Url::parse(&format!("{root}/{}/{path}", self.reference.repository));
            let url = url.map_err(|_| NOT_A_URL)?;
            match self.client.send(method, url.clone(), accept, self.authorization.as_ref()).await {
                // This is how a TLS port answers plain HTTP, and the TLS error says more.
                Ok(response)
                    if failure.is_some() && response.status() == StatusCode::BAD_REQUEST => {}
                Ok(response) => {
                    self.roots = vec![root];
                    return Ok((url, response));
                }
                Err(error) => failure = Some(merge(failure, error)),
            }
        }
        Err(failure.expect("there is always a root"))
    }

    async fn authenticate(&self, response: &Response) -> Result<HeaderValue> {
        let headers = response.headers().get_all(WWW_AUTHENTICATE).iter();
        let parsed =
            headers.filter_map(|header| http_auth::parse_challenges(header.to_str().ok()?).ok());
        let challenges: Vec<_> = parsed.flatten().collect();
        let offered =
            |scheme| challenges.iter().find(|each| each.scheme.eq_ignore_ascii_case(scheme));
        match (offered("bearer"), offered("basic"), &self.login) {
            (Some(bearer), ..) => self.token(bearer).await,
            (None, Some(_), Some(login)) => Ok(login.clone()),
            (None, Some(_), None) => Err(Protocol("the registry needs an authSecret in its grant")),
            (None, None, _) => Err(Protocol("the registry offers neither token nor basic auth")),
        }
    }

    async fn token(&self, challenge: &ChallengeRef<'_>) -> Result<HeaderValue> {
        let parameter = |name: &str| {
            let found = challenge.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
            found.map(|(_, value)| value.to_unescaped())
        };
        let mut realm =
            parameter("realm").and_then(|url| Url::parse(&url).ok()).ok_or(NOT_A_URL)?;
        // Whatever scope the challenge suggests, reading this repository is all that is needed.
        realm
            .query_pairs_mut()
            .extend_pairs(parameter("service").map(|service| ("service", service)))
            .append_pair("scope", &format!("repository:{}:pull", self.reference.repository));
        let login = self.login.as_ref();
        let response = self.client.send(&Method::GET, realm, "application/json", login).await?;
        if !response.status().is_success() {
            return Err(status_error("the token service", &response, login.is_none()));
        }
        let reply: Value = serde_json::from_slice(&read(response).await?).unwrap_or_default();
        let given = |key| reply[key].as_str().filter(|token| !token.is_empty());
        let token = given("token").or_else(|| given("access_token"));
        token
            .and_then(|token| header("Bearer", token))
            .ok_or(Protocol("the token service gave no token"))
    }
}

/// `login_is_sound` says that a refusal cannot be down to a wrong login, which would concern every
/// repository.
fn status_error(server: &'static str, response: &Response, login_is_sound: bool) -> RegistryError {
    let status = response.status();
    match status.as_u16() {
        401 | 403 if login_is_sound => RegistryError::RepositoryClosed { server, status },
        429 => {
            let header = response.headers().get(RETRY_AFTER);
            let seconds = header.and_then(|value| value.to_str().ok()?.parse::<u64>().ok());
            let pause = Duration::from_secs(seconds.unwrap_or(30).min(300));
            RegistryError::Throttled { server, pause }
        }
        _ => RegistryError::Status { server, status },
    }
}

fn merge(with_tls: Option<RegistryError>, error: RegistryError) -> RegistryError {
    match with_tls {
        Some(first) if first != error => {
            RegistryError::BothSchemes { with_tls: first.into(), plain: error.into() }
        }
        _ => error,
    }
}
