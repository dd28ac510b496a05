//! A server that a test started: its output is kept, and it cannot outlive the test run.

use std::{
    io,
    io::{BufRead, BufReader},
    process::{Child, Command, ExitStatus, Stdio},
    sync::{Arc, LazyLock, mpsc},
    thread,
    thread::JoinHandle,
};

use parking_lot::Mutex;
use serde_json::Value;

use crate::wait::eventually;

/// Killed when dropped. A failing test prints the end of its output.
pub struct Process {
    child: Mutex<Child>,
    lines: Arc<Mutex<Vec<String>>>,
    reader: JoinHandle<()>,
}

impl Process {
    pub(super) fn spawn(original: &Command) -> Self {
        let mut command = Command::new("setpriv");
        command.args(["--pdeathsig", "KILL"]).arg(original.get_program()).args(original.get_args());
        for (name, value) in original.get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if let Some(folder) = original.get_current_dir() {
            command.current_dir(folder);
        }
        let (output, writer) = io::pipe().unwrap();
        command.stdin(Stdio::null()).stdout(writer.try_clone().unwrap()).stderr(writer);
        let child = Mutex::new(spawn_from_lasting_thread(command));

        let lines = Arc::new(Mutex::new(Vec::new()));
        let sink = Arc::clone(&lines);
        let reader = thread::spawn(move || {
            for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
                sink.lock().push(String::from_utf8_lossy(&line).into_owned());
            }
        });
        Self { child, lines, reader }
    }

    pub fn pid(&self) -> u32 {
        self.child.lock().id()
    }

    /// `"TERM"`, `"HUP"`, `"STOP"`…
    pub fn signal(&self, name: &str) {
        assert_eq!(self.exit_status(), None, "too late for SIG{name}");
        let pid = self.pid().to_string();
        let sent = Command::new("sh").args(["-c", r#"kill -s "$0" "$1""#, name, &pid]).status();
        assert!(sent.unwrap().success(), "cannot send SIG{name}");
    }

    pub fn kill(&self) {
        let mut child = self.child.lock();
        _ = child.kill();
        _ = child.wait();
    }

    /// `None` while it runs.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.child.lock().try_wait().unwrap()
    }

    /// Also waits until all of its output has been read.
    pub async fn wait_for_exit(&self) -> ExitStatus {
        let ended =
            async || self.exit_status().filter(|_| self.reader.is_finished()).ok_or("running");
        eventually("the process's exit", ended).await
    }

    /// Both streams so far.
    pub fn log_text(&self) -> String {
        self.lines.lock().join("\n")
    }

    /// Each line so far as a flat JSON object. Plain text becomes its `message`.
    pub fn logs(&self) -> Vec<Value> {
        self.lines.lock().iter().map(|line| parse(line)).collect()
    }

    /// The first line, past or future, that has this text.
    pub async fn wait_for_log(&self, text: &str) -> Value {
        let escaped = Value::from(text).to_string();
        let escaped = &escaped[1..escaped.len() - 1];
        self.wait_for_line(text, |line| line.contains(text) || line.contains(escaped)).await
    }

    /// The first line, past or future, that passes this test.
    pub async fn wait_for_log_where(&self, test: impl Fn(&Value) -> bool) -> Value {
        self.wait_for_line("that passes the test", |line| test(&parse(line))).await
    }

    async fn wait_for_line(&self, what: &str, test: impl Fn(&str) -> bool) -> Value {
        let what = format!("the log line `{what}`");
        eventually(&what, async || {
            let ended = self.reader.is_finished();
            let found = self.lines.lock().iter().find(|line| test(line)).map(|line| parse(line));
            assert!(found.is_some() || !ended, "the process ended without {what}");
            found.ok_or("not logged")
        })
        .await
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if thread::panicking() {
            let lines = self.lines.lock();
            let tail = lines[lines.len().saturating_sub(60)..].join("\n");
            eprintln!("--- the output of process {} ends:\n{tail}", self.pid());
        }
    }
}

fn parse(line: &str) -> Value {
    let Ok(Value::Object(mut entry)) = serde_json::from_str(line) else {
        return serde_json::json!({"message": line});
    };
    if let Some(Value::Object(fields)) = entry.remove("fields") {
        entry.extend(fields);
    }
    entry.into()
}

/// The parent-death signal comes when the spawning *thread* ends, and each test has its own.
fn spawn_from_lasting_thread(command: Command) -> Child {
    type Job = (Command, mpsc::Sender<io::Result<Child>>);
    static SPAWNER: LazyLock<mpsc::Sender<Job>> = LazyLock::new(|| {
        let (sender, jobs) = mpsc::channel::<Job>();
        thread::spawn(|| jobs.into_iter().for_each(|(mut job, reply)| _ = reply.send(job.spawn())));
        sender
    });
    let (reply, spawned) = mpsc::channel();
    SPAWNER.send((command, reply)).unwrap();
    spawned.recv().unwrap().expect("tests need setpriv, from util-linux")
}
