//! Services, Ingresses and NetworkPolicies.

use serde_json::{Value, json};

use crate::guard::{
    oracle::{add, remove},
    tests::{Trial, creating},
};

fn object<'s>(api_version: &str, kind: &str, spec: Value) -> Trial<'s> {
    let metadata = json!({"name": "web", "annotations": {"a": "b"}});
    creating(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}))
}

fn service<'s>(fields: Value) -> Trial<'s> {
    let mut spec = json!({"type": "ClusterIP", "ports": [{"name": "a", "port": 80}]});
    json_patch::merge(&mut spec, &fields);
    object("v1", "Service", spec)
}

/// An UPDATE of a Service as the API server stores it.
fn stored<'s>(fields: Value) -> Trial<'s> {
    let mut spec = json!({
        "clusterIP": "10.0.0.1", "clusterIPs": ["10.0.0.1"],
        "ipFamilies": ["IPv4"], "ipFamilyPolicy": "SingleStack",
    });
    json_patch::merge(&mut spec, &fields);
    service(spec).updating()
}

fn balancer() -> Value {
    json!({
        "type": "LoadBalancer", "ports": [{"name": "a", "port": 80, "nodePort": 30080}],
        "externalTrafficPolicy": "Local", "healthCheckNodePort": 30081,
        "allocateLoadBalancerNodePorts": true, "loadBalancerClass": "example.com/lb",
    })
}

#[test]
fn a_services_ports_are_valid_and_distinct() {
    service(json!({})).judges([
        ("/spec/ports/-", json!({"name": "b", "port": 80, "protocol": "UDP"}), ""),
        (
            "/spec/ports/-",
            json!({"name": "b", "port": 80, "protocol": "TCP"}),
            "number and protocol",
        ),
        ("/spec/ports/-", json!({"name": "a", "port": 81}), "another item has this name"),
        ("/spec/ports/-", json!({"port": 81}), "needs a name"),
        ("/spec/ports/-", json!({"name": "b"}), "required"),
        ("/spec/ports/0/port", json!(65536), "from 1 to 65535"),
        ("/spec/ports/0/targetPort", json!(0), ""),
        ("/spec/ports/0/targetPort", json!("http"), ""),
        ("/spec/ports/0/targetPort", json!("8080"), "at least one letter"),
        ("/spec/ports/0/appProtocol", json!(""), "cannot be empty"),
        ("/spec/ports/0/nodePort", json!(0), ""),
        ("/spec/ports/0/nodePort", json!(30080), "type ClusterIP"),
    ]);
    let port = |number| json!({"name": "b", "port": number, "protocol": "UDP", "nodePort": 30080});
    service(balancer()).judges([
        ("/spec/ports/-", port(80), ""),
        ("/spec/ports/-", port(81), "another port has this node port"),
        ("/spec/ports/0/nodePort", json!(-1), "from 1 to 65535"),
        ("/spec/healthCheckNodePort", json!(30080), "a port has this node port"),
    ]);
    stored(balancer()).judges([("/spec/ports/-", port(81), "")]);
    service(json!({})).allowing(&["/spec"]).fails(&[remove("/spec")], "/spec/ports");
}

