//! What the guard takes from the schemas of built-in kinds, the API server enforces.

use wadmit::kube::Schemas;
use wadmit_core::{
    guard::{Context, PointerSet, Proposal, guard},
    json::Document,
    kinds::{is_cluster_scoped, plural},
    review::Request,
    schema::Schema,
    yaml,
};

use super::{oracle::*, *};

/// Patches that remove each value beneath `pointer`, blank it, or make it one that no enum lists.
fn patches(value: &Value, pointer: &str) -> Vec<Value> {
    let mut all = vec![remove(pointer)];
    match value {
        Value::String(_) => all.extend(["", "Other"].map(|text| replace(pointer, text.into()))),
        Value::Array(items) => all.extend(patches(&items[0], &format!("{pointer}/0"))),
        Value::Object(fields) => {
            all.extend(
                fields.iter().flat_map(|(key, it)| patches(it, &format!("{pointer}/{key}"))),
            );
        }
        _ => {}
    }
    all
}

fn is_refused(object: &Value, op: &Value, schema: &Schema) -> bool {
    let request = Request::parse(Review::create(object.clone()).0.to_string().into()).unwrap();
    let patch = Document::parse(json!([op]).to_string()).unwrap();
    let guarded = guard(Proposal {
        context: Context { request: &request, schema: Some(schema), minor: None },
        object: request.object().unwrap(),
        patch: patch.root(),
        omits_zeros: false,
        validating: false,
        allow_remove: &PointerSet::new(&["/*".to_owned()]),
        allow_invalid: &PointerSet::default(),
        may_be_repaired: false,
        write_object: false,
    });
    guarded.is_err()
}

#[tokio::test]
async fn a_required_field_or_an_enum_is_trusted_only_where_it_is_enforced() {
    let cluster = Cluster::shared().await;
    let (namespace, client) = (cluster.namespace().await, cluster.client().await);
    let schemas = Schemas::new(client.clone());
    let file = std::fs::read(repo("host/tests/data/published-kinds.yaml")).unwrap();
    let objects = Vec::from_iter(yaml::parse(&file).unwrap().into_iter().map(|it| it.value));
    let names = |object: &Value| {
        let [api_version, kind] = ["apiVersion", "kind"].map(|key| object[key].as_str().unwrap());
        [api_version.strip_suffix("/v1").unwrap_or_default(), kind].map(String::from)
    };
    let get_all =
        || objects.iter().map(names).map(|[group, kind]| schemas.get(&group, "v1", &kind));
    let loaded = eventually("the schemas", async || {
        Vec::from_iter(get_all()).into_iter().collect::<Option<Vec<_>>>().ok_or("some are missing")
    });
    for (sample, schema) in objects.iter().zip(loaded.await) {
        let [group, kind] = names(sample);
        let mut url = if group.is_empty() { "/api/v1".into() } else { format!("/apis/{group}/v1") };
        if !is_cluster_scoped(&group, &kind) {
            url = format!("{url}/namespaces/{}", namespace.name);
        }
        let status = async |object: &Value| {
            let request = http::Request::post(format!("{url}/{}?dryRun=All", plural(&kind)));
            let request = request.header("content-type", "application/json");
            let request = request.body(serde_json::to_vec(object).unwrap().into()).unwrap();
            client.send(request).await.unwrap().status().as_u16()
        };
        let object = merged(sample.clone(), json!({"metadata": {"name": unique("published")}}));
        assert_eq!(status(&object).await, 201, "{kind}");

        let fields = sample.as_object().unwrap().iter();
        let fields = fields.filter(|(key, _)| !["apiVersion", "kind"].contains(&key.as_str()));
        let mut refused =
            Vec::from_iter(fields.flat_map(|(key, it)| patches(it, &format!("/{key}"))));
        refused.retain(|op| is_refused(&object, op, &schema));
        assert!(!refused.is_empty(), "nothing of {kind} is checked");
        for op in refused {
            let patched = applied(&object, std::slice::from_ref(&op)).unwrap();
            assert!(matches!(status(&patched).await, 400 | 422), "{kind}: {op}");
        }
    }
}
