//! HorizontalPodAutoscalers.

use crate::guard::check::rule::Rules;

pub const AUTOSCALER: Rules = &[];
