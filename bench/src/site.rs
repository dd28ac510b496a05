//! A scratch folder with a certificate, configs and objects.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use serde_json::Value;
use tokio_rustls::TlsConnector;

pub struct Site {
    pub folder: PathBuf,
    /// Trusts `tls.crt`.
    pub tls: TlsConnector,
}

/// A path in the repository.
pub fn repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}

impl Site {
    pub fn new() -> anyhow::Result<Self> {
        let folder = repo("target/bench");
        fs::create_dir_all(&folder)?;
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
        let cert = rcgen::CertificateParams::new(["localhost".to_owned()])?.self_signed(&key)?;
        fs::write(folder.join("tls.crt"), cert.pem())?;
        fs::write(folder.join("tls.key"), key.serialize_pem())?;
        let mut roots = rustls::RootCertStore::empty();
        roots.add(cert.der().clone())?;
        // As the API server does. rustls would offer P-384 first, which takes 1.6 ms at each end.
        let mut provider = wadmit::crypto::provider();
        provider.kx_groups.retain(|group| group.name() == rustls::NamedGroup::X25519);
        let config = rustls::ClientConfig::builder_with_provider(Arc::new(provider));
        let config = config.with_safe_default_protocol_versions()?.with_root_certificates(roots);
        Ok(Self { folder, tls: Arc::new(config.with_no_client_auth()).into() })
    }

    /// With no environment, no server finds the developer's cluster.
    pub fn command(&self, program: PathBuf) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env_clear().env("HOME", &self.folder);
        command
    }

    pub fn write(&self, name: &str, value: &Value) -> anyhow::Result<()> {
        Ok(fs::write(self.folder.join(name), value.to_string())?)
    }
}
