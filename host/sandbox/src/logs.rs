//! What a guest logs during one call, kept by the host so that it survives a trap.

use wadmit_core::{
    failure::{Cause, Failure},
    limits::{LOG_BYTES, LOG_LINE_BYTES, LOG_LINES},
};

use crate::trap::stop;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Error,
    Warn,
    Info,
    Debug,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogLine {
    pub level: Level,
    pub text: String,
}

#[derive(Default)]
pub(crate) struct Logs {
    lines: Vec<LogLine>,
    bytes: usize,
    /// Standard output and error. Runtimes write a line in pieces, so each is joined first.
    streams: [Vec<u8>; 2],
}

impl Logs {
    pub fn push(&mut self, level: Level, text: &[u8]) -> wasmtime::Result<()> {
        self.charge(text.len(), self.lines.len() == LOG_LINES)?;
        self.lines.push(LogLine { level, text: String::from_utf8_lossy(text).into_owned() });
        Ok(())
    }

    pub fn write(&mut self, stderr: bool, bytes: &[u8]) -> wasmtime::Result<()> {
        self.charge(bytes.len(), false)?;
        self.streams[usize::from(stderr)].extend_from_slice(bytes);
        Ok(())
    }

    fn charge(&mut self, bytes: usize, one_line_too_many: bool) -> wasmtime::Result<()> {
        self.bytes += bytes;
        if self.bytes <= LOG_BYTES && !one_line_too_many {
            return Ok(());
        }
        // A flood's first lines tell what it was; the rest would flood the host's log too.
        self.lines.truncate(8);
        self.streams.iter_mut().for_each(|stream| stream.truncate(1024));
        stop(Cause::LogFlood, format!("logged more than {LOG_LINES} lines or {LOG_BYTES} bytes"))
    }

    /// What a guest said as it crashed: Rust plugins log the panic, WASI ones print it.
    pub fn last_words(&self) -> Option<String> {
        let logged = self.lines.last().filter(|line| line.level == Level::Error);
        let printed = String::from_utf8_lossy(&self.streams[1]);
        let text = logged.map_or(printed.trim(), |line| &line.text);
        (!text.is_empty()).then(|| shorten(text))
    }

    pub fn finish(&mut self) -> Vec<LogLine> {
        let mut lines = std::mem::take(&mut self.lines);
        for (stream, level) in self.streams.iter().zip([Level::Info, Level::Warn]) {
            let text = String::from_utf8_lossy(stream);
            // What is past the limit on lines stays together in the last one.
            let printed = text
                .splitn(LOG_LINES.saturating_sub(lines.len()).max(1), '\n')
                .filter(|line| !line.trim().is_empty());
            lines.extend(printed.map(|line| LogLine { level, text: line.trim_end().to_owned() }));
        }
        lines
    }
}

/// Guest text at a length that suits one log line.
pub(crate) fn shorten(text: &str) -> String {
    text[..text.floor_char_boundary(LOG_LINE_BYTES)].to_owned()
}

/// The guest's own report that it cannot decide.
pub(crate) fn reported(text: &str) -> Failure {
    let failure = Failure::new(Cause::Error, "the plugin reported an error");
    Failure { guest_text: Some(shorten(text)), ..failure }
}
