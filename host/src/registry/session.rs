//! The requests of one fetch or push in one repository, and the authentication that they share.

use bytes::Bytes;
use http::{HeaderValue, Method, StatusCode, header::LOCATION};
use reqwest::{Response, Url};
use serde_json::Value;

use super::{
    auth,
    client::{Call, Client, DOCUMENT_BYTES, NOT_A_URL, read},
    error::RegistryError::{self, Protocol},
    login::Login,
    manifest::{MEDIA_TYPES, Manifest, digest_of, verify},
};
use crate::net::Charged;

type Result<T> = std::result::Result<T, RegistryError>;

pub struct Session {
    client: Client,
    repository: String,
    actions: &'static str,
    login: Option<Login>,
    /// What the registry has asked for. Nothing is sent before it asks.
    authorization: Option<HeaderValue>,
    roots: Vec<String>,
}

impl Session {
    /// `repository` comes from a parsed reference, as do the versions that the methods take.
    pub fn new(client: &Client, repository: &str, login: Option<Login>) -> Self {
        let (client, repository, roots) = (client.clone(), repository.into(), client.hosts.roots());
        Self { client, repository, actions: "pull", login, authorization: None, roots }
    }

    /// The manifest of a tag or a digest, and its text. A digest is verified.
    pub async fn manifest(&mut self, version: &str) -> Result<(Manifest, String)> {
        let path = format!("manifests/{}", segment(version)?);
        let response = self.request(&Call::get(&MEDIA_TYPES.join(", ")), &path).await?;
        let body = read(response, DOCUMENT_BYTES).await?;
        if version.contains(':') {
            verify(&body.bytes, version)?;
        }
        parse(body)
    }

    /// The same for a digest that some other document gives, which must not be a tag.
    pub async fn manifest_by_digest(&mut self, digest: &str) -> Result<Manifest> {
        if !digest.contains(':') {
            return Err(INVALID_DIGEST);
        }
        Ok(self.manifest(digest).await?.0)
    }

    /// The digest that the registry gives for a manifest, without fetching that.
    pub async fn manifest_digest(&mut self, version: &str) -> Result<Option<String>> {
        let accept = MEDIA_TYPES.join(", ");
        let head = Call { method: Method::HEAD, ..Call::get(&accept) };
        let response = self.request(&head, &format!("manifests/{version}")).await?;
        let digest = response.headers().get("docker-content-digest");
        Ok(digest.and_then(|digest| digest.to_str().ok()).map(Into::into))
    }

    /// The index of what refers to the manifest of this digest.
    pub async fn referrers(&mut self, digest: &str) -> Result<Manifest> {
        let response =
            self.request(&Call::get(MEDIA_TYPES[0]), &format!("referrers/{digest}")).await?;
        Ok(parse(read(response, DOCUMENT_BYTES).await?)?.0)
    }

    /// A verified blob of at most `limit` bytes; `None` if the registry lacks it.
    pub async fn blob(&mut self, digest: &str, limit: usize) -> Result<Option<Charged>> {
        let path = format!("blobs/{}", segment(digest)?);
        let body = match self.request(&Call::get("*/*"), &path).await {
            Err(RegistryError::NotFound) => return Ok(None),
            response => read(response?, limit).await?,
        };
        verify(&body.bytes, digest).map(|()| Some(body))
    }

    /// Uploads a manifest under `tag`, after those of its blobs that the registry lacks.
    pub async fn push(&mut self, tag: &str, manifest: Bytes, blobs: Vec<Bytes>) -> Result<()> {
        self.actions = "pull,push";
        for blob in blobs {
            let digest = digest_of(&blob);
            let head = Call { method: Method::HEAD, ..Call::get("*/*") };
            // Whatever else is wrong with a HEAD, the upload tells better.
            if self.request(&head, &format!("blobs/{digest}")).await.is_err() {
                self.upload(&digest, blob).await?;
            }
        }
        let put = Call::with_body(Method::PUT, MEDIA_TYPES[2], manifest);
        accepted(self.send(&put, &format!("manifests/{tag}")).await?).await.map(drop)
    }

