//! `wadmit import gatekeeper`.

use super::*;

fn import(site: &Site) -> Cmd {
    site.wadmit(["import", "gatekeeper"]).env("PATH", tool_path("opa"))
}

#[test]
fn imported_constraints_match_and_decide_as_they_did() {
    let site = Site::empty();
    let import = import(&site).arg("--modules=my modules");
    let imported = import.arg(repo("host/tests/data/rego/gatekeeper.yaml")).run().ok();
    site.write("wadmit.yaml", &imported.stdout);
    let config: Value = serde_saphyr::from_str(&imported.stdout).unwrap();
    let [team, _, cost, claims] = &config["webhooks"].as_array().unwrap()[..] else { panic!() };
    assert_eq!(team["rules"][1]["resources"], json!(["pods/ephemeralcontainers", "pods/resize"]));
    assert_eq!(cost["plugins"][0]["mode"], "shadow");
    let lookups = json!(["namespaces", "persistentvolumeclaims", "storageclasses.storage.k8s.io"]);
    assert_eq!(claims["plugins"][0]["lookups"], lookups);

    let object = |kind, namespace, name, rest| {
        let metadata = json!({"name": name, "namespace": namespace});
        merged(json!({"apiVersion": "v1", "kind": kind, "metadata": metadata}), rest)
    };
    let pod = |namespace, name, labels| {
        object("Pod", namespace, name, json!({"metadata": {"labels": labels}}))
    };
    let claim = |namespace, name, class, volume| {
        let spec = json!({"storageClassName": class, "volumeName": volume});
        object("PersistentVolumeClaim", namespace, name, json!({"spec": spec}))
    };
    let cluster = json!([
        {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "fast"}},
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "cold", "labels": {"frozen": "yes"}}},
        claim("a", "first", "fast", "v1"), claim("b", "second", "fast", "v2"),
    ]);
    site.write("cluster.json", cluster.to_string());
    let team = || json!({"team": "a"});
    let (requests, want): (Vec<_>, Vec<_>) = [
        (pod("shop", "p", json!({})), "no team label: ask us"),
        (pod("shop", "p", team()), ""),
        (pod("shop", "p", json!({"skip": "yes"})), ""),
        (pod("kube-public", "p", json!({})), ""),
        (pod("everywhere", "p", json!({})), ""),
        (pod("gatekeeper-system", "p", json!({})), ""),
        (pod("shop", "web.1", team()), "not enforced: no tier label: soon"),
        (pod("shop", "web-1", team()), ""),
        (pod("other", "web.1", team()), ""),
        (object("ConfigMap", "shop", "m", json!({})), "not enforced: no cost label: ask us"),
        (claim("c", "new", "fast", "v3"), ""),
        (claim("c", "new", "slow", "v2"), "b/second has that volume, no such class"),
        (claim("cold", "new", "fast", "v3"), "frozen"),
    ]
    .into_iter()
    .unzip();
    let requests = requests.into_iter().enumerate().map(|(index, request)| {
        merged(request, json!({"metadata": {"annotations": {"case": index.to_string()}}}))
    });
    site.write("requests.json", Value::from_iter(requests).to_string());
    let run = site.wadmit(["run", "--objects=cluster.json", "requests.json"]).run().exits(1);
    let verdict = |trace: &str| {
        let after = |mark| trace.split_once(mark).and_then(|(_, rest)| rest.lines().next());
        let advice = after("would deny: ").map(|message| format!("not enforced: {message}"));
        after("denied (403): ").map(String::from).or(advice).unwrap_or_default()
    };
    let traces = run.stdout.split("\n\n").filter(|it| it.starts_with("CREATE"));
    assert_eq!(Vec::from_iter(traces.map(verdict)), want, "{run:?}");
}

