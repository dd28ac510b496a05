//! Rego's `sprintf`, which is Go's.

use super::term::Term;

/// A width or a precision, so that a short format cannot ask for a long text.
const MOST_PADDING: usize = 64;

pub(super) fn sprintf(format: &str, values: &[Term]) -> String {
    let (mut out, mut rest, mut values) = (String::new(), format, values.iter());
    while let Some((before, after)) = rest.split_once('%') {
        out.push_str(before);
        let from_verb =
            after.trim_start_matches(|it: char| it.is_ascii_digit() || "+-#. ".contains(it));
        let (options, mut characters) =
            (&after[..after.len() - from_verb.len()], from_verb.chars());
        match characters.next() {
            None => out.push_str("%!(NOVERB)"),
            Some('%') => out.push('%'),
            Some(verb) => {
                out += &match values.next() {
                    Some(value) => formatted(value, options, verb),
                    None => format!("%!{verb}(MISSING)"),
                }
            }
        }
        rest = characters.as_str();
    }
    out.push_str(rest);
    let extra = Vec::from_iter(values.map(with_type));
    if extra.is_empty() { out } else { format!("{out}%!(EXTRA {})", extra.join(", ")) }
}

fn formatted(value: &Term, options: &str, verb: char) -> String {
    let sizes = options.trim_start_matches(['+', '-', '#', ' ', '0']);
    let flags = &options[..options.len() - sizes.len()];
    let size = |text: &str| text.parse().unwrap_or(0).min(MOST_PADDING);
    let (width, precision) = match sizes.split_once('.') {
        Some((width, precision)) => (size(width), Some(size(precision))),
        None => (size(sizes), None),
    };
    let text = match (verb, Go::of(value)) {
        ('v' | 's', Go::String(text)) => {
            text.chars().take(precision.unwrap_or(usize::MAX)).collect()
        }
        ('q', Go::String(text)) => Term::String(text).to_string(),
        ('x', Go::String(text)) => text.bytes().map(|byte| format!("{byte:02x}")).collect(),
        ('v' | 'd', Go::Int(number)) => number.to_string(),
        ('x', Go::Int(number @ 0..)) => format!("{number:x}"),
        ('o', Go::Int(number @ 0..)) => format!("{number:o}"),
        ('v' | 'g', Go::Float(number)) => number.to_string(),
        ('f', Go::Float(number)) => format!("{number:.*}", precision.unwrap_or(6)),
        _ => return format!("%!{verb}({})", with_type(value)),
    };
    match (flags.contains('-'), flags.contains('0'), text.strip_prefix('-')) {
        (true, ..) => format!("{text:<width$}"),
        (_, true, Some(digits)) => format!("-{digits:0>0$}", width.saturating_sub(1)),
        (_, true, None) => format!("{text:0>width$}"),
        _ => format!("{text:>width$}"),
    }
}

/// What OPA hands to Go for a term.
enum Go {
    Int(i128),
    Float(f64),
    String(String),
}

impl Go {
    fn of(term: &Term) -> Self {
        match term {
            Term::Number(number) => (number.0.parse().map(Self::Int))
                .unwrap_or_else(|_| Self::Float(number.0.parse().unwrap_or_default())),
            Term::String(text) => Self::String(text.clone()),
            other => Self::String(other.to_string()),
        }
    }
}

fn with_type(term: &Term) -> String {
    match Go::of(term) {
        Go::Int(number) => format!("int={number}"),
        Go::Float(number) => format!("float64={number}"),
        Go::String(text) => format!("string={text}"),
    }
}
