//! The CEL rules of a field, and of those above it, are facts about its values.
//!
//! So each kind of constraint is written as a rule, and the prover gets one question: can the one
//! schema store a value that this refuses?

use serde_json::Value;

use super::{Change, Edit, Effect, Keyword, Refused};
use crate::model::{
    cel::{self, Premises},
    crd::{Bound, CelRule, Extent, FieldPath, Schema, Step},
};

/// Whether the old rules already said what the change adds, or the new ones still say what it drops.
pub(super) fn by_rules(change: &Change, old: &Schema, new: &Schema) -> bool {
    let (knowing, asking) = match change.effect {
        Effect::Refuses(Refused::LongLists) => return false,
        Effect::Refuses(_) if !change.for_undeclared_keys => (old, new),
        Effect::Unchecked => (new, old),
        _ => return false,
    };
    let Some((path, goal)) = as_a_rule(change, knowing, asking) else { return false };
    // A value that fails today's keyword may be a default, which only the new schema has.
    let defaulting = if change.effect == Effect::Unchecked { knowing } else { asking };
    let holders = knowing.along(&path).zip(defaulting.along(&path)).enumerate();
    holders.filter(|(_, (holder, _))| !holder.rules.is_empty()).any(|(depth, (old, new))| {
        let steps = &path.steps()[depth..];
        let rules = rules_about(steps, old);
        // A rule's own node has been tried with the rules beside it.
        let was_tried = steps.is_empty()
            && matches!(change.edit, Edit::RuleAdded { .. } | Edit::RuleRemoved(_));
        !rules.is_empty()
            && !was_tried
            && cel::proves_below(
                &Premises { old, new, rules: &rules, is_root: depth == 0 },
                steps,
                &goal,
            )
    })
}

/// Those that name every field on the way.
fn rules_about<'a>(steps: &[Step], holder: &'a Schema) -> Vec<&'a CelRule> {
    let names_the_way = |rule: &&CelRule| {
        let words = cel::parse(&rule.rule).map(|expr| cel::vocabulary(&expr)).unwrap_or_default();
        steps.iter().all(|step| !matches!(step, Step::Field(name) if !words.contains(name)))
    };
    holder.rules.iter().filter(names_the_way).take(super::cel_rules::MAX_NEIGHBOURS).collect()
}

/// The constraint as a rule, and the path where that rule would stand.
fn as_a_rule(
    Change { path, edit, .. }: &Change,
    knowing: &Schema,
    asking: &Schema,
) -> Option<(FieldPath, CelRule)> {
    let rule = |rule: String| CelRule { rule, ..CelRule::default() };
    let keyword = match edit {
        Edit::RuleAdded { rule, .. } | Edit::RuleRemoved(rule) => {
            return Some((path.clone(), rule.clone()));
        }
        Edit::MadeRequired => {
            let name = path.last_field().filter(|name| cel::unescape(name) == *name)?;
            return Some((path.parent()?, rule(format!("has(self.{name})"))));
        }
        Edit::EnumValues { .. } => Keyword::Enum,
        Edit::Keyword { keyword, .. } | Edit::IntegerRange { keyword, .. } => *keyword,
        _ => return None,
    };
    let (known, asked) = (knowing.at(path)?, asking.at(path)?);
    // No rule sees a null, and an `enum` refuses it.
    let may_be_null = keyword == Keyword::Enum && known.nullable && known.choices.is_empty();
    if may_be_null || known.has_a_cel_type_of_its_own() {
        return None;
    }
    Some((path.clone(), rule(condition(keyword, asked)?)))
}

fn condition(keyword: Keyword, schema: &Schema) -> Option<String> {
    // The server rounds a bound with a fraction in a way of its own.
    let bound = |bound: Option<Bound>, operator: &str| {
        let Bound { value, exclusive } = bound.filter(|bound| bound.value.fract() == 0.0)?;
        Some(format!("self {operator}{} {value}", if exclusive { "" } else { "=" }))
    };
    let at_least = |extent: Extent| Some(format!("size(self) >= {}", extent.min?));
    let at_most = |extent: Extent| Some(format!("size(self) <= {}", extent.max?));
    match keyword {
        Keyword::Enum => Some(format!("self in {}", Value::from(schema.choices.clone()))),
        Keyword::Minimum => bound(schema.minimum, ">"),
        Keyword::Maximum => bound(schema.maximum, "<"),
        Keyword::MultipleOf => Some(format!("self % {} == 0", schema.multiple_of?)),
        Keyword::MinLength => at_least(schema.length),
        Keyword::MaxLength => at_most(schema.length),
        Keyword::MinItems => at_least(schema.item_count),
        Keyword::MaxItems => at_most(schema.item_count),
        Keyword::MinProperties => at_least(schema.property_count),
        Keyword::MaxProperties => at_most(schema.property_count),
        Keyword::Pattern => Some(format!("self.matches({})", Value::from(schema.pattern.clone()?))),
        Keyword::Format => None,
    }
}
