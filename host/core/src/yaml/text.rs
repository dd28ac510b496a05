//! From bytes to text.

use super::{Error, positions::Position};

const BOM: char = '\u{feff}';

/// The text of a UTF-8 or UTF-16 file, with no byte order mark and `\n` for every line ending.
pub fn decode(bytes: &[u8]) -> Result<String, Error> {
    let text = match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
            return Err(Error::new(Position::START, "this is UTF-32; save the file as UTF-8"));
        }
        // Without a mark, the zero half of the first character gives UTF-16 away.
        [0xff, 0xfe, ..] | [1..0x80, 0, ..] => utf16(bytes, u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..0x80, _, _, ..] if !bytes.starts_with(b"\0asm") => {
            utf16(bytes, u16::from_be_bytes)?
        }
        _ => utf8(bytes)?,
    };
    let text = text.trim_start_matches(BOM).replace("\r\n", "\n").replace('\r', "\n");
    // A file cut short by a crash ends in zeros, which a YAML scanner takes for a clean end.
    match text.split_once('\0') {
        None => Ok(text),
        Some((before, _)) => Err(Error::new(
            Position::START.after(before),
            "a zero byte: the file is damaged, or is not YAML or JSON",
        )),
    }
}

fn utf8(bytes: &[u8]) -> Result<String, Error> {
    String::from_utf8(bytes.to_vec()).map_err(|error| {
        let before = String::from_utf8_lossy(&bytes[..error.utf8_error().valid_up_to()]);
        Error::new(
            Position::START.after(before.trim_start_matches(BOM)),
            "not UTF-8 text; save the file as UTF-8",
        )
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Error> {
    let broken = |before: &str| {
        Error::new(
            Position::START.after(before.trim_start_matches(BOM)),
            "broken UTF-16 text; save the file as UTF-8",
        )
    };
    let (pairs, odd) = bytes.as_chunks::<2>();
    let mut text = String::with_capacity(pairs.len());
    for decoded in char::decode_utf16(pairs.iter().copied().map(unit)) {
        let character = decoded.map_err(|_| broken(&text))?;
        text.push(character);
    }
    if odd.is_empty() { Ok(text) } else { Err(broken(&text)) }
}
