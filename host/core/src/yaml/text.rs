//! From bytes to text.

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

use super::{error::Error, positions::Position};

/// The text of a UTF-8 or UTF-16 file, with no byte order mark and `\n` for every line ending.
pub fn decode(bytes: &[u8]) -> Result<String, Error> {
    // Without a mark, the zero half of the first character gives UTF-16 away.
    let unmarked = match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
            return Err(Error::new(Position::START, "this is UTF-32; save the file as UTF-8"));
        }
        [1..0x80, 0, ..] => UTF_16LE,
        [0, 1..0x80, _, _, ..] if !bytes.starts_with(b"\0asm") => UTF_16BE,
        _ => UTF_8,
    };
    let (text, encoding, is_broken) = unmarked.decode(bytes);
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let (fault, why) = match is_broken {
        true if encoding == UTF_8 => ('\u{fffd}', "not UTF-8 text; save the file as UTF-8"),
        true => ('\u{fffd}', "broken UTF-16 text; save the file as UTF-8"),
        // A file cut short by a crash ends in zeros, which a YAML scanner takes for a clean end.
        false => ('\0', "a zero byte: the file is damaged, or is not YAML or JSON"),
    };
    match text.split_once(fault) {
        Some((before, _)) => Err(Error::new(Position::START.after(before), why)),
        None => Ok(text),
    }
}
