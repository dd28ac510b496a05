//! A registry's login, out of an image pull Secret or Docker's own config.

use std::{env, fs, path::PathBuf};

use base64::{Engine, prelude::BASE64_STANDARD};
use docker_credential::{CredentialRetrievalError, DockerCredential};
use http::HeaderValue;
use serde_json::Value;
use wadmit_core::{oci::canonical_host, yaml};

#[cfg_attr(test, derive(Debug, PartialEq))]
pub enum Login {
    /// The `Authorization` header.
    Basic(HeaderValue),
    /// What Docker calls an identity token.
    RefreshToken(String),
}

/// Fixed text, so that it cannot quote the Secret.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct LoginError(&'static str);

/// What `docker login` stored for `host`, if anything. This blocks, and may run a credential helper.
///
/// As for Docker, a login that cannot be read is a warning: the registry may need none.
pub fn docker_login(host: &str) -> Option<Login> {
    use CredentialRetrievalError as Error;
    let folder = env::var_os("DOCKER_CONFIG").filter(|it| !it.is_empty()).map(PathBuf::from);
    let file = folder.or_else(|| Some(env::home_dir()?.join(".docker")))?.join("config.json");
    let config = yaml::decode(&fs::read(&file).ok()?).unwrap_or_default();
    let server = if host == "docker.io" { "https://index.docker.io/v1/" } else { host };
    let cause = match docker_credential::get_credential_from_reader(config.as_bytes(), server) {
        Ok(DockerCredential::IdentityToken(token)) => return Some(Login::RefreshToken(token)),
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            let pair = BASE64_STANDARD.encode(format!("{user}:{password}"));
            return header("Basic", &pair).map(Login::Basic);
        }
        Err(Error::NoCredentialConfigured) => return None,
        // The words that the helpers' protocol fixes for a host with no login.
        Err(Error::HelperFailure { stdout, .. }) if stdout.contains("credentials not found") => {
            return None;
        }
        Err(Error::ConfigReadError) => "it is not a Docker config in JSON",
        Err(Error::CredentialDecodingError | Error::CredentialMismatchError) => {
            "its entry is damaged; run `docker login` again"
        }
        Err(_) => "its credential helper failed, or is not on PATH",
    };
    tracing::warn!("going on without the login for {host} in {}: {cause}", file.display());
    None
}

/// From the Secret's JSON.
pub fn login(secret: &str, host: &str, repository: &str) -> Result<Login, LoginError> {
    let secret: Value = serde_json::from_str(secret).unwrap_or_default();
    let decode = |key: &str| -> Option<Value> {
        serde_json::from_slice(&BASE64_STANDARD.decode(secret["data"][key].as_str()?).ok()?).ok()
    };
    let auths = decode(".dockerconfigjson").map(|config| config["auths"].clone());
    let auths = auths
        .or_else(|| decode(".dockercfg"))
        .ok_or(LoginError("it holds no valid .dockerconfigjson"))?;
    let entries = auths.as_object().into_iter().flatten();
    let fitting = entries.filter_map(|(key, entry)| Some((fit(key, host, repository)?, entry)));
    let (_, entry) = fitting
        .max_by_key(|(fit, _)| *fit)
        .ok_or(LoginError("it has no entry for this registry"))?;

    let text = |key: &str| entry[key].as_str().map(str::trim).filter(|text| !text.is_empty());
    let pair = || {
        let (user, password) = (text("username")?, entry["password"].as_str()?);
        Some(BASE64_STANDARD.encode(format!("{user}:{password}")))
    };
    // `base64` wraps long lines, and Docker reads those.
    let encoded = text("auth").map(|auth| auth.replace(['\r', '\n'], "")).or_else(pair);
    encoded
        .and_then(|encoded| header("Basic", &encoded))
        .map(Login::Basic)
        .ok_or(LoginError("its entry has no usable password"))
}

/// How closely an entry's key fits, if it does. As for the kubelet, a key may be a URL, have `*`
/// for a part of the host name, and be limited to a path.
fn fit(key: &str, host: &str, repository: &str) -> Option<(usize, bool)> {
    let key = key.split_once("://").map_or(key, |(_, rest)| rest);
    let (pattern, path) = key.split_once('/').unwrap_or((key, ""));
    let path = format!("{}/", path.trim_end_matches('/'));
    let path = ["v1/", "v2/", "/"].iter().find_map(|api| path.strip_prefix(api)).unwrap_or(&path);
    let pattern = canonical_host(pattern);
    let same_host = pattern.split('.').count() == host.split('.').count()
        && pattern.split('.').zip(host.split('.')).all(|(a, b)| a == "*" || a == b);
    let under_path = format!("{repository}/").starts_with(path);
    (same_host && under_path).then_some((path.len(), pattern == host))
}

pub(super) fn header(scheme: &str, credential: &str) -> Option<HeaderValue> {
    let mut header = HeaderValue::try_from(format!("{scheme} {credential}")).ok()?;
    header.set_sensitive(true);
    Some(header)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_entry_that_fits_best_is_used_and_never_another_registrys() {
        let config = json!({"auths": {
            "https://index.docker.io/v1/": {"auth": "hub"},
            "r.example": {"username": "u", "password": "p"},
            "r.example/team": {"auth": "te\nam"},
            "*.example": {"auth": "any"},
            "empty.example": {},
        }});
        let data = BASE64_STANDARD.encode(config.to_string());
        let secret = json!({"data": {".dockerconfigjson": data}}).to_string();
        for (host, repository, want) in [
            ("docker.io", "library/a", Ok("Basic hub")),
            ("r.example", "a", Ok("Basic dTpw")),
            ("r.example", "team/a", Ok("Basic team")),
            ("r.example", "teams/a", Ok("Basic dTpw")),
            ("s.example", "a", Ok("Basic any")),
            ("r.example:5000", "a", Err("it has no entry for this registry")),
            ("empty.example", "a", Err("its entry has no usable password")),
        ] {
            let want = want.map(HeaderValue::from_static).map(Login::Basic).map_err(LoginError);
            assert_eq!(login(&secret, host, repository), want, "{host}/{repository}");
        }
        assert_eq!(
            login("{}", "r.example", "a"),
            Err(LoginError("it holds no valid .dockerconfigjson"))
        );
    }
}
