//! PodDisruptionBudgets.

use crate::guard::check::rule::Rules;

pub const BUDGET: Rules = &[];
