//! Pods and pod templates.

mod admission;
mod dns;
mod scheduling;
pub mod update;
mod volume;

use crate::guard::check::rule::Rules;

pub const POD: Rules = &[];
pub const TEMPLATE: Rules = &[];
pub const POD_TEMPLATE: Rules = &[];
