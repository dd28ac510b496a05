//! What only Linux or only Windows has.

use super::visit::{containers, is_true};
use crate::{
    guard::check::{
        formats::{DNS_SUBDOMAIN, Format},
        place::Place,
        rule::{Rule, Rule::*},
    },
    names::is_dns_label,
};

pub const WINDOWS_OPTIONS: Rule = Fields(&[
    ("gmsaCredentialSpecName", &[NotEmpty, Is(&DNS_SUBDOMAIN)]),
    ("gmsaCredentialSpec", &[NotEmpty, Is(&CREDENTIAL_SPEC)]),
    ("runAsUserName", &[NotEmpty, Is(&USER_NAME)]),
    ("hostProcess", &[Bool]),
]);

const CREDENTIAL_SPEC: Format =
    Format { is_valid: |text| text.len() <= 64 * 1024, rule: "it may be up to 64 KiB" };

const USER_NAME: Format = Format {
    is_valid: |text| {
        let is_account = match text.split_once('\\') {
            Some((domain, user)) => is_domain(domain) && is_user(user),
            None => is_user(text),
        };
        is_account && !text.contains(|c: char| c.is_ascii_control())
    },
    rule: "it must be a Windows user's name, after an optional domain and `\\`",
};

/// The fields of the spec, of its security context and of a container's that Windows lacks, each
/// with the first version that does not drop it.
const LINUX_SPEC: &[(&str, u32)] =
    &[("shareProcessNamespace", 0), ("hostUsers", 33), ("resources", 34)];

#[rustfmt::skip]
const LINUX_POD: &[(&str, u32)] = &[
    ("appArmorProfile", 0), ("fsGroup", 0), ("fsGroupChangePolicy", 0), ("runAsGroup", 0),
    ("runAsUser", 0), ("seLinuxChangePolicy", 33), ("seLinuxOptions", 0), ("seccompProfile", 0),
    ("supplementalGroups", 0), ("supplementalGroupsPolicy", 33),
];

#[rustfmt::skip]
const LINUX_CONTAINER: &[(&str, u32)] = &[
    ("allowPrivilegeEscalation", 0), ("appArmorProfile", 0), ("capabilities", 0), ("privileged", 0),
    ("procMount", 0), ("readOnlyRootFilesystem", 0), ("runAsGroup", 0), ("runAsUser", 0),
    ("seLinuxOptions", 0), ("seccompProfile", 0),
];

pub const FIELDS_FIT: Rule = Across(
    &[
        "os",
        "securityContext",
        "hostNetwork",
        "hostPID",
        "hostIPC",
        "hostUsers",
        "shareProcessNamespace",
    ],
    |spec| {
        match &*spec.find("os/name").text() {
            "linux" => linux(spec),
            "windows" => windows(spec),
            _ => {}
        }
        host_processes(spec);
    },
);

/// A NetBIOS name or a DNS name.
fn is_domain(domain: &str) -> bool {
    let is_netbios = (1..=15).contains(&domain.chars().count())
        && !domain.starts_with('.')
        && !domain.contains(|c| r#"/:*?"<>|"#.contains(c));
    is_netbios || domain.len() < 256 && domain.to_ascii_lowercase().split('.').all(is_dns_label)
}

fn is_user(user: &str) -> bool {
    user.len() <= 104
        && user.contains(|c| c != '.' && c != ' ')
        && !user.contains(|c| r#""/\:;|=,+*?<>@[]"#.contains(c))
}

fn linux(spec: Place<'_>) {
    for options in
        containers(spec).chain([spec]).map(|it| it.find("securityContext/windowsOptions"))
    {
        options.require(!options.is_set(), "a Linux pod cannot have it");
    }
}

fn windows(spec: Place<'_>) {
    const WHY: &str = "a Windows pod cannot have it";
    let lacks = |map: Place<'_>, fields: &[(&'static str, u32)]| {
        for (key, since) in fields {
            let field = map.get(key);
            field.require(!field.is_set() || field.minor() < *since, WHY);
        }
    };
    lacks(spec, LINUX_SPEC);
    lacks(spec.get("securityContext"), LINUX_POD);
    containers(spec).for_each(|it| lacks(it.get("securityContext"), LINUX_CONTAINER));
    for flag in ["hostPID", "hostIPC"].map(|key| spec.get(key)) {
        flag.require(!is_true(flag), WHY);
    }
    let sysctls = spec.find("securityContext/sysctls");
    sysctls.require(sysctls.is_blank(), WHY);
}

fn host_processes(spec: Place<'_>) {
    const FLAG: &str = "securityContext/windowsOptions/hostProcess";
    let of_pod = spec.find(FLAG).bool();
    let flags = || containers(spec).map(|container| container.find(FLAG));
    if of_pod != Some(true) && !flags().any(is_true) {
        return;
    }
    for flag in flags() {
        let agrees = of_pod != Some(false) && flag.bool().or(of_pod) == Some(true);
        flag.require(agrees, "the pod and all its containers must agree on hostProcess");
    }
    let network = spec.get("hostNetwork");
    network.require(is_true(network), "hostProcess needs hostNetwork");
}
