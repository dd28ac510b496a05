//! Answering a server that asks for credentials.

use http::{HeaderValue, Method, header::WWW_AUTHENTICATE};
use http_auth::ChallengeRef;
use reqwest::{Response, Url};
use serde_json::Value;

use super::{
    client::{Call, Client, DOCUMENT_BYTES, NOT_A_URL, read},
    error::RegistryError::{self, Protocol},
    login::{Login, header},
};

type Result<T> = std::result::Result<T, RegistryError>;

/// What to send the registry that gave this 401. Whatever it suggests, `scope` is all that is asked for.
pub(super) async fn for_registry(
    client: &Client,
    response: &Response,
    login: Option<&Login>,
    scope: &str,
) -> Result<HeaderValue> {
    match (challenge(response, "bearer"), challenge(response, "basic"), login) {
        (Some(bearer), ..) => token(client, &bearer, login, scope).await,
        (None, Some(_), Some(Login::Basic(login))) => Ok(login.clone()),
        (None, Some(_), _) => Err(Protocol("the registry needs an authSecret, or a Docker login")),
        (None, None, _) => Err(Protocol("the registry offers neither token nor basic auth")),
    }
}

/// An anonymous token for a host that the registry redirected to, which may have its own name for
/// the repository. `None` if it offers none.
pub(super) async fn for_other_host(
    client: &Client,
    response: &Response,
    scope: &str,
) -> Result<Option<HeaderValue>> {
    let Some(bearer) = challenge(response, "bearer") else { return Ok(None) };
    let scope = parameter(&bearer, "scope").unwrap_or_else(|| scope.into());
    token(client, &bearer, None, &scope).await.map(Some)
}

fn challenge<'a>(response: &'a Response, scheme: &str) -> Option<ChallengeRef<'a>> {
    let headers = response.headers().get_all(WWW_AUTHENTICATE).iter();
    let parsed =
        headers.filter_map(|header| http_auth::parse_challenges(header.to_str().ok()?).ok());
    parsed.flatten().find(|each| each.scheme.eq_ignore_ascii_case(scheme))
}

fn parameter(challenge: &ChallengeRef<'_>, name: &str) -> Option<String> {
    let found = challenge.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
    found.map(|(_, value)| value.to_unescaped())
}

async fn token(
    client: &Client,
    challenge: &ChallengeRef<'_>,
    login: Option<&Login>,
    scope: &str,
) -> Result<HeaderValue> {
    let realm = parameter(challenge, "realm").and_then(|url| Url::parse(&url).ok());
    let realm = realm.ok_or(NOT_A_URL)?;
    let mut asked = realm.clone();
    asked
        .query_pairs_mut()
        .extend_pairs(parameter(challenge, "service").map(|service| ("service", service)))
        .append_pair("scope", scope);
    let get = Call::get("application/json");
    let response = match login {
        None => client.send(&get, asked, None).await?,
        Some(Login::Basic(login)) => client.send(&get, asked, Some(login)).await?,
        Some(Login::RefreshToken(token)) => {
            let grant = [
                ("grant_type", "refresh_token"),
                ("client_id", "wadmit"),
                ("refresh_token", token),
            ];
            asked.query_pairs_mut().extend_pairs(grant);
            let form = asked.query().unwrap_or_default().to_owned().into();
            let post = Call::with_body(Method::POST, "application/x-www-form-urlencoded", form);
            client.send(&post, realm, None).await?
        }
    };
    if !response.status().is_success() {
        return Err(RegistryError::of("the token service", &response, login.is_none()));
    }
    let reply = read(response, DOCUMENT_BYTES).await?;
    let reply: Value = serde_json::from_slice(&reply.bytes).unwrap_or_default();
    let given = |key| reply[key].as_str().filter(|token| !token.is_empty());
    let token = given("token").or_else(|| given("access_token"));
    token
        .and_then(|token| header("Bearer", token))
        .ok_or(Protocol("the token service gave no token"))
}
