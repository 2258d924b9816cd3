//! Sends calls in a Go template to another function. Text outside actions, and strings and comments
//! within them, stay as they are. It works on bytes, as Go does.

use std::sync::LazyLock;

use regex_automata::{Input, meta::Regex, util::syntax};

static OPENING: LazyLock<Regex> = LazyLock::new(|| bytes_regex(r"\{\{"));

/// A template inside a double-quoted YAML value has its own strings between `\"`.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    bytes_regex(r#"/\*.*?\*/|\\".*?\\"|"([^"\\]|\\.)*"|`[^`]*`|[\w.$]+|[(|)]|-?\}\}"#)
});

fn bytes_regex(pattern: &str) -> Regex {
    let syntax = syntax::Config::new().unicode(false).utf8(false).dot_matches_new_line(true);
    let mut builder = Regex::builder();
    builder.configure(Regex::config().utf8_empty(false)).syntax(syntax);
    builder.build(pattern).expect("the pattern is valid")
}

/// `FUNCTION A B` becomes `list A B | PIPELINE`, for each function that `pipeline_for` has one for.
pub fn reroute(template: &[u8], pipeline_for: impl Fn(&[u8]) -> Option<&'static str>) -> Vec<u8> {
    let (mut text, mut copied, mut position) = (Vec::new(), 0, 0);
    while let Some(opening) = OPENING.find(Input::new(template).range(position..)) {
        position = opening.end();
        // What is to follow the command that is being read, and those in the parentheses around it.
        let (mut pipeline, mut outer) = (None, Vec::new());
        for token in TOKEN.find_iter(Input::new(template).range(position..)) {
            position = token.end();
            let word = &template[token.range()];
            let ends_the_action = matches!(word, b"}}" | b"-}}");
            if (ends_the_action || matches!(word, b"|" | b")"))
                && let Some(pipeline) = pipeline.take()
            {
                text.extend(&template[copied..token.start()]);
                text.extend(format!(" | {pipeline} ").bytes());
                copied = token.start();
            }
            match word {
                _ if ends_the_action => break,
                b"(" => outer.push(pipeline.take()),
                b")" => pipeline = outer.pop().flatten(),
                // A field of what is in parentheses cannot be replaced without them.
                _ if template[..token.start()].ends_with(b")") => {}
                _ if pipeline_for(word).is_some() => {
                    text.extend(&template[copied..token.start()]);
                    text.extend(b"list");
                    (copied, pipeline) = (token.end(), pipeline_for(word));
                }
                _ => {}
            }
        }
    }
    text.extend(&template[copied..]);
    text
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;

    fn rerouted(template: &str) -> String {
        let text = reroute(template.as_bytes(), |word| (word == b"f").then_some("g"));
        String::from_utf8(text).unwrap()
    }

    #[test]
    fn a_call_ends_at_a_pipe_a_parenthesis_or_the_end_of_its_action() {
        assert_snapshot!(rerouted("{{- $x := f 1 2 -}} {{f}}"), @"{{- $x := list 1 2  | g -}} {{list | g }}");
        assert_snapshot!(rerouted("{{ 1 | f (h (f 2) | i) | j }}"), @"{{ 1 | list (h (list 2 | g ) | i)  | g | j }}");
        assert_snapshot!(rerouted(r#"{{ (f "}}|\")" `)`).a }}"#), @r#"{{ (list "}}|\")" `)` | g ).a }}"#);
        assert_snapshot!(rerouted(r#"a: "{{ f \"|\" }}""#), @r#"a: "{{ list \"|\"  | g }}""#);
    }

    #[test]
    fn what_is_no_call_stays() {
        let text = r#"f é {{ .f $f "f" `f` ff (a).f }} f {{/* f }} {{ f */}} {{ a"#;
        assert_eq!(rerouted(text), text);
    }
}
