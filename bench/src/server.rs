//! The servers under test, as processes that `/proc` can be asked about.

use std::{
    fs,
    net::TcpListener,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::{
    client::{Call, Connection, Endpoint},
    container::Container,
    site::{Site, repo},
};

/// An instrumented wadmit takes minutes to compile its modules.
const START_LIMIT: Duration = Duration::from_secs(300);

pub struct Server {
    child: Child,
    pid: u32,
    container: Option<Container>,
    /// The name of its config file in the site, if it has one.
    pub config: String,
    endpoint: Endpoint,
    /// From the start of the process to its first right answer.
    pub start_time: Duration,
}

impl std::ops::Deref for Server {
    type Target = Endpoint;

    fn deref(&self) -> &Endpoint {
        &self.endpoint
    }
}

fn free_ports() -> std::io::Result<[u16; 2]> {
    let [a, b] = [TcpListener::bind("127.0.0.1:0")?, TcpListener::bind("127.0.0.1:0")?];
    Ok([a.local_addr()?.port(), b.local_addr()?.port()])
}

/// The one that was built beside this program.
pub fn wadmit() -> std::io::Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name("wadmit"))
}

/// User and system time of the processes that this one has waited for.
pub fn children_cpu() -> anyhow::Result<Duration> {
    let stat = fs::read_to_string("/proc/self/stat")?;
    // Two fields, counted from after the name, in hundredths of a second.
    let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    let ticks = fields.skip(13).take(2).map(str::parse::<u64>).sum::<Result<u64, _>>()?;
    Ok(Duration::from_millis(10 * ticks))
}

impl Server {
    pub async fn floor(site: &Site, probe: &Call) -> anyhow::Result<Self> {
        let ports = free_ports()?;
        let mut command = site.command(std::env::current_exe()?);
        command.args(["floor", &ports[0].to_string()]);
        Self::start(site, "floor", command, ports, probe).await
    }

    /// `wadmit` with its default settings and `flags`.
    pub async fn wadmit(
        site: &Site,
        config: &Value,
        flags: &[&str],
        probe: &Call,
    ) -> anyhow::Result<Self> {
        Self::serve(site, site.command(wadmit()?), config, flags, probe).await
    }

    /// The same in a container that the kernel holds to `cap_bytes`. No flag tells it of the cap.
    pub async fn capped(
        site: &Site,
        config: &Value,
        flags: &[&str],
        cap_bytes: u64,
        probe: &Call,
    ) -> anyhow::Result<Self> {
        let container = Container::import(&wadmit()?, cap_bytes)?;
        let command = container.command(&wadmit()?, &site.folder, &repo("target"))?;
        let mut server = Self::serve(site, command, config, flags, probe).await?;
        (server.pid, server.container) = (container.pid()?, Some(container));
        Ok(server)
    }

