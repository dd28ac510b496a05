//! `ring` as the cryptography of the Sigstore crates, whose own choice needs CMake to build.

use std::cell::RefCell;

use ring::{
    digest::{self, Context},
    signature::{self, UnparsedPublicKey, VerificationAlgorithm},
};
use sigstore_verify::{
    crypto::{CryptoProvider, Error, HashContext, Result, SigningScheme, install_default_provider},
    types::HashAlgorithm,
};

pub(super) const SCHEMES: [(SigningScheme, &dyn VerificationAlgorithm); 11] = [
    (SigningScheme::EcdsaP256Sha256, &signature::ECDSA_P256_SHA256_ASN1),
    (SigningScheme::EcdsaP256Sha384, &signature::ECDSA_P256_SHA384_ASN1),
    (SigningScheme::EcdsaP384Sha256, &signature::ECDSA_P384_SHA256_ASN1),
    (SigningScheme::EcdsaP384Sha384, &signature::ECDSA_P384_SHA384_ASN1),
    (SigningScheme::Ed25519, &signature::ED25519),
    (SigningScheme::RsaPkcs1Sha256, &signature::RSA_PKCS1_2048_8192_SHA256),
    (SigningScheme::RsaPkcs1Sha384, &signature::RSA_PKCS1_2048_8192_SHA384),
    (SigningScheme::RsaPkcs1Sha512, &signature::RSA_PKCS1_2048_8192_SHA512),
    (SigningScheme::RsaPssSha256, &signature::RSA_PSS_2048_8192_SHA256),
    (SigningScheme::RsaPssSha384, &signature::RSA_PSS_2048_8192_SHA384),
    (SigningScheme::RsaPssSha512, &signature::RSA_PSS_2048_8192_SHA512),
];

thread_local! {
    static MESSAGE: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn install() {
    // Fails only if it is installed already.
    _ = install_default_provider(&Ring);
}

/// Lets `verify` check a signature over the digest of `message`.
///
/// The crates ask for that with the digest alone, and ring verifies only whole messages.
pub(super) fn knowing<T>(message: &[u8], verify: impl FnOnce() -> T) -> T {
    MESSAGE.set(message.into());
    let verified = verify();
    MESSAGE.take();
    verified
}

#[derive(Debug)]
struct Ring;

struct Hash(Context);

impl HashContext for Hash {
    fn update(&mut self, data: &[u8]) {
        self.0.update(data);
    }

    fn finalize(self: Box<Self>) -> Vec<u8> {
        self.0.finish().as_ref().into()
    }
}

impl CryptoProvider for Ring {
    fn hash(&self, algorithm: HashAlgorithm) -> Result<Box<dyn HashContext>> {
        Ok(Box::new(Hash(Context::new(match algorithm {
            HashAlgorithm::Sha2256 => &digest::SHA256,
            HashAlgorithm::Sha2384 => &digest::SHA384,
            HashAlgorithm::Sha2512 => &digest::SHA512,
            other => return Err(Error::UnsupportedAlgorithm(other.to_string())),
        }))))
    }

    fn verify_raw(
        &self,
        scheme: SigningScheme,
        key: &[u8],
        data: &[u8],
        signature: &[u8],
    ) -> Result<()> {
        let found = SCHEMES.iter().find(|(known, _)| *known == scheme);
        let (_, algorithm) =
            found.ok_or_else(|| Error::UnsupportedAlgorithm(scheme.name().into()))?;
        let verified = UnparsedPublicKey::new(*algorithm, key).verify(data, signature);
        verified.map_err(|_| Error::SignatureInvalid { scheme })
    }

    fn verify_prehashed(
        &self,
        scheme: SigningScheme,
        key: &[u8],
        digest: &[u8],
        signature: &[u8],
    ) -> Result<()> {
        let invalid = || Error::SignatureInvalid { scheme };
        let mut hash = self.hash(scheme.hash_algorithm().ok_or_else(invalid)?)?;
        MESSAGE.with_borrow(|message| {
            hash.update(message);
            if hash.finalize() != digest {
                return Err(invalid());
            }
            self.verify_raw(scheme, key, message, signature)
        })
    }
}
