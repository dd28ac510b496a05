//! A plugin's decision.

use crate::Error;

/// What a plugin returns: a [`Verdict`], or why it could not reach one.
///
/// ```
/// # use wadmit_sdk::*;
/// fn admit(request: &Request, _: &NoSettings) -> Result {
///     let limit: u32 = request.object().label("limit").ok_or("no limit label")?.parse()?;
///     if limit > 10 { deny("the limit is at most 10") } else { allow() }
/// }
/// ```
pub type Result<T = Verdict, E = Error> = std::result::Result<T, E>;

/// A decision, made by [`allow`] or [`deny`].
///
/// ```
/// # use wadmit_sdk::*;
/// let verdict: Verdict = allow()?;
/// assert_ne!(verdict, deny("no")?);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub(crate) denial: Option<(u16, String)>,
}

/// Admits the object, with the edits made to it.
///
/// ```
/// # use wadmit_sdk::{*, testing::Test};
/// assert!(Test::create(json!({})).run(|_, _: &NoSettings| allow()).allowed());
/// ```
pub fn allow() -> Result {
    Ok(Verdict { denial: None })
}

/// Refuses the request with a message for whoever sent it. Edits are discarded.
///
/// ```
/// # use wadmit_sdk::{*, testing::Test};
/// let outcome = Test::create(json!({})).run(|_, _: &NoSettings| deny("not today"));
/// assert_eq!(outcome.denial(), Some("not today"));
/// ```
pub fn deny(message: impl Into<String>) -> Result {
    deny_with_code(403, message)
}

/// Like [`deny`], with an HTTP status other than 403.
///
/// ```
/// # use wadmit_sdk::{*, testing::Test};
/// let outcome = Test::create(json!({})).run(|_, _: &NoSettings| deny_with_code(422, "bad"));
/// assert_eq!(outcome.answer(), r#"{"allowed":false,"code":422,"message":"bad"}"#);
/// ```
pub fn deny_with_code(code: u16, message: impl Into<String>) -> Result {
    Ok(Verdict { denial: Some((code, message.into())) })
}
