//! Where a pod may run.

use crate::guard::check::rule::Rules;

pub const SPEC: Rules = &[];
