//! Names the everyday accidents behind a syntax error, which the parser reports far from their cause.

use super::Flaw;

pub fn familiar_cause(text: &str) -> Option<Flaw> {
    (1..).zip(text.lines()).find_map(|(number, line)| {
        if line.starts_with("<<<<<<< ") || line.starts_with(">>>>>>> ") {
            Some(Flaw::new(number, "a git conflict marker", "resolve the merge conflict"))
        } else if line.starts_with("```") {
            Some(Flaw::new(number, "a Markdown code fence", "remove that line and its partner"))
        } else if has_a_no_break_space_as_syntax(line) {
            Some(Flaw::new(
                number,
                "a no-break space, as web pages have",
                "replace it with a plain space",
            ))
        } else if is_cargo_output(line) {
            Some(Flaw::new(
                number,
                "cargo's output is mixed into the YAML",
                "redirect only standard output: drop `2>&1`",
            ))
        } else {
            None
        }
    })
}

fn has_a_no_break_space_as_syntax(line: &str) -> bool {
    let body = line.trim_start_matches([' ', '-']);
    let after_key =
        body.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "-_".contains(c));
    body.starts_with('\u{a0}') || after_key.starts_with(":\u{a0}")
}

fn is_cargo_output(line: &str) -> bool {
    // Cargo right-aligns its verbs to column 12.
    [
        "   Compiling ",
        "    Finished `",
        "    Finished dev",
        "    Finished release",
        "     Running `",
        "    Updating crates",
    ]
    .iter()
    .any(|verb| line.starts_with(verb))
}
