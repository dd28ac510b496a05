//! The single pass that checks JSON text and records where each value lies.

use crate::limits::NESTING;

/// Never quotes the input, which may be a Secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("invalid JSON at byte {offset}: expected {expected}")]
    Syntax { expected: &'static str, offset: usize },
    #[error("JSON nested more than {NESTING} levels deep")]
    TooDeep,
    #[error("JSON with more than {0} keys and values")]
    TooManyValues(usize),
    #[error("JSON text of 4 GiB or more")]
    TooLong,
}

/// One value or key. Spans are in document order, so a container's children follow it.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
    /// [`Self::next`], with [`HAS_ESCAPE`].
    link: u32,
}

/// No index needs this bit, as each span but the last takes two bytes of a text below 4 GiB.
const HAS_ESCAPE: u32 = 1 << 31;

impl Span {
    /// The index of the first span after this value and all beneath it.
    pub fn next(self) -> u32 {
        self.link & !HAS_ESCAPE
    }

    /// Whether it is a string with an escape. Any other string is compared and read as it stands.
    pub fn has_escape(self) -> bool {
        self.link & HAS_ESCAPE != 0
    }
}

/// The size of the index of this many keys and values.
pub fn index_bytes(values: usize) -> usize {
    values * size_of::<Span>()
}

/// The largest index that `text` can have if it may hold `most_values`, told without building it.
pub fn most_index_bytes(text: &[u8], most_values: usize) -> usize {
    // Each key or value but the first follows one of these, and takes a byte of its own.
    let count = || b",:[{".iter().map(|byte| memchr::memchr_iter(*byte, text).count()).sum();
    let dense = text.len() / 2;
    let values = if text.len() <= 16 << 10 { dense } else { dense.min(count()) };
    index_bytes(values.min(most_values) + 1)
}

pub(super) fn build(text: &[u8], most: usize) -> Result<Vec<Span>, Error> {
    if text.len() >= u32::MAX as usize {
        return Err(Error::TooLong);
    }
    // Kubernetes objects have about one span in ten bytes, but large ones are mostly long strings.
    let spans = Vec::with_capacity((text.len() / 8 + 1).min(1 << 16));
    let mut scanner = Scanner { text, at: 0, spans };
    scanner.document(most)?;
    Ok(scanner.spans)
}

struct Scanner<'a> {
    text: &'a [u8],
    at: usize,
    spans: Vec<Span>,
}

