//! PersistentVolumeClaims.

use crate::guard::check::rule::Rules;

pub const CLAIM: Rules = &[];
pub const SPEC: Rules = &[];
