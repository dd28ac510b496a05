//! A pod's names and name resolution.

use crate::{
    guard::check::{
        formats::{DNS_LABEL, DNS_SUBDOMAIN, Format, IP},
        place::Place,
        rule::{self, Rule::*, Rules},
    },
    names::is_subdomain,
};

pub const SPEC: Rules = &[
    Fields(&[
        ("dnsPolicy", &[OneOf(&["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"])]),
        ("dnsConfig", CONFIG),
        ("hostname", &[Text, Check(own_name)]),
        ("subdomain", &[Text, Check(own_name)]),
        ("hostnameOverride", &[Text, Since(35, &[NotEmpty, Is(&HOSTNAME)])]),
        ("setHostnameAsFQDN", &[Bool]),
        ("hostAliases", &[Each(HOST_ALIAS)]),
    ]),
    Across(&["dnsPolicy", "nameservers"], has_nameserver),
    Since(35, &[Across(&["hostnameOverride", "hostNetwork", "setHostnameAsFQDN"], one_hostname)]),
];

const CONFIG: Rules = &[Fields(&[
    ("nameservers", &[Each(&[Required, Is(&IP)]), Check(nameserver_count)]),
    ("searches", &[Each(SEARCH), Check(search_list_size)]),
    ("options", &[Each(&[Fields(&[("name", &[Required, Text]), ("value", &[Text])])])]),
])];

const SEARCH: Rules =
    &[Required, Before(33, &[Is(&SEARCH_DOMAIN)]), Since(33, &[Is(&RELAXED_SEARCH_DOMAIN)])];

const HOST_ALIAS: Rules = &[Fields(&[
    ("ip", &[Required, Is(&IP)]),
    ("hostnames", &[Each(&[Required, Is(&DNS_SUBDOMAIN)])]),
])];

const HOSTNAME: Format = Format {
    is_valid: |name| name.len() <= 64 && is_subdomain(name),
    rule: "it must be a lower-case DNS name of up to 64 characters",
};

const SEARCH_DOMAIN: Format = Format {
    is_valid: |name| is_subdomain(name.strip_suffix('.').unwrap_or(name)),
    ..DNS_SUBDOMAIN
};

/// Also the root, and `_` at the start of a label or within it.
const RELAXED_SEARCH_DOMAIN: Format = Format {
    is_valid: |text| {
        let name = text.strip_suffix('.').unwrap_or(text);
        let is_label =
            |label: &str| is_subdomain(&label.strip_prefix('_').unwrap_or(label).replace('_', "-"));
        text == "." || name.len() <= 253 && name.split('.').all(is_label)
    },
    ..DNS_SUBDOMAIN
};

/// A StatefulSet overwrites these in its pods.
fn own_name(name: Place<'_>) {
    if !name.is_blank() && Place::root(name.run).get("kind").text() != "StatefulSet" {
        rule::apply(name, &[Is(&DNS_LABEL)]);
    }
}

fn has_nameserver(spec: Place<'_>) {
    if spec.get("dnsPolicy").text() == "None" {
        let servers = spec.find("dnsConfig/nameservers");
        servers.require(!servers.is_blank(), "the DNS policy None needs a nameserver");
    }
}

fn nameserver_count(servers: Place<'_>) {
    servers.require(servers.items().count() <= 3, "there can be at most 3 nameservers");
}

fn search_list_size(searches: Place<'_>) {
    let lengths = Vec::from_iter(searches.items().map(|domain| domain.text().len()));
    let joined = lengths.iter().sum::<usize>() + lengths.len().saturating_sub(1);
    searches.require(
        lengths.len() <= 32 && joined <= 2048,
        "there can be at most 32 domains, in 2048 characters with the spaces between them",
    );
}

fn one_hostname(spec: Place<'_>) {
    let name = spec.get("hostnameOverride");
    for other in ["hostNetwork", "setHostnameAsFQDN"] {
        let conflicts = name.is_set() && spec.get(other).bool() == Some(true);
        name.require(!conflicts, format_args!("it cannot be set with {other}"));
    }
}
