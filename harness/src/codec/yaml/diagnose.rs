//! Names the everyday accidents behind a syntax error, which the parser reports far from their
//! cause.

use super::Flaw;

pub fn familiar_cause(text: &str) -> Option<Flaw> {
    conflict_marker(text).or_else(|| {
        let line = 1 + text.lines().position(is_cargo_output)?;
        let next_step = "redirect only standard output: drop `2>&1`";
        Some(Flaw::new(line, "cargo's output is mixed into the YAML", next_step))
    })
}

pub fn conflict_marker(text: &str) -> Option<Flaw> {
    let is_a_marker = |line: &str| line.starts_with("<<<<<<< ") || line.starts_with(">>>>>>> ");
    let line = 1 + text.lines().position(is_a_marker)?;
    Some(Flaw::new(line, "a git conflict marker", "resolve the merge conflict"))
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
