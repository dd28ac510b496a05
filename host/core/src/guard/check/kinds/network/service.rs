//! Services.

use std::net::IpAddr;

use super::allocation::{self, Spec};
use crate::{
    guard::{
        check::{
            formats::{self, CIDR, DNS_LABEL, DNS_SUBDOMAIN, Format, IP, QUALIFIED_NAME},
            kinds::port::{NUMBER_OR_NAME, PORT, PROTOCOL},
            metadata::{FINALIZERS_HAVE_DOMAINS, LABELS, NAMED_BY_1035_LABEL, NAMED_BY_LABEL},
            place::Place,
            rule::{self, Rule::*, Rules},
            unchanged,
        },
        tree::Set,
    },
    names::is_subdomain,
};

const SOURCE_RANGES: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";
const TOPOLOGY_MODE: &str = "service.kubernetes.io/topology-mode";
const TOPOLOGY_HINTS: &str = "service.kubernetes.io/topology-aware-hints";

pub const SERVICE: Rules = &[
    Fields(&[("metadata", METADATA), ("spec", &[Fields(SPEC), Check(fits_type)])]),
    Across(&["type", "loadBalancerSourceRanges", SOURCE_RANGES], source_ranges),
];

const METADATA: Rules = &[
    OnCreate(&[Relaxable(&[NAMED_BY_1035_LABEL]), NAMED_BY_LABEL]),
    FINALIZERS_HAVE_DOMAINS,
    Fields(&[("annotations", &[Check(one_topology_mode)])]),
];

const SPEC: &[(&str, Rules)] = &[
    ("type", &[OneOf(TYPES)]),
    ("ports", &[Each(&[Fields(SERVICE_PORT)]), Unique("name"), Check(distinct_ports)]),
    ("selector", LABELS),
    ("clusterIP", &[Text]),
    ("clusterIPs", &[Each(&[Text])]),
    ("ipFamilies", &[Each(&[Required, OneOf(&["IPv4", "IPv6"])])]),
    ("ipFamilyPolicy", &[NotEmpty, OneOf(&["SingleStack", "PreferDualStack", "RequireDualStack"])]),
    ("externalIPs", &[Each(&[Required, Is(&IP), Is(&EXTERNAL_IP)])]),
    ("externalName", &[Text]),
    ("externalTrafficPolicy", &[OneOf(&["Cluster", "Local"])]),
    ("internalTrafficPolicy", &[NotEmpty, OneOf(&["Cluster", "Local"])]),
    ("trafficDistribution", &[Text, Since(31, TRAFFIC_DISTRIBUTION)]),
    ("sessionAffinity", &[OneOf(&["None", "ClientIP"])]),
    ("sessionAffinityConfig", &[Fields(&[("clientIP", &[Fields(&[("timeoutSeconds", INT32)])])])]),
    ("loadBalancerIP", &[Text]),
    ("loadBalancerClass", &[NotEmpty, Is(&QUALIFIED_NAME)]),
    ("loadBalancerSourceRanges", &[Each(&[Required, Is(&SOURCE_RANGE)])]),
    ("allocateLoadBalancerNodePorts", &[Bool]),
    ("healthCheckNodePort", &[Range(0, 65535)]),
    ("publishNotReadyAddresses", &[Bool]),
];

const TYPES: &[&str] = &["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"];
const INT32: Rules = &[Range(i32::MIN as i64, i32::MAX as i64)];

const SERVICE_PORT: &[(&str, Rules)] = &[
    ("name", &[Is(&DNS_LABEL)]),
    ("port", &[Required, PORT]),
    ("protocol", &[PROTOCOL]),
    ("appProtocol", &[NotEmpty, Is(&QUALIFIED_NAME)]),
    ("targetPort", &[Check(target_port)]),
    ("nodePort", INT32),
];

const TRAFFIC_DISTRIBUTION: Rules = &[
    NotEmpty,
    Before(34, &[OneOf(&["PreferClose"])]),
    Since(34, &[OneOf(&["PreferClose", "PreferSameZone", "PreferSameNode"])]),
];

const EXTERNAL_IP: Format = Format {
    is_valid: |text| !formats::ip(text).is_some_and(is_special),
    rule: "it cannot be an unspecified, loopback or link-local address",
};

const EXTERNAL_NAME: Format = Format {
    is_valid: |text| is_subdomain(text.strip_suffix('.').unwrap_or(text)),
    ..DNS_SUBDOMAIN
};

