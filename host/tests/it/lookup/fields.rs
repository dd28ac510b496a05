//! `where` and `fields` in queries, and `fields` and `index` in grants, on objects from files.

use super::*;
use crate::support::{merged, node};

fn cluster() -> Lookups {
    let tls = json!({"spec": {"tls": [{"hosts": ["x"], "secretName": "hidden"}]}});
    let data = json!({"data": {"k": "v", "other": "hidden"}});
    let map = |namespace: &str, name: &str| {
        let map = merged(config_map(name, json!({"app": "web"})), data.clone());
        merged(map, json!({"metadata": {"namespace": namespace}}))
    };
    let objects = vec![
        merged(ingress("a", "one", &["x", "y"]), tls),
        ingress("a", "none", &[]),
        ingress("b", "two", &["z", "x"]),
        merged(node("n1", "arm64"), json!({"spec": {"podCIDR": "10.0.0.0/24"}})),
        map("a", "x"),
        map("a", "z"),
        map("b", "x"),
        map("b", "z"),
    ];
    Lookups::from_objects(objects).unwrap()
}

fn granted(lookups: &Lookups, grants: Value) -> Access {
    lookups.access(&plugin(json!({"lookups": grants}))).unwrap()
}

async fn ask_of(access: &Access, resource: &str, query: Value) -> Value {
    ask(access, &merged(query, json!({"resource": resource}))).await
}

#[tokio::test]
async fn where_finds_any_value_at_any_match_with_or_without_an_index() {
    let port = "/spec/rules/*/http/paths/*/backend/service/port/number";
    for index in [json!([]), json!([HOSTS, port])] {
        let access = granted(&cluster(), json!([{"resource": INGRESSES, "index": index}]));
        for (query, want) in [
            (json!({"where": {HOSTS: ["x"]}}), "one two"),
            (json!({"where": {HOSTS: ["x", "y", "absent"]}, "namespace": "a"}), "one"),
            (json!({"where": {HOSTS: ["x"], "/metadata/name": ["two"]}}), "two"),
            (json!({"where": {HOSTS: ["x"]}, "selector": "app=two"}), "two"),
            (json!({"where": {HOSTS: ["x"]}, "fieldSelector": "metadata.name!=two"}), "one"),
            (json!({"where": {HOSTS: []}}), ""),
            (json!({"where": {}}), "none one two"),
            (json!({"where": {"/spec/rules/1/host": ["x"]}}), "two"),
            (json!({"where": {"/spec/*/*/secretName": ["hidden"]}}), "one"),
            (json!({"where": {"/metadata/labels/*": ["none"]}}), "none"),
            (json!({"where": {port: [80.0]}}), "one two"),
            (json!({"where": {port: ["80", true]}}), ""),
        ] {
            assert_eq!(brief(&ask_of(&access, INGRESSES, query.clone()).await), want, "{query}");
        }
    }
}

#[tokio::test]
async fn fields_keep_each_value_at_its_pointer_and_nothing_else() {
    let whole = granted(&cluster(), json!([INGRESSES]));
    for (pointer, spec) in [
        (HOSTS, json!({"rules": [{"host": "x"}, {"host": "y"}]})),
        ("/spec/rules/1/host", json!({"rules": [null, {"host": "y"}]})),
        ("/spec/tls/0/hosts", json!({"tls": [{"hosts": ["x"]}]})),
        ("/spec/tls/*/secretName/deeper", json!({"tls": [{}]})),
        ("/spec/absent", json!({})),
    ] {
        let want = json!({
            "apiVersion": "networking.k8s.io/v1", "kind": "Ingress",
            "metadata": {"namespace": "a", "name": "one"}, "spec": spec,
        });
        let narrow = granted(&cluster(), json!([{"resource": INGRESSES, "fields": [pointer]}]));
        for (access, query) in [(&whole, json!({"fields": [pointer]})), (&narrow, json!({}))] {
            let get = merged(query.clone(), json!({"namespace": "a", "name": "one"}));
            assert_eq!(ask_of(access, INGRESSES, get).await["found"], want);
            let list = merged(query, json!({"fieldSelector": "metadata.name=one"}));
            assert_eq!(ask_of(access, INGRESSES, list).await["found"], json!([want]));
        }
    }
}

