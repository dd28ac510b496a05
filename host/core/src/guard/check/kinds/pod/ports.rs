//! A container's ports, and the ports that a pod takes on its node.

use super::visit::{in_pod, is_true};
use crate::guard::{
    check::{
        formats::PORT_NAME,
        place::Place,
        rule::{Rule, Rule::*, Rules},
    },
    tree::Set,
};

pub const PORTS: Rules = &[Each(&[PORT]), Unique("name")];

const PORT: Rule = Fields(&[
    ("name", &[Is(&PORT_NAME)]),
    ("containerPort", &[Required, Range(1, 65535)]),
    ("hostPort", &[Range(0, 65535)]),
    ("hostIP", &[Text]),
    ("protocol", &[OneOf(&["TCP", "UDP", "SCTP"])]),
]);

pub const HOST_PORTS: Rule = Across(&["ports", "hostNetwork"], host_ports);

fn host_ports(spec: Place<'_>) {
    let on_host = is_true(spec.get("hostNetwork"));
    let is_defaulted = on_host && in_pod(spec);
    let ports = || spec.get("containers").items().flat_map(|it| it.get("ports").items());
    distinct(ports(), is_defaulted);
    // Init containers run one at a time, and Kubernetes counts sidecars among them.
    for container in spec.get("initContainers").items() {
        distinct(container.get("ports").items(), is_defaulted);
    }
    if on_host {
        for port in ports() {
            let is_same =
                host_port(port).is_none_or(|it| Some(it) == port.get("containerPort").int());
            port.get("hostPort").require(is_same, "with hostNetwork it must equal containerPort");
        }
    }
}

fn host_port(port: Place<'_>) -> Option<i64> {
    port.get("hostPort").int().filter(|number| *number != 0)
}

/// With `is_defaulted`, a port that has no `hostPort` takes its `containerPort` on the node.
fn distinct<'a>(ports: impl Iterator<Item = Place<'a>>, is_defaulted: bool) {
    let mut taken = Set::default();
    for port in ports {
        let default = || port.get("containerPort").int().filter(|_| is_defaulted);
        let Some(number) = host_port(port).or_else(default) else { continue };
        let protocol = port.get("protocol");
        let protocol = if protocol.is_blank() { "TCP".into() } else { protocol.text() };
        let is_free = taken.insert((number, protocol, port.get("hostIP").text()));
        port.get("hostPort").require(is_free, "another port has this host port and protocol");
    }
}
