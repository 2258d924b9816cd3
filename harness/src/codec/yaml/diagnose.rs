//! Names the everyday accidents behind a syntax error, which the parser reports far from their
//! cause.

use super::Flaw;

pub fn familiar_cause(text: &str) -> Option<Flaw> {
    (1..).zip(text.lines()).find_map(|(number, line)| {
        if line.starts_with("<<<<<<< ") || line.starts_with(">>>>>>> ") {
            Some(Flaw::new(number, "a git conflict marker", "resolve the merge conflict"))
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
