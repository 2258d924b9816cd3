//! CRDs inside Helm templates.
//! Templating around a CRD or in its metadata is set aside; in its API it is refused.

use super::Flaw;

/// How a template says `{{` literally.
const LITERAL_BRACES: [&str; 3] = ["{{`{{`}}", r#"{{ "{{" }}"#, r#"{{"{{"}}"#];
const LITERAL_CLOSING_BRACES: [&str; 3] = ["{{`}}`}}", r#"{{ "}}" }}"#, r#"{{"}}"}}"#];

/// Stands for an action while the lines are sorted out. Decoded text never holds a NUL.
pub(super) const ACTION: char = '\0';

/// What an action outside the CRD's API reads as.
pub const STAND_IN: &str = "templated";

/// Helm deletes this text from whatever it renders.
pub const NO_VALUE: &str = "<no value>";

pub fn escape(text: &str) -> String {
    text.replace("{{", LITERAL_BRACES[0])
}

pub fn has_escapes(text: &str) -> bool {
    LITERAL_BRACES.iter().any(|escape| text.contains(escape))
}

/// Whether some line has `{{` where YAML cannot, as against inside a description.
pub fn has_actions(text: &str) -> bool {
    let text = LITERAL_BRACES.iter().fold(text.to_owned(), |text, escape| text.replace(escape, ""));
    let is_action = |line: &str| {
        line.starts_with("{{") || ["{{-", ": {{", "- {{"].iter().any(|action| line.contains(action))
    };
    text.lines().any(is_action)
}

/// The CRD documents of a template as plain YAML, each on its own lines still.
pub fn strip(template: &str) -> Result<String, Flaw> {
    let marked = mark_actions(template)?;
    let lines: Vec<(usize, &str)> = (1..).zip(marked.lines()).collect();
    let mut yaml = String::new();
    for document in lines.chunk_by(|_, (_, next)| !next.starts_with("---")) {
        if document
            .iter()
            .any(|(_, line)| line.starts_with("kind:") && line.contains("CustomResourceDefinition"))
        {
            strip_crd(document, &mut yaml)?;
        } else {
            yaml.push_str(&"\n".repeat(document.len()));
        }
    }
    Ok(yaml)
}

pub(super) fn mark_actions(template: &str) -> Result<String, Flaw> {
    let (mut marked, mut rest) = (String::new(), template);
    while let Some(start) = rest.find("{{") {
        marked.push_str(&rest[..start]);
        rest = &rest[start..];
        let literal =
            |escapes: [&str; 3]| escapes.iter().find_map(|escape| rest.strip_prefix(escape));
        if let Some(after) = literal(LITERAL_BRACES) {
            marked.push_str("{{");
            rest = after;
        } else if let Some(after) = literal(LITERAL_CLOSING_BRACES) {
            marked.push_str("}}");
            rest = after;
        } else {
            let is_comment = rest.trim_start_matches(['{', '-', ' ']).starts_with("/*");
            let body = if is_comment { rest.find("*/").unwrap_or(0) } else { 0 };
            let Some(end) = rest[body..].find("}}").map(|end| body + end + 2) else {
                let line = 1 + marked.matches('\n').count();
                return Err(Flaw::new(line, "a Helm `{{` is never closed", "close it with `}}`"));
            };
            if !is_comment {
                marked.push(ACTION);
            }
            marked.extend(rest[..end].matches('\n'));
            rest = &rest[end..];
        }
    }
    Ok(marked + rest)
}

pub(super) fn is_bare_action(line: &str) -> bool {
    line.contains(ACTION) && line.chars().all(|c| c == ACTION || c == ' ')
}

fn strip_crd(document: &[(usize, &str)], yaml: &mut String) -> Result<(), Flaw> {
    let is_content = |line: &str| {
        !is_bare_action(line) && !line.trim().is_empty() && !line.trim().starts_with('#')
    };
    // The keys that hold the current line, with their indentation.
    let mut keys: Vec<(usize, &str)> = Vec::new();
    for (position, &(number, line)) in document.iter().enumerate() {
        if is_content(line) {
            let body = line.trim_start_matches([' ', '-']);
            let indent = line.len() - body.len();
            keys.retain(|(outer, _)| *outer < indent);
            keys.push((indent, body.split(':').next().unwrap_or_default()));
        }
        let in_api = match keys.as_slice() {
            [(_, "spec"), (_, "conversion"), ..] => false,
            [(_, "spec"), (_, "versions"), (_, "served" | "storage" | "deprecated")]
                if is_content(line) =>
            {
                false
            }
            [(_, "spec"), ..] | [(_, "metadata"), (_, "name")] => true,
            _ => false,
        };
        let matters = if is_bare_action(line) {
            let next = document[position..].iter().find(|(_, line)| is_content(line));
            in_api
                && keys[0].1 == "spec"
                && next
                    .is_some_and(|(_, line)| line.starts_with(' ') && line.trim() != "conversion:")
        } else {
            in_api && is_content(line) && line.contains(ACTION)
        };
        if matters {
            let cause = "a Helm expression decides part of the CRD's name or spec";
            return Err(Flaw::new(
                number,
                cause,
                "render the chart with `helm template`, and check its output",
            ));
        }
        if !is_bare_action(line) {
            yaml.push_str(&line.replace(ACTION, STAND_IN));
        }
        yaml.push('\n');
    }
    Ok(())
}
