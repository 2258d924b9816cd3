//! The literals and field names that rules and junctors mention, which are the ones worth trying.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::MAX_CHOICES;
use crate::model::{
    cel::{self, Expr, Literal},
    crd::Schema,
};

pub fn collect_hints(schema: &Schema, literals: &mut Vec<Value>, names: &mut BTreeSet<String>) {
    literals.extend(schema.choices.iter().take(MAX_CHOICES).cloned());
    for branch in schema.branches() {
        names.extend(branch.required.iter().chain(branch.properties.keys()).cloned());
        [branch]
            .into_iter()
            .chain(branch.fields().map(|(_, field)| field))
            .for_each(|inner| collect_hints(inner, literals, names));
    }
    for expr in schema.rules.iter().filter_map(|rule| cel::parse(&rule.rule).ok()) {
        expr.visit(&mut |node| match node {
            Expr::Select { field, .. } | Expr::Has { field, .. } => {
                names.extend([cel::unescape(field)])
            }
            Expr::Literal(Literal::String(text)) => {
                literals.extend([json!(text), json!(format!("{text}a"))])
            }
            Expr::Literal(Literal::Int(int)) => {
                literals.extend([json!(int.saturating_add(1)), json!(int)])
            }
            Expr::Literal(Literal::Double(double)) => literals.push(json!(double)),
            _ => {}
        });
    }
}
