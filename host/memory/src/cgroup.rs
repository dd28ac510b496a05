//! The memory limit that the kernel holds this process to.

use std::{fs, path::Path};

/// Version 1 writes "no limit" as a number near the largest.
const NO_LIMIT: u64 = 1 << 60;

/// The lowest limit on this process's cgroup or any above it, under version 1 or 2.
pub fn cgroup_limit() -> Option<usize> {
    limit_in(Path::new("/sys/fs/cgroup"), &fs::read_to_string("/proc/self/cgroup").ok()?)
}

fn limit_in(mount: &Path, memberships: &str) -> Option<usize> {
    let limits = memberships.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (root, file) = match controllers {
            "" => (mount.to_owned(), "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => {
                (mount.join("memory"), "memory.limit_in_bytes")
            }
            _ => return None,
        };
        // A container may be told its path on the node, and have its own group mounted as the root.
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        let texts = groups.filter_map(|group| fs::read_to_string(root.join(group).join(file)).ok());
        texts.filter_map(|text| text.trim().parse::<u64>().ok()).min()
    });
    limits.min().filter(|limit| *limit < NO_LIMIT)?.try_into().ok()
}

#[test]
fn the_lowest_limit_above_the_process_counts_in_either_version() {
    let v1 = "5:devices:/\n4:cpu,memory:/pods/a\n0::/\n";
    let v1_file = "memory/memory.limit_in_bytes";
    for (memberships, files, expected) in [
        ("0::/\n", &[("memory.max", "268435456\n")][..], Some(256 << 20)),
        ("0::/\n", &[("memory.max", "max\n")], None),
        ("0::/pod/a\n", &[("pod/a/memory.max", "max\n"), ("pod/memory.max", "70\n")], Some(70)),
        ("0::/pod/a\n", &[("pod/a/memory.max", "60\n"), ("pod/memory.max", "70\n")], Some(60)),
        (v1, &[("memory/pods/a/memory.limit_in_bytes", "80\n")], Some(80)),
        (v1, &[(v1_file, "90\n")], Some(90)),
        (v1, &[(v1_file, "9223372036854771712\n")], None),
        (v1, &[], None),
    ] {
        let mount = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let file = mount.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
        assert_eq!(limit_in(mount.path(), memberships), expected, "{memberships} {files:?}");
    }
}
