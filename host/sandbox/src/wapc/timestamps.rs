//! Kubewarden's Go types write every time with three decimals, so `…:05Z` comes back as `…:05.000Z`.
//! Kubernetes would refuse that as a change to a field such as `deletionTimestamp`.

use std::{borrow::Cow, collections::HashMap};

use wadmit_core::json::{Kind, Node};

/// The text of `returned`, with each time spelled as `given` has it under the same key.
pub(super) fn as_given<'a>(given: Node<'_>, returned: Node<'a>) -> Cow<'a, str> {
    let mut written = Vec::new();
    visit("", returned, &mut |key, time| written.push((key.to_owned(), time)));
    written.retain(|(_, time)| in_milliseconds(time) == *time);
    if written.is_empty() {
        return returned.raw().into();
    }
    // `None` for a time that is given in more than one spelling.
    let mut spellings = HashMap::new();
    visit("", given, &mut |key, time| {
        let known = spellings.entry((key.to_owned(), in_milliseconds(time))).or_insert(Some(time));
        known.take_if(|known| *known != time);
    });
    let (text, mut out, mut copied) = (returned.raw(), String::new(), 0);
    for (key, time) in written {
        if let Some(Some(spelling)) = spellings.get(&(key, time.to_owned())) {
            let start = time.as_ptr().addr() - text.as_ptr().addr();
            out.extend([&text[copied..start], spelling]);
            copied = start + time.len();
        }
    }
    (out + &text[copied..]).into()
}

/// The opening quote and the time up to its seconds, with 0 for any digit.
const SHAPE: &[u8] = b"\"0000-00-00T00:00:00";

/// Gives the JSON of each time, in the order of the text, with the key that it is under.
fn visit<'a>(key: &str, value: Node<'a>, found: &mut impl FnMut(&str, &'a str)) {
    let fits = |(shape, byte): (&u8, u8)| *shape == byte || *shape == b'0' && byte.is_ascii_digit();
    match value.kind() {
        Kind::Map => value.entries().for_each(|(key, value)| visit(&key, value, found)),
        Kind::List => value.items().for_each(|item| visit(key, item, found)),
        _ if value.raw().len() > SHAPE.len() && SHAPE.iter().zip(value.raw().bytes()).all(fits) => {
            found(key, value.raw());
        }
        _ => {}
    }
}

fn in_milliseconds(time: &str) -> String {
    let (seconds, rest) = time.split_at(SHAPE.len());
    let rest = rest.strip_prefix('.').unwrap_or(rest);
    let zone = rest.trim_start_matches(|it: char| it.is_ascii_digit());
    format!("{seconds}.{:0<3.3}{zone}", &rest[..rest.len() - zone.len()])
}
