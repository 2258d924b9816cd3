//! A file as somebody saved it. We read every text as UTF-8 with `\n`, and this writes a change
//! back without touching the encoding, the byte-order mark or any line end.

use std::{borrow::Cow, ops::Range, path::Path};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::file;
use crate::diagnostic::Result;

pub struct Saved {
    /// As everything else reads it.
    pub text: String,
    bytes: Vec<u8>,
}

/// Bytes of a text, and what takes their place.
pub struct Splice {
    pub bytes: Range<usize>,
    pub text: String,
}

/// Where one line starts in the text and in the file's own characters, and how it ends there.
struct Line {
    start: usize,
    own_start: usize,
    /// The length of a byte-order mark that `cat` left at its start.
    mark: usize,
    end: &'static str,
}

impl Saved {
    pub fn read(path: &Path, label: &str) -> Result<Self> {
        Self::decode(file::read_bytes(path)?, label)
    }

    pub fn decode(bytes: Vec<u8>, label: &str) -> Result<Self> {
        Ok(Self { text: file::decode(&bytes, label)?, bytes })
    }

    /// The file's bytes after these splices, which are in order and do not overlap.
    pub fn with(&self, splices: &[Splice]) -> Vec<u8> {
        let own = self.own_text();
        let lines = lines_of(&own);
        let locate = |offset: usize| {
            let line = &lines[lines.partition_point(|line| line.start <= offset) - 1];
            let column = offset - line.start;
            (line.own_start + column + if column > 0 { line.mark } else { 0 }, line.end)
        };
        let (mut edited, mut done) = (String::new(), 0);
        for Splice { bytes, text } in splices {
            let (start, line_end) = locate(bytes.start);
            edited.extend([&own[done..start], &text.replace('\n', line_end)]);
            done = locate(bytes.end).0;
        }
        self.encode(&(edited + &own[done..]))
    }

    /// The file's characters with their own line ends, and without the byte-order mark.
    pub fn own_text(&self) -> Cow<'_, str> {
        UTF_8.decode(&self.bytes).0
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn mark(&self) -> &[u8] {
        &self.bytes[..Encoding::for_bom(&self.bytes).map_or(0, |(_, length)| length)]
    }

    /// The bytes of a file that is saved as this one, and has this text.
    pub fn encode(&self, edited: &str) -> Vec<u8> {
        let encoding = Encoding::for_bom(&self.bytes).map_or(UTF_8, |(encoding, _)| encoding);
        let mut bytes = self.mark().to_vec();
        if encoding == UTF_16LE {
            bytes.extend(edited.encode_utf16().flat_map(u16::to_le_bytes));
        } else if encoding == UTF_16BE {
            bytes.extend(edited.encode_utf16().flat_map(u16::to_be_bytes));
        } else {
            bytes.extend(edited.bytes());
        }
        bytes
    }
}

/// The last line has no end, and takes that of the one before.
fn lines_of(own: &str) -> Vec<Line> {
    const MARK: char = '\u{feff}';
    let (mut lines, mut start, mut own_start, mut end) = (Vec::new(), 0, 0, "\n");
    loop {
        let rest = &own[own_start..];
        let mark = if own_start > 0 && rest.starts_with(MARK) { MARK.len_utf8() } else { 0 };
        let Some(length) = rest.find(['\r', '\n']) else {
            lines.push(Line { start, own_start, mark, end });
            return lines;
        };
        end =
            ["\r\n", "\r"].into_iter().find(|end| rest[length..].starts_with(end)).unwrap_or("\n");
        lines.push(Line { start, own_start, mark, end });
        start += length - mark + 1;
        own_start += length + end.len();
    }
}

/// The text after these splices, which are in order and do not overlap.
pub fn spliced(text: &str, splices: &[Splice]) -> String {
    let (mut edited, mut done) = (String::new(), 0);
    for splice in splices {
        edited.extend([&text[done..splice.bytes.start], &splice.text]);
        done = splice.bytes.end;
    }
    edited + &text[done..]
}
