//! A regular expression in Go's syntax.

use std::{fmt::Write, ops::Range};

use regex_automata::nfa::thompson::{Config, WhichCaptures, pikevm::PikeVM};

use super::budget::Budget;

const LONGEST_PATTERN: usize = 16 << 10;
const COMPILED_BYTES: usize = 512 << 10;

/// Each byte of text can visit every state, though few patterns come near that.
const VISITS_PER_STEP: usize = 128;

/// This engine keeps no cache between searches, so a pattern's size is all the memory that it takes.
#[derive(Debug)]
pub struct Pattern(PikeVM);

impl Pattern {
    /// `None` if it is too large, or in a corner of the syntax that is not translated.
    pub fn new(source: &str) -> Option<Self> {
        let source = (source.len() <= LONGEST_PATTERN).then(|| translate(source))??;
        let config = Config::new()
            .nfa_size_limit(Some(COMPILED_BYTES))
            .which_captures(WhichCaptures::Implicit);
        PikeVM::builder().thompson(config).build(&source).ok().map(Self)
    }

    /// `None` if the search is beyond the budget.
    pub fn is_match(&self, text: &str, budget: &Budget) -> Option<bool> {
        self.pay_for_search(text.len(), budget)?;
        Some(self.0.is_match(&mut self.0.create_cache(), text))
    }

    /// The first matches, up to `most`. `None` if finding them is beyond a budget of their own.
    pub fn find_all(&self, text: &str, most: usize) -> Option<Vec<Range<usize>>> {
        let (budget, mut cache) = (Budget::new(), self.0.create_cache());
        let (mut matches, mut found) = (self.0.find_iter(&mut cache, text), Vec::<Range<_>>::new());
        while found.len() < most {
            // Each search may read to the end of the text before it settles on an early match.
            self.pay_for_search(text.len() - found.last().map_or(0, |last| last.end), &budget)?;
            let Some(next) = matches.next() else { break };
            found.push(next.range());
        }
        Some(found)
    }

    fn pay_for_search(&self, bytes: usize, budget: &Budget) -> Option<()> {
        let states = self.0.get_nfa().states().len() + VISITS_PER_STEP / 4;
        budget.spend((bytes + 16).saturating_mul(states) / VISITS_PER_STEP)
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.0.get_nfa().memory_usage()
    }
}

/// One character, or a set of them or an assertion in Rust's syntax.
enum Atom {
    Char(char),
    Other(String),
}

impl Atom {
    fn write(&self, out: &mut String) {
        match self {
            Self::Char(char) => _ = write!(out, r"\x{{{:x}}}", u32::from(*char)),
            Self::Other(text) => out.push_str(text),
        }
    }
}

/// In Go, `\d`, `\s`, `\w` and `\b` know only ASCII, a brace that counts nothing is itself, and a
/// class holds no classes or operators.
fn translate(mut rest: &str) -> Option<String> {
    let mut out = String::new();
    while let Some(char) = next(&mut rest) {
        match char {
            '\\' => escape(&mut rest)?.write(&mut out),
            '[' => class(&mut rest, &mut out)?,
            '{' if !is_count(rest) => out.push_str(r"\{"),
            _ => out.push(char),
        }
    }
    Some(out)
}

fn next(rest: &mut &str) -> Option<char> {
    let char = rest.chars().next()?;
    *rest = &rest[char.len_utf8()..];
    Some(char)
}

fn skip(rest: &mut &str, prefix: &str) -> bool {
    rest.strip_prefix(prefix).map(|after| *rest = after).is_some()
}

fn until<'t>(rest: &mut &'t str, end: &str) -> Option<&'t str> {
    let (inner, after) = rest.split_once(end)?;
    *rest = after;
    Some(inner)
}

fn is_count(mut rest: &str) -> bool {
    let is_number = |text: &str| text.parse::<u32>().is_ok_and(|number| number.to_string() == text);
    until(&mut rest, "}").is_some_and(|inner| {
        let (least, most) = inner.split_once(',').unwrap_or((inner, ""));
        is_number(least) && (most.is_empty() || is_number(most))
    })
}

fn escape(rest: &mut &str) -> Option<Atom> {
    let char = next(rest)?;
    let not = if char.is_ascii_uppercase() { "^" } else { "" };
    let mut argument = |length| match skip(rest, "{") {
        true => until(rest, "}"),
        false => rest.split_at_checked(length).map(|(argument, after)| (*rest = after, argument).1),
    };
    Some(match char {
        'd' | 'D' => Atom::Other(format!("[{not}0-9]")),
        's' | 'S' => Atom::Other(format!(r"[{not}\t\n\f\r ]")),
        'w' | 'W' => Atom::Other(format!("[{not}0-9A-Za-z_]")),
        'A' | 'z' | 'b' | 'B' => Atom::Other(format!(r"(?-u:\{char})")),
        'p' | 'P' => Atom::Other(format!(r"\{char}{{{}}}", argument(1)?)),
        'x' => Atom::Char(char::from_u32(u32::from_str_radix(argument(2)?, 16).ok()?)?),
        _ if char.is_alphanumeric() => {
            Atom::Char(char::from(b"\x07\x0c\n\r\t\x0b"["afnrtv".find(char)?]))
        }
        _ => Atom::Char(char),
    })
}

fn class(rest: &mut &str, out: &mut String) -> Option<()> {
    let member = |rest: &mut &str| match next(rest)? {
        '\\' => escape(rest),
        char => Some(Atom::Char(char)),
    };
    out.push_str(if skip(rest, "^") { "[^" } else { "[" });
    loop {
        if skip(rest, "[:") {
            _ = write!(out, "[:{}:]", until(rest, ":]")?);
        } else {
            let low = member(rest)?;
            low.write(out);
            if matches!(low, Atom::Char(_)) && !rest.starts_with("-]") && skip(rest, "-") {
                out.push('-');
                member(rest)?.write(out);
            }
        }
        if skip(rest, "]") {
            out.push(']');
            return Some(());
        }
    }
}
