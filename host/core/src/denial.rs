//! Telling a denial without parsing the answer that holds it.
//!
//! An answer that is too large, is broken further on, or is never read because its call was cut
//! off would be a failure, and a failure might be allowed. A tenant can often bring that about.

/// Whether the answer's first top-level `allowed`, or waPC's `accepted`, is `false`.
pub fn is_denial(answer: &[u8]) -> bool {
    let (mut depth, mut rest) = (0_usize, answer);
    while let [byte, after @ ..] = rest {
        rest = after;
        match byte {
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            b'"' => {
                let text;
                (text, rest) = string(rest);
                let is_verdict = depth == 1 && matches!(text, b"allowed" | b"accepted");
                if is_verdict && let Some(value) = rest.trim_ascii_start().strip_prefix(b":") {
                    return value.trim_ascii_start().starts_with(b"false");
                }
            }
            _ => {}
        }
    }
    false
}

/// What comes before the closing quote, and what comes after it.
fn string(bytes: &[u8]) -> (&[u8], &[u8]) {
    let mut at = 0;
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        at += found;
        if bytes[at] == b'"' {
            return (&bytes[..at], &bytes[at + 1..]);
        }
        at += 2;
    }
    (bytes, &[])
}

#[test]
fn only_the_top_level_verdict_counts() {
    for (answer, expected) in [
        ("{\"allowed\":false,\"message\":\"raw\nnewline", true),
        (r#"{"message":"a \" [ \\", "accepted" : false"#, true),
        (r#"{"warnings":["allowed"],"message":"allowed","allowed":false}"#, true),
        (r#"{"patch":[{"value":{"allowed":false}}],"allowed":true"#, false),
        (r#"{"message":"\"allowed\":false"}"#, false),
        (r#"]]"\"#, false),
    ] {
        assert_eq!(is_denial(answer.as_bytes()), expected, "{answer}");
    }
}
