//! The type checker, and the server's checks on literal arguments.

use std::collections::HashMap;

use super::{
    CompileError,
    ast::{Access, Element, Expr, Literal, Loop, LoopKind},
    eval,
    signatures::{self, Signature},
    template,
    types::{Declared, RESERVED_WORDS, Ty},
    value::{Fault, type_named},
};
use crate::{
    model::{
        pattern::{self, Unreadable},
        server::{Feature, Release, Server},
    },
    support::prose,
};

#[derive(Debug, Clone, Copy)]
pub enum Expected {
    Bool,
    String,
}

/// What the checker learned about each node, by `Expr::id`.
#[derive(Default)]
pub struct Checked {
    /// Whether it calls a function whose cost we cannot estimate.
    pub has_unknown_cost: bool,
    pub calls_duration_of_int: bool,
    types: HashMap<usize, Ty>,
    overloads: HashMap<usize, Vec<Signature>>,
}

impl Checked {
    pub fn type_of(&self, expr: &Expr) -> &Ty {
        self.types.get(&expr.id()).unwrap_or(&Ty::Dyn)
    }

    /// The signatures that a call may resolve to; more than one when an argument is `dyn`.
    pub fn overloads_of(&self, call: &Expr) -> &[Signature] {
        self.overloads.get(&call.id()).map_or(&[], Vec::as_slice)
    }
}

type Result<T> = std::result::Result<T, CompileError>;

fn invalid<T>(cause: String) -> Result<T> {
    Err(CompileError::Invalid(cause))
}

pub fn check(
    server: Server,
    expr: &Expr,
    subject: &Declared,
    old_self_is_optional: bool,
    expected: Expected,
) -> Result<Checked> {
    let own = subject.ty.clone();
    let old = if old_self_is_optional { Ty::optional(own.clone()) } else { own.clone() };
    let mut checker =
        Checker { server, variables: vec![("self", own), ("oldSelf", old)], ..Checker::default() };
    let expected = match expected {
        Expected::Bool => Ty::BOOL,
        Expected::String => Ty::STRING,
    };
    match checker.check(expr)? {
        found if found == expected => Ok(checker.checked),
        found => invalid(format!("it must evaluate to a {expected}, not to {found}")),
    }
}

#[derive(Default)]
struct Checker<'a> {
    server: Server,
    variables: Vec<(&'a str, Ty)>,
    checked: Checked,
    /// Only within `format`'s arguments may a list mix types.
    in_format: bool,
}

impl<'a> Checker<'a> {
    fn check(&mut self, expr: &'a Expr) -> Result<Ty> {
        let ty = match expr {
            Expr::Literal(literal) => literal_type(literal),
            Expr::Name(name) => {
                match self.variables.iter().rev().find(|(variable, _)| variable == name) {
                    Some((_, ty)) => ty.clone(),
                    None if type_named(name).is_some() => Ty::Simple("type"),
                    None => {
                        return invalid(format!(
                            "undeclared reference to `{name}`; fields are read as `self.{name}`"
                        ));
                    }
                }
            }
            Expr::Select { .. }
                if expr.dotted().is_some_and(|name| type_named(&name).is_some()) =>
            {
                Ty::Simple("type")
            }
            Expr::Select { operand, field, access } => self.select(operand, field, *access)?,
            Expr::Has { operand, field } => {
                self.select(operand, field, Access::Plain).map(|_| Ty::BOOL)?
            }
            Expr::Call { function, args, is_method } => {
                self.call(expr, function, args, *is_method)?
            }
            Expr::List(entries) => Ty::list(self.entries(entries)?.1),
            Expr::Map(entries) => self.entries(entries).map(|(key, value)| Ty::map(key, value))?,
            Expr::Loop(it) => self.comprehension(it)?,
        };
        self.checked.types.insert(expr.id(), ty.clone());
        Ok(ty)
    }

    fn select(&mut self, operand: &'a Expr, field: &str, access: Access) -> Result<Ty> {
        let operand = self.check(operand)?;
        let selected = select(&operand, field, access)?;
        let holder = match operand.arguments() {
            [inner] if operand.name() == "optional" => inner,
            _ => &operand,
        };
        if matches!(holder, Ty::Object(_)) && RESERVED_WORDS.contains(&field) {
            self.require(
                Feature::ReservedWordsAsFields.since(),
                &format!("the field `{field}`"),
                &format!("`__{field}__`"),
            )?;
        }
        Ok(selected)
    }

