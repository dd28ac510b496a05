//! JSON pointers, strictly as RFC 6901 has them.

use std::borrow::Cow;

/// The unescaped segments of `pointer`, or `None` if it is malformed.
pub fn segments(pointer: &str) -> Option<impl Iterator<Item = Cow<'_, str>> + Clone> {
    let rooted = pointer.is_empty() || pointer.starts_with('/');
    let plain = !pointer.contains('~');
    let escaped = || pointer.split('~').skip(1).all(|after| after.starts_with(['0', '1']));
    // Segments are too short for `split`'s search to pay.
    let mut rest = pointer;
    let next = move || {
        let after = rest.strip_prefix('/')?;
        let segment;
        (segment, rest) = after.split_at(after.bytes().take_while(|byte| *byte != b'/').count());
        Some(if plain { Cow::Borrowed(segment) } else { unescape(segment) })
    };
    (rooted && (plain || escaped())).then(|| std::iter::from_fn(next))
}

fn unescape(segment: &str) -> Cow<'_, str> {
    if segment.contains('~') {
        Cow::Owned(segment.replace("~1", "/").replace("~0", "~"))
    } else {
        Cow::Borrowed(segment)
    }
}

/// Appends `segment`, escaped, to `pointer`.
pub fn push(pointer: &mut String, segment: &str) {
    pointer.push('/');
    if segment.contains(['~', '/']) {
        pointer.push_str(&segment.replace('~', "~0").replace('/', "~1"));
    } else {
        pointer.push_str(segment);
    }
}

/// A list index: digits with no sign and no leading zero.
pub fn index(segment: &str) -> Option<usize> {
    let plain = segment == "0" || segment.starts_with(|c| matches!(c, '1'..='9'));
    segment.parse().ok().filter(|_| plain)
}
