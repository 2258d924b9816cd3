//! Finds reads of optional fields that nothing in the rule tests for.
//! Such a rule fails whenever the field is absent.

use super::{
    ast::{Access, Expr, LoopKind},
    types::unescape,
};
use crate::model::crd::Schema;

/// The reads as the rule spells them, such as `self.size`.
pub fn unguarded_reads(expr: &Expr, schema: &Schema) -> Vec<String> {
    let mut reader = Reader {
        variables: vec![("self", Some(schema)), ("oldSelf", Some(schema))],
        ..Reader::default()
    };
    reader.read(expr);
    // Any test of the field counts, wherever it stands: `&&` and `||` forgive an error on either
    // side.
    let Reader { mut reads, tested, .. } = reader;
    reads.retain(|read| !tested.contains(read));
    reads.sort();
    reads.dedup();
    reads
}

#[derive(Default)]
struct Reader<'a> {
    variables: Vec<(&'a str, Option<&'a Schema>)>,
    reads: Vec<String>,
    tested: Vec<String>,
}

impl<'a> Reader<'a> {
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
