//! Jobs and CronJobs.

use crate::guard::check::rule::Rules;

pub const JOB: Rules = &[];
pub const CRON_JOB: Rules = &[];
