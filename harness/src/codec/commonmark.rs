//! Users' Markdown, such as a doc comment, written again so that it fits a page or a table's cell.
//! Raw HTML stays text, and a heading becomes bold, so that it cannot upset the page's outline.

use pulldown_cmark::{BrokenLink, CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::markdown::{fenced, literal, span};
use crate::support::safe_text::printable;

struct Block {
    /// For each list around it, the mark of its item, or as many spaces if it does not start that.
    margin: String,
    content: Content,
}

enum Content {
    Line(String),
    Code { language: String, text: String },
}

pub fn as_blocks(source: &str) -> Vec<String> {
    let render = |Block { margin, content }: Block| match content {
        Content::Line(line) => margin + &line,
        Content::Code { language, text } => {
            let indented =
                fenced(&language, &text).replace('\n', &format!("\n{}", " ".repeat(margin.len())));
            margin + &indented
        }
    };
    read(source).into_iter().map(render).collect()
}

pub fn in_a_cell(source: &str) -> String {
    let mut cell = String::new();
    for Block { margin, content } in read(source) {
        if !cell.is_empty() {
            cell += if margin.is_empty() { "<br><br>" } else { "<br>" };
        }
        cell += &(hard_indent(&margin) + &margin.trim_start().replace('-', "•"));
        cell += &match content {
            Content::Line(line) => line,
            Content::Code { text, .. } => code_in_a_cell(&text),
        };
    }
    // Text has none left, and in a span of code this is how a table takes one.
    cell.replace('|', "\\|")
}

/// A table's cell cannot hold a block of code, so each of its lines becomes a span.
fn code_in_a_cell(text: &str) -> String {
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    Vec::from_iter(lines.map(|line| hard_indent(line) + &span(line.trim_start()))).join("<br>")
}

/// The indent of the line, in spaces that a browser keeps.
fn hard_indent(line: &str) -> String {
    "&nbsp;".repeat(line.len() - line.trim_start().len())
}

fn read(source: &str) -> Vec<Block> {
    // Rustdoc's link to an item, as in [`Oven`], leads nowhere here.
    let to_an_item =
        |link: BrokenLink| link.reference.starts_with('`').then(|| ("".into(), "".into()));
    let mut reader = MarkdownReader::default();
    Parser::new_with_broken_link_callback(source, Options::empty(), Some(to_an_item))
        .for_each(|event| reader.take(event));
    reader.end_line();
    reader.blocks
}

#[derive(Default)]
struct MarkdownReader {
    blocks: Vec<Block>,
    line: String,
    /// The next number of each open list, if it has numbers.
    lists: Vec<Option<u64>>,
    /// Of each open item.
    marks: Vec<String>,
    /// What ends each open link.
    link_ends: Vec<String>,
    /// The language of the open block of code.
    language: Option<String>,
}

impl MarkdownReader {
    fn take(&mut self, event: Event) {
        match event {
            Event::Text(text) if self.language.is_some() => self.line += &text,
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.line +=
                    &literal(&printable(&text.replace('\n', " "))).replace("\\|", "&#124;");
            }
            Event::Code(code) => self.line += &span(&code),
            Event::SoftBreak => self.line += " ",
            Event::HardBreak => self.line += "<br>",
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => self.line += "*",
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => self.line += "**",
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                self.start_link(&dest_url)
            }
            Event::End(TagEnd::Link | TagEnd::Image) => self.line.extend(self.link_ends.pop()),
            Event::Start(block) => self.start(block),
            Event::End(block) => self.end(block),
            _ => {}
        }
    }

    fn start_link(&mut self, url: &str) {
        let is_safe = url
            .split_once(':')
            .is_none_or(|(scheme, _)| ["http", "https", "mailto"].contains(&scheme))
            && url.chars().all(|c| c.is_ascii_graphic() && !"<>\\`".contains(c))
            && !url.contains("&#")
            && !url.contains("&colon");
        if is_safe && !url.is_empty() {
            self.line += "[";
            self.link_ends.push(format!("]({})", url.replace('(', "%28").replace(')', "%29")));
        } else {
            self.link_ends.push(String::new());
        }
    }

    fn start(&mut self, block: Tag) {
        self.end_line();
        match block {
            Tag::Heading { .. } => self.line += "**",
            Tag::List(first) => self.lists.push(first),
            Tag::Item => self.marks.push(match self.lists.last_mut() {
                Some(Some(next)) => format!("{}. ", std::mem::replace(next, *next + 1)),
                _ => "- ".to_owned(),
            }),
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => {
                self.language = Some(info.chars().take_while(char::is_ascii_alphanumeric).collect())
            }
            Tag::CodeBlock(CodeBlockKind::Indented) => self.language = Some(String::new()),
            _ => {}
        }
    }

    fn end(&mut self, block: TagEnd) {
        if let TagEnd::Heading(_) = block {
            self.line += "**";
        }
        self.end_line();
        match block {
            TagEnd::List(_) => _ = self.lists.pop(),
            TagEnd::Item => _ = self.marks.pop(),
            _ => {}
        }
    }

    fn end_line(&mut self) {
        let text = std::mem::take(&mut self.line);
        let content = match self.language.take() {
            Some(language) => Content::Code { language, text },
            None if text.trim().is_empty() => return,
            None if text.starts_with(['#', '-', '+']) => {
                Content::Line(format!("\\{}", text.trim_end()))
            }
            None => Content::Line(text.trim().to_owned()),
        };
        self.blocks.push(Block { margin: self.marks.concat(), content });
        self.marks.iter_mut().for_each(|mark| *mark = " ".repeat(mark.len()));
    }
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;

    const DOC: &str = "# Racks\nSee [the *guide*](https://example.com/a_(b)), [`Oven`] and [this](javascript:x).\n\n\
        1. one `a|b`\n   - `Vec<T>` or <script>x | y</script>\n2. two\n\n```yaml\nracks:\n  - 1\n```\n<div>\nraw\n</div>";

    #[test]
    fn lists_links_and_code_are_kept_and_html_is_text() {
        assert_snapshot!(as_blocks(DOC).join("\n\n"), @"
        **Racks**

        See [the *guide*](https://example.com/a_%28b%29), `Oven` and this.

        1. one `a|b`

           - `Vec<T>` or &lt;script&gt;x &#124; y&lt;/script&gt;

        2. two

        ```yaml
        racks:
          - 1
        ```

        &lt;div&gt; raw &lt;/div&gt;
        ");
        assert_snapshot!(in_a_cell(DOC), @r"**Racks**<br><br>See [the *guide*](https://example.com/a_%28b%29), `Oven` and this.<br>1. one `a\|b`<br>&nbsp;&nbsp;&nbsp;• `Vec<T>` or &lt;script&gt;x &#124; y&lt;/script&gt;<br>2. two<br><br>`racks:`<br>&nbsp;&nbsp;`- 1`<br><br>&lt;div&gt; raw &lt;/div&gt;");
    }
}
