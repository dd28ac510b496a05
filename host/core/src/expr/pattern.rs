//! A regular expression in Go's syntax.

use std::{fmt::Write, ops::Range};

use regex_automata::{
    Input,
    hybrid::dfa::{Cache, DFA},
    nfa::thompson::{Config, WhichCaptures, pikevm::PikeVM},
    util::look::Look,
};

use super::budget::Budget;

const LONGEST_PATTERN: usize = 16 << 10;
const COMPILED_BYTES: usize = 512 << 10;
const LOOKAHEAD_BYTES: usize = 256 << 10;

/// Each byte of text can visit every state, though few patterns come near that.
const VISITS_PER_STEP: usize = 128;

/// This engine keeps no cache between searches, so a pattern's size is all the memory that it takes.
#[derive(Debug)]
pub struct Pattern(PikeVM);

impl Pattern {
    /// `None` if it is too large, or in a corner of the syntax that is not translated.
    pub fn new(source: &str) -> Option<Self> {
        let source = (source.len() <= LONGEST_PATTERN).then(|| translate(source))??;
        // With `utf8`, the engine passes over an empty match inside a character by searching again from
        // each earlier byte, which nothing would pay for. `\B` has such matches.
        let config = Config::new()
            .utf8(false)
            .nfa_size_limit(Some(COMPILED_BYTES))
            .which_captures(WhichCaptures::Implicit);
        PikeVM::builder().thompson(config).build(&source).ok().map(Self)
    }

    /// `None` if the search is beyond the budget.
    pub fn is_match(&self, text: &str, budget: &Budget) -> Option<bool> {
        if self.0.get_nfa().look_set_any().contains(Look::WordAsciiNegate) {
            return Some(!self.find(text, 1, budget, None)?.is_empty());
        }
        self.pay_for_search(text.len(), budget)?;
        Some(self.0.is_match(&mut self.0.create_cache(), text))
    }

    /// The first matches, up to `most`. `None` if finding them is beyond a budget of their own.
    pub fn find_all(&self, text: &str, most: usize) -> Option<Vec<Range<usize>>> {
        self.find(text, most, &Budget::new(), Lookahead::new(&self.0))
    }

    fn find(
        &self,
        text: &str,
        most: usize,
        budget: &Budget,
        mut lookahead: Option<Lookahead>,
    ) -> Option<Vec<Range<usize>>> {
        let (mut cache, mut found, mut start) = (self.0.create_cache(), Vec::<Range<_>>::new(), 0);
        while found.len() < most && start <= text.len() {
            let input = Input::new(text).range(start..);
            let end = lookahead.as_mut().and_then(|it| it.end_of_search(&input));
            self.pay_for_search(end.unwrap_or(text.len()) - start, budget)?;
            let Some(next) = self.0.find(&mut cache, input) else { break };
            // As in Go, an empty match counts unless it touches the one before.
            let touches = found.last().is_some_and(|last| last.end == next.end());
            if !touches && text.is_char_boundary(next.end()) {
                found.push(next.range());
            }
            start = next.end() + usize::from(next.is_empty());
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

/// Tells how far a search will read. Most stop just after their match, but `a.*z|a` reads to the end
/// of the text before it settles on each `a`.
struct Lookahead(DFA, Cache);

impl Lookahead {
    fn new(engine: &PikeVM) -> Option<Self> {
        // It gives up when its cache is full, so the size of that bounds its own work.
        let config =
            DFA::config().cache_capacity(LOOKAHEAD_BYTES).minimum_cache_clear_count(Some(0));
        let dfa = DFA::builder().configure(config).build_from_nfa(engine.get_nfa().clone()).ok()?;
        let cache = dfa.create_cache();
        Some(Self(dfa, cache))
    }

    /// `None` if it may read all of the text.
    fn end_of_search(&mut self, input: &Input<'_>) -> Option<usize> {
        let Self(dfa, cache) = self;
        let mut state = dfa.start_state_forward(cache, input).ok()?;
        for at in input.start()..input.end() {
            state = dfa.next_state(cache, state, input.haystack()[at]).ok()?;
            if state.is_dead() {
                return Some(at + 1);
            }
        }
        None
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn count(source: &str, text: &str) -> Option<usize> {
        Some(Pattern::new(source).unwrap().find_all(text, usize::MAX)?.len())
    }

    #[test]
    fn a_search_pays_only_for_the_text_that_it_reads() {
        let words = "an ordinary list, ".repeat(5000);
        assert_eq!(count(r",\s*", &words), Some(5000));
        assert_eq!(count(r"\pL+", &words[..9000]), Some(1500));
        assert_eq!(count("a.*z|a", &words), None);
        assert_eq!(count("b.*z|", &"b".repeat(90_000)), None);
    }

    #[test]
    fn there_is_no_match_inside_a_character_and_passing_one_over_takes_no_longer() {
        let (pattern, text) = (Pattern::new(r"\B").unwrap(), "a ".repeat(100_000) + "a€a");
        assert_eq!(pattern.is_match(&text, &Budget::new()), Some(false));
        assert_eq!(pattern.is_match(&(text + "a"), &Budget::new()), Some(true));
    }

    proptest! {
        #[test]
        fn the_matches_are_those_of_the_engines_own_iterator(
            source in r"(([abé.]|\(a\|\)|\[\^a\])[*+?]{0,2}|\||\\b|\^|\$){0,4}",
            text in "[abé ]{0,8}",
        ) {
            let engine = PikeVM::new(&translate(&source).unwrap()).unwrap();
            let want = engine.find_iter(&mut engine.create_cache(), &text).map(|it| it.range()).collect();
            prop_assert_eq!(Pattern::new(&source).unwrap().find_all(&text, usize::MAX), Some(want));
        }
    }
}
