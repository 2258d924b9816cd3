//! Finds reads of optional fields that nothing in the rule tests for.
//! Such a rule fails whenever the field is absent.

use super::{
    ast::{Access, Expr, Literal, Loop, LoopKind},
    functions,
    types::unescape,
    value::Val,
};
use crate::model::crd::Schema;

/// The reads as the rule spells them, such as `self.size`.
pub fn unguarded_reads(expr: &Expr, schema: &Schema) -> Vec<String> {
    let mut reader = GuardReader {
        variables: vec![("self", Some(schema)), ("oldSelf", Some(schema))],
        ..GuardReader::default()
    };
    reader.read(expr);
    // Any test of the field counts, wherever it stands: `&&` and `||` forgive an error on either
    // side.
    let GuardReader { mut reads, tested, .. } = reader;
    reads.retain(|read| !tested.contains(read));
    reads.sort();
    reads.dedup();
    reads
}

/// The rule as its author would mean it, with a `has()` before each of these reads.
///
/// An absent field equals nothing and starts with nothing, so `self.b == 'x'` becomes
/// `has(self.b) ? self.b == 'x' : false`. Where the author's meaning is open, as in `self.b > 0`,
/// the condition gets the value `otherwise`.
pub fn with_guards(expr: &Expr, reads: &[String], otherwise: bool) -> Expr {
    let guarded = |inner: &Expr| with_guards(inner, reads, otherwise);
    let is_a_read = |inner: &&Expr| {
        matches!(inner, Expr::Select { .. })
            && inner.dotted().is_some_and(|name| reads.contains(&name))
    };
    let reads_in = |inner: &Expr| {
        let mut found = Vec::new();
        inner.visit(&mut |node| found.extend(Some(node).filter(is_a_read).cloned()));
        found
    };
    let (condition, read, if_absent) = match expr {
        Expr::Call { function, args, .. } => {
            let is_one_sided = args.iter().filter(|arg| !reads_in(arg).is_empty()).count() == 1;
            let if_absent = match function.as_str() {
                "&&" | "||" | "!" | "?:" => return expr.with_children(guarded),
                "==" | "!=" if args.iter().any(is_a_condition) => {
                    return expr.with_children(guarded);
                }
                "==" | "in" | "matches" | "startsWith" | "endsWith" | "contains"
                    if is_one_sided =>
                {
                    false
                }
                "!=" if is_one_sided => true,
                _ => otherwise,
            };
            (expr.clone(), reads_in(expr), with_no_items(function, args).unwrap_or(if_absent))
        }
        Expr::Loop(own)
            if matches!(own.kind, LoopKind::All | LoopKind::Exists | LoopKind::ExistsOne) =>
        {
            let inside = Loop { body: guarded(&own.body), ..Loop::clone(own) };
            (Expr::Loop(Box::new(inside)), reads_in(&own.range), own.kind == LoopKind::All)
        }
        _ => (expr.clone(), reads_in(expr), false),
    };
    // The outermost read comes first, and its test must come last.
    read.into_iter().fold(condition, |condition, read| {
        let Expr::Select { operand, field, .. } = read else { return condition };
        Expr::call(
            "?:",
            vec![Expr::Has { operand, field }, condition, Expr::Literal(Literal::Bool(if_absent))],
        )
    })
}

fn is_a_condition(expr: &Expr) -> bool {
    const OPERATORS: [&str; 10] = ["&&", "||", "!", "==", "!=", "<", "<=", ">", ">=", "in"];
    matches!(expr, Expr::Has { .. })
        || matches!(expr, Expr::Call { function, .. } if OPERATORS.contains(&function.as_str()))
}

/// The value of a comparison such as `size(self.list) > 0` for an empty list.
fn with_no_items(operator: &str, args: &[Expr]) -> Option<bool> {
    let [Expr::Call { function, .. }, Expr::Literal(Literal::Int(limit))] = args else {
        return None;
    };
    let outcome = functions::call(operator, &[Val::Int(0), Val::Int(*limit)]);
    outcome.ok().filter(|_| function == "size")?.as_bool().ok()
}

#[derive(Default)]
struct GuardReader<'a> {
    variables: Vec<(&'a str, Option<&'a Schema>)>,
    reads: Vec<String>,
    tested: Vec<String>,
}

impl<'a> GuardReader<'a> {
    /// Returns the schema of the expression's value, where it is a field.
    fn read(&mut self, expr: &'a Expr) -> Option<&'a Schema> {
        match expr {
            Expr::Name(name) => {
                self.variables.iter().rev().find(|(variable, _)| variable == name)?.1
            }
            Expr::Select { operand, field, access } => {
                let parent = self.read(operand);
                if *access == Access::Optional {
                    self.tested
                        .extend(operand.dotted().map(|operand| format!("{operand}.{field}")));
                    return None;
                }
                let (parent, name) = (parent?, unescape(field));
                if ["metadata", "kind", "apiVersion"].contains(&&*name) {
                    return None;
                }
                let child = parent.field(&name)?;
                if !parent.requires(&name) && child.default.is_none() {
                    self.reads.extend(expr.dotted());
                }
                Some(child)
            }
            Expr::Has { operand, .. } => {
                self.tested.extend(expr.dotted());
                self.read(operand);
                None
            }
            Expr::Loop(it) => {
                let element = match self.read(&it.range) {
                    _ if matches!(it.kind, LoopKind::OptMap | LoopKind::OptFlatMap) => None,
                    Some(range) if it.variables.len() == 2 => {
                        range.items.as_deref().or(range.values())
                    }
                    Some(range) => range.items.as_deref(),
                    None => None,
                };
                let outer = self.variables.len();
                self.variables
                    .extend(it.variables.iter().rev().map(String::as_str).zip([element, None]));
                for part in it.filter.iter().chain([&it.body]) {
                    self.read(part);
                }
                self.variables.truncate(outer);
                None
            }
            _ => {
                for child in expr.children() {
                    self.read(child);
                }
                None
            }
        }
    }
}