// All of it is inlined into one function, so that the position stays in a register.
impl Scanner<'_> {
    /// Loops instead of recursing, so depth costs no stack.
    #[inline(always)]
    fn document(&mut self, most: usize) -> Result<(), Error> {
        // Each open container's span and closing bracket.
        let mut open: Vec<(usize, u8)> = Vec::with_capacity(16);
        loop {
            let first = self.token();
            let start = self.at;
            if let b'{' | b'[' = first {
                if open.len() == NESTING {
                    return Err(Error::TooDeep);
                }
                let close = if first == b'{' { b'}' } else { b']' };
                open.push((self.spans.len(), close));
                self.at += 1;
                self.record(start, 0);
                if self.token() != close {
                    if close == b'}' {
                        self.key()?;
                    }
                    continue;
                }
            } else if first == b'"' {
                self.string()?;
            } else {
                self.scalar(first)?;
                self.record(start, 0);
            }
            if self.spans.len() > most {
                return Err(Error::TooManyValues(most));
            }
            if self.close_containers(&mut open)? {
                return Ok(());
            }
        }
    }

    /// Moves to the start of the next value; true if the document ends instead.
    #[inline(always)]
    fn close_containers(&mut self, open: &mut Vec<(usize, u8)>) -> Result<bool, Error> {
        loop {
            let byte = self.token();
            let Some(&(index, close)) = open.last() else {
                let ended = self.at == self.text.len();
                return if ended { Ok(true) } else { self.fail("the end") };
            };
            if byte == b',' {
                self.at += 1;
                if close == b'}' {
                    self.key()?;
                }
                return Ok(false);
            }
            if byte != close {
                return self.fail("a comma or a closing bracket");
            }
            self.at += 1;
            self.spans[index].end = self.at as u32;
            self.spans[index].link = self.spans.len() as u32;
            open.pop();
        }
    }

    #[inline(always)]
    fn key(&mut self) -> Result<(), Error> {
        if self.token() != b'"' {
            return self.fail("a key in double quotes");
        }
        self.string()?;
        if self.token() != b':' {
            return self.fail("a colon");
        }
        self.at += 1;
        Ok(())
    }

    #[inline(always)]
    fn scalar(&mut self, first: u8) -> Result<(), Error> {
        let word: &[u8] = match first {
            b'-' | b'0'..=b'9' => return self.number(),
            b't' => b"true",
            b'f' => b"false",
            _ => b"null",
        };
        if !self.text[self.at..].starts_with(word) {
            return self.fail("a value");
        }
        self.at += word.len();
        Ok(())
    }

    #[inline(always)]
    fn string(&mut self) -> Result<(), Error> {
        let (start, mut flags) = (self.at, 0);
        self.at += 1;
        loop {
            self.at += plain_run(&self.text[self.at..]);
            if self.text.get(self.at) == Some(&b'"') {
                self.at += 1;
                self.record(start, flags);
                return Ok(());
            }
            flags = HAS_ESCAPE;
            match self.text[self.at..] {
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => self.at += 2,
                [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit) => {
                    self.at += 6;
                }
                [b'\\', ..] => return self.fail("a valid escape"),
                _ => return self.fail("a closing quote"),
            }
        }
    }

    #[inline(always)]
    fn number(&mut self) -> Result<(), Error> {
        self.skip(b"-");
        if !self.skip(b"0") {
            self.digits()?;
        }
        if self.skip(b".") {
            self.digits()?;
        }
        if self.skip(b"eE") {
            self.skip(b"+-");
            self.digits()?;
        }
        Ok(())
    }

    #[inline(always)]
    fn digits(&mut self) -> Result<(), Error> {
        let rest = self.text[self.at..].iter();
        let count = rest.take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        if count == 0 { self.fail("a digit") } else { Ok(()) }
    }

    #[inline(always)]
    fn skip(&mut self, any_of: &[u8]) -> bool {
        let found = self.text.get(self.at).is_some_and(|byte| any_of.contains(byte));
        self.at += usize::from(found);
        found
    }

    /// The next byte that is not white space, left unconsumed; 0 at the end.
    #[inline(always)]
    fn token(&mut self) -> u8 {
        loop {
            match self.text.get(self.at) {
                Some(&byte) if byte > b' ' => return byte,
                Some(b' ' | b'\n' | b'\r' | b'\t') => self.at += 1,
                _ => return 0,
            }
        }
    }

    #[inline(always)]
    fn record(&mut self, start: usize, flags: u32) {
        let link = (self.spans.len() as u32 + 1) | flags;
        self.spans.push(Span { start: start as u32, end: self.at as u32, link });
    }

    #[inline(always)]
    fn fail<T>(&self, expected: &'static str) -> Result<T, Error> {
        Err(Error::Syntax { expected, offset: self.at })
    }
}

/// The length of the prefix that holds no quote, backslash or control character.
#[inline(always)]
fn plain_run(text: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let (words, tail) = text.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        // `x - n` borrows into a byte's top bit exactly when that byte is below `n`.
        // Flipping bit 1 makes the quote 0x20, and so next to the control characters.
        let quote_or_control = (word ^ (ONES * 2)).wrapping_sub(ONES * 0x21);
        let backslash = (word ^ (ONES * u64::from(b'\\'))).wrapping_sub(ONES);
        let hits = (quote_or_control | backslash) & !word & (ONES << 7);
        if hits != 0 {
            return index * 8 + hits.trailing_zeros() as usize / 8;
        }
    }
    let plain = |byte: &&u8| !matches!(byte, b'"' | b'\\' | ..0x20);
    words.len() * 8 + tail.iter().take_while(plain).count()
}

#[test]
fn a_plain_run_ends_at_the_first_special_byte_wherever_it_lies() {
    for (byte, at) in (0..=u8::MAX).flat_map(|byte| (0..19).map(move |at| (byte, at))) {
        for filler in [b' ', b'!', b'#', b']', 0xff] {
            let mut text = [filler; 19];
            text[at] = byte;
            let special = byte < 0x20 || byte == b'"' || byte == b'\\';
            assert_eq!(plain_run(&text), if special { at } else { 19 }, "{byte} at {at}");
        }
    }
}

#[test]
fn an_index_is_never_larger_than_was_told_beforehand() {
    for item in ["0", "[]", "{}", "[[[0]]]", r#"{"":0}"#, r#""a,b:[{""#, r#""plain text""#] {
        for count in [1, 20_000] {
            let text = format!("[{}]", vec![item; count].join(","));
            let built = index_bytes(build(text.as_bytes(), usize::MAX).unwrap().len());
            let told = most_index_bytes(text.as_bytes(), usize::MAX);
            assert!(built <= told && (count == 1 || told <= 5 * built), "{item} {count}");
        }
    }
}