#[test]
fn what_cannot_be_carried_over_is_left_out_with_the_reason() {
    let constraint = |kind, spec| json!({"apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": kind, "metadata": {"name": "c"}, "spec": spec});
    let template = |kind, target| {
        let spec = json!({"crd": {"spec": {"names": {"kind": kind}}}, "targets": [target]});
        json!({"apiVersion": "templates.gatekeeper.sh/v1", "kind": "ConstraintTemplate", "metadata": {"name": kind}, "spec": spec})
    };
    let rego = |body| json!({"rego": format!("package p\nviolation[{{}}] {{ {body} }}")});
    let objects = json!([
        template("Cel", json!({"code": [{"engine": "K8sNativeValidation"}]})), constraint("Cel", json!({})),
        template("Broken", rego("external_data({})")), constraint("Broken", json!({})),
        template("Calls", rego("http.send(input)")), constraint("Calls", json!({})),
        template("Unused", rego("true")), constraint("Alone", json!({})),
        template("Reads", rego("data.inventory.cluster[_][_]")), constraint("Reads", json!({"mach": {}})),
        constraint("Reads", json!({"enforcementAction": "audit"})),
        {"apiVersion": "mutations.gatekeeper.sh/v1", "kind": "Assign", "metadata": {"name": "a"}},
    ]);
    let site = Site::empty();
    site.write("in.json", objects.to_string());
    let imported = import(&site).arg("in.json").run().exits(1);
    assert_eq!(imported.stdout.matches("path: ").count(), 1, "{imported:?}");
    assert!(site.path("reads.wasm").exists() && !site.path("calls.wasm").exists());
    imported
        .says("Cel c: its template has no Rego")
        .says("Broken c: opa cannot compile its template")
        .says("undefined function external_data")
        .says("Calls c: the policy calls Rego builtins that wadmit does not have: `http.send`")
        .says("Alone c: its ConstraintTemplate was not given")
        .says("Reads c: its action \"audit\" is not known")
        .says("Reads c: it reads data.inventory, but nothing says which kinds")
        .says("Reads c: `mach` is not carried over")
        .says("ConstraintTemplate Unused: not carried over")
        .says("Assign a: not carried over");
    import(&site).arg("in.json").env("PATH", "").run().exits(2).says("opa is not on PATH");
    import(&site).arg("-").stdin(pod("p").to_string()).run().exits(2).says("found no constraints");
}

#[test]
fn what_would_make_a_constraint_allow_everything_is_carried_over_or_reported() {
    let template = |name, rego| {
        let schema = json!({"openAPIV3Schema": {"default": {"text": "taken"}}});
        let crd = json!({"spec": {"names": {"kind": "K"}, "validation": schema}});
        let spec = json!({"crd": crd, "targets": [{"rego": format!("package p\n{rego}")}]});
        json!({"apiVersion": "templates.gatekeeper.sh/v1", "kind": "ConstraintTemplate", "metadata": {"name": name}, "spec": spec})
    };
    let reads = r#"violation[input.parameters.text] { data["inventory"].cluster.v1.Node[_] }"#;
    let criteria = json!({"kinds": [{"apiGroups": [""], "kinds": ["Pod", "services"]}]});
    let objects = json!([
        template("first", "violation[{}] { false }"), template("second", reads),
        {"apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": "K", "metadata": {"name": "c"}, "spec": {"match": criteria}},
    ]);
    let site = Site::empty();
    let imported = import(&site).arg("-").stdin(objects.to_string()).run().ok();
    site.write("wadmit.yaml", &imported.stdout);
    imported
        .says("ConstraintTemplate first: not carried over: a later template has its kind")
        .says(r#""services" matched nothing in Gatekeeper"#);
    site.write("node.yaml", "{apiVersion: v1, kind: Node, metadata: {name: n1}}");
    let run = site.wadmit(["run", "--objects=node.yaml", "-"]).stdin(pod("p").to_string());
    run.run().exits(1).says("denied (403): taken");
}

#[test]
fn a_parameter_that_the_template_does_not_declare_is_reported() {
    let open = json!({"properties": {}, "x-kubernetes-preserve-unknown-fields": true});
    let properties = json!({"labels": {"items": {"properties": {"key": {}}}}, "open": open});
    let validation = json!({"openAPIV3Schema": {"properties": properties}});
    let crd = json!({"spec": {"names": {"kind": "K"}, "validation": validation}});
    let spec = json!({"crd": crd, "targets": [{"rego": "package p\nviolation[{}] { false }"}]});
    let parameters = json!({"lables": [], "labels": [{"key": 1, "kye": 2}], "open": {"any": 3}});
    let objects = json!([
        {"apiVersion": "templates.gatekeeper.sh/v1", "kind": "ConstraintTemplate", "metadata": {"name": "k"}, "spec": spec},
        {"apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": "K", "metadata": {"name": "c"}, "spec": {"parameters": parameters}},
    ]);
    let site = Site::empty();
    let imported = import(&site).arg("-").stdin(objects.to_string()).run().ok();
    assert_eq!(imported.stderr.matches("declares no parameter").count(), 2, "{imported:?}");
    imported.says(r#"parameter "/lables""#).says(r#"parameter "/labels/0/kye""#);
}
