//! The requests of one fetch: authentication and redirects, within the grant.
//!
//! oci-client's own transport is not used, because it follows any redirect, sends the login to any
//! token realm and reads bodies of any size, with no setting for any of them.

use std::time::Duration;

use http::{
    HeaderValue, Method, StatusCode,
    header::{ACCEPT, AUTHORIZATION, LOCATION, RETRY_AFTER, WWW_AUTHENTICATE},
};
use http_auth::ChallengeRef;
use reqwest::{Client, Response, Url};
use serde_json::Value;
use wadmit_core::lookup::{LookupError, LookupResult, Miss};

use super::{credentials, hosts::Hosts};
use crate::net::with_causes;

const REDIRECTS: usize = 5;
/// Each manifest, image config or token reply.
const BODY_BYTES: usize = 4 << 20;

/// What a failed fetch says beyond its message.
pub(super) enum Trouble {
    /// This repository is closed to the login, or to those with none. On many registries that
    /// includes one that is absent.
    Repository,
    /// The registry asks for a pause.
    Throttled(Duration),
}

impl Trouble {
    /// `login_is_sound` says that a error cannot be down to a wrong login.
    fn of(response: &Response, login_is_sound: bool) -> Option<Self> {
        match response.status().as_u16() {
            401 | 403 if login_is_sound => Some(Self::Repository),
            429 => Some(Self::Throttled(retry_after(response))),
            _ => None,
        }
    }
}

pub(super) struct Session<'a> {
    pub trouble: Option<Trouble>,
    client: &'a Client,
    hosts: &'a Hosts,
    repository: &'a str,
    login: Option<HeaderValue>,
    /// What the registry has asked for. Nothing is sent before it asks.
    authorization: Option<HeaderValue>,
    roots: Vec<String>,
}

impl<'a> Session<'a> {
    pub fn new(
        client: &'a Client,
        hosts: &'a Hosts,
        repository: &'a str,
        login: Option<HeaderValue>,
    ) -> Self {
        Self {
            trouble: None,
            client,
            hosts,
            repository,
            login,
            authorization: None,
            roots: hosts.roots(),
        }
    }

    /// The body at a path within the repository; `None` if the registry has no such thing.
    pub async fn get(&mut self, path: &str, accept: &str) -> LookupResult<Option<Vec<u8>>> {
        match self.ask(&Method::GET, path, accept).await? {
            Some(response) => read(response).await.map(Some),
            None => Ok(None),
        }
    }

    /// The digest that the registry gives for what is at a path, without fetching that.
    pub async fn digest(&mut self, path: &str, accept: &str) -> LookupResult<Option<String>> {
        let response = self.ask(&Method::HEAD, path, accept).await?;
        let header = response.as_ref().and_then(|it| it.headers().get("docker-content-digest"));
        Ok(header.and_then(|digest| digest.to_str().ok()).map(Into::into))
    }

    async fn ask(
        &mut self,
        method: &Method,
        path: &str,
        accept: &str,
    ) -> LookupResult<Option<Response>> {
        let (url, mut response) = self.reach(method, path, accept).await?;
        // Only the registry itself may ask for credentials, not a host that it redirects to.
        if response.status() == StatusCode::UNAUTHORIZED && response.url().origin() == url.origin()
        {
            self.authorization = Some(self.meet_challenge(&response).await?);
            response = self.send(method, url, accept, self.authorization.as_ref()).await?;
        }
        let has_token = self.authorization.is_some() && self.authorization != self.login;
        self.trouble = Trouble::of(&response, has_token);
        match response.status() {
            StatusCode::OK => Ok(Some(response)),
            StatusCode::NOT_FOUND => Ok(None),
            status => Err(unavailable(format!("the registry answered {status}"))),
        }
    }

