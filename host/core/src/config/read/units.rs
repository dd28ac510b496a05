//! Durations and amounts of memory, as people write them.

use std::time::Duration;

use crate::limits::{LONGEST_TIMEOUT, PLUGIN_MEMORY_BYTES};

/// A module's memory comes in pages of this size.
const PAGE_BYTES: usize = 64 << 10;

/// Such as `250ms` or `1h30m`.
pub fn duration(text: &str) -> Result<Duration, String> {
    // humantime panics on a sum that just overflows, and a client chooses `?timeout=`.
    let modest = text.len() <= 32
        && text.split(|c: char| !c.is_ascii_digit()).all(|digits| digits.len() <= 9);
    let parsed = modest.then(|| humantime::parse_duration(text).ok()).flatten();
    parsed.ok_or_else(|| format!("{text:?} is not a duration, such as 250ms or 1.5s"))
}

pub(super) fn timeout(text: &str) -> Result<Duration, String> {
    let text = text.trim();
    if text.parse::<f64>().is_ok() {
        return Err(format!("needs a unit: {text}s or {text}ms"));
    }
    let padded = if text.starts_with('.') { format!("0{text}") } else { text.to_owned() };
    match duration(&padded)? {
        time if (Duration::from_millis(1)..=LONGEST_TIMEOUT).contains(&time) => Ok(time),
        _ => Err("must be from 1ms to 30s, the longest that Kubernetes waits".to_owned()),
    }
}

pub(super) fn memory(text: &str) -> Result<usize, String> {
    let text = text.trim();
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let (number, unit) = (number.trim_end(), &text[number.len()..]);
    if unit == "m" {
        return Err(format!("to Kubernetes `m` is thousandths of a byte; write {number}Mi"));
    }
    let unit = unit.to_ascii_lowercase();
    let scale: Option<u32> = match unit.strip_suffix('b').unwrap_or(&unit) {
        "" => Some(1),
        "k" => Some(1_000),
        "m" => Some(1_000_000),
        "g" => Some(1_000_000_000),
        "ki" => Some(1 << 10),
        "mi" => Some(1 << 20),
        "gi" => Some(1 << 30),
        _ => None,
    };
    let Some((number, scale)) = number.parse::<f64>().ok().zip(scale) else {
        return Err(format!("{text:?} is not an amount of memory, such as 64Mi"));
    };
    let bytes = (number * f64::from(scale)).ceil() as usize;
    if !(PAGE_BYTES..=PLUGIN_MEMORY_BYTES).contains(&bytes) {
        let most = PLUGIN_MEMORY_BYTES >> 20;
        return Err(format!("must be from 64Ki to {most}Mi, but {text} is {bytes} bytes"));
    }
    Ok(bytes)
}
