//! The SDK's reading of JSON text, which the host has already found valid.

use serde_json::Value;
use wadmit_sdk::text;

/// It finds the same parts as serde does, however the text is spaced.
pub fn json(input: &[u8]) {
    let Ok(value) = serde_json::from_slice::<Value>(input) else { return };
    let (compact, pretty) = (value.to_string(), format!("{value:#}"));
    assert!(text::same(&compact, &pretty));
    // Keys may repeat in the input itself, so only its survival is checked.
    if let Ok(written) = str::from_utf8(input.trim_ascii()) {
        text::same(written, &compact);
        text::under(written, ["a", "b"].into_iter());
    }
    for json in [compact, pretty] {
        agrees(&json, &value);
        serde_json::from_str::<Value>(&text::without_nulls(json)).expect("it is still JSON");
    }
}

fn agrees(json: &str, value: &Value) {
    assert_eq!(&serde_json::from_str::<Value>(json).expect("a part is JSON"), value);
    assert_eq!(text::items(json).count(), value.as_array().map_or(0, Vec::len));
    assert_eq!(text::members(json).count(), value.as_object().map_or(0, |map| map.len()));
    text::items(json).enumerate().for_each(|(index, item)| agrees(item, &value[index]));
    for (key, member) in text::members(json) {
        assert_eq!(text::under(json, [&*key].into_iter()), Some(member));
        agrees(member, &value[&*key]);
    }
}
