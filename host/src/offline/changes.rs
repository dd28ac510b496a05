//! What changed between two objects, as a map from JSON pointers to new values.

use serde_json::{Map, Value};
use wadmit_core::json::pointer;

/// The changes that [`apply`] needs to turn `before` into `after`. A removed key is null.
pub fn between(before: &Value, after: &Value) -> Map<String, Value> {
    let mut changes = Map::new();
    collect(before, after, "", &mut changes);
    changes
}

fn collect(before: &Value, after: &Value, path: &str, changes: &mut Map<String, Value>) {
    let beneath = |segment: &str| {
        let mut path = path.to_owned();
        pointer::push(&mut path, segment);
        path
    };
    match (before, after) {
        _ if before == after => {}
        (Value::Object(old), Value::Object(new)) => {
            for key in new.keys().chain(old.keys().filter(|key| !new.contains_key(*key))) {
                collect(&before[key], &after[key], &beneath(key), changes);
            }
        }
        // A list whose items moved is shown whole, not as edits to each of them.
        (Value::Array(old), Value::Array(new))
            if old.len() <= new.len()
                && old.iter().zip(new).all(|(a, b)| a["name"] == b["name"]) =>
        {
            for (index, item) in new.iter().enumerate() {
                collect(&before[index], item, &beneath(&index.to_string()), changes);
            }
        }
        _ => _ = changes.insert(path.to_owned(), after.clone()),
    }
}

/// `object` with each pointer set to its value, or the first pointer that cannot be.
///
/// Missing maps are made, the index after a list's last item or `-` appends, and null removes a key.
pub fn apply(mut object: Value, changes: &Map<String, Value>) -> Result<Value, &str> {
    for (path, value) in changes {
        set(&mut object, path, value).ok_or(path.as_str())?;
    }
    Ok(object)
}

fn set(mut place: &mut Value, path: &str, value: &Value) -> Option<()> {
    let mut segments = pointer::segments(path)?.peekable();
    while let Some(segment) = segments.next() {
        if place.is_null() {
            let is_list = segment == "-" || segment == "0";
            *place = if is_list { Value::Array(Vec::new()) } else { Map::new().into() };
        }
        place = match place {
            Value::Object(map) => {
                if value.is_null() && segments.peek().is_none() {
                    map.shift_remove(&*segment);
                    return Some(());
                }
                map.entry(segment).or_insert(Value::Null)
            }
            Value::Array(items) => {
                let index = if segment == "-" { items.len() } else { pointer::index(&segment)? };
                if index == items.len() {
                    items.push(Value::Null);
                }
                items.get_mut(index)?
            }
            _ => return None,
        };
    }
    *place = value.clone();
    Some(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn changes_are_the_fewest_that_give_the_new_object() {
        let before = json!({"a/b": 1, "gone": 2, "c": [{"name": "x"}], "i": [{"name": "x"}]});
        let after = json!({
            "a/b": 2, "new": {"k": 1},
            "c": [{"name": "x", "v": 1}, {"name": "y"}],
            "i": [{"name": "first"}, {"name": "x"}],
        });
        let changes = between(&before, &after);
        let expected = json!({
            "/a~1b": 2, "/new": {"k": 1}, "/gone": null,
            "/c/0/v": 1, "/c/1": {"name": "y"}, "/i": after["i"],
        });
        assert_eq!(Value::from(changes.clone()), expected);
        assert_eq!(apply(before, &changes), Ok(after));
    }

    #[test]
    fn a_change_makes_its_parents_but_leaves_no_gap_in_a_list() {
        let change = |path: &str| Map::from_iter([(path.to_owned(), json!(1))]);
        assert_eq!(apply(json!({}), &change("/a/b/-")), Ok(json!({"a": {"b": [1]}})));
        assert_eq!(apply(json!({"a": []}), &change("/a/1")), Err("/a/1"));
    }
}
