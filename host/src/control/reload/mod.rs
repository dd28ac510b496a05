//! Changing what is served while it is being served.
//!
//! Webhooks and certificates have a task each, so that a slow compilation holds up no certificate.
//! Both prepare everything aside and then swap one pointer; neither can make a request wait.

mod borrowing;
mod certificate;
mod context;
mod outcomes;
mod retained;
mod rollout;
pub mod start;
mod teams;
mod tls;
mod trigger;
mod versions;
mod watcher;
mod webhooks;

pub use certificate::{CertificateReloader, CertificateSource};
pub use context::ReloadContext;
pub use outcomes::Outcomes;
pub use teams::Teams;
pub use trigger::Trigger;
pub use webhooks::WebhookReloader;
