//! Where the API server is sent.

/// What the configurations are called, and how the API server reaches the host.
#[derive(Clone, Debug)]
pub struct Target {
    pub name: String,
    /// Of the Service and the host's pods.
    pub namespace: String,
    pub service: String,
    pub port: u16,
    /// In PEM.
    pub ca_bundle: Option<Vec<u8>>,
}