    /// Tries each root in turn, and keeps to the one that answers.
    async fn reach(
        &mut self,
        method: &Method,
        path: &str,
        accept: &str,
    ) -> LookupResult<(Url, Response)> {
        let mut failure = None;
        for root in self.roots.clone() {
            let url = parse_url(Url::parse(&format!("{root}/{}/{path}", self.repository)).ok())?;
            match self.send(method, url.clone(), accept, self.authorization.as_ref()).await {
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
        Err(failure.unwrap_or_else(|| unavailable("the registry has no address")))
    }

    /// Follows redirects among the granted hosts. Credentials stay with the origin they were for.
    async fn send(
        &self,
        method: &Method,
        mut url: Url,
        accept: &str,
        auth: Option<&HeaderValue>,
    ) -> LookupResult<Response> {
        let origin = url.origin();
        let mut auth = auth;
        for _ in 0..=REDIRECTS {
            self.hosts.check(&url)?;
            auth = auth.filter(|_| url.origin() == origin);
            let mut request =
                self.client.request(method.clone(), url.clone()).header(ACCEPT, accept);
            if let Some(auth) = auth {
                request = request.header(AUTHORIZATION, auth);
            }
            let response = request.send().await.map_err(unreachable)?;
            match response.headers().get(LOCATION).filter(|_| response.status().is_redirection()) {
                Some(to) => url = parse_url(to.to_str().ok().and_then(|to| url.join(to).ok()))?,
                None => return Ok(response),
            }
        }
        Err(unavailable(format!("the registry redirects more than {REDIRECTS} times")))
    }

    async fn meet_challenge(&mut self, response: &Response) -> LookupResult<HeaderValue> {
        let headers = response.headers().get_all(WWW_AUTHENTICATE).iter();
        let parsed =
            headers.filter_map(|header| http_auth::parse_challenges(header.to_str().ok()?).ok());
        let challenges: Vec<_> = parsed.flatten().collect();
        let offered =
            |scheme| challenges.iter().find(|each| each.scheme.eq_ignore_ascii_case(scheme));
        match (offered("bearer"), offered("basic"), &self.login) {
            (Some(bearer), ..) => self.token(bearer).await,
            (None, Some(_), Some(login)) => Ok(login.clone()),
            (None, Some(_), None) => {
                Err(unavailable("the registry needs an authSecret in its grant"))
            }
            (None, None, _) => Err(unavailable("the registry offers neither token nor basic auth")),
        }
    }

    async fn token(&mut self, challenge: &ChallengeRef<'_>) -> LookupResult<HeaderValue> {
        let parameter = |name: &str| {
            let found = challenge.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
            found.map(|(_, value)| value.to_unescaped())
        };
        let mut realm = parse_url(parameter("realm").and_then(|realm| Url::parse(&realm).ok()))?;
        // Whatever scope the challenge suggests, reading this repository is all that is needed.
        realm
            .query_pairs_mut()
            .extend_pairs(parameter("service").map(|service| ("service", service)))
            .append_pair("scope", &format!("repository:{}:pull", self.repository));
        let response =
            self.send(&Method::GET, realm, "application/json", self.login.as_ref()).await?;
        // A login that is refused may be a wrong one, which is the whole grant's trouble.
        self.trouble = Trouble::of(&response, self.login.is_none());
        if !response.status().is_success() {
            return Err(unavailable(format!("the token service answered {}", response.status())));
        }
        let reply: Value = serde_json::from_slice(&read(response).await?).unwrap_or_default();
        let given = |key| reply[key].as_str().filter(|token| !token.is_empty());
        let token = given("token").or_else(|| given("access_token"));
        token
            .and_then(|token| credentials::header("Bearer", token))
            .ok_or_else(|| unavailable("the token service gave no token"))
    }
}

async fn read(mut response: Response) -> LookupResult<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        if body.len() + chunk.len() > BODY_BYTES {
            let limit = BODY_BYTES >> 20;
            return Err(
                Miss::TooLarge.because(format!("the registry's answer is over {limit} MiB"))
            );
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

fn retry_after(response: &Response) -> Duration {
    let header = response.headers().get(RETRY_AFTER);
    let seconds = header.and_then(|value| value.to_str().ok()?.parse::<u64>().ok());
    Duration::from_secs(seconds.unwrap_or(30).min(300))
}

fn merge(with_tls: Option<LookupError>, error: LookupError) -> LookupError {
    match with_tls {
        Some(first) if first.message != error.message => {
            unavailable(format!("{}; over plain HTTP, {}", first.message, error.message))
        }
        _ => error,
    }
}

fn parse_url(url: Option<Url>) -> LookupResult<Url> {
    url.ok_or_else(|| unavailable("the registry points to something that is not a URL"))
}

/// Without the URL: a redirect's query is often a signed credential.
fn unreachable(error: reqwest::Error) -> LookupError {
    unavailable(format!("the registry cannot be reached: {}", with_causes(&error.without_url())))
}

pub(super) fn unavailable(cause: impl Into<String>) -> LookupError {
    Miss::Unavailable.because(cause)
}
