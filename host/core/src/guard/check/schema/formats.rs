//! The formats that the API server checks in a custom resource's strings, but for rare ones such as
//! `isbn`.

use std::net::Ipv6Addr;

use crate::{
    expr::syntax,
    guard::check::formats::{cidr, ip},
};

/// `None` where it cannot be told here.
type IsValid = fn(&str) -> Option<bool>;

/// The check for a format, and what a violation calls it.
pub(super) fn find(format: &str) -> Option<(IsValid, &'static str)> {
    Some(match format {
        "date" => (|text| Some(is_date(text)), "a date, such as 2006-01-02"),
        "datetime" => (|text| Some(is_date_time(text)), "an RFC 3339 time"),
        "duration" => (|text| Some(is_duration(text)), "a duration, such as 90s"),
        "byte" => (|text| Some(is_base64(text)), "a string of padded base64"),
        "uri" => (syntax::is_url, "an absolute URL or path"),
        "email" => (is_email, "an email address"),
        "hostname" => (is_hostname, "a host name"),
        "ipv4" => (|text| Some(ip(text).is_some() && text.contains('.')), "an IPv4 address"),
        "ipv6" => (is_ipv6, "an IPv6 address"),
        "cidr" => (|text| Some(cidr(text).is_some()), "a range of IP addresses"),
        "mac" => (is_mac, "a MAC address"),
        "uuid" => (|text| Some(uuid(text).is_some()), "a UUID"),
        "uuid3" => (|text| Some(matches!(uuid(text), Some((b'3', _)))), "a version 3 UUID"),
        "uuid4" => (|text| Some(uuid(text) == Some((b'4', true))), "a version 4 UUID"),
        "uuid5" => (|text| Some(uuid(text) == Some((b'5', true))), "a version 5 UUID"),
        _ => return None,
    })
}

fn is_hex(text: &str, lengths: &[usize]) -> bool {
    lengths.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Each `0` of the layout stands for any digit.
fn is_like(text: &str, layout: &str) -> bool {
    let fits = |(byte, wanted): (u8, u8)| byte == wanted || wanted == b'0' && byte.is_ascii_digit();
    text.len() == layout.len() && text.bytes().zip(layout.bytes()).all(fits)
}

fn is_date(text: &str) -> bool {
    is_like(text, "0000-00-00") && text.parse::<jiff::civil::Date>().is_ok()
}

/// Looser than RFC 3339: in either case, with any mark before a fraction, and any offset.
fn is_date_time(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let mut parts = text.split('t');
    let (date, time) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let with_offset =
        || time.rsplit_once(['+', '-']).filter(|(_, offset)| is_like(offset, "00:00"));
    let local = time.strip_suffix('z').or_else(|| Some(with_offset()?.0));
    local.and_then(|local| local.split_at_checked(8)).is_some_and(|(clock, fraction)| {
        let mut digits = fraction.chars().skip(1).peekable();
        is_date(date)
            && is_like(clock, "00:00:00")
            && clock.split(':').zip(["23", "59", "59"]).all(|(part, most)| part <= most)
            && (fraction.is_empty()
                || digits.peek().is_some() && digits.all(|it| it.is_ascii_digit()))
    })
}

/// Go's syntax, or any text in which a number comes before a unit, as in `3 days`.
fn is_duration(text: &str) -> bool {
    const UNITS: &[&str] = &["ns", "us", "\u{b5}s", "ms", "s", "m", "h", "hr", "d", "w", "wk"];
    const STEMS: &[&str] = &["nano", "micro", "milli", "sec", "min", "hour", "day", "week"];
    let starts_with_unit = |after: &str| {
        let is_letter = |char: &char| char.is_ascii_alphabetic() || *char == '\u{b5}';
        let word: String = after.trim_ascii_start().chars().take_while(is_letter).collect();
        let word = word.to_ascii_lowercase();
        UNITS.contains(&&*word) || STEMS.iter().any(|stem| word.starts_with(stem))
    };
    syntax::duration(text).is_some()
        || text.split(|char: char| char.is_ascii_digit()).skip(1).any(starts_with_unit)
}

/// Not empty, and with no line breaks.
fn is_base64(text: &str) -> bool {
    let data = text.trim_end_matches('=');
    !text.is_empty()
        && text.len().is_multiple_of(4)
        && text.len() - data.len() <= 2
        && data.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(&byte))
}

/// Go also takes names, quotes and comments, which are left undecided.
fn is_email(text: &str) -> Option<bool> {
    let Some((user, domain)) = text.split_once('@') else { return Some(false) };
    let is_plain = |char: char| char.is_ascii_alphanumeric() || "+-_.@".contains(char);
    let is_dotted =
        |part: &str| part.split('.').all(|word| !word.is_empty() && !word.contains('@'));
    text.chars().all(is_plain).then(|| is_dotted(user) && is_dotted(domain))
}

/// Symbols count as letters. A name of one label may have a dash only in second place.
fn is_hostname(text: &str) -> Option<bool> {
    let is_letter = |char: char| char.is_ascii_alphanumeric() || "$+<=>^`|~".contains(char);
    let is_label = |label: &str| {
        label.starts_with(is_letter) && label.chars().all(|char| is_letter(char) || char == '-')
    };
    let is_valid = match text.rsplit_once('.') {
        None => is_label(text) && text.rfind('-').is_none_or(|at| at == 1),
        Some((labels, last)) => {
            labels.split('.').all(|label| is_label(label) && label.ends_with(is_letter))
                && last.len() >= 2
                && last.bytes().all(|byte| byte.is_ascii_alphabetic())
        }
    };
    let is_short = text.len() <= 255 && text.split('.').all(|label| label.len() <= 63);
    text.is_ascii().then_some(is_valid && is_short)
}

/// Whether Go takes extra leading zeros depends on its version.
fn is_ipv6(text: &str) -> Option<bool> {
    let is_strict = text.parse::<Ipv6Addr>().is_ok();
    (is_strict || !text.contains(':') || ip(text).is_none()).then_some(is_strict)
}

/// Newer versions of Go also take the digits with nothing between them.
fn is_mac(text: &str) -> Option<bool> {
    let is_split_by = |(mark, digits): (char, usize)| {
        text.split(mark).all(|group| is_hex(group, &[digits]))
            && [12, 16, 40].contains(&(text.split(mark).count() * digits))
    };
    let is_valid = [(':', 2), ('-', 2), ('.', 4)].into_iter().any(is_split_by);
    (!is_hex(text, &[12, 16, 40])).then_some(is_valid)
}

/// Its version, and whether it is of the standard variant. Each dash is optional.
fn uuid(mut text: &str) -> Option<(u8, bool)> {
    let mut firsts = [0; 5];
    for (index, length) in [8, 4, 4, 4, 12].into_iter().enumerate() {
        let rest = text.strip_prefix('-').filter(|_| index > 0).unwrap_or(text);
        let (group, rest) = rest.split_at_checked(length).filter(|it| is_hex(it.0, &[length]))?;
        (firsts[index], text) = (group.as_bytes()[0], rest);
    }
    text.is_empty().then(|| (firsts[2], b"89abAB".contains(&firsts[3])))
}
