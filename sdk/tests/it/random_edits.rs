//! Any edits give a patch that has exactly their effect.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use wadmit_sdk::{Field, Result, Value, json};

use crate::{count, edited, patch};

const KEYS: &[&str] = &["a", "name", "x/~y", "é\"\\", ""];

fn value() -> impl Strategy<Value = Value> {
    // The long string makes its parents too large to be copied at a glance.
    let leaves = vec![
        json!(1),
        json!(-2.5),
        json!(true),
        json!("null"),
        json!("]}\\\",:"),
        json!("x".repeat(300)),
    ];
    select(leaves).prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..5).prop_map(Value::from),
            btree_map(select(KEYS), inner, 0..4).prop_map(|map| json!(map)),
        ]
    })
}

#[derive(Clone, Debug)]
enum Edit {
    Set(Value),
    Insert(usize, Value),
    Remove,
    Read,
}

fn edit() -> impl Strategy<Value = Edit> {
    prop_oneof![
        value().prop_map(Edit::Set),
        (0..5usize, value()).prop_map(|(at, value)| Edit::Insert(at, value)),
        Just(Edit::Remove),
        Just(Edit::Read),
    ]
}

/// Follows `route` down both a field and the value that models it, and edits both where it ends.
fn apply(field: Field, model: &mut Value, route: &[usize], edit: &Edit) -> Result<()> {
    match (&mut *model, route, edit) {
        (Value::Object(map), [turn], Edit::Remove) => {
            map.remove(KEYS[*turn]);
            field.get(KEYS[*turn]).remove()
        }
        (Value::Array(items), [turn], Edit::Remove) if *turn < items.len() => {
            items.remove(*turn);
            field.get(*turn).remove()
        }
        (Value::Object(map), [turn, rest @ ..], _) if map.contains_key(KEYS[*turn]) => {
            apply(field.get(KEYS[*turn]), &mut map[KEYS[*turn]], rest, edit)
        }
        (Value::Object(_) | Value::Null, [turn, rest @ ..], Edit::Set(_)) => {
            apply(field.get(KEYS[*turn]), &mut model[KEYS[*turn]], rest, edit)
        }
        (Value::Array(items), [turn, rest @ ..], _) if *turn < items.len() => {
            apply(field.get(*turn), &mut items[*turn], rest, edit)
        }
        (Value::Array(items), _, Edit::Insert(at, value)) => {
            items.insert(items.len().min(*at), value.clone());
            field.insert(*at, value).map(drop)
        }
        (_, _, Edit::Set(value)) => {
            *model = value.clone();
            field.set(value)
        }
        _ => {
            assert_eq!(field.read::<Value>()?, *model);
            Ok(())
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(1000))]

    #[test]
    fn a_run_of_edits_matches_a_model(start in value(), edits in vec((vec(0..KEYS.len(), 0..4), edit()), 1..8)) {
        let mut model = start.clone();
        let (_, object) = edited(&json!({ "spec": start }), |object| {
            edits.iter().try_for_each(|(route, edit)| apply(object.get("spec"), &mut model, route, edit))
        });
        prop_assert_eq!(&object["spec"], &model);
    }

    #[test]
    fn a_typed_edit_that_sees_everything_gives_what_it_was_told(start in value(), end in value()) {
        let (_, object) = edited(&json!({ "spec": start }), |object| object.edit(|all: &mut Value| all["spec"] = end.clone()));
        prop_assert_eq!(&object["spec"], &end);
    }

    #[test]
    fn any_list_of_arguments_replaces_any_other_in_one_op(old in vec("-[a-f]", 12), new in vec("-[a-f]", 45)) {
        let ops = patch(json!({ "args": old }), |container| container.get("args").set(&new));
        prop_assert_eq!(ops, json!([{"op": "replace", "path": "/args", "value": new}]));
    }

    #[test]
    fn lists_of_any_length_are_reordered_without_a_removal(order in (0..70usize).prop_flat_map(|n| Just(Vec::from_iter(0..n)).prop_shuffle())) {
        let item = |n: usize| json!({"name": n.to_string(), "value": "v"});
        let (old, new): (Value, Value) = ((0..order.len()).map(item).collect(), order.into_iter().map(item).collect());
        let (ops, object) = edited(&json!({ "env": old }), |container| {
            assert_eq!(container.get("env").items().len(), old.as_array().unwrap().len());
            container.get("env").set(&new)
        });
        prop_assert_eq!(&object["env"], &new);
        prop_assert_eq!(count(&ops, "move"), ops.as_array().unwrap().len());
    }
}
