//! One link in a webhook's chain.

use std::{path::PathBuf, time::Duration};

use super::grant::{LookupGrant, RegistryGrant};

#[derive(Clone, Debug, PartialEq)]
pub struct Plugin {
    /// Unique within its webhook.
    pub name: String,
    /// The module's file, resolved against the folder of modules.
    pub module: PathBuf,
    /// 64 lower-case hex digits.
    pub sha256: Option<String>,
    pub settings: serde_json::Value,
    pub lookups: Vec<LookupGrant>,
    pub registries: Vec<RegistryGrant>,
    /// Valid JSON pointers, in which `*` is any one segment.
    pub allow_remove: Vec<String>,
    pub on_remove: OnRemove,
    pub mode: Mode,
    pub on_failure: OnFailure,
    pub limits: Limits,
}

/// What becomes of a removal that `allowRemove` does not cover.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnRemove {
    Drop,
    Fail,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Enforce,
    /// Run and report, but never deny, patch, fail or delay a request.
    Shadow,
}

/// The reply when a plugin gives no decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnFailure {
    Allow,
    Deny,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub timeout: Duration,
    /// In bytes.
    pub memory: usize,
}
