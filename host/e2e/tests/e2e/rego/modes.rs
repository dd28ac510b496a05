//! What a policy is given, and what is made of its result.

use super::*;

fn site(wasm: Vec<u8>, keys: Value) -> Site {
    let plugin = merged(module("p", json!({"limits": {"timeout": "8s"}})), keys);
    let site = Site::new(config([webhook("/p", [plugin])]));
    site.write("p.wasm", wasm);
    site
}

fn passes(site: &Site, objects: Value, cases: Value) {
    let count = cases.as_array().unwrap().len();
    let file = json!({"config": "config.yaml", "objects": objects, "cases": cases});
    site.write("cases.json", file.to_string());
    site.wadmit(["test"]).run().ok().says(&format!("{count} passed"));
}

/// Adds the section that `kwctl annotate` does.
fn annotated(mut wasm: Vec<u8>, mode: &str) -> Vec<u8> {
    let (name, text) = ("io.kubewarden.metadata", json!({"executionMode": mode}).to_string());
    wasm.extend([0, (1 + name.len() + text.len()) as u8, name.len() as u8]);
    wasm.extend([name, &text].concat().bytes());
    wasm
}

#[test]
fn an_opa_policy_gets_settings_and_objects_as_data_and_may_patch() {
    let source = r#"package p
        default verdict := {"allowed": false, "status": {"message": "no such map", "code": 422}}
        verdict := {"allowed": true, "warnings": ["w"], "patch": base64.encode(json.marshal(patch))} if {
            map := data.kubernetes.configmaps[input.request.namespace][data.map]
            patch := [{"op": "add", "path": "/spec/hostname", "value": map.data.host}]
            data.kubernetes.nodes.n1
        }
        main := {"response": verdict} if input.request.name != "undefined""#;
    let keys = json!({"settings": {"map": "b"}, "lookups": ["configmaps", "nodes"]});
    let map = |namespace, name| {
        let rest = json!({"metadata": {"namespace": namespace}, "data": {"host": name}});
        merged(config_map(name, json!({})), rest)
    };
    let objects = json!([map("x", "a"), map("x", "b"), map("y", "a"), node("n1", "amd64")]);
    let cases = json!([
        {"name": "patches", "object": pod("p"), "namespace": "x", "expect": {"changes": {"/spec/hostname": "b"}, "warnings": ["w"]}},
        {"name": "denies", "object": pod("p"), "namespace": "y", "expect": {"verdict": "denied", "message": "no such map"}},
        {"name": "fails", "object": pod("undefined"), "expect": {"verdict": "failed", "message": "give an AdmissionReview"}},
    ]);
    passes(&site(compiled(source, "p/main"), keys), objects, cases);
}

#[test]
fn a_gatekeeper_policy_denies_with_its_messages_and_is_bounded_like_any_plugin() {
    let source = r#"package p
        name := input.review.object.metadata.name
        deny contains {"msg": msg} if { name == "bad"; some msg in input.parameters.messages }
        deny contains {"msg": "null"} if input.review.oldObject == null
        deny contains {"msg": "deep"} if input.review.object.deep
        deny contains {} if { name == "loop"; r := numbers.range(1, 3000); some a in r; some b in r; some c in r; a > b; b > c; c > a }
        deny contains {} if { name == "memory"; count(numbers.range(1, 100000000)) }
        deny contains {} if { name == "conflict"; both }
        both := x if some x in [1, name]"#;
    let keys =
        json!({"settings": {"messages": ["b", "a"]}, "limits": {"timeout": "3s", "memory": "4Mi"}});
    let site = site(annotated(compiled(source, "p/deny"), "gatekeeper"), keys);
    let case = |name, verdict, message| json!({"name": name, "object": pod(name), "expect": {"verdict": verdict, "message": message}});
    let deep = format!("{}{}", "[".repeat(990), "]".repeat(990));
    site.write("deep.json", pod("p").to_string().replacen('{', &format!("{{\"deep\":{deep},"), 1));
    let cases = json!([
        {"name": "allows, and under Kubewarden's metadata sees no nulls", "object": pod("good")},
        case("bad", "denied", "a, b"),
        merged(case("bad", "denied", "a, b"), json!({"name": "deleted", "operation": "DELETE"})),
        merged(case("deep", "denied", "deep"), json!({"object": "deep.json"})),
        case("loop", "failed", "timeout"),
        case("memory", "failed", "limits.memory"),
        case("conflict", "failed", "conflict"),
    ]);
    passes(&site, json!([]), cases);
}

