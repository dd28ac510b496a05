//! The image and the chart on real kubelets. `docs/nodes.md` describes the cluster and the results.

mod changes;
mod cluster;
mod image;
mod install;
mod memory;
mod outages;
mod release;
mod timings;
mod traffic;
