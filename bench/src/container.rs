//! A Docker container with a memory cap that the kernel enforces. It needs no registry: its image
//! is imported from the program and the libraries that it links.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, ensure};

const NEEDS_DOCKER: &str = "the memory cap needs Docker on this Linux machine, and leave to use it";

/// For reading the cgroup's files from inside.
const CAT: &str = "/bin/cat";

pub struct Container {
    /// Of the image too.
    name: String,
    cap_bytes: u64,
}

fn output(command: &mut Command) -> anyhow::Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

fn docker(args: &[&str]) -> anyhow::Result<String> {
    output(Command::new("docker").args(args))
}

impl Container {
    pub fn import(program: &Path, cap_bytes: u64) -> anyhow::Result<Self> {
        let features = docker(&["info", "--format={{.MemoryLimit}}"]).context(NEEDS_DOCKER)?;
        ensure!(features == "true", "this Docker cannot limit a container's memory");
        let linked = output(Command::new("ldd").arg(program).arg(CAT))?;
        let libraries = linked.split_whitespace().filter(|word| word.starts_with('/'));
        let mut files: Vec<_> = libraries.map(PathBuf::from).filter(|it| it.is_file()).collect();
        files.extend([program.into(), CAT.into()]);
        files.sort();
        files.dedup();
        let mut tar = Command::new("tar");
        let mut tar = tar.arg("-chP").args(files).stdout(Stdio::piped()).spawn()?;
        let container = Self { name: format!("wadmit-soak-{}", std::process::id()), cap_bytes };
        let archive = tar.stdout.take().context("tar has no output")?;
        output(Command::new("docker").args(["import", "-", &container.name]).stdin(archive))?;
        ensure!(tar.wait()?.success(), "tar could not pack the image");
        Ok(container)
    }

    /// Runs `program` in `folder`, on this machine's loopback. It may read `shared`, and has no swap.
    pub fn command(&self, program: &Path, folder: &Path, shared: &Path) -> anyhow::Result<Command> {
        let (owner, shared) = (fs::metadata(folder)?, shared.display());
        let mut command = Command::new("docker");
        command
            .args(["run", "--name", &self.name, "--network=host", "--pull=never"])
            .args(["--read-only", "--cap-drop=ALL", "--log-driver=none"])
            .args(["--memory", "--memory-swap"].map(|flag| format!("{flag}={}", self.cap_bytes)))
            .arg(format!("--user={}:{}", owner.uid(), owner.gid()))
            .arg(format!("--volume={shared}:{shared}:ro"))
            .arg("--workdir")
            .args([folder, self.name.as_ref(), program]);
        Ok(command)
    }

    /// The process's id on this machine.
    pub fn pid(&self) -> anyhow::Result<u32> {
        Ok(docker(&["inspect", "--type=container", "--format={{.State.Pid}}", &self.name])?
            .parse()?)
    }

    pub fn was_killed_for_memory(&self) -> bool {
        let format = "--format={{.State.OOMKilled}}";
        docker(&["inspect", "--type=container", format, &self.name]).is_ok_and(|it| it == "true")
    }

    /// The most that the kernel has charged to the container, its own memory and files included.
    pub fn peak_bytes(&self) -> anyhow::Result<u64> {
        let read = |file| docker(&["exec", &self.name, CAT, &format!("/sys/fs/cgroup/{file}")]);
        let peak = read("memory.peak").or_else(|_| read("memory/memory.max_usage_in_bytes"));
        Ok(peak
            .context("the cgroup does not tell its peak; version 2 needs Linux 5.19")?
            .parse()?)
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        // Either may never have been made.
        _ = docker(&["rm", "--force", &self.name]);
        _ = docker(&["rmi", &self.name]);
    }
}
