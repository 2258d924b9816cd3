//! Operators and functions on values that may be unknown.

use std::cmp::Ordering;

use super::{
    facts::{Sort, Term, is_exact, number, size_of},
    run::{Eval, Run, Scope, Stop, Sym, constants},
};
use crate::model::{
    cel::{
        ast::Expr,
        functions,
        value::{Fault, Val},
    },
    pattern,
};

/// How two values compare.
#[derive(Clone, Copy, PartialEq)]
enum Relation {
    Ordered(Ordering),
    /// They differ, and have no order.
    Apart,
}

impl<'a> Run<'a> {
    pub(super) fn call(
        &mut self,
        function: &str,
        args: &[Expr],
        scope: &Scope<'a>,
    ) -> Eval<Sym<'a>> {
        match (function, args) {
            ("&&" | "||", _) => {
                self.either(function == "||", args.iter().map(|arg| (arg, scope.clone())))
            }
            ("!", [inner]) => {
                self.eval(inner, scope).and_then(|sym| self.truth(sym)).map(|truth| boolean(!truth))
            }
            ("?:", [condition, then, otherwise]) => {
                let condition = self.eval(condition, scope).and_then(|sym| self.truth(sym))?;
                self.eval(if condition { then } else { otherwise }, scope)
            }
            ("or" | "orValue", [optional, fallback]) => match self.eval(optional, scope)? {
                Sym::Some(inner) if function == "orValue" => Ok(*inner),
                Sym::Constant(Val::Optional(Some(inner))) if function == "orValue" => {
                    Ok(Sym::Constant(Val::clone(&inner)))
                }
                Sym::Constant(Val::Optional(None)) => self.eval(fallback, scope),
                present @ (Sym::Some(_) | Sym::Constant(_)) => Ok(present),
                _ => self.opaque(&Expr::call(function, args.to_vec()), scope),
            },
            _ => {
                let args = args
                    .iter()
                    .map(|arg| self.eval(arg, scope).and_then(|sym| self.settle(sym)))
                    .collect::<Eval<Vec<_>>>()?;
                self.apply(function, &args)
            }
        }
    }

    /// `||` with `true`, and `&&` with `false`: a deciding operand wins even over another's error.
    pub(super) fn either<'e>(
        &mut self,
        deciding: bool,
        operands: impl Iterator<Item = (&'e Expr, Scope<'a>)>,
    ) -> Eval<Sym<'a>> {
        let mut has_failed = false;
        for (operand, scope) in operands {
            match self.outcome(operand, &scope)? {
                Some(truth) if truth == deciding => return Ok(boolean(deciding)),
                outcome => has_failed |= outcome.is_none(),
            }
        }
        if has_failed { Err(Stop::Fails) } else { Ok(boolean(!deciding)) }
    }

    fn apply(&mut self, function: &str, args: &[Sym<'a>]) -> Eval<Sym<'a>> {
        // What `indexOf` does with an offset depends on the release.
        let is_portable = args.len() < 3 || !function.ends_with("ndexOf");
        if is_portable && let Some(values) = constants(args) {
            match functions::call(function, &values) {
                Ok(value) => return Ok(Sym::Constant(value)),
                Err(Fault::Error(_)) => return Err(Stop::Fails),
                Err(Fault::Unsupported(_)) => {}
            }
        }
        let known = match (function, args) {
            ("==" | "!=", [a, b]) => Some(boolean(self.are_equal(a, b)? == (function == "=="))),
            ("<" | "<=" | ">" | ">=", [a, b]) => Some(boolean(self.is_in_order(function, a, b)?)),
            ("in", [item, Sym::Constant(Val::List { items, .. })]) => {
                Some(boolean(self.is_among(item, items)?))
            }
            ("in", [Sym::Constant(Val::Str(key)), Sym::At(map)]) if map.has_members() => {
                Some(boolean(self.member(map, key)?.is_some()))
            }
            ("[]", [Sym::At(map), Sym::Constant(Val::Str(key))]) if map.has_members() => {
                Some(self.member(map, key)?.ok_or(Stop::Fails)?)
            }
            ("hasValue", [Sym::Some(_)]) => Some(boolean(true)),
            ("value", [Sym::Some(inner)]) => Some(Sym::clone(inner)),
            ("size", [Sym::At(place)]) => self.size(place).map(Sym::Term),
            ("type", [Sym::Term(Term { sort: Sort::Whole, .. })]) => {
                Some(Sym::Constant(Val::Type("int")))
            }
            ("type", [Sym::Term(Term { sort: Sort::Text(_), .. })]) => {
                Some(Sym::Constant(Val::Type("string")))
            }
            ("string", [text @ Sym::Term(Term { sort: Sort::Text(_), .. })]) => Some(text.clone()),
            ("string", [Sym::Term(Term { key, sort: Sort::Whole })]) => {
                Some(Sym::Term(Term { key: key.clone(), sort: Sort::Digits }))
            }
            ("quantity", [Sym::Term(Term { key, sort: Sort::Digits })]) => {
                Some(Sym::Term(Term { key: key.clone(), sort: Sort::Quantity }))
            }
            (_, [Sym::Term(Term { key, sort: Sort::Quantity }), Sym::Constant(other)]) => {
                self.about_quantity(function, key, other)?
            }
            ("+" | "-", [a, b]) => self.sum(function, a, b),
            (_, [Sym::Term(Term { key, sort: Sort::Text(schema) }), rest @ ..]) => {
                self.about_text(function, key, schema, rest)
            }
            _ => None,
        };
        known.map_or_else(|| self.unknown(key_of(function, args)), Ok)
    }

    fn about_text(
        &mut self,
        function: &str,
        key: &str,
        schema: &'a crate::model::crd::Schema,
        rest: &[Sym<'a>],
    ) -> Option<Sym<'a>> {
        let pattern = match (function, rest) {
            ("size", []) => {
                let size = size_of(key);
                self.facts.note_text(key, schema);
                self.facts.bound(
                    &size,
                    Some(schema.length.least() as f64),
                    schema.length.max.map(|max| max as f64),
                );
                return Some(Sym::Term(size));
            }
            ("matches", [Sym::Constant(Val::Str(text))]) if pattern::translate(text).is_ok() => {
                text.to_string()
            }
            ("contains", [Sym::Constant(Val::Str(text))]) => regex_syntax::escape(text),
            ("startsWith", [Sym::Constant(Val::Str(text))]) => {
                format!("^{}", regex_syntax::escape(text))
            }
            ("endsWith", [Sym::Constant(Val::Str(text))]) => {
                format!("{}$", regex_syntax::escape(text))
            }
            _ => return None,
        };
        Some(boolean(self.facts.matches(key, schema, &pattern)))
    }

    /// Compares the whole number with this key with a quantity that is whole too.
    fn about_quantity(&mut self, function: &str, key: &str, other: &Val) -> Eval<Option<Sym<'a>>> {
        let answer: fn(Ordering) -> Val = match function {
            "isGreaterThan" => |order| Val::Bool(order.is_gt()),
            "isLessThan" => |order| Val::Bool(order.is_lt()),
            "compareTo" => |order| Val::Int(order as i64),
            _ => return Ok(None),
        };
        let whole = functions::call("asInteger", std::slice::from_ref(other)).ok();
        let Some(whole) = whole.filter(|whole| number(whole).is_some_and(is_exact)) else {
            return Ok(None);
        };
        let order = self.facts.order(&Term { key: key.to_owned(), sort: Sort::Whole }, &whole);
        Ok(Some(Sym::Constant(answer(order.ok_or(Stop::Excluded)?))))
    }

    /// Of whole numbers that are too small to overflow.
    fn sum(&mut self, operator: &str, a: &Sym<'a>, b: &Sym<'a>) -> Option<Sym<'a>> {
        let range = |sym: &Sym| match sym {
            Sym::Constant(Val::Int(whole)) => Some((*whole as f64, *whole as f64)),
            Sym::Term(term @ Term { sort: Sort::Whole, .. }) => Some(self.facts.range(term)),
            _ => None,
        };
        let (left, right) = (range(a)?, range(b)?);
        let (least, most) = if operator == "+" {
            (left.0 + right.0, left.1 + right.1)
        } else {
            (left.0 - right.1, left.1 - right.0)
        };
        [left.0, left.1, right.0, right.1, least, most].into_iter().all(is_exact).then(|| {
            let term = Term { key: key_of(operator, &[a.clone(), b.clone()]), sort: Sort::Whole };
            self.facts.bound(&term, Some(least), Some(most));
            Sym::Term(term)
        })
    }

    fn is_among(&mut self, item: &Sym<'a>, items: &[Val]) -> Eval<bool> {
        for candidate in items {
            if self.are_equal(item, &Sym::Constant(candidate.clone()))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn are_equal(&mut self, a: &Sym<'a>, b: &Sym<'a>) -> Eval<bool> {
        match (a, b) {
            (Sym::Term(Term { key, sort: Sort::Text(schema) }), Sym::Constant(Val::Str(text)))
            | (Sym::Constant(Val::Str(text)), Sym::Term(Term { key, sort: Sort::Text(schema) })) => {
                Ok(self.facts.equals(key, schema, text))
            }
            (Sym::Some(_), Sym::Constant(Val::Optional(None)))
            | (Sym::Constant(Val::Optional(None)), Sym::Some(_)) => Ok(false),
            (Sym::Some(a), Sym::Some(b)) => {
                let (a, b) = (self.settle(Sym::clone(a))?, self.settle(Sym::clone(b))?);
                self.apply("==", &[a, b]).and_then(|sym| self.truth(sym))
            }
            _ => Ok(self.relation(a, b)? == Relation::Ordered(Ordering::Equal)),
        }
    }

    fn is_in_order(&mut self, operator: &str, a: &Sym<'a>, b: &Sym<'a>) -> Eval<bool> {
        let Relation::Ordered(order) = self.relation(a, b)? else { return Err(Stop::Fails) };
        Ok(match operator {
            "<" => order.is_lt(),
            "<=" => order.is_le(),
            ">" => order.is_gt(),
            _ => order.is_ge(),
        })
    }

    fn relation(&mut self, a: &Sym<'a>, b: &Sym<'a>) -> Eval<Relation> {
        let is_ordered = |value: &Val| {
            number(value).map_or(matches!(value, Val::Duration(_) | Val::Timestamp(_)), is_exact)
        };
        match (a, b) {
            (Sym::Term(term), Sym::Constant(value))
                if is_ordered(value)
                    && matches!(term.sort, Sort::Whole | Sort::Real | Sort::Unknown) =>
            {
                let kind = if number(value).is_some() { "number" } else { value.type_name() };
                if matches!(term.sort, Sort::Unknown)
                    && self.facts.is(format!("{} is no {kind}", term.key))
                {
                    return Ok(Relation::Apart);
                }
                self.facts.order(term, value).map(Relation::Ordered).ok_or(Stop::Excluded)
            }
            (Sym::Constant(_), Sym::Term(_)) => self.relation(b, a).map(reversed),
            _ if !matches!(b, Sym::Constant(_)) && a.key() > b.key() => {
                self.relation(b, a).map(reversed)
            }
            _ => self.open_relation(a, b),
        }
    }

    fn open_relation(&mut self, a: &Sym<'a>, b: &Sym<'a>) -> Eval<Relation> {
        let is_number = |term: &Term| matches!(term.sort, Sort::Whole | Sort::Real);
        let mut options = [Ordering::Greater, Ordering::Equal, Ordering::Less]
            .map(|order| Some(Relation::Ordered(order)))
            .to_vec();
        let plain = match (a, b) {
            (Sym::Term(a), Sym::Term(b)) if is_number(a) && is_number(b) => {
                Some((self.facts.range(a), self.facts.range(b)))
            }
            (
                Sym::Term(Term { sort: Sort::Text(_), .. }),
                Sym::Term(Term { sort: Sort::Text(_), .. }),
            ) => None,
            _ => {
                options.extend([Some(Relation::Apart), None]);
                None
            }
        };
        let is_plain = options.len() == 3;
        let relation = self
            .facts
            .decide(key_of("<=>", &[a.clone(), b.clone()]), &options)
            .flatten()
            .ok_or(Stop::Fails)?;
        let is_possible = match (relation, plain) {
            (Relation::Ordered(order), _) if is_plain && a.key() == b.key() => order.is_eq(),
            (Relation::Ordered(Ordering::Less), Some((a, b))) => a.0 < b.1,
            (Relation::Ordered(Ordering::Greater), Some((a, b))) => a.1 > b.0,
            (Relation::Ordered(Ordering::Equal), Some((a, b))) => a.0 <= b.1 && b.0 <= a.1,
            _ => true,
        };
        if is_possible { Ok(relation) } else { Err(Stop::Excluded) }
    }
}

fn reversed(relation: Relation) -> Relation {
    match relation {
        Relation::Ordered(order) => Relation::Ordered(order.reverse()),
        Relation::Apart => Relation::Apart,
    }
}

pub fn boolean<'a>(truth: bool) -> Sym<'a> {
    Sym::Constant(Val::Bool(truth))
}

fn key_of(function: &str, args: &[Sym]) -> String {
    format!("{function}({})", args.iter().map(Sym::key).collect::<Vec<_>>().join(","))
}
