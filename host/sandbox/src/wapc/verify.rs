//! Kubewarden's checks of an image's signatures, as lookups.

use std::collections::BTreeMap;

use serde::{Deserialize, de::Error as _};
use serde_json::{Map, Value, json};

use super::ask::{CallError, Found, Reply};
use crate::state::CallState;

/// The payload of `v2/verify`.
#[derive(Deserialize)]
pub(super) struct Request {
    image: String,
    annotations: Option<BTreeMap<String, String>>,
    #[serde(flatten)]
    signers: Signers,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Signers {
    #[serde(rename = "SigstorePubKeyVerify")]
    Keys { pub_keys: Vec<String> },
    #[serde(rename = "SigstoreKeylessVerify")]
    Keyless { keyless: Vec<Subject> },
    #[serde(rename = "SigstoreKeylessPrefixVerify")]
    KeylessPrefix { keyless_prefix: Vec<Prefix> },
    #[serde(rename = "SigstoreGithubActionsVerify")]
    GithubActions { owner: String, repo: Option<String> },
    #[serde(rename = "SigstoreCertificateVerify")]
    Certificate,
}

#[derive(Deserialize)]
struct Subject {
    issuer: String,
    subject: String,
}

#[derive(Deserialize)]
struct Prefix {
    issuer: String,
    url_prefix: String,
}

/// The payload of `v1/verify` has the type as its only key, and the rest beneath that.
pub(super) fn from_v1(
    payload: BTreeMap<String, Map<String, Value>>,
) -> serde_json::Result<Request> {
    let Ok([(kind, mut rest)]) = <[_; 1]>::try_from(Vec::from_iter(payload)) else {
        return Err(serde_json::Error::custom("expected one kind of verification"));
    };
    rest.insert("type".into(), kind.into());
    serde_json::from_value(rest.into())
}

/// As in Kubewarden, an image that is not trusted is an error. Policies rely on that.
pub(super) async fn verify(state: &mut CallState, request: Request) -> Reply {
    let signers: Value = match request.signers {
        Signers::Keys { pub_keys } => pub_keys.iter().map(|key| json!({"key": key})).collect(),
        Signers::Keyless { keyless } => keyless
            .iter()
            .map(|it| json!({"keyless": {"issuer": it.issuer, "identity": it.subject}}))
            .collect(),
        Signers::KeylessPrefix { keyless_prefix } => keyless_prefix
            .iter()
            .map(|it| json!({"keylessPrefix": {"issuer": it.issuer, "url": it.url_prefix}}))
            .collect(),
        Signers::GithubActions { owner, repo } => {
            json!([{"githubActions": {"owner": owner, "repository": repo}}])
        }
        Signers::Certificate => {
            return Err(CallError::Unsupported("oci/v2/verify with a certificate".into()));
        }
    };
    let query =
        json!({"image": request.image, "signedBy": signers, "annotations": request.annotations});
    let found = Found::ask(state, query).await?;
    Ok(format!(r#"{{"is_trusted":true,"digest":{}}}"#, found.get("digest")?.raw()))
}
