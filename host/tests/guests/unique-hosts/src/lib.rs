//! Denies an Ingress with a host that another Ingress has.

use wadmit_sdk::{NoSettings, Request, Result, allow, deny};

fn admit(request: &Request, _: &NoSettings) -> Result {
    let rules = request.object().at("spec.rules").items();
    let hosts = rules.filter_map(|rule| rule.get("host").str());
    let ingresses = request.lookup().resource("ingresses.networking.k8s.io");
    for other in ingresses.where_in("/spec/rules/*/host", hosts).fields([]).list()? {
        let (namespace, name) = (other.at("metadata.namespace"), other.at("metadata.name"));
        if (namespace.str(), name.str()) != (request.namespace(), request.name()) {
            let [namespace, name] = [namespace, name].map(|part| part.str().unwrap_or_default());
            return deny(format!("the Ingress {namespace}/{name} has one of these hosts"));
        }
    }
    allow()
}

wadmit_sdk::plugin!(admit);
