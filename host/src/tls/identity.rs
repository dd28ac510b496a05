//! A client's own certificate. Only the server judges it, so it may be of any X.509 version:
//! `openssl x509 -req` long made version 1, which rustls will not even read.

use rustls::{
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::CertifiedKey,
};

#[derive(Debug, thiserror::Error)]
pub enum IdentityError {
    #[error("the client certificate is not an X.509 certificate in PEM")]
    Certificate,
    #[error("the client key is not an unencrypted private key in PEM; `openssl pkey` decrypts one")]
    Key,
    #[error(
        "the client key is of a kind that wadmit cannot sign with. Get a certificate for an RSA key \
         of 2048 to 4096 bits, or a P-256, P-384 or Ed25519 key, or use a token"
    )]
    Algorithm,
    #[error("the client key does not belong to the client certificate")]
    Mismatch,
}

/// From PEM. No error quotes the key.
pub fn client_identity(certificate: &[u8], key: &[u8]) -> Result<CertifiedKey, IdentityError> {
    let chain = CertificateDer::pem_slice_iter(certificate).collect::<Result<Vec<_>, _>>();
    let chain = chain.unwrap_or_default();
    let leaf = chain.first().and_then(|der| x509_parser::parse_x509_certificate(der).ok());
    let (_, leaf) = leaf.ok_or(IdentityError::Certificate)?;
    let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| IdentityError::Key)?;
    let key = crate::crypto::provider().key_provider.load_private_key(key);
    let key = key.map_err(|_| IdentityError::Algorithm)?;
    if key.public_key().is_some_and(|public| public[..] != *leaf.public_key().raw) {
        return Err(IdentityError::Mismatch);
    }
    Ok(CertifiedKey::new(chain.clone(), key))
}
