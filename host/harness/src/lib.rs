//! What `host/tests` and `host/e2e` share: real `wadmit` processes, real TLS and real modules.
//!
//! Tools are found and modules built on first use, so a plain `cargo test` works. Every helper
//! panics with what it saw, and every wait polls up to [`PATIENCE`].
//!
//! # A host alone
//!
//! ```text
//! let patch = json!([{"op": "add", "path": "/metadata/labels", "value": {"a": "b"}}]);
//! let host = Host::with(config([webhook("/p", [scripted(json!({"patch": patch}))])])).start().await;
//! let reply = host.admit("/p", &Review::create(pod("web"))).await;
//! assert_eq!(reply.object()["metadata"]["labels"]["a"], "b");
//! host.wait_for_log("listening").await;
//! host.metrics().await.sum("wadmit_decisions_total", &[("plugin", "scripted")]);
//! ```
//!
//! A config is JSON or YAML text. `scripted.wasm` (see `host/tests/guests/scripted` for its script) and
//! the bundled plugins are put beside it when it names them; add others with `.file(name, wat(…))`.
//!
//! # Commands
//!
//! ```text
//! let site = Site::new(config);
//! site.wadmit(["check", "--config", "config.yaml"]).run().exits(0);
//! ```
//!
//! A [`Cmd`] blocks with `.run()`, or is awaited.

mod binary;
pub mod collector;
mod command;
pub mod conditions;
pub mod docs;
mod host;
pub mod lookups;
mod metrics;
pub mod mock;
mod objects;
pub mod oci;
pub mod parrot;
mod pki;
mod process;
pub mod registry;
mod review;
pub mod sigstore;
mod site;
pub mod stamping;
mod tools;
mod wait;

pub use binary::binary;
pub use command::{Cmd, Output, wadmit};
pub use host::{Host, HostBuilder, Http, SERVICES};
pub use metrics::{Metrics, Sample};
pub use objects::{
    config, config_map, crd, merged, module, node, on_everything, pod, rule, scripted, unique,
    webhook, with_script, workloads,
};
pub use pki::{Authority, KeyAndCert, handshake, install_crypto};
pub use process::Process;
pub use review::{Reply, Review};
pub use site::Site;
pub use tools::{blocks, documented, fenced, guest, plugin, policy, repo, tool, tool_path, wat};
pub use wait::{PATIENCE, eventually};