#[test]
fn the_hosts_builtins_give_what_opa_does() {
    let source = r#"package p
        values := ["a\"é", 255, -7, 1.5, true, null, [1, "x"], {"b": {3, 20}, "a": set()}, {"z", "y"}, {1: 2}]
        texts := [sprintf(format, [value]) | some format in ["%v", "<%s>", "%6v|", "%-6v|"]; some value in values]
        more := [
            sprintf("%d %04d %x %o %q %x 100%%", [1, -2, 255, 8, "a\"", "ab"]), sprintf("%.2f %f %.1s", [1.256, 0.5, "ab"]),
            sprintf("%d %v", ["a"]), sprintf("a", [1, "b"]), sprintf("%", []), trace("t"), time.now_ns() > 1e18,
        ]
        pairs := [["abc", "ab"], ["abc", "bc"], [["x", "ab"], {"abc", "a"}], [{"xa", "b"}, ["c", "a"]], [[], "a"], ["a", ""]]
        matches := [[strings.any_prefix_match(p[0], p[1]), strings.any_suffix_match(p[0], p[1])] | some p in pairs]
        undefined := [x | x := strings.any_prefix_match(json.unmarshal("1"), "a")]
        searches := [[`\d+h|\d+m`, "1h22m3s"], ["a*", "baaac"], [",", ",a,,é,"], ["", "aé"], ["", ""], ["a", ""], ["x", "ab"]]
        found := [[regex.split(s[0], s[1]), regex.find_n(s[0], s[1], n)] | some s in searches; some n in [-1, 0, 1]]
        versions := ["1.2.3", "1.10.0", "1.2.3-rc.2", "1.2.3-rc.10", "1.2.3+b", "1.2", "latest", 1,
            "v1.2.3", "V1.2.3", "vv1.2.3", "22.04.0", "1.2.3-rc.03", "1.2.3-", "1.2.3+", "1.2.3-a..b", "1.2.3+a+b", "1.2.3.4"]
        order := [[semver.is_valid(a), [semver.compare(a, b) | some b in versions]] | some a in versions]
        all := [texts, more, matches, undefined, found, order]
        violation contains {"msg": json.marshal(all)}"#;
    let site = site(compiled(source, "p/violation"), json!({}));
    site.write("p.rego", source);
    site.write("pod.json", pod("p").to_string());
    let want = opa(&site).args(["eval", "-d=p.rego", "-f=raw", "data.p.all"]).run().ok().json();
    let reply =
        site.wadmit(["run", "--config=config.yaml", "-o=review", "pod.json"]).run().exits(1);
    let got = reply.json()["response"]["status"]["message"].as_str().unwrap().to_owned();
    assert_eq!(serde_json::from_str::<Value>(&got).unwrap(), want);
}

#[test]
fn a_search_that_is_too_costly_is_a_failure_and_not_undefined() {
    let source = r#"package p
        violation contains {"msg": "found"} if regex.find_n("a.*z|a", input.review.object.spec.hostname, -1)"#;
    let site = site(compiled(source, "p/violation"), json!({}));
    for (length, want) in [(100, "found"), (100_000, "too costly for its text")] {
        let spec = json!({"spec": {"hostname": "a".repeat(length)}});
        site.write("pod.json", merged(pod("p"), spec).to_string());
        site.wadmit(["run", "--strict", "--config=config.yaml", "pod.json"])
            .run()
            .exits(1)
            .says(want);
    }
}

#[test]
fn a_builtin_that_the_host_lacks_is_refused_at_load_by_name() {
    let source = r#"package p
        violation contains {"msg": crypto.sha256(sprintf("%v", [yaml.marshal(input)]))}"#;
    let site = site(compiled(source, "p/violation"), json!({}));
    let checked = site.wadmit(["check", "--config=config.yaml"]).run().exits(2);
    checked.says("builtins that wadmit does not have: `crypto.sha256`, `yaml.marshal`");
    site.wadmit(["inspect", "p.wasm"]).run().ok().says("OPA (Rego)");

    site.write("p.rego", source);
    opa(&site).args(["build", "-t=wasm", "-e=p/violation", "-o=p.wasm", "p.rego"]).run().ok();
    site.wadmit(["inspect", "p.wasm"]).run().exits(2).says("give the policy.wasm inside");
}

#[test]
fn an_entrypoint_that_gives_no_review_is_refused_at_load() {
    let source = r#"package p
        deny contains "no" if input.request.name == "bad"
        default allow := false
        allow if count(deny) == 0
        conflict := {"response": {"allowed": x}} if some x in [true, "request" in object.keys(input)]"#;
    let check = |rule| {
        site(compiled(source, rule), json!({})).wadmit(["check", "--config=config.yaml"]).run()
    };
    check("p/deny").exits(2).says("wrap it in a rule named `violation`");
    check("p/allow").exits(2).says("wrap it in a rule named `violation`");
    // This one fails only when there is no request.
    check("p/conflict").ok();
}
