//! Parsers of short texts, in the host and the SDK.

use serde_json::{Value, json};
use wadmit_core::{guard::oracle::add, json::pointer, selector::Selector};
use wadmit_sdk::{Image, Pattern, Quantity};

use crate::patches::{guarded, request};

pub fn pointer(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let Some(segments) = pointer::segments(&text) else { return };
    let mut again = String::new();
    for segment in segments {
        assert!(pointer::index(&segment).is_none_or(|index| index.to_string() == segment));
        pointer::push(&mut again, &segment);
    }
    assert_eq!(again, text);
}

/// A request and a limit, apart by a space. The guard and the SDK rank them alike.
pub fn quantity(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (asked, limit) = text.split_once(' ').unwrap_or((&text, "1"));
    let [ours, bound] = [asked, limit].map(|text| text.parse::<Quantity>().ok());
    if let Some(quantity) = ours {
        assert_eq!(quantity.to_string().parse().ok(), Some(quantity));
    }
    let pod = request(&json!({"kind": "Pod", "spec": {}}), &Value::Null, "");
    let resources = json!({"requests": {"cpu": asked}, "limits": {"cpu": limit}});
    let accepted = guarded(&pod, &json!([add("/spec/resources", resources)]), &[]).is_some();
    if let (true, Some(asked), Some(limit)) = (accepted, ours, bound) {
        // The guard rounds to thousandths, as Kubernetes does for a pod.
        assert!(asked.as_f64() <= (limit.as_f64() + 0.001) * (1.0 + 1e-9));
    }
}

/// The host's form survives a round trip, and the SDK's selects the same labels.
pub fn selector(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let sdk = text.parse::<wadmit_sdk::Selector>();
    let Ok(host) = Selector::parse(&text) else { return };
    assert_eq!(Selector::parse(&host.to_string()).as_ref(), Ok(&host));
    let label =
        |key: &str| [("a", "b"), ("c", ""), ("n", "1")].iter().find(|l| l.0 == key).map(|l| l.1);
    if let Ok(sdk) = sdk {
        assert_eq!(sdk.matches_with(label), host.matches(label));
    }
}

/// A reference's full form names the same image.
pub fn image(input: &[u8]) {
    let Some(image) = Image::parse(&String::from_utf8_lossy(input)) else { return };
    let again = Image::parse(image.as_str()).expect("the full form is a reference");
    let parts =
        |image: &Image| json!([image.registry(), image.repository(), image.tag(), image.digest()]);
    assert_eq!(parts(&again), parts(&image));
    assert!(image.with_registry("m.io").starts_with("m.io/"));
}

/// A pattern and a text, on two lines. In a group, the pattern takes none of its shortcuts.
pub fn pattern(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (source, subject) = text.split_once('\n').unwrap_or((&text, "docker.io/a"));
    let Ok(pattern) = source.parse::<Pattern>() else { return };
    if let Ok(grouped) = format!("(?:{source})").parse::<Pattern>() {
        assert_eq!(pattern.is_match(subject), grouped.is_match(subject));
    }
}
