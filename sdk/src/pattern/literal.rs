//! The fixed text that a pattern's matches start with.

/// Stands for `.` in a literal. No UTF-8 holds this byte.
const ANY: u8 = 0xFF;
/// Groups multiply the literals. Past this many, the regex engine is as quick.
const MOST: usize = 16;

#[derive(Clone, Debug)]
pub(super) struct Literal {
    bytes: Box<[u8]>,
    /// `bytes` eight at a time, each word with a mask of its plain ASCII.
    words: Box<[(u64, u64)]>,
    anchored: bool,
    end: End,
}

/// What must follow a literal.
#[derive(Clone, Copy, Debug)]
enum End {
    Anything,
    Nothing,
    /// `.*$`
    OneLine,
}

impl Literal {
    fn new(bytes: Vec<u8>, anchored: bool, end: End) -> Self {
        let word = |chunk: &[u8]| {
            let plain = (0..).step_by(8).zip(chunk).filter(|(_, byte)| byte.is_ascii());
            plain.fold((0, 0), |(word, mask), (at, &byte)| {
                (word | u64::from(byte) << at, mask | 0xFF << at)
            })
        };
        Self { words: bytes.chunks(8).map(word).collect(), bytes: bytes.into(), anchored, end }
    }

    #[inline]
    pub(super) fn is_in(&self, text: &[u8]) -> bool {
        match self.bytes.first() {
            _ if self.anchored => self.starts(text),
            Some(&first) if first != ANY => {
                (0..text.len()).any(|at| text[at] == first && self.starts(&text[at..]))
            }
            _ => (0..=text.len()).any(|at| !continues(text, at) && self.starts(&text[at..])),
        }
    }

    #[inline]
    fn starts(&self, text: &[u8]) -> bool {
        for (chunk, (word, mask)) in text.as_chunks().0.iter().zip(&self.words) {
            let found = u64::from_le_bytes(*chunk);
            // A dot can stand for several bytes, which shifts all that follows.
            if found & 0x8080_8080_8080_8080 != 0 {
                break;
            }
            if found & mask != *word {
                return false;
            }
        }
        self.starts_exactly(text)
    }

    fn starts_exactly(&self, text: &[u8]) -> bool {
        let mut at = 0;
        for &wanted in &self.bytes {
            match text.get(at) {
                Some(&byte) if byte == wanted => at += 1,
                Some(&byte) if wanted == ANY && byte != b'\n' => {
                    at += 1;
                    while continues(text, at) {
                        at += 1;
                    }
                }
                _ => return false,
            }
        }
        match self.end {
            End::Anything => true,
            End::Nothing => at == text.len(),
            End::OneLine => !text[at..].contains(&b'\n'),
        }
    }
}

/// Whether the byte at `at` is inside a character.
fn continues(text: &[u8], at: usize) -> bool {
    text.get(at).is_some_and(|byte| byte & 0xC0 == 0x80)
}

/// The literals of a valid pattern, and whether finding one is the same as a match.
pub(super) fn extract(source: &str) -> (Vec<Literal>, bool) {
    // Flags change what plain text means, in later branches too.
    if source.split("(?").skip(1).any(|group| !group.starts_with(':')) {
        return (vec![Literal::new(Vec::new(), true, End::Anything)], false);
    }
    let (mut literals, mut complete) = (Vec::new(), true);
    for branch in branches(source) {
        let anchored = branch.starts_with('^');
        let body = branch.strip_prefix('^').or(branch.strip_prefix(".*")).unwrap_or(branch);
        let (starts, rest) = expand(body);
        let end = match rest {
            "$" => End::Nothing,
            ".*$" => End::OneLine,
            _ => End::Anything,
        };
        complete &= matches!(rest, "" | ".*" | "$" | ".*$");
        // A quantifier after `^` may make it optional.
        let anchored = anchored && !is_quantified(body);
        literals.extend(starts.into_iter().map(|bytes| Literal::new(bytes, anchored, end)));
    }
    (literals, complete)
}

/// Splits at each `|` outside groups and classes.
fn branches(source: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut escaped, mut classes) = (0, false, 0);
    source.split(move |c| {
        match c {
            _ if std::mem::take(&mut escaped) => return false,
            '\\' => escaped = true,
            '[' => classes += 1,
            ']' if classes > 0 => classes -= 1,
            '(' if classes == 0 => depth += 1,
            ')' if classes == 0 => depth -= 1,
            _ => {}
        }
        c == '|' && depth == 0 && classes == 0
    })
}

fn is_quantified(rest: &str) -> bool {
    rest.starts_with(['*', '+', '?', '{'])
}

/// Every text that the start of a branch can stand for, and the part that was not understood.
fn expand(mut branch: &str) -> (Vec<Vec<u8>>, &str) {
    let mut starts = vec![Vec::new()];
    while let Some((mut choices, mut rest)) =
        group(branch).or_else(|| character(branch).map(|(one, rest)| (vec![one], rest)))
    {
        if let Some(after) = rest.strip_prefix('?') {
            choices.push(Vec::new());
            rest = after;
        }
        if is_quantified(rest) || starts.len() * choices.len() > MOST {
            break;
        }
        starts = starts
            .iter()
            .flat_map(|start| choices.iter().map(move |choice| [&start[..], choice].concat()))
            .collect();
        branch = rest;
    }
    (starts, branch)
}

/// A leading group of plain alternatives.
fn group(source: &str) -> Option<(Vec<Vec<u8>>, &str)> {
    let mut rest = source.strip_prefix("(?:").or(source.strip_prefix('('))?;
    let mut choices = vec![Vec::new()];
    loop {
        if let Some(after) = rest.strip_prefix(')') {
            return Some((choices, after));
        }
        if let Some(after) = rest.strip_prefix('|') {
            choices.push(Vec::new());
            rest = after;
        } else {
            let (bytes, after) = character(rest)?;
            choices.last_mut()?.extend(bytes);
            rest = after;
        }
    }
}

/// A leading character that stands for itself, or a dot.
fn character(source: &str) -> Option<(Vec<u8>, &str)> {
    let mut chars = source.chars();
    let bytes = match chars.next()? {
        '.' => vec![ANY],
        '\\' => vec![chars.next().filter(char::is_ascii_punctuation)? as u8],
        '^' | '$' | '*' | '+' | '?' | '(' | ')' | '[' | '{' | '|' => return None,
        plain => plain.to_string().into_bytes(),
    };
    Some((bytes, chars.as_str()))
}