#[tokio::test]
async fn where_and_fields_apply_before_the_limit_on_an_answer() {
    let fill = json!({"metadata": {"annotations": {"fill": "x".repeat(1 << 20)}}});
    let large = |host: &str| merged(ingress("a", host, &[host]), fill.clone());
    let lookups = Lookups::from_objects(["a", "b", "c", "d"].map(large).into()).unwrap();
    let access = granted(&lookups, json!([INGRESSES]));
    for (query, want) in [
        (json!({"selector": ""}), "tooLarge"),
        (json!({"fields": [HOSTS]}), "a b c d"),
        (json!({"where": {HOSTS: ["c"]}}), "c"),
    ] {
        assert_eq!(brief(&ask_of(&access, INGRESSES, query).await), want);
    }
}

#[tokio::test]
async fn a_query_that_cannot_be_answered_says_why() {
    let unstarred = "/spec/rules/host";
    let whole = granted(&cluster(), json!([INGRESSES]));
    let nine = Value::from_iter((0..9).map(|key| (format!("/{key}"), json!([]))));
    for (query, cause) in [
        (json!({"fieldSelector": "spec.rules.host=x"}), "leads into a list; use `where`"),
        (json!({"fieldSelector": "spec.rules.0.host!=x"}), "leads into a list"),
        (json!({"fieldSelector": "spec.rules[0].host=x"}), "leads into a list"),
        (json!({"fieldSelector": "spec.rules.*.host=x"}), "leads into a list"),
        (json!({"fieldSelector": "spec.rules=x"}), "leads into a list"),
        (json!({"fieldSelector": "metadata.labels=x"}), "names a map"),
        (json!({"fieldSelector": ".metadata.name=one"}), "is not like a.b=c"),
        (
            json!({"where": {unstarred: ["x"]}}),
            "/spec/rules is a list, so /spec/rules/host needs /*",
        ),
        (json!({"where": {"/spec/tls/*/hosts": ["x"]}}), "in a/one: /spec/tls/*/hosts is a list"),
        (json!({"where": {"/metadata/labels": ["x"]}}), "is a map"),
        (json!({"where": {"/metadata/managedFields/*/manager": ["x"]}}), "not cached"),
        (json!({"where": {"spec.rules": ["x"]}}), "\"spec.rules\" is not a JSON pointer"),
        (json!({"where": {"/a~2": ["x"]}}), "is not a JSON pointer"),
        (json!({"where": {"/a".repeat(65): ["x"]}}), "at most 64 levels"),
        (json!({"where": {HOSTS: "x"}}), "needs a list of strings"),
        (json!({"where": {HOSTS: [null]}}), "needs a list of strings"),
        (json!({"where": [HOSTS]}), "must map JSON pointers"),
        (json!({"where": nine}), "at most 8"),
        (json!({"where": {}, "name": "one"}), "either name or selector"),
        (json!({"fields": ["spec"]}), "is not a JSON pointer"),
        (json!({"fields": HOSTS}), "must be a list"),
    ] {
        assert_miss(&ask_of(&whole, INGRESSES, query).await, "notGranted", cause);
    }
    let grant = json!([{"resource": INGRESSES, "fields": [unstarred], "index": [unstarred]}]);
    let query = json!({"where": {unstarred: ["x"]}});
    let answer = ask_of(&granted(&cluster(), grant), INGRESSES, query).await;
    assert_miss(&answer, "notGranted", "/spec/rules is a list");
}

#[tokio::test]
async fn a_field_selector_reads_keys_with_dots_and_asks_whether_a_list_is_there() {
    let access = granted(&cluster(), json!(["nodes", INGRESSES]));
    let by_label = json!({"fieldSelector": "metadata.labels.kubernetes.io/arch=arm64"});
    assert_eq!(brief(&ask_of(&access, "nodes", by_label).await), "n1");
    assert_eq!(
        brief(&ask_of(&access, INGRESSES, json!({"fieldSelector": "spec.tls!="})).await),
        "one"
    );
}

