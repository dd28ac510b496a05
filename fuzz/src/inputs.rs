//! A target's first inputs, and changes to an input that keep it JSON.

use std::{fs, path::Path};

use fastrand::Rng;
use serde_json::{Value, json};
use wadmit_core::yaml;

/// Each line of `seeds/NAME` is an input, with `⏎` for a line break, or one of these:
///
/// | Line | Inputs |
/// |---|---|
/// | `@reviews/pod-` | Each file in `host/tests/data` whose path starts so, and its content as JSON |
/// | `@refusal-cases.json#/cases` | Each item or member at that pointer in those files |
/// | `(module …)` | That module, assembled |
pub fn seeds(name: &str) -> Vec<Vec<u8>> {
    let (root, mut seeds) = (Path::new(env!("CARGO_MANIFEST_DIR")), Vec::new());
    for line in fs::read_to_string(root.join("seeds").join(name)).unwrap().lines() {
        let before = seeds.len();
        if let Some(line) = line.strip_prefix('@') {
            let (path, pointer) =
                line.split_once('#').map_or((line, None), |it| (it.0, Some(it.1)));
            let start = root.join("../host/tests/data").join(path).display().to_string();
            let files = fs::read_dir(start.rsplit_once('/').unwrap().0).unwrap();
            for file in files.map(|entry| entry.unwrap().path()) {
                if file.display().to_string().starts_with(&start) {
                    seeds.extend(from_file(fs::read(file).unwrap(), pointer));
                }
            }
        } else if line.starts_with("(module") {
            seeds.push(wat::parse_str(line).unwrap());
        } else {
            seeds.push(line.replace('⏎', "\n").into());
        }
        assert!(seeds.len() > before, "{line} gives no seeds");
    }
    seeds
}

fn from_file(bytes: Vec<u8>, pointer: Option<&str>) -> Vec<Vec<u8>> {
    let documents = Value::from_iter(yaml::parse(&bytes).into_iter().flatten().map(|it| it.value));
    let value = if documents[1].is_null() { &documents[0] } else { &documents };
    let Some(pointer) = pointer else { return vec![bytes, value.to_string().into()] };
    let text = |part: &Value| part.as_str().map_or_else(|| part.to_string(), Into::into).into();
    value.pointer(pointer).into_iter().flat_map(children).map(text).collect()
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let members = value.as_object().into_iter().flat_map(|map| map.values());
    members.chain(value.as_array().into_iter().flatten())
}

/// Changes one value in `input`, with `change_text` for a key or a string. `None` if the input is not
/// a list or a map, and at times even if it is: its bytes should then be changed.
pub fn mutate(input: &[u8], seed: u32, change_text: impl Fn(&str) -> String) -> Option<String> {
    let mut random = Rng::with_seed(seed.into());
    let mut root: Value = serde_json::from_slice(input).ok().filter(|_| random.u8(..4) > 0)?;
    children(&root).next()?;
    let donor = pick(&mut root, &mut random).clone();
    match (pick(&mut root, &mut random), random.u8(..8)) {
        (place, 0) => *place = donor,
        (Value::String(text), 2..) => *text = change_text(text),
        (Value::Array(items), 2..5) if !items.is_empty() => {
            items.push(items[random.usize(..items.len())].clone());
        }
        (Value::Array(items), 5..) if !items.is_empty() => {
            items.remove(random.usize(..items.len()));
        }
        (Value::Object(map), choice @ 2..) => {
            let key = random.choice(map.keys()).cloned().unwrap_or_default();
            match (choice, donor) {
                (2..4, _) => _ = map.remove(&key),
                (4..6, Value::Object(more)) => map.extend(more),
                (_, donor) => _ = map.insert(change_text(&key), donor),
            }
        }
        (place, _) => {
            let odd = json!([
                null,
                true,
                false,
                0,
                1,
                -1,
                0.5,
                65536,
                i32::MAX,
                i64::MAX,
                i64::MIN,
                u64::MAX,
                1e300,
                "",
                [],
                {}
            ]);
            *place = random.choice(odd.as_array()?)?.clone();
        }
    }
    Some(root.to_string())
}

/// Any value in `root`, each with the same chance.
fn pick<'a>(root: &'a mut Value, random: &mut Rng) -> &'a mut Value {
    fn size(value: &Value) -> usize {
        1 + children(value).map(size).sum::<usize>()
    }
    let (mut left, mut place) = (random.usize(..size(root)), root);
    while left > 0 {
        left -= 1;
        let holds =
            |child: &&mut Value| left.checked_sub(size(child)).map(|it| left = it).is_none();
        place = match place {
            Value::Array(items) => items.iter_mut().find(holds),
            other => other.as_object_mut().and_then(|map| map.values_mut().find(holds)),
        }
        .unwrap();
    }
    place
}
