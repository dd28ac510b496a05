//! Which Kubernetes the API server is. Any authenticated user may ask.

use parking_lot::RwLock;
use serde_json::Value;

use super::reader::Reader;

const BODY_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct ServerVersion(RwLock<Option<u32>>);

impl ServerVersion {
    /// As in 1.x.
    pub fn minor(&self) -> Option<u32> {
        *self.0.read()
    }

    /// If there is no answer the last one stands, as it is a better guess than none.
    pub async fn refresh(&self, reader: &Reader) {
        let body = reader.get_within("/version", BODY_BYTES).await.ok();
        let info = body.and_then(|body| serde_json::from_slice(&body).ok());
        if let Some(minor) = info.as_ref().and_then(minor)
            && self.0.write().replace(minor) != Some(minor)
        {
            tracing::info!(
                kubernetes = format!("1.{minor}"),
                "patches are validated for this version"
            );
        }
    }
}

/// Vendors add suffixes, and some leave `minor` empty. A server that emulates an older version
/// validates as that one does.
fn minor(info: &Value) -> Option<u32> {
    let number = |text: &str| text.split(|char: char| !char.is_ascii_digit()).next()?.parse().ok();
    let field = |key: &str| number(info[key].as_str()?);
    let tagged = || number(info["gitVersion"].as_str()?.strip_prefix("v1.")?);
    field("emulationMinor").or_else(|| field("minor")).or_else(tagged)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn the_minor_version_is_read_however_a_vendor_writes_it() {
        for (info, minor) in [
            (json!({"major": "1", "minor": "34", "gitVersion": "v1.34.3"}), Some(34)),
            (json!({"major": "1", "minor": "30+", "gitVersion": "v1.30.4-gke.1"}), Some(30)),
            (json!({"major": "", "minor": "", "gitVersion": "v1.31.2-eks-7f9249a"}), Some(31)),
            (json!({"minor": "34", "emulationMinor": "32"}), Some(32)),
            (json!({"minor": "", "gitVersion": "v0.0.0-master+$Format:%H$"}), None),
            (json!([]), None),
        ] {
            assert_eq!(super::minor(&info), minor, "{info}");
        }
    }
}
