//! Bytes to text, for the encodings and line ends that editors and shells produce.

use super::Flaw;

const RESAVE: &str = "save the file as UTF-8";

/// Reads UTF-8, or UTF-16 with a byte-order mark. Every line end becomes `\n`.
pub fn decode(bytes: Vec<u8>) -> Result<String, Flaw> {
    let mut text = match bytes.as_slice() {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
            return Err(Flaw::new(1, "the encoding is UTF-32", RESAVE));
        }
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes)?,
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes)?,
        [0x1f, 0x8b, ..] => {
            return Err(Flaw::new(1, "the file is compressed with gzip", "unpack it first"));
        }
        _ => String::from_utf8(bytes).map_err(|error| {
            let line = line_at(error.as_bytes(), error.utf8_error().valid_up_to());
            Flaw::new(line, "the text is not valid UTF-8; its encoding may be Windows-1252", RESAVE)
        })?,
    };
    if let Some(offset) = text.find('\0') {
        let cause =
            "a NUL byte: the file is binary, or its encoding is UTF-16 without a byte-order mark";
        return Err(Flaw::new(line_at(text.as_bytes(), offset), cause, RESAVE));
    }
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    if text.contains('\u{feff}') {
        // Files joined with `cat` keep their marks, each at the start of a line.
        text = text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n");
    }
    Ok(text)
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Flaw> {
    let (pairs, odd_byte) = bytes.as_chunks::<2>();
    let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>();
    text.ok()
        .filter(|_| odd_byte.is_empty())
        .ok_or_else(|| Flaw::new(1, "the text is not valid UTF-16", RESAVE))
}

pub fn line_at(bytes: &[u8], offset: usize) -> usize {
    1 + bytes.iter().take(offset).filter(|byte| **byte == b'\n').count()
}
