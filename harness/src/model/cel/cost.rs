//! The server's estimate of an expression's worst cost.
//! It has to agree to the unit, quirks included, since the server refuses a CRD on it.

use super::{
    ast::{Access, Element, Expr, Literal, Loop, LoopKind},
    check::Checked,
    signatures::Signature,
    types::{Declared, MAX_REQUEST_BYTES, Ty},
};
use crate::model::server::{Feature, Server};

const UNKNOWN: u64 = u64::MAX;
const NEW_LIST: u64 = 10;
const NEW_MAP: u64 = 30;

pub fn estimate(server: Server, expr: &Expr, checked: &Checked, subject: &Declared) -> u64 {
    Estimator { server, checked, subject, variables: Vec::new() }.estimate(expr).cost
}

#[derive(Clone, Default)]
struct Estimate<'a> {
    cost: u64,
    size: Option<u64>,
    /// The sizes of the keys and of the values, for a collection that the rule builds.
    entry_sizes: Option<(u64, u64)>,
    /// The way to this value from a variable, which finds its size in the schema.
    path: Vec<&'a str>,
}

impl Estimate<'_> {
    fn costing(cost: u64) -> Self {
        Self { cost, ..Self::default() }
    }

    fn sized(cost: u64, size: u64) -> Self {
        Self { cost, size: Some(size), ..Self::default() }
    }

    fn max_size(&self) -> u64 {
        self.size.unwrap_or(UNKNOWN)
    }
}

struct Estimator<'a> {
    server: Server,
    checked: &'a Checked,
    subject: &'a Declared,
    variables: Vec<(&'a str, Estimate<'a>)>,
}