#[tokio::test]
async fn nothing_outside_a_grants_fields_can_be_selected_by_whatever_else_is_cached() {
    let lookups = cluster();
    let _wide = granted(&lookups, json!([INGRESSES]));
    let fields = [HOSTS, "/metadata/labels/app"];
    let grants = ["jobs.batch", INGRESSES].map(|name| json!({"resource": name, "fields": fields}));
    let narrow = granted(&lookups, json!(grants));
    for (query, cause) in [
        (json!({"selector": "app,!team"}), "the label selector reads /metadata/labels/team"),
        (json!({"fieldSelector": "spec.ingressClassName=public"}), "reads /spec/ingressClassName"),
        (
            json!({"fieldSelector": "metadata.labels.app.io/name=a"}),
            "reads /metadata/labels/app.io~1name",
        ),
        (json!({"where": {"/spec/tls/*/secretName": ["hidden"]}}), "`where` reads /spec/tls/*/"),
        (json!({"where": {"/spec/*/*/host": ["x"]}}), "which is not cached"),
        (json!({"fields": ["/spec/tls"]}), "`fields` reads /spec/tls"),
        (json!({"fields": ["/spec/tls"], "namespace": "a", "name": "one"}), "`fields` reads"),
    ] {
        assert_miss(&ask_of(&narrow, INGRESSES, query).await, "notGranted", cause);
    }
    // Also where there is no object to try it on.
    let answer = ask_of(&narrow, "jobs.batch", json!({"selector": "team"})).await;
    assert_miss(&answer, "notGranted", "not cached");
    let all = ask_of(&narrow, INGRESSES, json!({"selector": "app=one", "fields": ["/*"]})).await;
    assert_eq!(all["found"][0]["spec"], json!({"rules": [{"host": "x"}, {"host": "y"}]}));
}

#[tokio::test]
async fn a_node_can_be_selected_by_its_usual_fields_or_by_those_of_its_grant() {
    let by_range = json!({"where": {"/spec/podCIDR": ["10.0.0.0/24"]}});
    let usual = granted(&cluster(), json!(["nodes"]));
    let pressure = json!({"where": {"/status/conditions/*/type": ["DiskPressure"]}});
    for query in [by_range.clone(), pressure, json!({"fieldSelector": "spec.podCIDR!="})] {
        assert_miss(&ask_of(&usual, "nodes", query).await, "notGranted", "not cached");
    }
    let with = |field: &str| granted(&cluster(), json!([{"resource": "nodes", "fields": [field]}]));
    let (ranges, info) = (with("/spec/podCIDR"), with("/status/nodeInfo"));
    assert_eq!(brief(&ask_of(&ranges, "nodes", by_range).await), "n1");
    assert_miss(&ask(&ranges, &json!({"platforms": ""})).await, "notGranted", "`platforms` reads");
    assert_eq!(ask(&info, &json!({"platforms": ""})).await["found"], json!(["linux/arm64"]));
    assert_miss(&ask(&info, &json!({"platforms": "pool"})).await, "notGranted", "labels/pool");
}

#[tokio::test]
async fn an_object_has_the_fields_of_every_grant_that_reaches_it() {
    let grants = json!([
        {"resource": "configmaps", "fields": ["/metadata/name"]},
        {"resource": "configmaps", "namespaces": ["a"], "fields": ["/data/k"]},
        {"resource": "configmaps", "names": ["x"], "fields": ["/metadata/labels"]},
    ]);
    let access = granted(&cluster(), grants);
    let listed = ask_of(&access, "configmaps", json!({"selector": ""})).await;
    let (data, labels) = (json!({"k": "v"}), json!({"app": "web"}));
    let want =
        [json!([data, labels]), json!([data, null]), json!([null, labels]), json!([null, null])];
    assert_eq!(brief(&listed), "x z x z");
    for (object, want) in listed["found"].as_array().unwrap().iter().zip(want) {
        let metadata = &object["metadata"];
        assert_eq!(json!([object["data"], metadata["labels"]]), want);
        let get = json!({"namespace": metadata["namespace"], "name": metadata["name"]});
        assert_eq!(ask_of(&access, "configmaps", get).await["found"], *object);
    }
    let by_data = json!({"where": {"/data/k": ["v"]}});
    assert_miss(&ask_of(&access, "configmaps", by_data.clone()).await, "notGranted", "not cached");
    let in_a = merged(by_data, json!({"namespace": "a"}));
    assert_eq!(brief(&ask_of(&access, "configmaps", in_a).await), "x z");
}
