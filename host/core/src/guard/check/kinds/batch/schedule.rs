//! A CronJob's schedule. Dialects of cron differ: this one has `?` and `@every`, and has no
//! seconds, `L`, `#` or Sunday as 7.

use crate::guard::check::formats::Format;

pub const SCHEDULE: Format = Format {
    is_valid: is_schedule,
    rule: "it must be a cron schedule of five fields, or a name such as @daily",
};

/// A field's least and greatest value, and the names of its values from the least on.
type Field = (i64, i64, &'static [&'static str]);

const FIELDS: [Field; 5] = [
    (0, 59, &[]),
    (0, 23, &[]),
    (1, 31, &[]),
    (1, 12, &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]),
    (0, 6, &["sun", "mon", "tue", "wed", "thu", "fri", "sat"]),
];

const NAMES: [&str; 7] = ["yearly", "annually", "monthly", "weekly", "daily", "midnight", "hourly"];
const UNITS: [&str; 8] = ["ns", "us", "\u{b5}s", "\u{3bc}s", "ms", "s", "m", "h"];

fn is_schedule(mut text: &str) -> bool {
    if text.starts_with("TZ=") || text.starts_with("CRON_TZ=") {
        text = text.split_once(' ').unwrap_or_default().1.trim();
    }
    if let Some(name) = text.strip_prefix('@') {
        return NAMES.contains(&name) || name.strip_prefix("every ").is_some_and(is_duration);
    }
    text.split_whitespace().count() == FIELDS.len()
        && text.split_whitespace().zip(FIELDS).all(|(list, field)| {
            list.split(',').all(|range| range.is_empty() || is_range(range, field))
        })
}

/// Such as `*`, `5`, `mon-fri` or `0-30/10`.
fn is_range(text: &str, (least, most, names): Field) -> bool {
    let value = |text: &str| {
        let name = String::from_iter(text.chars().filter_map(|c| c.to_lowercase().next()));
        let named = (least..).zip(names).find(|(_, known)| **known == name);
        named.map(|(value, _)| value).or(text.parse().ok()).filter(|n| (least..=most).contains(n))
    };
    let (range, step) = text.split_once('/').unwrap_or((text, "1"));
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    let rises = || value(first).zip(value(last)).is_some_and(|(first, last)| first <= last);
    step.parse().is_ok_and(|step: i64| step > 0) && (matches!(first, "*" | "?") || rises())
}

/// As Go writes one, such as `1h30m`.
fn is_duration(text: &str) -> bool {
    let text = text.strip_prefix(['+', '-']).unwrap_or(text);
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut numbers = text.split(|c| !is_numeric(c)).filter(|number| !number.is_empty());
    let mut units = text.split(is_numeric).filter(|unit| !unit.is_empty());
    text == "0"
        || text.starts_with(is_numeric)
            && !text.ends_with(is_numeric)
            && numbers.all(|number| number.parse::<f64>().is_ok())
            && units.all(|unit| UNITS.contains(&unit))
}