    /// `portable` is how all releases can say the same, or empty.
    fn require(&self, since: Release, what: &str, portable: &str) -> Result<()> {
        let hint = if portable.is_empty() {
            String::new()
        } else {
            format!("; {portable} works in every release")
        };
        if self.server.release < since {
            invalid(format!("{what} needs Kubernetes {since}{hint}"))
        } else {
            Ok(())
        }
    }

    fn call(
        &mut self,
        call: &Expr,
        function: &str,
        args: &'a [Expr],
        is_method: bool,
    ) -> Result<Ty> {
        if function == "sortBy" && is_method {
            self.require(Feature::ListExtensions.since(), "`sortBy`", "")?;
            return Err(CompileError::NotChecked("`sortBy` is not modelled".into()));
        }
        let was_in_format = self.in_format;
        self.in_format |= function == "format";
        let types = args.iter().map(|arg| self.check(arg)).collect::<Result<Vec<_>>>()?;
        self.in_format = was_in_format;
        if function == "duration" && types == [Ty::INT] {
            if self.server.has(Feature::NoDurationOfInt) {
                return invalid("`duration` cannot be applied to (int)".into());
            }
            self.checked.calls_duration_of_int = true;
        }
        let signatures = signatures::of(function);
        if signatures.is_empty() {
            return invalid(format!("Kubernetes has no function `{function}` for new rules"));
        }
        let fitting = signatures
            .iter()
            .filter_map(|signature| Some((signature.clone(), signature.apply(is_method, &types)?)));
        let (overloads, results): (Vec<_>, Vec<_>) = fitting.unzip();
        let Some(result) = results.into_iter().reduce(|a, b| if a == b { a } else { Ty::Dyn })
        else {
            let types: Vec<_> = types.iter().map(Ty::to_string).collect();
            return invalid(format!("`{function}` cannot be applied to ({})", types.join(", ")));
        };
        let since =
            overloads.iter().map(|signature| signature.since).min().unwrap_or(Release::OLDEST);
        self.require(since, &format!("`{function}`"), portable_form(function))?;
        self.checked.has_unknown_cost |= since >= Feature::ListExtensions.since();
        check_literal_arguments(self.server, call, function, args, &self.checked)?;
        self.checked.overloads.insert(call.id(), overloads);
        Ok(result)
    }

    /// The types of the keys and of the values.
    fn entries(&mut self, entries: &'a [Element]) -> Result<(Ty, Ty)> {
        let (mut keys, mut values) = (None, None);
        for entry in entries {
            if let Some(key) = &entry.key {
                let key = self.check(key)?;
                keys = Some(self.common_type(keys, key)?);
            }
            let value = self.check(&entry.value)?;
            let value = if entry.optional { inside_optional(&value)? } else { value };
            values = Some(self.common_type(values, value)?);
        }
        Ok((keys.unwrap_or(Ty::Open), values.unwrap_or(Ty::Open)))
    }

    fn common_type(&self, so_far: Option<Ty>, next: Ty) -> Result<Ty> {
        let Some(so_far) = so_far else { return Ok(next) };
        match so_far.join(&next) {
            Some(joined) if is_same_once_closed(&so_far, &next) => Ok(joined),
            _ if self.in_format => Ok(Ty::Dyn),
            _ => invalid(format!("a list or map literal mixes {so_far} and {next}")),
        }
    }

    fn comprehension(&mut self, it: &'a Loop) -> Result<Ty> {
        if it.variables.len() == 2 {
            self.require(
                Feature::TwoVariableMacros.since(),
                "a macro with two variables",
                "one with one variable, and `self[key]`,",
            )?;
        }
        let range = self.check(&it.range)?;
        let bound = match (it.kind, range.name(), range.arguments()) {
            (LoopKind::OptMap | LoopKind::OptFlatMap, ..) => vec![inside_optional(&range)?],
            (_, "list", [item]) if it.variables.len() == 1 => vec![item.clone()],
            (_, "list", [item]) => vec![Ty::INT, item.clone()],
            (_, "map", key_and_value) => key_and_value.to_vec(),
            (_, "dyn", _) => vec![Ty::Dyn, Ty::Dyn],
            _ => {
                return invalid(format!(
                    "a macro can only go over a list or a map, not over {range}"
                ));
            }
        };
        let outer = self.variables.len();
        self.variables.extend(it.variables.iter().map(String::as_str).zip(bound.iter().cloned()));
        if let Some(filter) = &it.filter {
            require(&self.check(filter)?, &Ty::BOOL)?;
        }
        let body = self.check(&it.body)?;
        self.variables.truncate(outer);
        match it.kind {
            LoopKind::All | LoopKind::Exists | LoopKind::ExistsOne => {
                require(&body, &Ty::BOOL).map(|_| Ty::BOOL)
            }
            LoopKind::ToList => Ok(Ty::list(body)),
            LoopKind::ToMap => Ok(Ty::map(bound[0].clone(), body)),
            LoopKind::ToMapEntries => require(&body, &Ty::map(Ty::Open, Ty::Open)),
            LoopKind::OptMap => Ok(Ty::optional(body)),
            LoopKind::OptFlatMap => require(&body, &Ty::optional(Ty::Open)),
        }
    }
}

