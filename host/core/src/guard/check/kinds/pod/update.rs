//! What an UPDATE may change in a pod.

use crate::guard::check::rule::Rules;

pub const POD: Rules = &[];
pub const EPHEMERAL_CONTAINERS: Rules = &[];
pub const RESIZE: Rules = &[];
