//! A typed edit has the effect that the same edit has on the raw object.

use k8s_openapi::api::core::v1::{Container, PodSpec};
use proptest::collection::vec;
use proptest::prelude::*;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use wadmit_sdk::{Value, json};

use crate::{count, edited};

/// Marks added items. One that differs from a removed item in name alone counts as its renaming.
const NEW: &str = "/new";

/// An author's own type: it lacks fields, adds defaults and writes nulls.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Small {
    name: String,
    working_dir: Option<String>,
    image: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tty: Option<bool>,
    args: Vec<String>,
    unasked: u8,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct SmallSpec {
    containers: Vec<Small>,
    unasked: u8,
}

#[derive(Clone, Debug)]
enum Edit {
    Image(Option<String>),
    Tty,
    Argument,
    Swap(usize),
    Insert,
    Remove,
}

/// The same edits for each type, and for raw JSON.
trait Item {
    fn new(name: String) -> Self;
    fn change(&mut self, edit: &Edit);
}

impl Item for Small {
    fn new(name: String) -> Self {
        Self { name, working_dir: Some(NEW.into()), ..Self::default() }
    }

    fn change(&mut self, edit: &Edit) {
        match edit {
            Edit::Image(image) => self.image = image.clone(),
            Edit::Tty => self.tty = Some(true),
            _ => self.args.push("-v".into()),
        }
    }
}

impl Item for Container {
    fn new(name: String) -> Self {
        Self { name, working_dir: Some(NEW.into()), ..Self::default() }
    }

    fn change(&mut self, edit: &Edit) {
        match edit {
            Edit::Image(image) => self.image = image.clone(),
            Edit::Tty => self.tty = Some(true),
            _ => self.args.get_or_insert_default().push("-v".into()),
        }
    }
}

fn change_raw(item: &mut Value, edit: &Edit) {
    match edit {
        Edit::Image(Some(image)) => item["image"] = json!(image),
        Edit::Image(None) => drop(item.as_object_mut().unwrap().remove("image")),
        Edit::Tty => item["tty"] = json!(true),
        _ => {
            item["args"] = item["args"]
                .as_array()
                .into_iter()
                .flatten()
                .cloned()
                .chain([json!("-v")])
                .collect()
        }
    }
}

fn apply<T>(
    items: &mut Vec<T>,
    edits: &[(usize, Edit)],
    new: impl Fn(String) -> T,
    change: fn(&mut T, &Edit),
) {
    for (serial, (at, edit)) in edits.iter().enumerate() {
        match (edit, items.len()) {
            (Edit::Insert, len) => items.insert(at % (len + 1), new(format!("new{serial}"))),
            (_, 0) => {}
            (Edit::Remove, len) => drop(items.remove(at % len)),
            (Edit::Swap(other), len) => items.swap(at % len, other % len),
            (_, len) => change(&mut items[at % len], edit),
        }
    }
}

fn check<S, T>(start: &[Value], edits: &[(usize, Edit)], containers: fn(&mut S) -> &mut Vec<T>)
where
    S: Serialize + DeserializeOwned,
    T: Item + Serialize,
{
    let mut expected = start.to_vec();
    let new = |name| {
        let mut item = json!(T::new(name));
        item.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        item
    };
    apply(&mut expected, edits, new, change_raw);
    let (patch, spec) = edited(&json!({"containers": start, "future": [null]}), |spec| {
        spec.edit(|spec: &mut S| apply(containers(spec), edits, T::new, T::change))
    });
    assert_eq!(spec, json!({"containers": expected, "future": [null]}));
    assert!(!patch.to_string().contains("future"), "{patch}");
    let removals =
        edits.iter().filter(|(_, edit)| matches!(edit, Edit::Remove | Edit::Image(None)));
    assert!(count(&patch, "remove") <= removals.count(), "{patch}");
}

fn containers() -> impl Strategy<Value = Vec<Value>> {
    let fields = [
        ("image", json!("i")),
        ("tty", json!(false)),
        ("args", json!(["a"])),
        ("command", json!([])),
    ];
    vec(proptest::sample::subsequence(fields.to_vec(), 0..=4), 0..6).prop_map(|all| {
        let container = |(at, fields): (usize, Vec<(&str, Value)>)| {
            fields
                .into_iter()
                .chain([("name", json!(format!("c{at}"))), ("future", json!({ "of": at }))])
                .collect()
        };
        all.into_iter().enumerate().map(container).collect()
    })
}

fn edits() -> impl Strategy<Value = Vec<(usize, Edit)>> {
    let edit = prop_oneof![
        proptest::option::of("[ij]").prop_map(Edit::Image),
        (0..6usize).prop_map(Edit::Swap),
        proptest::sample::select(vec![Edit::Tty, Edit::Argument, Edit::Insert, Edit::Remove]),
    ];
    vec((0..6usize, edit), 0..8)
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(1000))]

    #[test]
    fn through_a_small_struct(start in containers(), edits in edits()) {
        check(&start, &edits, |spec: &mut SmallSpec| &mut spec.containers);
    }

    #[test]
    fn through_k8s_openapi(start in containers(), edits in edits()) {
        check(&start, &edits, |spec: &mut PodSpec| &mut spec.containers);
    }
}
