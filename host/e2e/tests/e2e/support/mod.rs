//! The harness, with a real control plane and the chart added.
//!
//! # Through the API server
//!
//! ```text
//! let cluster = Cluster::shared().await;
//! let ns = cluster.namespace().await;
//! let host = Host::with(config).kubeconfig(&cluster.kubeconfig()).start().await;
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

mod chart;
mod cluster;
mod namespace;
mod proxy;
mod publisher;
mod register;
pub mod registry_server;

pub use chart::{Release, helm};
pub use cluster::{Cluster, ClusterBuilder};
pub use namespace::Namespace;
pub use proxy::Proxy;
pub use publisher::Publisher;
pub use register::Registration;
pub use wadmit_harness::*;