#[test]
fn a_services_fields_fit_its_type() {
    let ranges = "/metadata/annotations/service.beta.kubernetes.io~1load-balancer-source-ranges";
    service(json!({})).judges([
        ("/spec/type", json!("NodePort"), ""),
        ("/spec/type", json!("ExternalName"), "/spec/externalName"),
        ("/spec/externalName", json!("Not read"), ""),
        ("/spec/externalTrafficPolicy", json!("Local"), "node ports or external IPs"),
        ("/spec/loadBalancerClass", json!("lb"), "type LoadBalancer"),
        ("/spec/allocateLoadBalancerNodePorts", json!(false), "type LoadBalancer"),
        ("/spec/loadBalancerSourceRanges", json!(["10.0.0.0/8"]), "type LoadBalancer"),
        (ranges, json!(""), "type LoadBalancer"),
        ("/spec/externalIPs", json!(["192.0.2.010"]), ""),
        ("/spec/externalIPs", json!(["::ffff:127.0.0.1"]), "loopback"),
        ("/spec/sessionAffinityConfig", json!({"clientIP": {"timeoutSeconds": 0}}), ""),
        ("/metadata/name", json!("1web"), "start with a letter and"),
    ]);
    service(balancer()).judges([
        (ranges, json!(" 10.0.0.0/8, fd00::/8"), ""),
        (ranges, json!("10.0.0.0/8,"), "with commas"),
        ("/spec/clusterIP", json!("None"), "needs an IP"),
        ("/spec/externalTrafficPolicy", json!("Cluster"), "/spec/healthCheckNodePort"),
        ("/spec/type", json!("ClusterIP"), "/spec/ports/0/nodePort"),
    ]);
    service(json!({"sessionAffinity": "ClientIP"})).judges([(
        "/spec/sessionAffinityConfig",
        json!({"clientIP": {"timeoutSeconds": 0}}),
        "from 1 to 86400",
    )]);
}

#[test]
fn a_new_type_drops_only_what_is_as_it_was_stored() {
    let trial = stored(balancer());
    let (internal, name) = (add("/spec/type", json!("ClusterIP")), json!("example.com."));
    trial.has_own_effect(&[
        add("/spec/type", json!("ExternalName")),
        add("/spec/externalName", name),
    ]);
    trial.judges([
        ("/spec/type", json!("ClusterIP"), ""),
        ("/spec/loadBalancerClass", json!("other"), "frozen"),
        ("/spec/healthCheckNodePort", json!(30082), "frozen"),
        ("/spec/healthCheckNodePort", json!(0), ""),
    ]);
    trial.fails(&[internal.clone(), add("/spec/ports/0/nodePort", json!(30090))], "type ClusterIP");
    trial.fails(&[internal, add("/spec/loadBalancerClass", json!("other"))], "type LoadBalancer");
}

#[test]
fn cluster_ips_agree_with_their_families_and_stay() {
    let both = json!(["10.0.0.1", "fd00::1"]);
    service(json!({})).judges([
        ("/spec/clusterIP", json!("10.0.0.1"), ""),
        ("/spec/clusterIP", json!("none"), "an IP address"),
        ("/spec/clusterIPs", json!(["10.0.0.1"]), "the first of clusterIPs"),
        ("/spec/ipFamilies", json!(["IPv4", "IPv4"]), "listed once"),
        ("/spec/ipFamilies", json!(["IPv4", "IPv6"]), "dual-stack policy"),
    ]);
    service(json!({"clusterIP": "None"})).judges([(
        "/spec/ipFamilies",
        json!(["IPv4", "IPv6"]),
        "",
    )]);
    stored(json!({})).judges([
        ("/spec/clusterIP", json!(""), ""),
        ("/spec/clusterIP", json!("None"), "frozen"),
        ("/spec/ipFamilies", json!(["IPv6"]), "families of the cluster IPs"),
        ("/spec/clusterIPs", both.clone(), "dual-stack policy"),
    ]);
    let dual = stored(json!({"clusterIPs": both, "ipFamilyPolicy": "RequireDualStack"}));
    dual.judges([("/spec/ipFamilyPolicy", json!("SingleStack"), "")]);
    dual.allowing(&["/spec"]).fails(&[remove("/spec/clusterIPs/1")], "give up an IP family");
}

#[test]
fn a_services_rules_follow_the_version() {
    let at = |minor| Trial { minor: Some(minor), ..service(json!({})) };
    let path = "/spec/trafficDistribution";
    at(30).judges([(path, json!("Dropped"), "")]);
    at(33).judges([(path, json!("PreferClose"), ""), (path, json!("PreferSameNode"), "one of")]);
    at(34).judges([(path, json!("PreferSameNode"), "")]);
    at(35).judges([("/metadata/name", json!("1web"), ""), ("/metadata/name", json!("a.b"), "63")]);
}

