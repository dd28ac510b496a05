//! The fuzz target for what replicas keep in the cluster.

use k8s_openapi::api::core::v1::Secret;

use super::{certificate::stored::Stored, replicas::ReplicaReport};

/// The certificate's Secret or a replica's report reads back as it is written.
pub fn stored(input: &[u8]) {
    let read = |data: &_| Stored::read(data, "wadmit.wadmit.svc").ok().flatten();
    if let Ok(Secret { data: Some(mut data), .. }) = serde_json::from_slice(input)
        && let Some(stored) = read(&data)
    {
        stored.write(&mut data);
        assert!(read(&data) == Some(stored));
    }
    if let Ok(report) = serde_json::from_slice::<ReplicaReport>(input) {
        let written = serde_json::to_string(&report).unwrap();
        assert_eq!(report, serde_json::from_str(&written).unwrap());
    }
}
