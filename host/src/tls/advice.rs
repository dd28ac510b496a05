//! What to do about a failed handshake. rustls names the fault, often by a bare identifier.

use std::{error::Error, io};

use rustls::{AlertDescription, CertificateError};

/// `None` unless `error` is a TLS error that a user can act on.
pub fn advice(mut error: &(dyn Error + 'static)) -> Option<&'static str> {
    // `source` passes over what an I/O error wraps.
    while let Some(inner) = error.downcast_ref().and_then(io::Error::get_ref) {
        error = inner;
    }
    match error.downcast_ref()? {
        rustls::Error::InvalidCertificate(fault) => for_certificate(fault),
        rustls::Error::AlertReceived(AlertDescription::HandshakeFailure) => Some(ALGORITHMS),
        _ => None,
    }
}

const ALGORITHMS: &str = "The server may be using a key or a signature that wadmit does not \
    support. Give it a certificate with an RSA key of at least 2048 bits, or a P-256, P-384 or \
    Ed25519 key, signed with SHA-256 or SHA-384";

fn for_certificate(fault: &CertificateError) -> Option<&'static str> {
    use CertificateError::*;
    Some(match fault {
        UnknownIssuer | BadSignature => {
            "No trusted certificate vouches for the server. Put its CA in the kubeconfig's \
             certificate-authority, or in a registry's caFile"
        }
        Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. } => {
            "Check this machine's clock, and if that is right, renew the server's certificate"
        }
        NotValidForName | NotValidForNameContext { .. } => {
            "Call the server by a name in its certificate's subjectAltName, or reissue the \
             certificate with this one. The common name does not count"
        }
        InvalidPurpose | InvalidPurposeContext { .. } => {
            "The certificate is not for a server. Reissue it with extendedKeyUsage=serverAuth"
        }
        UnsupportedSignatureAlgorithmContext { .. }
        | UnsupportedSignatureAlgorithmForPublicKeyContext { .. } => ALGORITHMS,
        Other(other) => match other.0.downcast_ref()? {
            webpki::Error::CaUsedAsEndEntity => {
                "The server's certificate is marked as a CA, so it must itself be trusted. Add it \
                 to the kubeconfig's certificate-authority or a registry's caFile, or reissue it \
                 with basicConstraints=CA:FALSE"
            }
            webpki::Error::UnsupportedCertVersion => {
                "The certificate is X.509 version 1, which works only as a kubeconfig's \
                 client-certificate. Reissue it as version 3, and with a subjectAltName if it is \
                 a server's"
            }
            webpki::Error::UnsupportedCriticalExtension => {
                "The certificate has a critical extension that wadmit does not know. Reissue it \
                 without that extension, or with it not marked critical"
            }
            _ => return None,
        },
        _ => return None,
    })
}
