//! Bytes to text.

use std::borrow::Cow;

use super::Flaw;

/// Reads UTF-8, or what a byte-order mark names. Every line end becomes `\n`.
pub fn decode(bytes: &[u8]) -> Result<String, Flaw> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let stray = if is_malformed { char::REPLACEMENT_CHARACTER } else { '\0' };
    if let Some(offset) = text.find(stray) {
        let cause =
            format!("the file is not {} text; it may have another encoding", encoding.name());
        return Err(Flaw::new(line_at(text.as_bytes(), offset), cause, "save the file as UTF-8"));
    }
    let mut text = text.into_owned();
    // Files joined with `cat` keep their marks, each at the start of a line.
    for line_end in ["\r\n", "\r", "\n\u{feff}"] {
        if text.contains(line_end) {
            text = text.replace(line_end, "\n");
        }
    }
    Ok(text)
}

/// For a search in a file that need not be text.
pub fn decode_lossily(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

pub fn line_at(bytes: &[u8], offset: usize) -> usize {
    1 + bytes.iter().take(offset).filter(|byte| **byte == b'\n').count()
}
