//! Durations and amounts of memory, as people write them.

use std::time::Duration;

use wadmit_sdk::Quantity;

use crate::limits::{LONGEST_TIMEOUT, PLUGIN_MEMORY_BYTES};

/// A module's memory comes in pages of this size.
const PAGE_BYTES: usize = 64 << 10;

#[derive(Debug, thiserror::Error)]
pub enum InvalidAmount {
    #[error("{0:?} is not a duration, such as 250ms or 1.5s")]
    Duration(String),
    #[error("needs a unit: {0}s or {0}ms")]
    NoUnit(String),
    #[error("must be from 1ms to 30s, the longest that Kubernetes waits")]
    TimeoutRange,
    #[error("{0:?} is not an amount of memory, such as 64Mi")]
    Memory(String),
    #[error("to Kubernetes `m` is thousandths of a byte; write {0}Mi")]
    Millibytes(String),
    #[error("must be from 64Ki to {most}Mi, but {0} is {1} bytes", most = PLUGIN_MEMORY_BYTES >> 20)]
    MemoryRange(String, usize),
}

/// Such as `250ms` or `1h30m`.
pub fn duration(text: &str) -> Result<Duration, InvalidAmount> {
    // humantime panics on a sum that just overflows, and a client chooses `?timeout=`.
    let modest = text.len() <= 32
        && text.split(|c: char| !c.is_ascii_digit()).all(|digits| digits.len() <= 9);
    let parsed = modest.then(|| humantime::parse_duration(text).ok()).flatten();
    parsed.ok_or_else(|| InvalidAmount::Duration(text.into()))
}

pub(super) fn timeout(text: &str) -> Result<Duration, InvalidAmount> {
    if text.parse::<f64>().is_ok() {
        return Err(InvalidAmount::NoUnit(text.into()));
    }
    let padded = if text.starts_with('.') { format!("0{text}") } else { text.to_owned() };
    match duration(&padded)? {
        time if (Duration::from_millis(1)..=LONGEST_TIMEOUT).contains(&time) => Ok(time),
        _ => Err(InvalidAmount::TimeoutRange),
    }
}

/// A quantity, whose unit may also follow a space, have any case and end in `B`.
pub fn bytes(text: &str) -> Result<usize, InvalidAmount> {
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let (number, unit) = (number.trim_end(), &text[number.len()..]);
    if unit == "m" {
        return Err(InvalidAmount::Millibytes(number.into()));
    }
    let unit = unit.strip_suffix(['b', 'B']).unwrap_or(unit);
    let suffix =
        ["", "k", "M", "G", "Ki", "Mi", "Gi"].iter().find(|s| s.eq_ignore_ascii_case(unit));
    let quantity = (number.parse::<f64>().ok().zip(suffix))
        .and_then(|(number, suffix)| format!("{number}{suffix}").parse::<Quantity>().ok())
        .ok_or_else(|| InvalidAmount::Memory(text.into()))?;
    Ok(quantity.as_f64().ceil() as usize)
}

pub(super) fn memory(text: &str) -> Result<usize, InvalidAmount> {
    match bytes(text)? {
        bytes @ PAGE_BYTES..=PLUGIN_MEMORY_BYTES => Ok(bytes),
        bytes => Err(InvalidAmount::MemoryRange(text.into(), bytes)),
    }
}
