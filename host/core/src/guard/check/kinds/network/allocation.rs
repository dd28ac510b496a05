//! The cluster IPs and node ports of a Service, which the API server allocates and then keeps.
//!
//! Which addresses, families and ports a cluster has, and which are free, the object does not say.

use std::borrow::Cow;

use crate::{
    guard::{
        check::{
            formats::{self, IP},
            kinds::port::PORT,
            place::Place,
            rule::{self, Rule::*},
            unchanged::FROZEN,
        },
        tree::{Map, Set},
    },
    json::Node,
};

/// A Service's spec, or the stored one.
pub struct Spec<'a> {
    place: Place<'a>,
    /// Its `type`, and empty for a stored one on CREATE.
    pub kind: Cow<'a, str>,
    ip: Cow<'a, str>,
    ips: Vec<Cow<'a, str>>,
    families: Vec<Cow<'a, str>>,
    policy: Cow<'a, str>,
}

impl<'a> Spec<'a> {
    pub fn of(place: Place<'a>) -> Self {
        let text = |key| place.get(key).text();
        let texts = |key| place.get(key).items().map(Place::text).collect();
        Self {
            place,
            kind: or(text("type"), "ClusterIP".into()),
            ip: text("clusterIP"),
            ips: texts("clusterIPs"),
            families: texts("ipFamilies"),
            policy: text("ipFamilyPolicy"),
        }
    }

    pub fn stored(place: Place<'a>) -> Self {
        let spec = Self::of(place.as_stored());
        if place.is_update() { spec } else { Self { kind: "".into(), ..spec } }
    }

    fn has_cluster_ip(&self) -> bool {
        self.kind == "ClusterIP" || self.has_node_ports()
    }

    fn has_node_ports(&self) -> bool {
        matches!(&*self.kind, "NodePort" | "LoadBalancer")
    }

    pub fn is_external(&self) -> bool {
        self.has_node_ports()
            || self.kind == "ClusterIP" && !self.place.get("externalIPs").is_blank()
    }

    pub fn has_health_check(&self) -> bool {
        self.kind == "LoadBalancer" && self.place.get("externalTrafficPolicy").text() == "Local"
    }

    /// Each port that asks for a node port, with its number.
    fn node_ports(&self) -> impl Iterator<Item = (Place<'a>, i64)> {
        let ports = self.place.get("ports").items();
        ports.filter_map(|port| Some((port, port.get("nodePort").int().filter(|it| *it != 0)?)))
    }
}

fn or<'a>(text: Cow<'a, str>, default: Cow<'a, str>) -> Cow<'a, str> {
    if text.is_empty() { default } else { text }
}

pub fn protocol(port: Place<'_>) -> Cow<'_, str> {
    or(port.get("protocol").text(), "TCP".into())
}

/// `clusterIP` and `clusterIPs`, once the API server has filled them in from each other and from
/// the stored ones.
fn addresses<'a>(spec: &Spec<'a>, old: &Spec<'a>) -> (Cow<'a, str>, Vec<Cow<'a, str>>) {
    let is_kept = spec.has_cluster_ip() && old.has_cluster_ip();
    let ip = if is_kept { or(spec.ip.clone(), old.ip.clone()) } else { spec.ip.clone() };
    let ips = if spec.ips.is_empty() && (is_kept || ip == old.ip) { &old.ips } else { &spec.ips };
    if *ips == old.ips && (ip != old.ip || ips.is_empty()) {
        return (ip.clone(), Vec::from_iter((!ip.is_empty()).then_some(ip)));
    }
    (ip, ips.clone())
}