fn portable_form(function: &str) -> &'static str {
    match function {
        "format" => "joining strings with `+` and `string()`",
        "sets.contains" | "sets.equivalent" => "`a.all(x, x in b)`",
        "sets.intersects" => "`a.exists(x, x in b)`",
        "isIP" | "isCIDR" => "the schema's `format: ipv4`, `ipv6` or `cidr`",
        "first" | "last" => "an index such as `self[0]`, after a test of the size,",
        "distinct" => "`self.all(x, self.exists_one(y, x == y))`",
        "isSemver" | "validate" => "a `pattern`",
        _ if function.starts_with("format.") => "a `pattern`",
        _ => "",
    }
}

fn literal_type(literal: &Literal) -> Ty {
    Ty::Simple(match literal {
        Literal::Null => "null",
        Literal::Bool(_) => "bool",
        Literal::Int(_) => "int",
        Literal::Uint(_) => "uint",
        Literal::Double(_) => "double",
        Literal::String(_) => "string",
        Literal::Bytes(_) => "bytes",
    })
}

fn is_same_once_closed(left: &Ty, right: &Ty) -> bool {
    match (left, right) {
        (Ty::Open, _) | (_, Ty::Open) => true,
        (Ty::Generic(_, left), Ty::Generic(_, right)) => {
            left.iter().zip(right).all(|(a, b)| is_same_once_closed(a, b))
        }
        _ => left == right,
    }
}

fn require(found: &Ty, expected: &Ty) -> Result<Ty> {
    found.join(expected).ok_or_else(|| {
        CompileError::Invalid(format!("expected {}, found {found}", expected.name()))
    })
}

fn inside_optional(ty: &Ty) -> Result<Ty> {
    Ok(require(ty, &Ty::optional(Ty::Open))?.arguments().first().cloned().unwrap_or(Ty::Dyn))
}

fn select(operand: &Ty, field: &str, access: Access) -> Result<Ty> {
    let selected = match (operand, operand.name(), operand.arguments()) {
        (_, "optional", [inner]) => return select(inner, field, Access::Optional),
        (_, "map", [_, value]) => value.clone(),
        (_, "dyn", _) => Ty::Dyn,
        (Ty::Object(fields), ..) => {
            let keyword = RESERVED_WORDS.contains(&field).then(|| format!("__{field}__"));
            let Some(declared) = fields.get(keyword.as_deref().unwrap_or(field)) else {
                let similar =
                    prose::closest(&field.replace('_', ""), fields.keys().map(String::as_str));
                let hint =
                    similar.map(|name| format!("; the schema has `{name}`")).unwrap_or_default();
                return invalid(format!("undefined field `{field}`{hint}"));
            };
            declared.ty.clone()
        }
        _ => return invalid(format!("{operand} has no field `{field}`")),
    };
    Ok(if access == Access::Optional { Ty::optional(selected) } else { selected })
}

/// The server compiles literal patterns and folds conversions of literals up front, and refuses
/// those that fail.
fn check_literal_arguments(
    server: Server,
    call: &Expr,
    function: &str,
    args: &[Expr],
    checked: &Checked,
) -> Result<()> {
    match (function, args) {
        ("matches" | "find" | "findAll", [_, Expr::Literal(Literal::String(text)), ..]) => {
            match pattern::translate_for(server, text) {
                Ok(_) => Ok(()),
                Err(Unreadable::Invalid(cause)) => {
                    invalid(format!("the pattern `{text}` is invalid: {cause}"))
                }
                Err(Unreadable::BeyondLimits) => {
                    Err(CompileError::NotChecked("a pattern is beyond the limits".into()))
                }
            }
        }
        ("int" | "uint" | "double" | "bool" | "duration" | "timestamp", [Expr::Literal(_)]) => {
            match eval::evaluate(server, call, Vec::new()) {
                Err(Fault::Error(cause)) => invalid(cause),
                _ => Ok(()),
            }
        }
        ("format", [Expr::Literal(Literal::String(template)), Expr::List(values)])
            if server.has(Feature::TemplateChecks) =>
        {
            template::check(template, values, checked).or_else(invalid)
        }
        _ => Ok(()),
    }
}