    /// The same for any `command` that runs a wadmit.
    pub async fn serve(
        site: &Site,
        mut command: Command,
        config: &Value,
        flags: &[&str],
        probe: &Call,
    ) -> anyhow::Result<Self> {
        let ports = free_ports()?;
        // A running host would reload a file that the next one's config was written over.
        let file = format!("config-{}.json", ports[0]);
        site.write(&file, config)?;
        command
            .args(["serve", "--config", &file, "--tls-cert", "tls.crt", "--tls-key", "tls.key"])
            .args(flags);
        command
            .arg(format!("--listen=127.0.0.1:{}", ports[0]))
            .arg(format!("--admin-listen=127.0.0.1:{}", ports[1]));
        let started = Instant::now();
        let mut server = Self::start(site, "wadmit", command, ports, probe).await?;
        server.config = file;
        // One path is answered while others still load.
        while let Err(error) = Connection::admin(&server).await?.call(&Call::probe("/readyz")).await
        {
            ensure!(started.elapsed() < START_LIMIT, "wadmit is not ready: {error:#}");
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        server.start_time = started.elapsed();
        Ok(server)
    }

    /// Kubewarden's policy-server, with no log line for each request.
    pub async fn kubewarden(
        site: &Site,
        binary: &Path,
        policies: &Value,
        probe: &Call,
    ) -> anyhow::Result<Self> {
        let ports = free_ports()?;
        site.write("policies.yml", policies)?;
        let mut command = site.command(binary.canonicalize().context("no such policy-server")?);
        command.args([
            "--addr=127.0.0.1",
            "--cert-file=tls.crt",
            "--key-file=tls.key",
            "--log-level=warn",
        ]);
        command
            .arg(format!("--port={}", ports[0]))
            .arg(format!("--readiness-probe-port={}", ports[1]));
        // Together these keep it off the network.
        command.args(["--ignore-kubernetes-connection-failure", "--sigstore-trust-config=absent"]);
        Self::start(site, "kubewarden", command, ports, probe).await
    }

    async fn start(
        site: &Site,
        name: &str,
        mut command: Command,
        [port, admin_port]: [u16; 2],
        probe: &Call,
    ) -> anyhow::Result<Self> {
        let log = site.folder.join(format!("{name}.log"));
        command.stdout(Stdio::null()).stderr(fs::File::create(&log)?);
        let started = Instant::now();
        let child = command.spawn().with_context(|| format!("cannot start {command:?}"))?;
        let (pid, container, config) = (child.id(), None, String::new());
        let mut server = Self {
            child,
            pid,
            container,
            config,
            endpoint: Endpoint { port, admin_port, tls: site.tls.clone() },
            start_time: Duration::ZERO,
        };
        loop {
            match async { Connection::open(&server).await?.call(probe).await }.await {
                Ok(()) => break,
                Err(error)
                    if server.child.try_wait()?.is_some() || started.elapsed() > START_LIMIT =>
                {
                    bail!("{name} did not start: {error:#}; see {}", log.display());
                }
                Err(_) => tokio::time::sleep(Duration::from_millis(2)).await,
            }
        }
        server.start_time = started.elapsed();
        Ok(server)
    }

    /// Has it exit as it does in a pod.
    pub fn stop(mut self) -> anyhow::Result<()> {
        kill_process(Pid::from_child(&self.child), Signal::TERM)?;
        let status = self.child.wait()?;
        ensure!(status.success(), "wadmit ended with {status}");
        Ok(())
    }

    fn proc(&self, file: &str) -> String {
        format!("/proc/{}/{file}", self.pid)
    }

    /// User and system time of all its threads. `/proc` would give it only in steps of 10 ms.
    #[expect(unsafe_code, reason = "the safe wrappers change libc's features, and so every build")]
    pub fn cpu(&self) -> anyhow::Result<Duration> {
        let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
        // SAFETY: each call writes only to the variable that it is given.
        let is_read = unsafe {
            libc::clock_getcpuclockid(self.pid.try_into()?, &mut clock) == 0
                && libc::clock_gettime(clock, &mut time) == 0
        };
        ensure!(is_read, "process {} has ended", self.pid);
        Ok(Duration::new(time.tv_sec.try_into()?, time.tv_nsec.try_into()?))
    }

    /// An amount of memory in `/proc/PID/status`.
    pub fn mib(&self, field: &str) -> anyhow::Result<f64> {
        let status = fs::read_to_string(self.proc("status"))?;
        let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
        let kib = line.with_context(|| format!("no {field}"))?.trim().trim_end_matches(" kB");
        Ok(kib.parse::<f64>()? / 1024.0)
    }

    pub fn resident_mb(&self) -> anyhow::Result<f64> {
        Ok(self.mib("VmRSS")? * f64::from(1 << 20) / 1e6)
    }

    pub fn container(&self) -> anyhow::Result<&Container> {
        self.container.as_ref().context("it runs in no container")
    }

    pub fn open_files(&self) -> anyhow::Result<usize> {
        Ok(fs::read_dir(self.proc("fd"))?.count())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // It may have exited already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
