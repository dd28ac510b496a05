//! Workloads that keep pods running.

use crate::guard::check::rule::Rules;

pub const DEPLOYMENT: Rules = &[];
pub const REPLICA_SET: Rules = &[];
pub const REPLICATION_CONTROLLER: Rules = &[];
pub const STATEFUL_SET: Rules = &[];
pub const DAEMON_SET: Rules = &[];
