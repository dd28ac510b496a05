//! Whose signatures a query asks of an image.

use std::collections::BTreeMap;

use serde::Deserialize;

/// Each of the `signers` must have signed, and with all of the `annotations`.
#[derive(Clone)]
pub struct Signers {
    pub signers: Vec<Signer>,
    pub annotations: BTreeMap<String, String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum Signer {
    /// A public key in PEM.
    Key(String),
    Keyless {
        issuer: String,
        identity: String,
    },
    /// Any identity beneath a URL.
    KeylessPrefix {
        issuer: String,
        url: String,
    },
    /// Any workflow that ran for the owner's repository, or for any of them.
    GithubActions {
        owner: String,
        repository: Option<String>,
    },
}
