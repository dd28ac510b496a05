//! What the guard is charged beforehand, against what it allocates.

use serde_json::json;
use wadmit_core::{
    guard::{self, Context, PointerSet, Proposal},
    json::Document,
    review::Request,
    schema::{self, Schema},
};

use crate::support::Review;

/// Just past a power of two, where vectors and maps waste most.
const ITEMS: usize = 1100;

/// What glibc adds to each block.
const BLOCK_BYTES: u64 = 16;

type Item = fn(usize) -> String;

fn joined(item: Item) -> String {
    Vec::from_iter((0..ITEMS).map(item)).join(",")
}

/// Members that the operation has no use for are ignored.
fn op(name: &str, path: &str, value: &str) -> String {
    let from = if matches!(name, "copy" | "move") { r#""from":"/spec/data","# } else { "" };
    format!(r#"{{"op":"{name}","path":"{path}",{from}"value":{value}}}"#)
}

/// The charge for patching `object`, and the higher peak of guarding the patch and of joining it.
fn charged_and_spent(object: &str, ops: &str, schema: Option<&Schema>) -> (usize, usize) {
    let kind = Document::parse(object).unwrap().root().text("kind").unwrap().into_owned();
    let api_version = if kind == "Pod" { "v1" } else { "example.com/v1" };
    let mut review = Review::create(json!({"apiVersion": api_version, "kind": kind})).0;
    review["request"]["object"] = "@".into();
    let request = Request::parse(review.to_string().replace("\"@\"", object).into()).unwrap();
    let (object, patch) = (request.object().unwrap(), Document::parse(format!("[{ops}]")).unwrap());
    let peak = |work: &mut dyn FnMut()| {
        let counted = allocation_counter::measure(work);
        (counted.bytes_max + counted.count_max * BLOCK_BYTES) as usize
    };
    let context = Context { request: &request, schema, minor: None };
    let spent = [&[][..], &["/spec/data".to_owned()]].map(|removable| {
        let proposal = Proposal {
            context,
            object,
            patch: patch.root(),
            omits_zeros: false,
            validating: false,
            allow_remove: &PointerSet::new(removable),
            allow_invalid: &PointerSet::new(&[]),
            may_be_repaired: true,
            write_object: true,
        };
        let mut change = None;
        let guarding = peak(&mut || change = guard::guard(proposal).unwrap().change);
        let after = change.map(|change| Document::parse(change.object).unwrap());
        let diff = |after: &Document| peak(&mut || drop(guard::diff(object, after.root(), None)));
        guarding.max(after.as_ref().map_or(0, diff))
    });
    let footprint = guard::footprint(context, object, patch.root());
    // Only the pods break rules, and that allowance would hide the rest.
    let violations = if kind == "Pod" { footprint.violations } else { 0 };
    (footprint.work + violations, spent[0].max(spent[1]))
}

fn widget(data: &str) -> String {
    format!(r#"{{"kind":"Widget","metadata":{{"name":"w"}},"spec":{{"data":{data}}}}}"#)
}

/// A rule at the root makes the guard convert the whole object.
fn with_a_rule() -> Schema {
    let data = json!({"type": "array", "items": {"x-kubernetes-preserve-unknown-fields": true}});
    let root = json!({
        "type": "object", "x-kubernetes-validations": [{"rule": "size(self.spec.data) >= 0"}],
        "properties": {"spec": {"type": "object", "properties": {"data": data, "a": {"type": "integer"}}}},
    });
    let versions = [json!({"name": "v1", "schema": {"openAPIV3Schema": root}})];
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "spec": {"group": "example.com", "names": {"kind": "Widget"}, "versions": versions},
    });
    let definition = Document::parse(definition.to_string()).unwrap();
    schema::defined_by(definition.root()).next().unwrap().1
}

fn copies_side_by_side() -> String {
    Vec::from_iter((0..12).map(|at| op("copy", &format!("/spec/copy-{at}"), "0"))).join(",")
}

#[test]
fn a_dozen_copies_that_do_not_copy_each_other_are_charged_little() {
    let (charged, _) = charged_and_spent(&widget(r#"{"a":"b"}"#), &copies_side_by_side(), None);
    assert!(charged < 8 << 20, "{charged}");
}

#[test]
fn the_guard_never_allocates_more_than_it_was_charged() {
    let items: [(Item, Item); 9] = [
        (|_| "0".into(), |_| "1".into()),
        (|_| "{}".into(), |_| r#"{"a":1}"#.into()),
        (|_| "[]".into(), |_| "[0]".into()),
        (|at| format!("[[[[[{at},0]]]]]"), |at| format!("[[[[[{at},1]]]]]")),
        (
            |at| format!(r#"{{"name":{at}}}"#),
            |at| format!(r#"{{"name":{},"a":1}}"#, ITEMS - 1 - at),
        ),
        (|at| format!(r#"{{"odd":{at},"a":1}}"#), |at| format!(r#"{{"odd":{at},"b":1}}"#)),
        (
            |at| format!(r#"{{"name":{at},"a":{{"a":{{"a":{{"a":{{"a":{{"a":0}}}}}}}}}}}}"#),
            |at| format!(r#"{{"name":{at},"a":{{"a":{{"a":{{"a":{{"a":{{"a":1}}}}}}}}}}}}"#),
        ),
        (|at| format!(r#""{at:0400}""#), |at| format!(r#""{:0400}""#, at + 1)),
        (
            |at| format!(r#"{{"name":{at},"a":"{at:0400}"}}"#),
            |at| format!(r#"{{"name":{}}}"#, ITEMS - at),
        ),
    ];
    let (schema, mut measured) = (with_a_rule(), Vec::new());
    let mut measure = |object: &str, ops: String, schema| {
        let (charged, spent) = charged_and_spent(object, &ops, schema);
        measured.push((
            100 * spent / charged,
            format!("{spent} of {charged}: {ops:.70} on {object:.110}"),
        ));
    };
    for (given, wanted) in items {
        let object = widget(&format!("[{}]", joined(given)));
        for ops in [
            op("add", "/spec/data/-", &wanted(0)),
            op("add", "/spec/data/0", &wanted(0)),
            op("replace", "/spec/data/7", &wanted(9)),
            op("remove", "/spec/data/0", "0"),
            op("replace", "/spec/data", "[]"),
            op("replace", "/spec/data", &format!("[{}]", joined(wanted))),
            op("move", "/spec/moved", "0"),
            op("copy", "/spec/data/-", "0"),
            op("add", "/metadata/labels", r#"{"a":"b"}"#),
        ] {
            measure(&object, ops, None);
        }
        measure(&object, op("add", "/spec/a", "1"), Some(&schema));
    }
    let small = widget("[0,1,2]");
    measure(&small, vec![op("copy", "/spec/data/-", "0"); 10].join(","), None);
    measure(&widget(&format!("[{}]", joined(|_| "{}".into()))), copies_side_by_side(), None);
    let (zeros, ones): (Item, Item) = (|at| format!(r#""{at}":0"#), |at| format!(r#""{at}":1"#));
    let under_long_key = |entries: &str| format!(r#"{{"{}":{{{entries}}}}}"#, "~".repeat(500));
    for wanted in [joined(ones), String::new()] {
        let map = widget(&format!("{{{}}}", joined(zeros)));
        measure(&map, op("add", "/spec/data/new", "1"), None);
        measure(&map, op("replace", "/spec/data", &format!("{{{wanted}}}")), None);
        let ops = op("replace", "/spec/data", &under_long_key(&wanted));
        measure(&widget(&under_long_key(&joined(zeros))), ops, None);
    }
    let named: Item = |at| format!(r#"{{"name":"v{at}"}}"#);
    for (env, volumes) in [(joined(named), joined(named)), (joined(|_| "{}".into()), "".into())] {
        let containers = format!(r#"[{{"name":"a","image":"a","env":[{env}]}}]"#);
        let spec = format!(r#"{{"containers":{containers},"volumes":[{volumes}]}}"#);
        let pod = format!(r#"{{"kind":"Pod","metadata":{{"name":"p"}},"spec":{spec}}}"#);
        measure(&pod, op("add", "/metadata/labels", r#"{"a":"b"}"#), None);
        measure(&pod, op("add", "/metadata/labels", r#"{"a":"not valid"}"#), None);
        measure(&pod, op("replace", "/spec/containers/0/image", r#""b""#), None);
    }

    measured.sort_by(|a, b| b.cmp(a));
    assert!((50..100).contains(&measured[0].0), "{:#?}", &measured[..12]);
}
