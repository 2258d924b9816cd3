//! The server's check of a literal template and its values, as in `'%d of %s'.format([a, b])`.

use super::{
    ast::{Element, Expr},
    check::Checked,
    types::Ty,
};
use crate::support::prose;

pub fn check(template: &str, values: &[Element], checked: &Checked) -> Result<(), String> {
    let without_escapes = template.replace("%%", "");
    let clauses: Vec<_> = without_escapes.split('%').skip(1).collect();
    if clauses.len() != values.len() {
        let (values, clauses) =
            (prose::count(values.len(), "value"), prose::count(clauses.len(), "clause"));
        return Err(format!("`format` has {values} for {clauses}"));
    }
    for (clause, entry) in clauses.into_iter().zip(values) {
        let verb = verb(clause)
            .ok_or_else(|| format!("`format` has no clause `%{}`", prose::shorten(clause, 3)))?;
        if let Some(ty) = misfit(verb, &entry.value, checked) {
            return Err(format!("`%{verb}` cannot format {ty}"));
        }
    }
    Ok(())
}

/// The letter after an optional precision.
fn verb(clause: &str) -> Option<char> {
    let rest = match clause.strip_prefix('.') {
        Some(rest) => rest
            .strip_prefix(|c: char| c.is_ascii_digit())?
            .trim_start_matches(|c: char| c.is_ascii_digit()),
        None => clause,
    };
    rest.chars().next().filter(|verb| "sdofebxX".contains(*verb))
}

/// The first type in the value that the verb does not take.
/// The server looks inside literals, and no further.
fn misfit<'a>(verb: char, value: &Expr, checked: &'a Checked) -> Option<&'a Ty> {
    let taken = match verb {
        's' => "list map int uint double bool string bytes timestamp duration type null",
        'd' | 'o' => "int uint",
        'f' | 'e' => "double string",
        'b' => "int uint bool",
        _ => "int uint string bytes",
    };
    let ty = checked.type_of(value);
    if *ty != Ty::Dyn && !taken.split(' ').any(|name| name == ty.name()) {
        return Some(ty);
    }
    if !matches!(value, Expr::List(_) | Expr::Map(_)) {
        return None;
    }
    value.children().into_iter().find_map(|inner| misfit(verb, inner, checked))
}
