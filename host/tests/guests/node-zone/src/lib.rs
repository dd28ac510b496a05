//! The `one-field` plugin, plus one node lookup.

use wadmit_sdk::{NoSettings, Request, Result, allow, deny};

fn admit(request: &Request, _: &NoSettings) -> Result {
    let zone = request.lookup().node("node-2500")?.label("topology.kubernetes.io/zone");
    match (request.object().at("spec.serviceAccountName").str(), zone) {
        (Some("default"), Some("zone-1")) => allow(),
        _ => deny("pods here run as the default account, in zone-1"),
    }
}

wadmit_sdk::plugin!(admit);
