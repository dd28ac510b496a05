//! The harness: real `wadmit` processes, real TLS, real modules and a real control plane.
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
//! A config is JSON or YAML text. `scripted.wasm` (see `tests/guests/scripted` for its script) and
//! the bundled plugins are put beside it when it names them; add others with `.file(name, wat(…))`.
//!
//! # Through the API server
//!
//! ```text
//! let cluster = Cluster::shared().await;
//! let ns = cluster.namespace().await;
//! let host = Host::with(config).cluster(cluster).start().await;
//! let _registered = ns.register(&host).await; // for this namespace only, until dropped
//! let created = ns.create(&pod("web")).await.ok();
//! assert_eq!(created.json()["spec"]["containers"][0]["image"], "…");
//! assert!(created.stderr.contains("Warning"));
//! ```
//!
//! The shared cluster runs controllers and serves every test at once: give cluster-scoped objects
//! [`unique`] names and register for them with [`Cluster::register_labelled`]. Take a
//! [`Cluster::private`] only to stop its API server or to register cluster-wide.
//!
//! # The chart
//!
//! ```text
//! let release = Release::install(&ns, "wadmit", json!({"config": config})).await;
//! release.upload("scripted.wasm", &guest("scripted")).await;
//! let replica = release.replica("wadmit-0").await.start().await;
//! release.upgrade(values).await;
//! release.sync_volumes(&replica.site).await;
//! ```
//!
//! # Commands
//!
//! ```text
//! let site = Site::new(config);
//! site.wadmit(["check", "--config", "config.yaml"]).run().exits(0);
//! ```
//!
//! A [`Cmd`] blocks with `.run()`, or is awaited.

mod chart;
mod cluster;
mod command;
mod host;
mod metrics;
mod namespace;
mod objects;
mod pki;
mod process;
mod proxy;
mod register;
mod review;
mod site;
mod tools;
mod wait;

pub use chart::{Release, helm};
pub use cluster::{Cluster, ClusterBuilder};
pub use command::{Cmd, Output, wadmit};
pub use host::{Host, HostBuilder, Http};
pub use metrics::{Metrics, Sample};
pub use namespace::Namespace;
pub use objects::{config, crd, merged, node, pod, rule, scripted, unique, webhook, with_script};
pub use pki::{Authority, KeyAndCert};
pub use process::Process;
pub use proxy::Proxy;
pub use register::Registration;
pub use review::{Reply, Review};
pub use site::Site;
pub use tools::{blocks, documented, fenced, guest, plugin, policy, repo, tool, tool_path, wat};
pub use wait::{PATIENCE, eventually};