impl<'a> Estimator<'a> {
    fn estimate(&mut self, expr: &'a Expr) -> Estimate<'a> {
        let ty = self.checked.type_of(expr);
        let mut fallback_size = None;
        let mut estimate = match expr {
            Expr::Literal(Literal::String(text)) => Estimate::sized(0, text.chars().count() as u64),
            Expr::Literal(Literal::Bytes(bytes)) => Estimate::sized(0, bytes.len() as u64),
            Expr::Literal(_) => Estimate::sized(0, 1),
            Expr::Name(name) => {
                match self.variables.iter().rev().find(|(variable, _)| variable == name) {
                    Some((_, bound)) => {
                        fallback_size = bound.size;
                        Estimate { cost: 1, size: None, ..bound.clone() }
                    }
                    None => Estimate { path: vec![name], ..Estimate::costing(1) },
                }
            }
            Expr::Select { field, .. } if ty.name() == "type" => {
                Estimate { path: vec![field], ..Estimate::costing(1) }
            }
            Expr::Select { operand, access: Access::Optional, .. } => {
                Estimate::costing(sum([self.estimate(operand).cost, 1]))
            }
            Expr::Select { operand, field, .. } => {
                let lookup = matches!(self.checked.type_of(operand).name(), "map" | "object");
                let operand = self.estimate(operand);
                Estimate {
                    path: extend(&operand.path, field),
                    ..Estimate::costing(sum([operand.cost, lookup.into()]))
                }
            }
            Expr::Has { operand, .. } => Estimate::costing(self.estimate(operand).cost),
            Expr::Call { function, args, .. } => self.call(expr, function, args),
            Expr::List(entries) => self.collection(entries, NEW_LIST),
            Expr::Map(entries) => self.collection(entries, NEW_MAP),
            Expr::Loop(it) => self.comprehension(it),
        };
        let follows_nested_values = self.server.has(Feature::CostOfNestedValues);
        if !follows_nested_values {
            estimate.entry_sizes = None;
        }
        let scalar_size =
            (is_scalar(ty) && (follows_nested_values || ty.name() != "optional")).then_some(1);
        estimate.size = estimate
            .size
            .or_else(|| self.size_at(&estimate.path))
            .or(scalar_size)
            .or(fallback_size);
        estimate
    }

    /// The server never looks at a path's first name: whatever it starts from is taken for `self`.
    fn size_at(&self, path: &[&str]) -> Option<u64> {
        let mut node = self.subject;
        for (position, step) in path.iter().enumerate().skip(1) {
            node = match (*step, &node.ty) {
                ("@items" | "@values", _) => node.element.as_deref()?,
                ("@keys", ty) => {
                    return (ty.name() == "map" && position == path.len() - 1).then_some(0);
                }
                (name, Ty::Object(fields)) => fields.get(name)?,
                _ => return None,
            };
        }
        if path.is_empty() {
            return None;
        }
        let is_unbounded = node.ty == Ty::Dyn && !self.server.has(Feature::CostOfIntOrString);
        Some(if is_unbounded { MAX_REQUEST_BYTES - 2 } else { node.max_size })
    }

    fn collection(&mut self, entries: &'a [Element], base_cost: u64) -> Estimate<'a> {
        let (mut cost, mut key_size, mut value_size) = (base_cost, 0, 0);
        for entry in entries {
            let key = entry.key.as_ref().map_or(Estimate::sized(0, 1), |key| self.estimate(key));
            let value = self.estimate(&entry.value);
            cost = sum([cost, key.cost, value.cost]);
            (key_size, value_size) =
                (key_size.max(key.max_size()), value_size.max(value.max_size()));
        }
        Estimate {
            entry_sizes: Some((key_size, value_size)),
            ..Estimate::sized(cost, entries.len() as u64)
        }
    }

    fn call(&mut self, call: &'a Expr, function: &str, exprs: &'a [Expr]) -> Estimate<'a> {
        let args: Vec<_> = exprs.iter().map(|arg| self.estimate(arg)).collect();
        let arguments_cost = sum(args.iter().map(|arg| arg.cost));
        match (function, args.as_slice()) {
            ("&&" | "||", _) => return Estimate::costing(arguments_cost),
            ("dyn", [inner]) if self.server.has(Feature::CostOfNestedValues) => {
                return Estimate { cost: sum([inner.cost, 1]), path: Vec::new(), ..inner.clone() };
            }
            ("?:", [condition, then, otherwise]) => {
                let cost = sum([condition.cost, then.cost.max(otherwise.cost)]);
                let size = then.max_size().max(otherwise.max_size());
                return Estimate {
                    entry_sizes: larger_entries(then, otherwise),
                    ..Estimate::sized(cost, size)
                };
            }
            _ => {}
        }
        let mut worst = Estimate::default();
        for overload in self.checked.overloads_of(call) {
            let (cost, size) = self.overload(function, overload, exprs, &args);
            (worst.cost, worst.size) = (worst.cost.max(cost), worst.size.max(size));
            match (function, overload.parameters.first().map(Ty::name)) {
                ("[]", Some(container @ ("list" | "map"))) => {
                    worst.path = extend(
                        &args[0].path,
                        if container == "list" { "@items" } else { "@values" },
                    );
                    worst.size = args[0].entry_sizes.map(|(_, value)| value);
                }
                ("+", Some("list")) => worst.entry_sizes = larger_entries(&args[0], &args[1]),
                _ => {}
            }
        }
        Estimate { cost: sum([worst.cost, arguments_cost]), ..worst }
    }

    /// The cost of the call itself, and the size of its result where the server knows it.
    fn overload(
        &self,
        function: &str,
        overload: &Signature,
        exprs: &[Expr],
        args: &[Estimate],
    ) -> (u64, Option<u64>) {
        let size = |index: usize| args.get(index).map_or(0, Estimate::max_size);
        let parameter = |index: usize| overload.parameters.get(index).map_or("", Ty::name);
        let item_type =
            || exprs.first().and_then(|list| self.checked.type_of(list).arguments().first());
        let item_size = || {
            let path = Some(&args[0].path).filter(|path| !path.is_empty());
            path.and_then(|path| self.size_at(&extend(path, "@items"))).unwrap_or(UNKNOWN)
        };
        let regex_cost = || scan(sum([size(0), 1])).saturating_mul(scale(size(1), 0.25));
        let text_argument = || if parameter(1) == "string" { scan(size(1)) } else { 0 };
        match (function, parameter(0)) {
            ("isSorted" | "sum" | "min" | "max" | "indexOf" | "lastIndexOf", _) => {
                match item_type().map(Ty::name) {
                    Some("string" | "bytes") => {
                        (size(0).saturating_mul(sum([1, scan(item_size())])), None)
                    }
                    Some(_) => (size(0), None),
                    None => (scan(size(0)), None),
                }
            }
            ("url" | "lowerAscii" | "upperAscii" | "substring" | "trim", _) => {
                (scan(size(0)), Some(size(0)))
            }
            ("replace", _) => {
                (scale(size(0), 0.2), Some(size_after_replace(size(0), &exprs[1], size(2))))
            }
            ("split", _) => match exprs.get(2) {
                Some(Expr::Literal(Literal::Int(limit))) => {
                    (scale(size(0), 0.2), Some(limit.cast_unsigned()))
                }
                _ => (scale(size(0), 0.2), Some(size(0))),
            },
            ("join", _) => {
                let items = item_type().map_or(0, |_| size(0).saturating_mul(item_size()));
                let joined = sum([items, size(1).saturating_mul(size(0).saturating_sub(1))]);
                (scan(joined), Some(joined))
            }
            ("quantity" | "isQuantity", _) if !self.server.has(Feature::CostOfQuantities) => {
                (1, None)
            }
            ("find" | "findAll", _) => (regex_cost(), Some(size(0))),
            ("matches", _) if overload.is_method => (regex_cost(), None),
            (
                "cidr" | "isIP" | "isCIDR" | "ip" | "quantity" | "isQuantity" | "semver"
                | "isSemver" | "format",
                "string",
            ) => (scan(size(0)), None),
            ("ip.isCanonical", _) => (scale(size(0), 0.2), None),
            ("containsIP", _) => (sum([4, text_argument()]), None),
            ("containsCIDR", _) => (sum([7, text_argument()]), None),
            ("validate", _) => (scan(size(1)).saturating_mul(32), None),
            ("sets.contains" | "sets.intersects", _) => {
                (sum([size(0).saturating_mul(size(1)), 1]), None)
            }
            ("sets.equivalent", _) => {
                (sum([size(0).saturating_mul(size(1)).saturating_mul(2), 1]), None)
            }
            ("bytes", "string") => (scan(size(0)), Some(size(0).saturating_mul(4))),
            ("string", "bytes") => (scan(size(0)), Some(size(0))),
            ("strings.quote", _) => (scan(size(0)), Some(sum([size(0), size(0), 2]))),
            ("startsWith" | "endsWith", _) => (scan(size(1)), None),
            ("contains", _) => (scan(size(0)).saturating_mul(scan(size(1))), None),
            ("in", _) if parameter(1) == "list" => (size(1), None),
            ("+", "list") => (1, Some(sum([size(0), size(1)]))),
            ("+", "string" | "bytes") => {
                (scan(sum([size(0), size(1)])), Some(sum([size(0), size(1)])))
            }
            ("==" | "!=", _)
                if self.are_library_values(exprs)
                    && !self.server.has(Feature::CostOfLibraryEquality) =>
            {
                (scan(UNKNOWN), None)
            }
            ("==", _) if self.are_library_values(exprs) => (1, None),
            ("==" | "!=", _) | ("<" | "<=" | ">" | ">=", "string" | "bytes") => {
                (scan(size(0).min(size(1))), None)
            }
            _ => (1, None),
        }
    }

    fn are_library_values(&self, exprs: &[Expr]) -> bool {
        let is_library_value =
            |ty: &Ty| matches!(ty.name(), "ip" | "cidr" | "quantity" | "semver" | "format" | "url");
        exprs.iter().all(|expr| is_library_value(self.checked.type_of(expr)))
    }

    /// The constants are the cost of the accumulator that each macro expands to.
    fn comprehension(&mut self, it: &'a Loop) -> Estimate<'a> {
        let range = self.estimate(&it.range);
        let outer = self.variables.len();
        let bound = self.loop_variables(it, &range);
        self.variables.extend(it.variables.iter().map(String::as_str).zip(bound));
        let filter = it.filter.as_ref().map_or(0, |filter| self.estimate(filter).cost);
        let body = self.estimate(&it.body);
        self.variables.truncate(outer);
        let total = |once, each| {
            sum([range.cost, once, range.max_size().saturating_mul(sum([each, filter, body.cost]))])
        };
        let on_optional =
            |own| Estimate::sized(sum([range.cost, range.cost, NEW_LIST, own, body.cost]), UNKNOWN);
        match it.kind {
            LoopKind::All => Estimate::costing(total(1, 3)),
            LoopKind::Exists => Estimate::costing(total(1, 4)),
            LoopKind::ExistsOne => Estimate::costing(total(2, 2)),
            LoopKind::ToList if !self.server.has(Feature::CostOfMacroResults) => {
                Estimate::costing(total(NEW_LIST + 1, NEW_LIST + 2))
            }
            LoopKind::ToList => Estimate {
                entry_sizes: Some((1, body.max_size())),
                ..Estimate::sized(total(NEW_LIST + 1, NEW_LIST + 2), range.max_size())
            },
            LoopKind::ToMap => Estimate::sized(total(NEW_MAP + 1, 3), range.max_size()),
            LoopKind::ToMapEntries => Estimate::sized(total(NEW_MAP + 1, 2), range.max_size()),
            LoopKind::OptMap => on_optional(3),
            LoopKind::OptFlatMap => on_optional(2),
        }
    }

    fn loop_variables(&self, it: &Loop, range: &Estimate<'a>) -> Vec<Estimate<'a>> {
        let variable =
            |step, size| Estimate { size, path: extend(&range.path, step), ..Estimate::default() };
        let (key_size, value_size) = range.entry_sizes.unzip();
        match (it.kind, self.checked.type_of(&it.range).name()) {
            (LoopKind::OptMap | LoopKind::OptFlatMap, _) => vec![Estimate::default()],
            (_, "list") if it.variables.len() == 1 => vec![variable("@items", value_size)],
            (_, "list") => vec![variable("@indices", key_size), variable("@items", value_size)],
            _ => vec![variable("@keys", key_size), variable("@values", value_size)],
        }
    }
}

fn size_after_replace(size: u64, needle: &Expr, replacement: u64) -> u64 {
    let shortest_needle = match needle {
        Expr::Literal(Literal::String(needle)) => needle.chars().count() as u64,
        _ => 0,
    };
    match shortest_needle {
        0 => sum([sum([size, 1]).saturating_mul(replacement), size]),
        _ if replacement <= shortest_needle => size,
        _ => size.div_ceil(shortest_needle).saturating_mul(replacement),
    }
}

fn larger_entries(left: &Estimate, right: &Estimate) -> Option<(u64, u64)> {
    left.entry_sizes
        .zip(right.entry_sizes)
        .map(|(left, right)| (left.0.max(right.0), left.1.max(right.1)))
}

fn is_scalar(ty: &Ty) -> bool {
    match ty.name() {
        "optional" => ty.arguments().iter().all(is_scalar),
        name => matches!(name, "bool" | "int" | "uint" | "double" | "duration" | "timestamp"),
    }
}

fn extend<'a>(path: &[&'a str], step: &'a str) -> Vec<&'a str> {
    [path, &[step]].concat()
}

fn sum(costs: impl IntoIterator<Item = u64>) -> u64 {
    costs.into_iter().fold(0, u64::saturating_add)
}

/// The cost of reading a string of this size once.
fn scan(size: u64) -> u64 {
    scale(size, 0.1)
}

fn scale(size: u64, factor: f64) -> u64 {
    (size as f64 * factor).ceil() as u64
}
