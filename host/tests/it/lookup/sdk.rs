//! The SDK's queries get the same answers from its test fake as from the host.

use wadmit_sdk::{Field, Lookup, LookupError, NoSettings, Request, allow, testing::Test};

use super::*;
use crate::support::{merged, node};

type Ask = fn(Lookup<'_>) -> Result<Value, LookupError>;

fn list(found: Result<Vec<Field<'_>>, LookupError>) -> Result<Value, LookupError> {
    found.map(|objects| json!(objects))
}

const QUERIES: [(Ask, &str); 12] = [
    (|it| list(it.resource(INGRESSES).list()), "one two"),
    (|it| list(it.resource(INGRESSES).namespace("b").selector("app").list()), "two"),
    (|it| list(it.resource(INGRESSES).field_selector("metadata.name!=two").list()), "one"),
    (|it| list(it.resource(INGRESSES).where_in(HOSTS, ["z", "q"]).fields([]).list()), "two"),
    (|it| list(it.kind("v1", "Node").namespace(None).fields(["/status"]).list()), "n1"),
    (|it| Ok(json!(it.resource(INGRESSES).namespace("a").fields([HOSTS]).get("one")?)), "one"),
    (|it| Ok(json!(it.node("n1")?)), "n1"),
    (|it| Ok(json!(it.resource("nodes").selector("a").get("n1")?)), "notGranted"),
    (|it| list(it.resource(INGRESSES).field_selector("spec.rules.host=x").list()), "notGranted"),
    (|it| list(it.resource(INGRESSES).where_in("/spec/rules", ["x"]).list()), "notGranted"),
    (|it| list(it.resource(INGRESSES).where_in("/spec/tls/*/x", [1]).list()), "notGranted"),
    (|it| list(it.resource("nodes").where_in("/spec/podCIDR", ["x"]).list()), "notGranted"),
];

#[tokio::test]
async fn the_fake_answers_each_kind_of_query_as_the_host_does() {
    let conditions =
        json!([{"type": "DiskPressure"}, {"type": "Ready", "status": "True", "reason": "r"}]);
    let more = json!({"spec": {"podCIDR": "x"}, "status": {"conditions": conditions}});
    let objects = [
        ingress("b", "two", &["z"]),
        ingress("a", "one", &["x"]),
        merged(node("n1", "arm64"), more),
    ];
    let fields = ["/spec/rules", "/metadata/labels"];
    let grants = json!({"lookups": ["nodes", {"resource": INGRESSES, "fields": fields}]});
    let host = Lookups::from_objects(objects.to_vec()).unwrap().access(&plugin(grants)).unwrap();
    let fake = Test::create(json!({})).cluster(objects).granted_fields(INGRESSES, &fields);
    for (query, want) in QUERIES {
        let mut faked = Ok(Value::Null);
        let outcome = fake.run_once(|request: &Request, _: &NoSettings| {
            faked = query(request.lookup());
            allow()
        });
        let sent = &outcome.lookups()[0];
        let real = ask(&host, sent).await;
        assert_eq!(brief(&real), want, "{sent}");
        match faked {
            Ok(found) => assert_eq!(real["found"], found, "{sent}"),
            Err(error) => assert_miss(&real, want, &error.message),
        }
    }
}