#[test]
fn an_ingress_has_valid_hosts_paths_and_backends() {
    let backend = json!({"service": {"name": "web", "port": {"number": 80}}});
    let paths = json!([{"path": "/", "pathType": "Prefix", "backend": backend}]);
    let spec = json!({"ingressClassName": "a", "rules": [{"http": {"paths": paths}}]});
    let ingress = object("networking.k8s.io/v1", "Ingress", spec);
    let class = "/metadata/annotations/kubernetes.io~1ingress.class";
    ingress.judges([
        (class, json!("a"), ""),
        (class, json!("b"), "must equal the annotation"),
        ("/spec/rules/0/host", json!("*.example.com"), ""),
        ("/spec/rules/0/host", json!("a.*.com"), "DNS name"),
        ("/spec/rules/0/host", json!("192.0.2.1"), "cannot be an IP address"),
        ("/spec/tls", json!([{"hosts": ["192.0.2.1"]}]), ""),
        ("/spec/tls", json!([{"hosts": [""]}]), "required"),
        ("/spec/rules/-", json!({"http": {}}), "/spec/rules/1/http/paths"),
        ("/spec/rules/0/http/paths/0/path", json!("/a/.b/"), ""),
        ("/spec/rules/0/http/paths/0/path", json!("/a/.."), "a segment"),
        ("/spec/rules/0/http/paths/0/path", json!("a"), "start with `/`"),
        ("/spec/rules/0/http/paths/-", json!({"path": "/a", "backend": backend}), "pathType"),
        ("/spec/rules/0/http/paths/0/backend/service/port/name", json!("http"), "name or a number"),
        ("/spec/defaultBackend", json!({}), "needs one of"),
        ("/spec/defaultBackend", json!({"service": {"name": "web"}}), "name or a number"),
        ("/spec/defaultBackend", json!({"resource": {"kind": "Bucket", "name": "A b"}}), ""),
    ]);
    ingress.clone().updating().judges([(class, json!("b"), "")]);
    ingress.allowing(&["/spec"]).fails(&[remove("/spec/rules/0")], "rules or a defaultBackend");
}

#[test]
fn a_network_policy_has_valid_ports_and_peers() {
    let egress = json!([{"ports": [{"port": 80}], "to": [{"ipBlock": {"cidr": "10.0.0.0/8"}}]}]);
    let except = "/spec/egress/0/to/0/ipBlock/except";
    object("networking.k8s.io/v1", "NetworkPolicy", json!({"egress": egress})).judges([
        ("/spec/egress/0/ports/0/endPort", json!(80), ""),
        ("/spec/egress/0/ports/0/endPort", json!(79), "not above it"),
        ("/spec/egress/0/ports/-", json!({"port": "http", "endPort": 90}), "not above it"),
        ("/spec/egress/0/ports/0/port", json!(0), "from 1 to 65535"),
        ("/spec/egress/0/to/-", json!({"podSelector": {}, "namespaceSelector": {}}), ""),
        ("/spec/egress/0/to/-", json!({}), "either an ipBlock or selectors"),
        ("/spec/egress/0/to/0/podSelector", json!({}), "either an ipBlock or selectors"),
        (except, json!(["010.128.0.1/09"]), ""),
        (except, json!(["10.0.0.0/8"]), "smaller range"),
        (except, json!(["11.0.0.0/16"]), "smaller range"),
        (except, json!(["::a00:0/112"]), "smaller range"),
        (except, json!(["10.0.0.0/33"]), "range of IP addresses"),
        ("/spec/policyTypes", json!(["Egress", "Egress"]), ""),
        ("/spec/policyTypes", json!(["Egress", "Ingress", "Egress"]), "two items"),
    ]);
}
