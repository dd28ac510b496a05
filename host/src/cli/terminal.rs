//! Text for people. Colours are dropped where the output is not a terminal, or `NO_COLOR` is set.

use std::io::{ErrorKind, Write};

use anstyle::{AnsiColor, Style};
use anyhow::Context;
use wadmit_core::config::Mode;

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const CAUTION: Style = AnsiColor::Yellow.on_default();
pub const HEADING: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

pub fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", printable(text))
}

/// A plugin's text, unable to drive the terminal or to pass for a line of ours.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', " ").replace('\n', "\n    ")
}

/// Indented, with the lines of any diff in it coloured.
pub fn with_diff_colours(text: &str) -> String {
    let line = |line: &str| {
        let style = match line.as_bytes() {
            [b'+', ..] => GOOD,
            [b'-', ..] => BAD,
            [b'@', b'@', ..] => DIM,
            _ => Style::new(),
        };
        format!("    {}\n", paint(style, line))
    };
    text.lines().map(line).collect()
}

pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// Such as `48,213 bytes`.
pub fn size(bytes: usize) -> String {
    let mut digits = bytes.to_string();
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    digits + " bytes"
}

pub fn warn(text: &str) {
    anstream::eprintln!("{} {}", paint(CAUTION, "warning:"), printable(text));
}

/// Writes output that is meant for a program, byte for byte. A reader such as `head` may stop early.
pub fn emit(data: &str) -> anyhow::Result<()> {
    match std::io::stdout().write_all(data.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// `text`, marked unless the mode is `enforce`.
pub fn with_mode(text: &str, mode: Mode) -> String {
    match mode {
        Mode::Enforce => text.to_owned(),
        mode => format!("{text} ({})", mode.as_str()),
    }
}
