//! Looks for a value that a rule refuses only because it reads an absent field.

use super::{Demand, Examples, apply_defaults};
use crate::model::{
    cel::{self, Fault, Premises},
    crd::{CelRule, Schema},
    server::Server,
};

const MAX_SKETCHES: usize = 12;

/// The rule's reads without `has()`, if we find a value that it would take with `has()`.
pub fn harmful_reads(rule: &CelRule, schema: &Schema, is_root: bool) -> Option<Vec<String>> {
    let expr = cel::parse(&rule.rule).ok()?;
    let reads = cel::unguarded_reads(&expr, schema);
    if reads.is_empty() {
        return None;
    }
    let others: Vec<_> = schema.rules.iter().filter(|other| *other != rule).collect();
    let premises = Premises { old: schema, new: schema, rules: &others, is_root };
    let (server, without_rules) =
        (Server::default(), Schema { rules: Vec::new(), ..schema.clone() });
    let examples = Examples::hinted_by([schema]);

    let is_harmful = [true, false].into_iter().any(|otherwise| {
        let guarded = cel::with_guards(&expr, &reads, otherwise);
        cel::counterexamples(&premises, rule).assuming(guarded.clone()).take(MAX_SKETCHES).any(
            |sketch| {
                let [Some(value), Some(old)] = [sketch.of_self, sketch.of_old_self].map(|wants| {
                    let mut value = examples.after(&wants, &without_rules)?;
                    apply_defaults(&mut value, schema);
                    Some(value)
                }) else {
                    return false;
                };
                let violations = server.check_value(&value, Some(&old), schema);
                matches!(cel::holds(server, rule, schema, &value, Some(&old)), Err(Fault::Error(_)))
                    && cel::holds_as(server, rule, &guarded, schema, &value, Some(&old)) == Ok(true)
                    && violations
                        .iter()
                        .all(|violation| matches!(violation.demand, Demand::RuleRuns { .. }))
            },
        )
    });
    is_harmful.then_some(reads)
}
