//! Objects and patches from a seed.

use fastrand::Rng;

use super::*;

/// Few, so that they meet often. Some name items, some exclude each other, one needs escaping.
const KEYS: [&str; 10] =
    ["a", "b", "c", "a~/b", "", "key", "type", "value", "valueFrom", "finalizers"];

pub fn scalar(random: &mut Rng) -> Value {
    match random.u8(..8) {
        0 => random.bool().into(),
        1 => (i64::MAX - random.i64(0..2)).into(),
        2 | 3 => random.u8(..4).into(),
        _ => random.choice(["", "x", "y", "z", "<\"\n"]).into(),
    }
}

/// Anything at all.
pub fn wild(random: &mut Rng, depth: u8) -> Value {
    let count = random.usize(..4);
    match random.u8(..if depth == 0 { 3 } else { 9 }) {
        0 if random.bool() => Value::Null,
        0..3 => scalar(random),
        3 => (0..count).map(|_| scalar(random)).collect(),
        4 => (0..count).map(|_| wild(random, depth - 1)).collect(),
        5 => (0..count)
            .map(|_| json!({"name": scalar(random), "a": wild(random, depth - 1)}))
            .collect(),
        _ => (0..=count).map(|_| (random.choice(KEYS).unwrap(), wild(random, depth - 1))).collect(),
    }
}

/// A map in which every item of a list of maps has a name of its own, and nothing is null or empty.
pub fn tidy(random: &mut Rng, depth: u8) -> Value {
    let mut map = json!({"n": random.u8(..4)});
    for key in ["p", "q", "r"] {
        let count = random.usize(1..4);
        map[key] = match random.u8(..if depth == 0 { 2 } else { 5 }) {
            0 => continue,
            1 => (0..count).map(|_| random.u8(..4)).collect(),
            2 => tidy(random, depth - 1),
            _ => (0..count).map(|_| named(random, depth - 1)).collect(),
        };
    }
    map
}

pub fn named(random: &mut Rng, depth: u8) -> Value {
    let mut item = tidy(random, depth);
    item["name"] = format!("i{}", random.u64(..)).into();
    item
}

/// Any operation, which may not apply.
pub fn any_op(random: &mut Rng, object: &Value, at: &str) -> Option<Value> {
    let other = random.choice(pointers(object))?;
    let beneath = format!("{at}/{}", random.choice(["a", "0", "1", "-", "value", "01"])?);
    let to = if random.bool() { at } else { &beneath };
    Some(match random.u8(..8) {
        0 | 1 => remove(at),
        2 => shift(&other, to),
        3 => copy(&other, to),
        4 => replace(to, wild(random, 2)),
        5 => {
            json!({"op": "test", "path": at, "value": object.pointer(random.choice([at, &other])?)})
        }
        _ => add(to, wild(random, 2)),
    })
}
