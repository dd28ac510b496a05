//! What a module says of itself when it loads, and every call then goes by.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::builtins::{self, Builtin};
use crate::{error::LoadError, logs::shorten};

/// Kubewarden's names for the two shapes of input and result.
#[derive(Clone, Copy)]
pub(super) enum Mode {
    Gatekeeper,
    Opa,
}

pub(crate) struct Profile {
    pub(super) mode: Mode,
    /// Gatekeeper and OPA pass on a null such as `oldObject`, and Kubewarden leaves it out.
    pub(super) keeps_nulls: bool,
    pub(super) builtins: HashMap<u32, Builtin>,
}

/// Names, each with the module's number for it.
type Listing = BTreeMap<String, u32>;

impl Profile {
    pub(super) fn new(
        needed: Listing,
        entrypoints: Listing,
        metadata: Option<&Value>,
    ) -> Result<Self, LoadError> {
        let lacking = needed.keys().filter(|name| builtins::find(name).is_none());
        let lacking = Vec::from_iter(lacking.map(|name| format!("`{}`", name.escape_debug())));
        if !lacking.is_empty() {
            let names = shorten(&lacking.join(", "));
            return Err(LoadError::Unsupported(format!(
                "the policy calls Rego builtins that wadmit does not have: {names}"
            )));
        }
        let is_violation = |(name, id): (&String, &u32)| *id == 0 && name.ends_with("/violation");
        let mode = match metadata.and_then(|metadata| metadata["executionMode"].as_str()) {
            Some("gatekeeper") => Mode::Gatekeeper,
            None if entrypoints.iter().any(is_violation) => Mode::Gatekeeper,
            _ => Mode::Opa,
        };
        let builtins = needed.iter().filter_map(|(name, id)| Some((*id, builtins::find(name)?)));
        Ok(Self { mode, keeps_nulls: metadata.is_none(), builtins: builtins.collect() })
    }
}