pub fn cluster_ips<'a>(spec: &Spec<'a>, old: &Spec<'a>) {
    let (ip, ips) = addresses(spec, old);
    let place = spec.place;
    let is_singular = spec.ips.is_empty() || spec.ips == old.ips;
    let field = place.get(if is_singular { "clusterIP" } else { "clusterIPs" });
    if !spec.has_cluster_ip() {
        // What is as it was stored is dropped.
        let rule = "it is not for a Service of type ExternalName";
        field.require(ips.is_empty() || ip == old.ip && ips == old.ips, rule);
        let are_gone = spec.families.is_empty() || spec.families == old.families;
        place.get("ipFamilies").require(are_gone, rule);
        let is_gone = spec.policy.is_empty() || spec.policy == old.policy;
        return place.get("ipFamilyPolicy").require(is_gone, rule);
    }

    let is_headless = ips == ["None"];
    field.require(!is_headless || !spec.has_node_ports(), "a Service with node ports needs an IP");
    if !is_headless {
        rule::apply(place.get("ports"), &[Required]);
        field.require(ips.iter().all(|ip| formats::ip(ip).is_some()), IP.rule);
    }
    let first = ips.first().map_or("", |first| first);
    field.require(first == ip, "clusterIP must be the first of clusterIPs");
    field.require(ips.iter().zip(&old.ips).all(|(ip, old)| ip == old), FROZEN);

    let family = |ip: &Cow<'_, str>| Some(if formats::ip(ip)?.is_ipv4() { "IPv4" } else { "IPv6" });
    let families = Vec::from_iter(ips.iter().filter_map(family));
    let are_distinct = Set::from_iter(&families).len() == families.len();
    field.require(are_distinct, "it can have one address of each IP family");
    let agree = spec.families.iter().zip(families).all(|(named, actual)| named == actual);
    place.get("ipFamilies").require(agree, "they must be the families of the cluster IPs");
    rule::unique(place.get("ipFamilies").items(), "a family can be listed once");
    fits_policy(spec, old, &ips);
}

fn fits_policy<'a>(spec: &Spec<'a>, old: &Spec<'a>, ips: &[Cow<'a, str>]) {
    let has_selector = spec.place.get("selector").value.is_some_and(|map| !map.is_empty());
    let is_single = match &*or(spec.policy.clone(), old.policy.clone()) {
        "" => ips != ["None"] || has_selector,
        policy => policy == "SingleStack",
    };
    let policy = spec.place.get("ipFamilyPolicy");
    for (now, old) in [(ips, &old.ips), (&spec.families, &old.families)] {
        if is_single {
            // A list that is as it was stored is cut short.
            policy.require(now.len() < 2 || now == old, "two IP families need a dual-stack policy");
        } else {
            let is_kept = now.is_empty() || now.len() >= old.len();
            policy.require(is_kept, "it must be SingleStack to give up an IP family");
        }
    }
}

pub fn node_ports(spec: &Spec<'_>, old: &Spec<'_>) {
    let stored = Set::from_iter(old.node_ports().map(|(_, number)| number));
    let are_stored = spec.node_ports().all(|(_, number)| stored.contains(&number));
    if old.has_node_ports() && !spec.has_node_ports() && are_stored {
        // They are dropped.
        return;
    }
    let is_dry_run =
        spec.place.request().json().get("dryRun").and_then(Node::as_bool) == Some(true);
    let (mut seen, mut owners) = (Set::default(), Map::default());
    for (port, number) in spec.node_ports() {
        let field = port.get("nodePort");
        field.require(spec.kind != "ClusterIP", "it is not for a Service of type ClusterIP");
        let mut is_free = seen.insert((number, protocol(port)));
        if spec.has_node_ports() {
            // Only the allocator looks at the range, and not in a dry run.
            if !is_dry_run {
                rule::apply(field, &[PORT]);
            }
            // In a new Service, only ports of one number can share a node port.
            let own = port.get("port").int();
            is_free &= *owners.entry(number).or_insert(own) == own || field.is_update();
        }
        field.require(is_free, "another port has this node port");
    }

    let health = spec.place.get("healthCheckNodePort");
    if let Some(number) = health.int().filter(|number| *number != 0 && spec.has_health_check()) {
        health.require(!owners.contains_key(&number), "a port has this node port");
        if old.has_health_check() {
            rule::apply(health, &[Frozen]);
        } else {
            health
                .require(!stored.contains(&number), "the stored Service still has this node port");
        }
    }
}