    async fn upload(&mut self, digest: &str, blob: Bytes) -> Result<()> {
        let call = |method, body| Call::with_body(method, "application/octet-stream", body);
        let started = self.send(&call(Method::POST, Bytes::new()), "blobs/uploads/").await?;
        let started = accepted(started).await?;
        let location = started.headers().get(LOCATION).and_then(|to| to.to_str().ok());
        let mut url = location.and_then(|to| started.url().join(to).ok()).ok_or(NOT_A_URL)?;
        url.query_pairs_mut().append_pair("digest", digest);
        let is_registry =
            Url::parse(&self.roots[0]).is_ok_and(|root| root.origin() == url.origin());
        let authorization = self.authorization.as_ref().filter(|_| is_registry);
        let response = self.client.send(&call(Method::PUT, blob), url, authorization).await?;
        accepted(response).await.map(drop)
    }

    async fn request(&mut self, call: &Call<'_>, path: &str) -> Result<Response> {
        let response = self.send(call, path).await?;
        let sent = self.authorization.as_ref();
        let has_token = sent.is_some_and(|sent| sent.as_bytes().starts_with(b"Bearer "));
        match response.status() {
            StatusCode::OK => Ok(response),
            StatusCode::NOT_FOUND => Err(RegistryError::NotFound),
            _ => Err(RegistryError::of("the registry", &response, has_token)),
        }
    }

    /// The last answer, once those that ask for credentials have been given them.
    async fn send(&mut self, call: &Call<'_>, path: &str) -> Result<Response> {
        let (url, mut response) = self.try_roots(call, path).await?;
        let scope = format!("repository:{}:{}", self.repository, self.actions);
        let asks = |response: &Response| response.status() == StatusCode::UNAUTHORIZED;
        // Only the registry itself may ask for the login, not a host that it redirects to.
        let origin = url.origin();
        if asks(&response) && response.url().origin() == origin {
            let given = auth::for_registry(&self.client, &response, self.login.as_ref(), &scope);
            self.authorization = Some(given.await?);
            response = self.client.send(call, url, self.authorization.as_ref()).await?;
        }
        if asks(&response)
            && response.url().origin() != origin
            && let Some(token) = auth::for_other_host(&self.client, &response, &scope).await?
        {
            response = self.client.send(call, response.url().clone(), Some(&token)).await?;
        }
        Ok(response)
    }

    /// Tries each root in turn, and keeps to the one that answers.
    async fn try_roots(&mut self, call: &Call<'_>, path: &str) -> Result<(Url, Response)> {
        let mut failure = None;
        for root in self.roots.clone() {
            let url = Url::parse(&format!("{root}/{}/{path}", self.repository));
            let url = url.map_err(|_| NOT_A_URL)?;
            match self.client.send(call, url.clone(), self.authorization.as_ref()).await {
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
}

/// The answer to a step of a push, or the registry's reason for refusing it.
async fn accepted(response: Response) -> Result<Response> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let body = read(response, DOCUMENT_BYTES).await.map(|body| body.bytes).unwrap_or_default();
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let reason = body["errors"][0]["message"].as_str().map(|text| format!(": {text:.300}"));
    Err(RegistryError::Rejected { status, reason: reason.unwrap_or_default() })
}

const INVALID_DIGEST: RegistryError = Protocol("the manifest has an invalid digest");

/// Whoever pushed the image may have written this, and it is about to become part of a URL.
fn segment(version: &str) -> Result<&str> {
    let is_safe = |byte: u8| byte.is_ascii_alphanumeric() || b":._-".contains(&byte);
    (!version.starts_with('.') && version.bytes().all(is_safe))
        .then_some(version)
        .ok_or(INVALID_DIGEST)
}

fn parse(body: Charged) -> Result<(Manifest, String)> {
    let text = String::from_utf8(body.bytes).ok();
    let parsed = text.and_then(|text| Some((serde_json::from_str(&text).ok()?, text)));
    parsed.ok_or(Protocol("the registry's answer is no Docker or OCI manifest"))
}

fn merge(with_tls: Option<RegistryError>, error: RegistryError) -> RegistryError {
    match with_tls {
        Some(first) if first != error => {
            RegistryError::BothSchemes { with_tls: first.into(), plain: error.into() }
        }
        _ => error,
    }
}
