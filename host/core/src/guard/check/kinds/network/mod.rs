//! Services, Ingresses and NetworkPolicies.

use crate::guard::check::rule::Rules;

pub const SERVICE: Rules = &[];
pub const INGRESS: Rules = &[];
pub const NETWORK_POLICY: Rules = &[];
