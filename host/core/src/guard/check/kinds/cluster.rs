//! Namespaces, Nodes and ServiceAccounts.

use crate::guard::check::rule::Rules;

pub const NAMESPACE: Rules = &[];
pub const NODE: Rules = &[];
pub const SERVICE_ACCOUNT: Rules = &[];
