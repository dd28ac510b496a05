//! Parsers of short texts, in the host and the SDK.

use std::{collections::BTreeSet, path::Path, sync::LazyLock};

use serde_json::{Value, json};
use wadmit_core::{
    config, expr::syntax, guard::oracle::add, json::pointer, oci::ModuleReference, schema::Schema,
    selector::Selector, validate, yaml::Document,
};
use wadmit_sdk::{Image, Quantity};

use crate::patches::{guarded, is_accepted, request, with_spec};

/// A text in each format of the config and of a custom resource, as a schedule and as a pointer.
pub fn formats(input: &[u8]) {
    static OF_CONFIG: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
        let schema = config::SCHEMA.to_string();
        let parts = schema.split(r#""format":""#).skip(1);
        parts.filter_map(|rest| Some(rest.split_once('"')?.0.into())).collect()
    });
    static OF_RESOURCE: LazyLock<Schema> = LazyLock::new(|| {
        let names = "date date-time duration byte uri email hostname ipv4 ipv6 cidr mac uuid4";
        let each = names.split(' ').map(|name| (name, json!({"type": "string", "format": name})));
        with_spec(&json!({"type": "object", "properties": Value::from_iter(each)}))
    });
    let text = String::from_utf8_lossy(input);
    for format in &*OF_CONFIG {
        let read = |value: Value| {
            let (document, schema) =
                (Document { value, ..Document::default() }, json!({"format": format}));
            validate::read::<Value>(&document, Path::new(""), &schema, |_, _| ()).ok()
        };
        // What a format makes of a text is itself in that format.
        if let Some(value) = read(json!(text)).filter(Value::is_string) {
            assert_eq!(read(value.clone()), Some(value), "{format}");
        }
    }
    let has_format = |name: &str| is_accepted(&OF_RESOURCE, &json!({name: text}), &Value::Null);
    let others = "date duration byte uri email hostname ipv4 ipv6 cidr mac uuid4".split(' ');
    is_accepted(&OF_RESOURCE, &others.map(|name| (name, &*text)).collect(), &Value::Null);
    assert!(has_format("date-time") || syntax::time(&text).is_none());

    let job = json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "a"}, "spec": {"schedule": "@daily"}});
    let job = request(&job, &Value::Null, "");
    let can_set = |path, text: &str| guarded(&job, &json!([add(path, text.into())]), &[]).is_some();
    _ = (can_set("/spec/schedule", &text), can_set("/spec/timeZone", &text));
    assert!(
        syntax::duration(&text).is_none() || can_set("/spec/schedule", &format!("@every {text}"))
    );

    let Some(segments) = pointer::segments(&text) else { return };
    let mut again = String::new();
    for segment in segments {
        assert!(pointer::index(&segment).is_none_or(|index| index.to_string() == segment));
        pointer::push(&mut again, &segment);
    }
    assert_eq!(again, text);
}

/// A request and a limit, apart by a space. The guard, CEL and the SDK rank them alike.
pub fn quantity(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (asked, limit) = text.split_once(' ').unwrap_or((&text, "1"));
    let [ours, bound] = [asked, limit].map(|text| text.parse::<Quantity>().ok());
    if let Some(quantity) = ours {
        assert_eq!(quantity.to_string().parse().ok(), Some(quantity));
    }
    if let Some(billionths) = syntax::quantity(asked) {
        let (cel, sdk) = (billionths as f64 / 1e9, ours.unwrap().as_f64());
        assert!((cel - sdk).abs() <= cel.abs() * 1e-9, "{cel} {sdk}");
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
    let text = String::from_utf8_lossy(input);
    wadmit::fuzzing::reference(&text);
    if let Ok(module) = format!("oci://{text}").parse::<ModuleReference>() {
        assert_eq!(module.to_string().parse().ok(), Some(module));
    }
    let Some(image) = Image::parse(&text) else { return };
    let again = Image::parse(image.as_str()).expect("the full form is a reference");
    let parts =
        |image: &Image| json!([image.registry(), image.repository(), image.tag(), image.digest()]);
    assert_eq!(parts(&again), parts(&image));
    assert!(image.with_registry("m.io").starts_with("m.io/"));
}
