//! The one choice of cryptography for every TLS server and client here.

use rustls::crypto::CryptoProvider;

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
