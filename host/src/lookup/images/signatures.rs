//! Whether an image has the signatures that a query asks for.

use std::sync::Arc;

use serde_json::json;
use wadmit_core::lookup::{LookupResult, Miss, Signers, malformed};

use crate::{
    modules::signature::{Refusal, Root, Trust, find},
    registry::{Reference, RegistryError, Session, digest_of},
};

/// One for each signer, in their order.
pub(super) fn trusts(wanted: &Signers, root: Option<&Root>) -> LookupResult<Vec<Trust>> {
    let trusts = wanted.signers.iter().map(|it| Trust::of(it, &wanted.annotations, root));
    trusts.collect::<Result<_, _>>().map_err(malformed)
}

/// The digest that all have signed. A lack of a signature is an error, so that no guest which reads
/// only half of the answer takes it for trust.
pub(super) async fn verify(
    mut session: Session,
    reference: &Reference,
    trusts: &[Trust],
) -> Result<LookupResult<Arc<str>>, RegistryError> {
    let digest = match reference.digest() {
        Some(digest) => digest.to_owned(),
        None => digest_of(session.manifest(&reference.version).await?.1.as_bytes()),
    };
    for (number, trust) in (1..).zip(trusts) {
        let why = match find(&mut session, &digest, trust).await? {
            Ok(_) => continue,
            Err(Refusal::OtherKey) => "it is signed by someone else, with another key".into(),
            Err(Refusal::OtherModule(other)) => format!("it carries the signature of {other}"),
            Err(refusal) => refusal.to_string(),
        };
        let message = format!("the image lacks the signature of signer {number}: {why:.1000}");
        return Ok(Err(Miss::NotFound.because(message)));
    }
    Ok(Ok(json!({"digest": digest}).to_string().into()))
}
