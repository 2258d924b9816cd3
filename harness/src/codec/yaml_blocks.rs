//! The fenced blocks of YAML in a page of Markdown.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

/// In a block, or in a comment just above it, it says that the block shows only part of an object.
const EXCERPT: &str = "crd-check: excerpt";

pub struct YamlBlock {
    /// How many lines of the page stand above its first.
    pub lines_above: usize,
    pub text: String,
    pub is_excerpt: bool,
}

pub fn find(page: &str) -> Vec<YamlBlock> {
    let page = Page::new(page);
    let (mut blocks, mut open) = (Vec::new(), None::<YamlBlock>);
    for (event, bytes) in Parser::new(&page.commonmark).into_offset_iter() {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))), _) if is_yaml(&info) => {
                let fence = page.line_at(bytes.start);
                let mut above = page.lines[..fence].iter().rev();
                let above = above.find(|line| !line.trim_matches(MARGIN).is_empty());
                let is_excerpt = above.is_some_and(|line| line.contains(EXCERPT));
                open = Some(YamlBlock { lines_above: fence + 1, text: String::new(), is_excerpt });
            }
            (Event::Text(_), Some(block)) => block.text += &page.text[bytes],
            (Event::End(TagEnd::CodeBlock), Some(block)) => {
                block.is_excerpt |= block.text.contains(EXCERPT);
                blocks.extend(open.take());
            }
            _ => {}
        }
    }
    blocks
}

const MARGIN: [char; 4] = [' ', '\t', '>', '\n'];

struct Page<'a> {
    text: &'a str,
    /// The text with each byte in its place, as the parser is given it.
    commonmark: String,
    lines: Vec<&'a str>,
    line_starts: Vec<usize>,
}

impl<'a> Page<'a> {
    fn new(text: &'a str) -> Self {
        let lines = Vec::from_iter(text.split_inclusive('\n'));
        let (mut commonmark, mut line_starts) = (String::new(), Vec::new());
        for line in &lines {
            line_starts.push(commonmark.len());
            commonmark += &container_as_list_item(line);
        }
        Self { text, commonmark, lines, line_starts }
    }

    fn line_at(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= offset) - 1
    }
}

/// Documentation sites put blocks in MkDocs' tabs and notes, and in MDX's tags. CommonMark takes
/// what stands in those for text, and a list item holds it as they do.
fn container_as_list_item(line: &str) -> String {
    let body = line.trim_start_matches(MARGIN);
    let is_a_tag = body.strip_prefix('<').is_some_and(|name| {
        name.trim_start_matches('/').starts_with(|c: char| c.is_ascii_alphabetic())
    });
    let opens_a_container = is_a_tag
        || ["!!!", "???", "=== ", "===!", "===+"].iter().any(|mark| body.starts_with(mark));
    match body.trim_end().len().checked_sub("- ".len()).filter(|_| opens_a_container) {
        Some(length) => line.replacen(body.trim_end(), &format!("- {}", "x".repeat(length)), 1),
        None => line.to_owned(),
    }
}

/// As in `yaml`, `YML title="a"` and `{.yaml}`.
fn is_yaml(info: &str) -> bool {
    let language = info.split(|c: char| !c.is_alphanumeric()).find(|word| !word.is_empty());
    language.is_some_and(|name| ["yaml", "yml"].contains(&name.to_lowercase().as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_found_in_whatever_holds_it() {
        let yaml = "a: |\n  <b>é</b>\n\n      ```\nc: d\n";
        for (opening, margin) in [
            ("Text\n", ""),
            ("> Note\n> ", "> "),
            ("Steps:\n- ", "  "),
            ("1. Apply:\n    ", "    "),
            ("=== \"Tab\"\n\n    ", "    "),
            ("!!! note\n    ", "    "),
            ("??? note\n\n    === \"Tab\"\n\n        ", "        "),
            ("<details>\n", ""),
            ("<Tabs>\n  <TabItem value=\"a\">\n    ", "    "),
        ] {
            let inside: String = yaml.lines().map(|line| format!("{margin}{line}\n")).collect();
            let page = format!("{opening}```yaml\n{inside}{margin}```\n\n```yaml\ne: f\n```");
            let found = Vec::from_iter(find(&page).into_iter().map(|it| (it.lines_above, it.text)));
            let fence = opening.matches('\n').count() + 1;
            assert_eq!(
                found,
                [(fence, yaml.to_owned()), (fence + 8, "e: f\n".to_owned())],
                "{page}"
            );
        }
    }

    #[test]
    fn a_block_that_is_commented_out_or_only_quoted_is_none() {
        assert!(
            find("<!--\n```yaml\na: b\n```\n-->\n\n````md\n```yaml\na: b\n```\n````").is_empty()
        );
    }
}
