//! Running a program to its end.

use std::{
    ffi::OsStr,
    io::Write,
    path::Path,
    process::{Command, Stdio},
    thread,
};

use futures_util::{FutureExt, future::BoxFuture};
use serde_json::Value;

use crate::process::Process;

/// The `wadmit` binary, cut off from any cluster that the developer is using.
pub fn wadmit(args: impl IntoIterator<Item: AsRef<OsStr>>) -> Cmd {
    wadmit_at(crate::binary::binary()).args(args)
}

/// The same for a copy of the binary.
pub(super) fn wadmit_at(binary: impl AsRef<OsStr>) -> Cmd {
    let mut wadmit = Cmd::new(binary);
    wadmit.command.env_remove("KUBERNETES_SERVICE_HOST").env("KUBECONFIG", "/dev/null");
    wadmit
}

/// A command line. Call [`Cmd::run`], await it, or [`Cmd::spawn`] it.
#[must_use]
pub struct Cmd {
    command: Command,
    stdin: Vec<u8>,
}

impl Cmd {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        // Tests share a cache, and never use the developer's own or their registry logins.
        let target = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target");
        let command = Self { command: Command::new(program), stdin: Vec::new() };
        command
            .env("WADMIT_CACHE_DIR", target.join("test-cache"))
            .env("DOCKER_CONFIG", target.join("no-logins"))
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    pub fn dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.current_dir(folder);
        self
    }

    pub fn stdin(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { stdin: bytes.into(), ..self }
    }

    /// For kubectl: impersonates this user.
    pub fn as_user(self, user: &str, groups: &[&str]) -> Self {
        self.args(["--as", user]).args(groups.iter().flat_map(|group| ["--as-group", group]))
    }

    /// Starts a server.
    pub fn spawn(&self) -> Process {
        Process::spawn(&self.command)
    }

    pub fn run(mut self) -> Output {
        let line = format!("{:?} {:?}", self.command.get_program(), self.command.get_args());
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = self.command.spawn().unwrap_or_else(|error| panic!("{line}: {error}"));
        let mut stdin = child.stdin.take().unwrap();
        thread::spawn(move || stdin.write_all(&self.stdin));
        let output = child.wait_with_output().unwrap();
        Output {
            line,
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }
}

impl IntoFuture for Cmd {
    type Output = Output;
    type IntoFuture = BoxFuture<'static, Output>;

    fn into_future(self) -> Self::IntoFuture {
        tokio::task::spawn_blocking(|| self.run()).map(Result::unwrap).boxed()
    }
}

#[derive(Clone)]
pub struct Output {
    line: String,
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == Some(code), "expected exit status {code}: {self:?}");
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// It failed, and for this reason rather than any other.
    #[track_caller]
    pub fn refused(self, reason: &str) -> Self {
        assert!(self.code != Some(0), "expected a refusal with {reason:?}: {self:?}");
        self.says(reason)
    }

    /// Either stream has this text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let said = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(said, "expected {text:?}: {self:?}");
        self
    }

    /// For [`crate::eventually`].
    pub fn result(self) -> Result<Self, Self> {
        if self.code == Some(0) { Ok(self) } else { Err(self) }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

impl std::fmt::Debug for Output {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { line, code, stdout, stderr } = self;
        write!(f, "{line} ended with {code:?}\n--- stdout\n{stdout}\n--- stderr\n{stderr}")
    }
}
