//! Edits to a Rust field that would clear a finding, and that only its author can choose.

use std::{collections::HashMap, ops::Range};

use crate::{
    diagnostic::{Certainty, Finding, Suggestion},
    gather::source::{FieldType, Slot},
    inventory::Inventory,
    model::{
        crd::{FieldPath, Schema, Step},
        diff::Edit,
        formats::Integer,
    },
    rules::objects::round_trip::UNORDERED,
    support::grouping::group,
};

/// For the findings whose rules know only the schema, or only what serde did.
pub fn offer(findings: &mut [Finding], inventory: &Inventory) {
    let mut slots = HashMap::new();
    for finding in findings {
        let (Some(crd), Some(version), Some(path)) =
            (&finding.crd, &finding.version, &finding.path)
        else {
            continue;
        };
        let Some(rust) = inventory.get(crd).and_then(|own| own.type_of(version)) else { continue };
        let mut members_at = |path: &FieldPath| {
            let by_path = slots
                .entry((crd.clone(), version.clone()))
                .or_insert_with(|| by_path(&rust.layout.slots));
            by_path.get(path).cloned().unwrap_or_default().into_iter()
        };
        let suggestion = match finding.edit() {
            Some(Edit::FieldRemoved { successor: Some(name), .. }) => {
                let heir = members_at(&path.parent().unwrap_or_default().field(name))
                    .find(|own| own.has_key);
                heir.zip(path.last_field()).and_then(|(heir, old)| keep_the_name(heir, old))
            }
            Some(Edit::EnumValues { lost, gained }) if lost.len() == 1 && gained.len() == 1 => {
                let heir = members_at(path).find(|own| own.is_variant && gained[0] == own.name);
                heir.zip(lost[0].as_str()).and_then(|(heir, old)| keep_the_name(heir, old))
            }
            _ if finding.rule == &UNORDERED => members_at(path).find_map(ordered_set),
            _ => continue,
        };
        finding.suggestion = suggestion.map(Box::new);
    }
}

fn by_path<'a>(slots: &'a [Slot<'a>]) -> HashMap<&'a FieldPath, Vec<&'a Slot<'a>>> {
    group(slots.iter().map(|slot| (&slot.path, slot))).into_iter().collect()
}

fn keep_the_name(slot: &Slot, old: &str) -> Option<Suggestion> {
    let (attrs, rename) = (&slot.member.attrs, format!("rename = {old:?}"));
    let part = match attrs.get("serde", "rename") {
        _ if attrs.has("schemars", "rename") => return None,
        Some(attr) => (slot.member.site.file.bytes_of(attr), rename),
        None => with_an_attribute(slot, &format!("#[serde({rename})]"))?,
    };
    offered(slot, format!("keep the name `{}` in the API", old.escape_debug()), part)
}

/// Adds the bounds of the type that the schema lacks. `path` is that of the number.
pub fn range(
    slot: &Slot,
    path: &FieldPath,
    schema: &Schema,
    integer: &Integer,
) -> Option<Suggestion> {
    let Integer { rust, min, max, .. } = integer;
    // Without its type, rustc would take the number for an `i32`.
    let suffix = if i32::try_from(*max).is_ok() { "" } else { rust };
    let lacking = [
        schema.minimum.is_none().then(|| format!("min = {min}")),
        schema.maximum.is_none().then(|| format!("max = {max}{suffix}")),
    ];
    let bounds = Vec::from_iter(lacking.into_iter().flatten()).join(", ");
    let (file, attrs) = (&slot.member.site.file, &slot.member.attrs);
    let written = |key| attrs.active().find(|attr| attr.may_constrain() && attr.key == key);
    let part = match (&path.steps()[slot.path.steps().len()..], written("range")) {
        _ if bounds.is_empty() => return None,
        ([], Some(attr)) => {
            let own =
                file.text[file.bytes_of(attr)].strip_suffix(')')?.trim_end().trim_end_matches(',');
            (file.bytes_of(attr), format!("{own}, {bounds})"))
        }
        ([], None) => with_an_attribute(slot, &format!("#[schemars(range({bounds}))]"))?,
        ([Step::Items], _) if written("inner").is_none() => {
            with_an_attribute(slot, &format!("#[schemars(inner(range({bounds})))]"))?
        }
        _ => return None,
    };
    offered(slot, format!("admit only what fits `{rust}`"), part)
}

fn ordered_set(slot: &Slot) -> Option<Suggestion> {
    const UNORDERED_SET: &str = "HashSet";
    let (site, name) = (&slot.member.site, slot.member.site.name_bytes());
    let is_a_set = matches!(slot.ty.without_option(), FieldType::Set(_)) && !slot.is_variant;
    let declaration =
        site.file.text[name.start..].split([',', '\n', '}']).next().filter(|_| is_a_set)?;
    let (before, _) = declaration.split_once(UNORDERED_SET)?;
    let (field, outer) = before.split_once(':')?;
    let outer = outer.trim_end_matches(|c: char| c.is_alphanumeric() || "_:".contains(c));
    let bytes = name.start..name.start + before.len() + UNORDERED_SET.len();
    offered(
        slot,
        "use a `BTreeSet`".to_owned(),
        (bytes, format!("{field}:{outer}std::collections::BTreeSet")),
    )
}

/// The part reaches over the name, since an editor offers a fix only where the cursor touches it.
fn with_an_attribute(slot: &Slot, attribute: &str) -> Option<(Range<usize>, String)> {
    let (text, name) = (&slot.member.site.file.text, slot.member.site.name_bytes());
    let line = text[..name.start].rsplit('\n').next().filter(|_| !slot.member.name.is_empty())?;
    let unscoped = line
        .trim_end()
        .strip_suffix(')')
        .and_then(|own| own.rsplit_once('('))
        .map_or(line, |(own, _)| own);
    let before = unscoped.trim_end().strip_suffix("pub").unwrap_or(line);
    let bytes = name.start - (line.len() - before.len())..name.end;
    let gap = if before.trim().is_empty() { format!("\n{before}") } else { " ".to_owned() };
    Some((bytes.clone(), format!("{attribute}{gap}{}", &text[bytes])))
}

fn offered(slot: &Slot, title: String, part: (Range<usize>, String)) -> Option<Suggestion> {
    let is_ours = !slot.owner.krate.is_dependency();
    slot.member.site.file.suggest(title, Certainty::Offered, [part]).filter(|_| is_ours)
}
