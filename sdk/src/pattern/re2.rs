//! Respells what Go's regular expressions accept and `regex-lite` reads otherwise or refuses.

pub(super) fn translate(source: &str) -> String {
    let mut out = String::with_capacity(source.len());
    // Where the members of the open character class begin in `out`.
    let mut class = None;
    let mut after_shorthand = false;
    let mut chars = source.chars();
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        let follows_shorthand = std::mem::take(&mut after_shorthand);
        match (c, class) {
            ('\\', _) => match chars.next() {
                Some('Q') => {
                    let (quoted, after) =
                        chars.as_str().split_once(r"\E").unwrap_or((chars.as_str(), ""));
                    out.push_str(&regex_lite::escape(quoted));
                    chars = after.chars();
                }
                Some(plain @ ('<' | '>')) => out.push(plain),
                escaped => {
                    out.push('\\');
                    out.extend(escaped);
                    after_shorthand = matches!(escaped, Some('d' | 'D' | 's' | 'S' | 'w' | 'W'));
                }
            },
            ('[', None) => {
                out.push('[');
                if rest.starts_with('^') {
                    out.extend(chars.next());
                }
                class = Some(out.len());
            }
            ('[', Some(_))
                if let Some((name, after)) =
                    rest.split_once(":]").filter(|_| rest.starts_with(':')) =>
            {
                out.extend(["[", name, ":]"]);
                chars = after.chars();
                after_shorthand = true;
            }
            (']', Some(start)) if start < out.len() => {
                out.push(']');
                class = None;
            }
            ('[' | ']' | '&' | '~', Some(_)) => out.extend(['\\', c]),
            ('-', Some(_)) if follows_shorthand => out.push_str(r"\-"),
            ('{', None) if !is_count(rest) && !out.ends_with(r"\x") => out.push_str(r"\{"),
            _ => out.push(c),
        }
    }
    out
}

/// Whether what follows a `{` is `n}`, `n,}` or `n,m}`, with no leading zeros.
fn is_count(rest: &str) -> bool {
    let counts = |(inside, _): (&str, &str)| {
        inside.splitn(2, ',').all(|number| {
            number.bytes().all(|byte| byte.is_ascii_digit())
                && (number == "0" || !number.starts_with('0'))
        })
    };
    rest.starts_with(|c: char| c.is_ascii_digit()) && rest.split_once('}').is_some_and(counts)
}
