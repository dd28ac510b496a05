//! Times, durations, quantities and URLs as Go reads them.

use jiff::civil::{DateTime, date};
use wadmit_sdk::__syntax::Notation;

pub const SECOND: i128 = 1_000_000_000;

/// RFC 3339, in nanoseconds since 1970. `jiff::Timestamp` differs from Go: it takes leap seconds and
/// ISO 8601's other forms, and refuses a long fraction and the last day of 9999.
pub fn time(text: &str) -> Option<i128> {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
    let (local, rest) = text.split_at_checked(19)?;
    let is_spelled_out =
        matches!(local.as_bytes(), [.., b'T', _, _, b':', _, _, b':', b'0'..=b'5', _]);
    let local = local.parse::<DateTime>().ok().filter(|_| is_spelled_out)?;
    let (fraction, zone) = rest.split_at(rest.find(['Z', '+', '-'])?);
    let fraction = match fraction {
        "" => "",
        _ => fraction.strip_prefix(['.', ',']).filter(|it| is_digits(it))?,
    };
    let at_most =
        |text: &str, most| text.parse::<i128>().ok().filter(|it| is_digits(text) && *it <= most);
    let minutes_east = match zone.as_bytes() {
        b"Z" => 0,
        [sign @ (b'+' | b'-'), _, _, b':', _, _] => {
            let minutes = 60 * at_most(&zone[1..3], 24)? + at_most(&zone[4..], 60)?;
            if *sign == b'-' { -minutes } else { minutes }
        }
        _ => return None,
    };
    let seconds = local.duration_since(date(1970, 1, 1).into()).as_nanos();
    Some(seconds - 60 * SECOND * minutes_east + format!("{fraction:0<9.9}").parse::<i128>().ok()?)
}

/// Such as `1h30m`, in nanoseconds.
pub fn duration(text: &str) -> Option<i128> {
    let is_numeral = |char: char| char.is_ascii_digit() || char == '.';
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    let mut sum = 0_i64;
    if rest == "0" {
        return Some(0);
    }
    loop {
        let (number, after) = rest.split_at(rest.find(|char| !is_numeral(char))?);
        let (unit, after) = after.split_at(after.find(is_numeral).unwrap_or(after.len()));
        let unit: i64 = match unit {
            "ns" => 1,
            "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
            "ms" => 1_000_000,
            "s" => 1_000_000_000,
            "m" => 60_000_000_000,
            "h" => 3_600_000_000_000,
            _ => return None,
        };
        number.parse::<f64>().ok()?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let fraction = &fraction[..fraction.len().min(18)];
        let read = |digits: &str| if digits.is_empty() { Some(0) } else { digits.parse().ok() };
        let part = read(fraction)? as f64 * (unit as f64 / 10_f64.powi(fraction.len() as i32));
        sum = sum.checked_add(unit.checked_mul(read(whole)?)?)?.checked_add(part as i64)?;
        if after.is_empty() {
            return Some(i128::from(if text.starts_with('-') { -sum } else { sum }));
        }
        rest = after;
    }
}

/// Whether this is a quantity. `None` for one with no digits, some of which Kubernetes takes.
pub fn is_quantity(text: &str) -> Option<bool> {
    let is_odd = !text.contains(|char: char| char.is_ascii_digit())
        && text.trim_start_matches(['+', '-', '.']).len() <= 2;
    (!is_odd || text.is_empty()).then(|| Notation::parse(text).is_some())
}

/// In billionths. `None` also if Kubernetes would round or cap it.
pub fn quantity(text: &str) -> Option<i128> {
    let Notation { whole, fraction, twos, tens } = Notation::parse(text)?;
    let scale =
        10_i128.checked_pow(u32::try_from(i128::from(tens) - fraction.len() as i128).ok()?)?;
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    let size = digits.checked_mul(1 << twos)?.checked_mul(scale)?;
    (size / SECOND < i128::from(i64::MAX)).then_some(if text.starts_with('-') {
        -size
    } else {
        size
    })
}

/// The scheme and the host name of a URL that has nothing unusual about it.
pub fn url(text: &str) -> Option<(&str, &str)> {
    let only = |text: &str, others: &str| {
        text.chars().all(|char| char.is_ascii_alphanumeric() || others.contains(char))
    };
    let (scheme, rest) = match text.starts_with('/') && !text.starts_with("//") {
        true => ("", text),
        false => text.split_once("://").filter(|(scheme, _)| is_scheme(scheme))?,
    };
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let (name, port) = host.split_once(':').unwrap_or((host, ""));
    let is_plain = only(name, "-._")
        && port.bytes().all(|byte| byte.is_ascii_digit())
        && only(path, "-._~/:@+=,")
        && only(query, "-._~/:@+=,&%");
    is_plain.then_some((scheme, name))
}

/// Whether this is an absolute URL or path.
pub fn is_url(text: &str) -> Option<bool> {
    let (scheme, rest) = text.split_once(':').unwrap_or_default();
    let authority = rest.strip_prefix("//").and_then(|rest| rest.split(['/', '?', '#']).next());
    let is_wrong = text.contains(|char: char| char.is_ascii_control())
        || !(text == "*" || text.starts_with('/') || is_scheme(scheme))
        || is_scheme(scheme) && authority.is_some_and(|authority| authority.contains(' '));
    if is_wrong { Some(false) } else { url(text).map(|_| true) }
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|char: char| char.is_ascii_alphabetic())
        && text.chars().all(|char| char.is_ascii_alphanumeric() || "+-.".contains(char))
}

#[test]
fn a_time_is_read_as_go_reads_it() {
    for (text, nanoseconds) in [
        ("1970-01-01T01:30:01.5+01:30", Some(1_500_000_000)),
        ("1969-12-31T23:00:00,0000000019-01:00", Some(1)),
        ("9999-12-31T23:59:59Z", Some(253_402_300_799 * SECOND)),
        ("2016-12-31T23:59:60Z", None),
        ("2024-05-01T10+01:00", None),
        ("2024-05-01T10:00:00+25:00", None),
        ("2024-05-01T10:00:00.Z", None),
        ("2024-05-01T10:00:00", None),
        ("2023-02-29T10:00:00Z", None),
    ] {
        assert_eq!(time(text), nanoseconds, "{text}");
    }
}
