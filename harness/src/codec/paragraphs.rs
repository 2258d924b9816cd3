//! Users' text of several lines, such as a doc comment, as Markdown in which it stays text.

use super::markdown::{self, code, escape};

enum Part {
    Paragraph(String),
    Code(String),
}

/// A doc comment's lines are wrapped, except in its lists and its blocks of code.
fn parts(description: &str) -> Vec<Part> {
    let mut parts = Vec::new();
    for (position, piece) in format!("\n{description}").split("\n```").enumerate() {
        if position % 2 == 1 {
            parts.push(Part::Code(
                piece.split_once('\n').map_or("", |(_language, code)| code).to_owned(),
            ));
            continue;
        }
        for paragraph in piece.split("\n\n") {
            let lines: Vec<_> =
                paragraph.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
            let starts_an_item = |line: &str| {
                line.trim_start_matches(|c: char| c.is_ascii_digit())
                    .split(' ')
                    .next()
                    .is_some_and(|mark| ["-", "*", "."].contains(&mark))
            };
            let items: Vec<_> = lines
                .chunk_by(|_, next| !starts_an_item(next))
                .map(|item| escape(&item.join(" ")))
                .collect();
            if !items.is_empty() {
                parts.push(Part::Paragraph(items.join("<br>")));
            }
        }
    }
    parts
}

pub fn in_a_cell(description: &str) -> String {
    let part = |part: Part| match part {
        Part::Paragraph(text) => text,
        Part::Code(text) => markdown::code_in_a_cell(&text, |line| code(line.trim_end())),
    };
    parts(description).into_iter().map(part).collect::<Vec<_>>().join("<br><br>")
}

pub fn as_blocks(description: &str) -> Vec<String> {
    let part = |part: Part| match part {
        Part::Paragraph(text) => text,
        Part::Code(text) => markdown::fenced("", &text),
    };
    parts(description).into_iter().map(part).collect()
}
