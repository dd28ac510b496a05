//! `lookups` and `registries`.

use std::{net::Ipv6Addr, path::Path};

use super::names;
use crate::{
    config::grant::{LookupGrant, RegistryGrant, SecretName},
    validate::Field,
};

/// The field that holds a grant's `key`: the grant itself in its short form.
fn subject<'a>(grant: &Field<'a>, key: &str) -> Field<'a> {
    if grant.value.is_string() { grant.clone() } else { grant.get(key) }
}

pub(super) fn lookup(field: &Field<'_>) -> Option<LookupGrant> {
    let namespaces = field.get("namespaces").parse_each(names::namespace);
    let names = field.get("names").parse_each(object_name);
    let (resource, group) = subject(field, "resource").parse(resource)?;
    let grant = LookupGrant { resource, group, namespaces, names };
    if grant.is_secrets() && field.value.get("namespaces").is_none() {
        field.problem(
            "Secrets are granted only by namespace: write {resource: secrets, namespaces: [NAME]}",
        );
    }
    Some(grant)
}

fn resource(text: &str) -> Result<(String, String), String> {
    if !names::is_subdomain(text) {
        return Err(format!(
            "{text:?} is not a resource; write its lower-case plural and its group, \
             as in nodes, deployments.apps or rayjobs.ray.io"
        ));
    }
    let (resource, group) = text.split_once('.').unwrap_or((text, ""));
    Ok((resource.to_owned(), group.to_owned()))
}

fn object_name(text: &str) -> Result<String, String> {
    if matches!(text, "." | "..") || text.contains(['/', '%', '*']) {
        return Err(format!("{text:?} is not an object's name; there are no wildcards"));
    }
    names::not_blank(text)
}

pub(super) fn registries(field: &Field<'_>, folder: &Path) -> Vec<RegistryGrant> {
    let grant = |field: Field<'_>| RegistryGrant {
        host: subject(&field, "host").parse(host).unwrap_or_default(),
        auth_secret: field.get("authSecret").parse(secret_name),
        ca_file: field.get("caFile").parse(names::not_blank).map(|file| folder.join(file)),
        auth_hosts: field.get("authHosts").parse_each(host),
    };
    let grants: Vec<_> = field.items().into_iter().map(grant).collect();
    let hosts = grants.iter().map(|grant| &grant.host).zip(field.items());
    Field::check_unique(hosts.filter(|(host, _)| !host.is_empty()), |host, line| {
        format!("{host} is already granted on line {line}; keep one")
    });
    grants
}

fn host(text: &str) -> Result<String, String> {
    let host = text.to_ascii_lowercase();
    let name = match host.rsplit_once(':') {
        Some((name, port)) if !port.starts_with(['0', '+']) && port.parse::<u16>().is_ok() => name,
        _ => &host,
    };
    let bracketed = name.strip_prefix('[').and_then(|name| name.strip_suffix(']'));
    if names::is_subdomain(name) || bracketed.is_some_and(|ip| ip.parse::<Ipv6Addr>().is_ok()) {
        return Ok(host);
    }
    Err(format!(
        "{text:?} is not a host; write it like harbor.example.com or localhost:5000, \
         with no scheme, path or wildcard"
    ))
}

fn secret_name(text: &str) -> Result<SecretName, String> {
    let (namespace, name) = text.split_once('/').map_or((None, text), |(a, b)| (Some(a), b));
    if !names::is_subdomain(name) || !namespace.is_none_or(names::is_dns_label) {
        return Err("must be a Secret's `name` or `namespace/name`".to_owned());
    }
    Ok(SecretName { namespace: namespace.map(str::to_owned), name: name.to_owned() })
}
