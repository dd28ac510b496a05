//! Holding what a plugin says its settings would use against what the config grants it.

use serde_json::json;
use wadmit_core::{
    config::{LookupGrant, SecretName},
    json::Node,
    kinds::ResourceName,
};

use super::{access::Access, images};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unmet {
    /// The plugin must not load: its settings name a Secret that the grant does not.
    pub fatal: bool,
    /// Ends with the config line to add.
    pub message: String,
}

impl Access {
    /// `needs` is `{"lookups": […], "kinds": […], "registries": […]}`, all optional.
    pub fn unmet(&self, needs: Node<'_>) -> Vec<Unmet> {
        let listed = |key| needs.get(key).into_iter().flat_map(Node::items);
        let reviews =
            |name: &str| name == LookupGrant::ACCESS_REVIEWS && !self.reviews.grants.is_empty();
        let by_name = listed("lookups").filter_map(|need| {
            let resource = need.as_str()?;
            (self.by_name(&resource).is_err() && !reviews(&resource)).then(|| lookup(&resource))
        });
        let by_kind = listed("kinds").filter_map(|need| {
            let (api_version, kind) = (need.text("apiVersion")?, need.text("kind")?);
            let guess = ResourceName::guess(&api_version, &kind).to_string();
            (self.by_kind(&api_version, &kind).is_err() && !reviews(&guess)).then(|| lookup(&guess))
        });
        let registries = listed("registries").filter_map(|need| {
            let secret = need.text("authSecret").filter(|secret| !secret.is_empty());
            self.unmet_registry(&need.text("host")?, secret.as_deref())
        });
        let mut unmet = Vec::new();
        for need in by_name.chain(by_kind).chain(registries) {
            if !unmet.contains(&need) {
                unmet.push(need);
            }
        }
        unmet
    }

    fn unmet_registry(&self, host: &str, secret: Option<&str>) -> Option<Unmet> {
        let granted = images::granted(&self.registries, host).map(|registry| &registry.grant);
        let host = scalar(host);
        let Some(secret) = secret else {
            let message = format!("it asks for the registry {host}; add `registries: [{host}]`");
            return granted.is_none().then_some(Unmet { fatal: false, message });
        };
        let named = granted.and_then(|grant| grant.auth_secret.as_ref());
        if named.is_some_and(|named| is_same_secret(named, secret)) {
            return None;
        }
        let (secret, verb) = (scalar(secret), if granted.is_some() { "write" } else { "add" });
        let message = format!(
            "its settings name the Secret {secret} for {host}, which only a grant can do; \
             {verb} `registries: [{{host: {host}, authSecret: {secret}}}]`"
        );
        Some(Unmet { fatal: true, message })
    }
}

fn lookup(resource: &str) -> Unmet {
    let resource = scalar(resource);
    let grant = match &*resource {
        "secrets" => "{resource: secrets, namespaces: [NAMESPACE]}",
        other => other,
    };
    let message = format!("it asks for {resource}; add `lookups: [{grant}]`");
    Unmet { fatal: false, message }
}

fn is_same_secret(granted: &SecretName, needed: &str) -> bool {
    match needed.split_once('/') {
        Some((namespace, name)) => {
            granted.namespace.as_deref() == Some(namespace) && granted.name == name
        }
        None => granted.name == needed,
    }
}

/// A guest's text as one YAML scalar on one line, fit to paste between brackets.
fn scalar(text: &str) -> String {
    let plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-./".contains(&b));
    if plain { text.into() } else { json!(text).to_string() }
}
