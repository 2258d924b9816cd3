//! One spelling for expressions that differ only in the names of their macros' variables, and in
//! escapes.

use std::collections::BTreeSet;

use super::{
    ast::{Access, Element, Expr},
    types::unescape,
};

/// `free` spells each name that no macro inside the expression binds.
pub fn spell(expr: &Expr, free: &impl Fn(&str) -> String) -> String {
    Speller { bound: Vec::new(), free }.spell(expr)
}

pub fn canonical(expr: &Expr) -> String {
    spell(expr, &str::to_owned)
}

/// The fields and literals that an expression mentions.
pub fn vocabulary(expr: &Expr) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    expr.visit(&mut |node| match node {
        Expr::Select { field, .. } | Expr::Has { field, .. } => words.extend([unescape(field)]),
        Expr::Literal(super::Literal::String(text)) => words.extend([format!("'{text}'")]),
        _ => {}
    });
    words
}

struct Speller<'a, F> {
    bound: Vec<&'a str>,
    free: &'a F,
}

impl<'a, F: Fn(&str) -> String> Speller<'a, F> {
    fn spell(&mut self, expr: &'a Expr) -> String {
        match expr {
            Expr::Literal(literal) => format!("{literal:?}"),
            Expr::Name(name) => match self.bound.iter().rposition(|own| own == name) {
                Some(position) => format!("${position}"),
                None => (self.free)(name),
            },
            Expr::Select { operand, field, access } => {
                format!(
                    "{}.{}{:?}",
                    self.spell(operand),
                    if *access == Access::Optional { "?" } else { "" },
                    unescape(field)
                )
            }
            Expr::Has { operand, field } => {
                format!("has({}.{:?})", self.spell(operand), unescape(field))
            }
            Expr::Call { function, args, .. } => format!("{function}({})", self.all(args)),
            Expr::List(entries) => format!("[{}]", self.entries(entries)),
            Expr::Map(entries) => format!("{{{}}}", self.entries(entries)),
            Expr::Loop(it) => {
                let (range, outer) = (self.spell(&it.range), self.bound.len());
                self.bound.extend(it.variables.iter().map(String::as_str));
                let inside = self.all(it.filter.iter().chain([&it.body]));
                self.bound.truncate(outer);
                format!("{range}.{:?}{}({inside})", it.kind, it.variables.len())
            }
        }
    }

    fn all(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> String {
        exprs.into_iter().map(|expr| self.spell(expr)).collect::<Vec<_>>().join(",")
    }

    fn entries(&mut self, entries: &'a [Element]) -> String {
        let entry = |own: &'a Element| {
            format!(
                "{}{};",
                if own.optional { "?" } else { "" },
                self.all(own.key.iter().chain([&own.value]))
            )
        };
        entries.iter().map(entry).collect()
    }
}
