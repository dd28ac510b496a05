//! NetworkPolicies.

use std::net::IpAddr;

use crate::guard::check::{
    formats::{self, CIDR},
    kinds::port::{NUMBER_OR_NAME, PORT, PROTOCOL},
    metadata::{FINALIZERS_HAVE_DOMAINS, LABEL_SELECTOR, NAMED_BY_SUBDOMAIN},
    place::Place,
    rule::{Rule::*, Rules},
};

pub const NETWORK_POLICY: Rules = &[Fields(&[
    ("metadata", &[NAMED_BY_SUBDOMAIN, FINALIZERS_HAVE_DOMAINS]),
    ("spec", &[Fields(SPEC)]),
])];

const SPEC: &[(&str, Rules)] = &[
    ("podSelector", LABEL_SELECTOR),
    ("ingress", &[Each(&[Fields(&[("ports", PORTS), ("from", PEERS)])])]),
    ("egress", &[Each(&[Fields(&[("ports", PORTS), ("to", PEERS)])])]),
    ("policyTypes", &[Each(&[Required, OneOf(&["Ingress", "Egress"])]), Relaxable(&[Check(two)])]),
];

const PORTS: Rules = &[Each(&[Fields(POLICY_PORT), Check(port_range)])];

const POLICY_PORT: &[(&str, Rules)] = &[
    ("protocol", &[NotEmpty, PROTOCOL]),
    ("port", &[NotEmpty, NUMBER_OR_NAME]),
    ("endPort", &[PORT]),
];

const PEERS: Rules = &[Each(&[Fields(PEER), Check(block_or_selectors)])];

const PEER: &[(&str, Rules)] = &[
    ("podSelector", LABEL_SELECTOR),
    ("namespaceSelector", LABEL_SELECTOR),
    ("ipBlock", &[Fields(IP_BLOCK), Check(exceptions_within)]),
];

const IP_BLOCK: &[(&str, Rules)] =
    &[("cidr", &[Required, Is(&CIDR)]), ("except", &[Each(&[Required, Is(&CIDR)])])];

fn two(types: Place<'_>) {
    types.require(types.items().count() <= 2, "it can have two items at most");
}

fn port_range(port: Place<'_>) {
    let end = port.get("endPort");
    let follows = |end| port.get("port").int().is_some_and(|start| start <= end);
    end.require(end.int().is_none_or(follows), "it needs a port whose number is not above it");
}

fn block_or_selectors(peer: Place<'_>) {
    let has_selector = peer.get("podSelector").is_set() || peer.get("namespaceSelector").is_set();
    let has_block = peer.get("ipBlock").is_set();
    let is_newer_kind = !has_block && peer.is_newer_server();
    peer.require(
        has_block != has_selector || is_newer_kind,
        "it needs either an ipBlock or selectors",
    );
}

fn exceptions_within(block: Place<'_>) {
    let Some((outer, free_bits)) = formats::cidr(&block.get("cidr").text()) else { return };
    let network = |address: IpAddr| {
        let bits = match address {
            IpAddr::V4(v4) => v4.to_bits().into(),
            IpAddr::V6(v6) => v6.to_bits(),
        };
        (address.is_ipv4(), bits.checked_shr(free_bits))
    };
    for exception in block.get("except").items() {
        let is_within = |(inner, bits)| bits < free_bits && network(inner) == network(outer);
        let holds = formats::cidr(&exception.text()).is_none_or(is_within);
        exception.require(holds, "it must be a smaller range within cidr");
    }
}
