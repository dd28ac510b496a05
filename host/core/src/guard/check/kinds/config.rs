//! ConfigMaps and Secrets.

use crate::{
    guard::{
        check::{
            formats::{self, CONFIG_KEY},
            metadata::{FINALIZERS_HAVE_DOMAINS, NAMED_BY_SUBDOMAIN},
            place::Place,
            rule::{self, Rule::*, Rules},
            unchanged::FROZEN,
        },
        tree::Keyed,
    },
    json::{Document, Kind},
};

/// Of all values together, decoded.
const BYTES: usize = 1024 * 1024;

const ACCOUNT: &str = "kubernetes.io/service-account.name";

pub const CONFIG_MAP: Rules = &[
    Fields(&[
        ("metadata", &[NAMED_BY_SUBDOMAIN, FINALIZERS_HAVE_DOMAINS]),
        ("data", TEXTS),
        ("binaryData", BINARIES),
        ("immutable", IMMUTABLE),
    ]),
    Across(&["data", "binaryData"], config_map),
];

pub const SECRET: Rules = &[
    Fields(&[
        ("metadata", &[NAMED_BY_SUBDOMAIN, FINALIZERS_HAVE_DOMAINS]),
        ("type", &[Text, OnUpdate(&[Check(same_type)])]),
        ("data", BINARIES),
        ("stringData", TEXTS),
        ("immutable", IMMUTABLE),
    ]),
    Across(&["type", "data", "stringData", ACCOUNT], secret),
];

const TEXTS: Rules = &[Entries(&CONFIG_KEY, &[Text])];
const BINARIES: Rules = &[Entries(&CONFIG_KEY, &[Text, Check(base64)]), Check(stays_absent)];

const IMMUTABLE: Rules =
    &[Bool, Check(|it| it.require(it.bool() == Some(true) || !was_immutable(it), FROZEN))];

/// Each key's place and decoded value.
type Contents<'a> = Keyed<'a, (Place<'a>, Vec<u8>)>;

/// The maps that make up an object's contents, each with whether it is in base64. A later one
/// overrides an earlier one.
type Sources = &'static [(&'static str, bool)];

fn base64(value: Place<'_>) {
    if formats::base64(&value.text()).is_none() {
        value.refuse_decoding("it must be a string of padded base64");
    }
}

/// To the API server an empty map of binaries differs from none.
fn stays_absent(map: Place<'_>) {
    map.require(!was_immutable(map) || !map.is_set() || map.stored().is_some(), FROZEN);
}

fn was_immutable(place: Place<'_>) -> bool {
    place.request().old_object().and_then(|old| old.get("immutable")?.as_bool()) == Some(true)
}

fn read(object: Place<'_>, sources: Sources) -> Contents<'_> {
    let entries = sources.iter().flat_map(|&(map, is_base64)| {
        object.get(map).entries().map(move |(key, value)| {
            let text = value.text();
            let bytes =
                if is_base64 { formats::base64(&text) } else { Some(text.as_bytes().into()) };
            (key, (value, bytes.unwrap_or_default()))
        })
    });
    entries.collect()
}

/// Reads the contents, which an immutable object must keep.
fn contents(object: Place<'_>, sources: Sources) -> Contents<'_> {
    let now = read(object, sources);
    if was_immutable(object) {
        let old = read(object.as_stored(), sources);
        for (one, other) in [(&now, &old), (&old, &now)] {
            for (key, (value, bytes)) in one {
                value.require(other.get(key).is_some_and(|(_, other)| other == bytes), FROZEN);
            }
        }
    }
    now
}

fn fit(object: Place<'_>, contents: &[&Contents<'_>]) {
    let bytes = contents.iter().flat_map(|map| map.values()).map(|(_, bytes)| bytes.len());
    let fits = bytes.sum::<usize>() <= BYTES;
    object.get("data").require(fits, format_args!("the values may total {BYTES} bytes"));
}

fn config_map(object: Place<'_>) {
    let texts = contents(object, &[("data", false)]);
    let binaries = contents(object, &[("binaryData", true)]);
    for (key, (value, _)) in &binaries {
        value.require(!texts.contains_key(key), "a key cannot be in both data and binaryData");
    }
    fit(object, &[&texts, &binaries]);
}

fn same_type(kind: Place<'_>) {
    let old = kind.as_stored().text();
    let is_opaque = |name: &str| matches!(name, "" | "Opaque");
    kind.require(kind.text() == old || is_opaque(&kind.text()) && is_opaque(&old), FROZEN);
}

fn secret(object: Place<'_>) {
    let data = contents(object, &[("data", true), ("stringData", false)]);
    fit(object, &[&data]);

    let needs = |key, is_valid: fn(&[u8]) -> bool, what| {
        let holds = data.get(key).is_some_and(|(_, bytes)| is_valid(bytes));
        object
            .get("data")
            .get(key)
            .require(holds, format_args!("a Secret of this type needs {what}"));
    };
    match &*object.get("type").text() {
        "kubernetes.io/service-account-token" => {
            rule::apply(object.find("metadata/annotations").get(ACCOUNT), &[Required]);
        }
        "kubernetes.io/dockercfg" => needs(".dockercfg", is_json_map, "a JSON object here"),
        "kubernetes.io/dockerconfigjson" => {
            needs(".dockerconfigjson", is_json_map, "a JSON object here");
        }
        "kubernetes.io/basic-auth" if !data.contains_key("password") => {
            needs("username", |_| true, "a username or a password");
        }
        "kubernetes.io/ssh-auth" => needs("ssh-privatekey", |key| !key.is_empty(), "a value here"),
        "kubernetes.io/tls" => {
            needs("tls.crt", |_| true, "this key");
            needs("tls.key", |_| true, "this key");
        }
        _ => {}
    }
}

fn is_json_map(bytes: &[u8]) -> bool {
    let document = Document::parse(String::from_utf8_lossy(bytes));
    document.is_ok_and(|it| matches!(it.root().kind(), Kind::Map | Kind::Null))
}
