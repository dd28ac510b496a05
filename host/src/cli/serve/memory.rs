//! The limit that the process stays under.

use anyhow::ensure;
use wadmit_core::limits::{DEFAULT_MEMORY_LIMIT, LEAST_MEMORY_LIMIT};
use wadmit_memory::cgroup_limit;

#[derive(clap::Args)]
#[group(id = "memory")]
pub struct Args {
    /// What the whole process stays under, such as 512Mi [default: the cgroup's limit, else 1Gi]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory_limit: Option<usize>,
}

fn size(text: &str) -> anyhow::Result<usize> {
    let (bytes, least) = (wadmit_core::config::bytes(text)?, LEAST_MEMORY_LIMIT >> 20);
    ensure!(bytes >= LEAST_MEMORY_LIMIT, "must be at least {least}Mi, but it is {bytes} bytes");
    Ok(bytes)
}

impl Args {
    /// Call it before any thread starts.
    pub fn start(&self) -> std::io::Result<()> {
        wadmit_memory::start(choose(self.memory_limit, cgroup_limit()).0)
    }

    pub fn log(&self) {
        let (bytes, from) = choose(self.memory_limit, cgroup_limit());
        if self.memory_limit.is_some_and(|asked| asked > bytes) {
            tracing::warn!(
                bytes,
                "--memory-limit is above the cgroup's limit, which is used instead"
            );
        }
        tracing::info!(bytes, from, threads = wadmit_memory::threads(), "memory limit");
    }
}

/// The limit, and where it is from.
fn choose(flag: Option<usize>, cgroup: Option<usize>) -> (usize, &'static str) {
    let given = [flag.zip(Some("--memory-limit")), cgroup.zip(Some("cgroup"))];
    given.into_iter().flatten().min().unwrap_or((DEFAULT_MEMORY_LIMIT, "default"))
}

#[test]
fn the_lower_of_the_flag_and_the_cgroup_counts() {
    assert_eq!(choose(Some(1), Some(2)), (1, "--memory-limit"));
    assert_eq!(choose(Some(3), Some(2)), (2, "cgroup"));
    assert_eq!(choose(None, Some(2 << 30)), (2 << 30, "cgroup"));
    assert_eq!(choose(None, None), (1 << 30, "default"));
}
