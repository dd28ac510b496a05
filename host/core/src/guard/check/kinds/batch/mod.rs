//! Jobs and CronJobs.

mod cron_job;
mod failure_policy;
mod job;
mod job_spec;
mod job_update;
mod schedule;
mod success_policy;
mod time_zone;

pub use cron_job::CRON_JOB;
pub use job::JOB;
