//! Reads one field of a pod, and decides by it.

use wadmit_sdk::{NoSettings, Request, Result, allow, deny};

fn admit(request: &Request, _: &NoSettings) -> Result {
    match request.object().at("spec.serviceAccountName").str() {
        Some("default") => allow(),
        _ => deny("pods here run as the default account"),
    }
}

wadmit_sdk::plugin!(admit);
