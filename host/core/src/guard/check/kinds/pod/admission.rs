//! What built-in admission derives from a new pod, and then checks.

use crate::guard::check::rule::Rules;

pub const POD: Rules = &[];
