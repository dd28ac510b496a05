//! The one choice of cryptography for every TLS server and client here.

/// Makes `ring` the process's provider. It builds with nothing but a C compiler.
#[expect(deprecated, reason = "ring has no post-quantum key exchange; docs/security.md says so")]
pub fn install() {
    // Fails only if it is installed already.
    let _ = rustls::crypto::ring::default_provider().install_default();
}
