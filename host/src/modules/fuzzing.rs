//! The fuzz targets for the names, logins and content of registries.

use base64::prelude::*;
use serde_json::{Value, json};
use wadmit_core::{config::ConfigVersion, oci::canonical_host};

use super::{layout, signature::Signature, tags::record::Record};
use crate::registry::{Manifest, Reference, login};

/// An image's parts mean the same in a URL, and are the SDK's.
pub fn reference(text: &str) {
    let parsed = Reference::parse(text);
    if let Some(image) = wadmit_sdk::Image::parse(text) {
        let Reference { host, repository, .. } = parsed.as_ref().unwrap();
        assert_eq!((host, &**repository), (&canonical_host(image.registry()), image.repository()));
    }
    let Ok(Reference { host, repository, version }) = parsed else { return };
    let path = format!("/v2/{repository}/manifests/{version}");
    if let Ok(url) = reqwest::Url::parse(&format!("https://{host}{path}")) {
        assert_eq!((url.username(), url.path()), ("", &*path));
    }
}

/// The input as a layer, a manifest, a Docker config, what was signed, and the record of tags.
pub fn registry(input: &[u8]) {
    let mut module = Vec::new();
    if let Ok(size) = layout::unpack(input, &mut module) {
        assert_eq!(size, module.len());
    }
    let Ok(value) = serde_json::from_slice::<Value>(input) else { return };
    match serde_json::from_slice(input) {
        Ok(Manifest::Image { layers, .. }) => _ = layout::layer(&layers),
        Ok(Manifest::Index { manifests, .. }) => _ = layout::entry(&manifests),
        Err(_) => {}
    }

    let (text, encoded) = (value.to_string(), BASE64_STANDARD.encode(input));
    let secret = json!({"data": {".dockerconfigjson": encoded}}).to_string();
    let names_host = text.contains('*') || text.to_ascii_lowercase().contains("r.example");
    assert!(login(&secret, "r.example", "team/a").is_err() || names_host);

    let bundle = json!({
        "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
        "verificationMaterial": {"publicKey": {"hint": "a"}},
        "dsseEnvelope": {
            "payloadType": "application/vnd.in-toto+json",
            "payload": encoded,
            "signatures": [{"sig": "YQ=="}],
        },
    });
    let legacy = Signature::Legacy { payload: text.clone(), annotations: value["layer"].clone() };
    for (signature, signed) in
        [(Signature::Bundle(bundle.to_string()), input), (legacy, text.as_bytes())]
    {
        assert!(signature.claim().is_none_or(|claim| claim.message.ends_with(signed)));
    }

    let (mut record, tag) = (Record::from_json(input), "oci://r.example/a:1".parse().unwrap());
    let config = ConfigVersion { file: "f".into(), sha256: "1".into() };
    record.set(&tag, &config, "digest");
    let record = Record::from_json(record.to_json().as_bytes());
    assert_eq!(record.find(&tag, &config).unwrap(), "digest");
}
