//! The one choice of cryptography for every TLS server and client here, and digests.

use rustls::crypto::CryptoProvider;
use sha2::{Digest, Sha256};

/// `ring`, which builds with nothing but a C compiler.
#[expect(deprecated, reason = "ring has no post-quantum key exchange; docs/security.md says so")]
pub fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Makes it the process's default, which is where the HTTP clients look.
pub fn install() {
    // Fails only if it is installed already.
    let _ = provider().install_default();
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// In hex.
pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}
