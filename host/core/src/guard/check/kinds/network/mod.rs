//! Services, Ingresses and NetworkPolicies.

mod allocation;
mod ingress;
mod policy;
mod service;

pub use ingress::INGRESS;
pub use policy::NETWORK_POLICY;
pub use service::SERVICE;