const SOURCE_RANGE: Format = Format { is_valid: |text| (CIDR.is_valid)(text.trim()), ..CIDR };

const SOURCE_RANGE_LIST: Format = Format {
    is_valid: |text| text.trim().is_empty() || text.split(',').all(SOURCE_RANGE.is_valid),
    rule: "it must be ranges of IP addresses, such as 10.0.0.0/8, with commas between them",
};

const ONLY_LOAD_BALANCER: &str = "it is only for a Service of type LoadBalancer";

fn is_special(address: IpAddr) -> bool {
    let is_link_local = match address {
        IpAddr::V4(v4) => matches!(v4.octets(), [169, 254, ..] | [224, 0, 0, _]),
        IpAddr::V6(v6) => v6.is_unicast_link_local() || v6.segments()[0] & 0xff0f == 0xff02,
    };
    is_link_local || address.is_unspecified() || address.is_loopback()
}

/// Zero stands for the Service's own port.
fn target_port(port: Place<'_>) {
    if port.int() != Some(0) {
        rule::apply(port, &[NUMBER_OR_NAME]);
    }
}

fn distinct_ports(ports: Place<'_>) {
    let are_several = ports.items().nth(1).is_some();
    let mut seen = Set::default();
    for port in ports.items() {
        let (name, number) = (port.get("name"), port.get("port"));
        name.require(!are_several || !name.is_blank(), "each of several ports needs a name");
        let is_new = seen.insert((number.int(), allocation::protocol(port)));
        number.require(is_new, "another port has this number and protocol");
    }
}

/// When the type changes, the API server drops what no longer fits it, unless that changed too.
fn fits_type(place: Place<'_>) {
    let (spec, old) = (Spec::of(place), Spec::stored(place));
    if !TYPES.contains(&&*spec.kind) {
        return;
    }
    allocation::cluster_ips(&spec, &old);
    allocation::node_ports(&spec, &old);

    let only_if = |key, applies: fn(&Spec<'_>) -> bool, rule| {
        let field = place.get(key);
        let is_unset = field.is_blank() || field.int() == Some(0);
        let is_dropped = applies(&old) && field.passes(|| unchanged::check(field, field.stored()));
        field.require(is_unset || applies(&spec) || is_dropped, rule);
    };
    let is_balancer = |spec: &Spec<'_>| spec.kind == "LoadBalancer";
    only_if("loadBalancerClass", is_balancer, ONLY_LOAD_BALANCER);
    only_if("allocateLoadBalancerNodePorts", is_balancer, ONLY_LOAD_BALANCER);
    only_if(
        "externalTrafficPolicy",
        |spec| spec.is_external(),
        "it is only for a Service with node ports or external IPs",
    );
    only_if(
        "healthCheckNodePort",
        |spec| spec.has_health_check(),
        "it is only for a LoadBalancer whose externalTrafficPolicy is Local",
    );

    if is_balancer(&spec) && is_balancer(&old) {
        rule::apply(place.get("loadBalancerClass"), &[Frozen]);
    }
    if spec.kind == "ExternalName" {
        rule::apply(place.get("externalName"), &[Required, Is(&EXTERNAL_NAME)]);
    }
    if place.get("sessionAffinity").text() == "ClientIP" {
        let timeout = place.find("sessionAffinityConfig/clientIP/timeoutSeconds");
        rule::apply(timeout, &[Range(1, 86400)]);
    }
}

/// The annotation counts only in the absence of the field.
fn source_ranges(service: Place<'_>) {
    let mut ranges = service.find("spec/loadBalancerSourceRanges");
    if ranges.is_blank() {
        ranges = service.find("metadata/annotations").get(SOURCE_RANGES);
        rule::apply(ranges, &[Is(&SOURCE_RANGE_LIST)]);
    }
    let is_balancer = service.find("spec/type").text() == "LoadBalancer";
    ranges.require(is_balancer || !ranges.is_set(), ONLY_LOAD_BALANCER);
}

fn one_topology_mode(annotations: Place<'_>) {
    let (mode, hints) = (annotations.get(TOPOLOGY_MODE), annotations.get(TOPOLOGY_HINTS));
    let agree = !mode.is_set() || !hints.is_set() || mode.text() == hints.text();
    mode.require(agree, format_args!("it must equal the annotation {TOPOLOGY_HINTS}"));
}
