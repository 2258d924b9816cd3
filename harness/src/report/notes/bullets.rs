//! Lists of changes: one line for each edit to a type, and fewer where those would be too many to read.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Item, Kinds, and,
    sentences::{Section, Wording},
};
use crate::{
    codec::markdown::code,
    model::crd::{FieldPath, Step},
    support::grouping::group,
    triage::siblings::{self, Candidate, Field},
};

/// How many places of one field a line names, and how many fields an outline does.
const MAX_PLACES: usize = 3;
const MAX_NAMES: usize = 8;

/// One edit to a type.
struct Line<'a> {
    fields: Vec<Field<'a>>,
    wording: &'a Wording,
}

pub fn list(told: &[(Item, Wording)], section: Section, kinds: &Kinds) -> String {
    let own = told.iter().filter(|(_, wording)| wording.section == section);
    let (built_in, own): (Vec<_>, Vec<_>) = own.partition(|(item, _)| item.is_built_in());
    let fields = own.iter().map(|(item, wording)| (Field::of(item.finding), wording));
    let lines =
        fold(fields.collect()).into_iter().map(|(fields, wording)| Line { fields, wording });
    let mut by_gist =
        group(lines.map(|line| ((kinds_of(&line.fields, kinds), &line.wording.gist), line)));
    let overflow = overflow(&mut by_gist, section);

    let in_full = told_in_full(
        by_gist.iter().map(|(_, lines)| lines.len()),
        section.max_lines().saturating_sub(overflow.len()),
    );
    let mut bullets = Vec::new();
    for (position, ((kinds, gist), lines)) in by_gist.iter().enumerate() {
        if in_full.contains(&position) {
            bullets.extend(
                lines.iter().map(|own| bullet(kinds, &names([&own.fields]), &own.wording.sentence)),
            );
        } else {
            bullets.push(bullet(kinds, &names(lines.iter().map(|own| &own.fields)), gist));
        }
    }
    for (gist, fields) in overflow {
        let (kinds, names) = outline(&fields, kinds);
        bullets.push(bullet(&kinds, &names, gist));
    }
    bullets.extend(of_kubernetes(&built_in, section, kinds));
    bullets.join("\n")
}

/// Such changes come by the dozen with a newer library, and users know those types.
fn of_kubernetes(told: &[&(Item, Wording)], section: Section, kinds: &Kinds) -> Option<String> {
    let fields = Vec::from_iter(told.iter().map(|(item, _)| Field::of(item.finding)));
    let (kinds, names) = outline(&fields, kinds);
    let by_gist = group(told.iter().map(|(_, wording)| &wording.gist).zip(fields));
    let clause = |(gist, fields): &(&String, Vec<Field>)| {
        let by_name = group(fields.iter().map(|own| (own.name, own.holder.path)));
        format!(
            "{} ({gist})",
            and(by_name.iter().map(|(name, holders)| with_its_holder(name, holders)))
        )
    };
    let sentence = match section {
        Section::New => format!("Kubernetes' own types have additions: {names}"),
        _ => format!(
            "in Kubernetes' own types, {}",
            Vec::from_iter(by_gist.iter().map(clause)).join("; ")
        ),
    };
    (!told.is_empty()).then(|| bullet(&kinds, "", &sentence))
}

/// As in `hostAliases[*].ip`, if all its holders have one name.
fn with_its_holder(name: &[Step], holders: &[&[Step]]) -> String {
    let names = BTreeSet::from_iter(holders.iter().map(|path| siblings::split_off_name(path).1));
    match names.first() {
        Some(holder) if names.len() == 1 => spell(&[*holder, name].concat()),
        _ => spell(name),
    }
}

/// Takes out the fields that have no room even at a line for each kind. A break is never among them.
fn overflow<'a, K>(
    groups: &mut Vec<(K, Vec<Line<'a>>)>,
    section: Section,
) -> Vec<(&'a str, Vec<Field<'a>>)> {
    if section == Section::Broken || groups.len() <= section.max_lines() {
        return Vec::new();
    }
    let has_fields = |(_, lines): &mut (K, Vec<Line>)| !lines[0].fields[0].name.is_empty();
    let lines =
        groups.extract_if(section.max_lines() - 2.., has_fields).flat_map(|(_, lines)| lines);
    let by_gist = group(lines.map(|line| (line.wording.gist.as_str(), line.fields)));
    by_gist.into_iter().map(|(gist, fields)| (gist, fields.concat())).collect()
}

/// The kinds and the fields that these items are about.
pub fn subject(items: &[Item], kinds: &Kinds) -> String {
    let fields = Vec::from_iter(items.iter().map(|item| Field::of(item.finding)));
    let by_type = fold(fields.iter().map(|field| (*field, ())).collect());
    let names = names(by_type.iter().map(|(fields, ())| fields));
    format!("**{}** {names}", kinds_of(&fields, kinds)).trim_end().to_owned()
}

fn fold<K: Copy + Eq + std::hash::Hash>(fields: Vec<(Field, K)>) -> Vec<(Vec<Field>, K)> {
    let candidates =
        Vec::from_iter(fields.into_iter().map(|(field, kind)| Candidate { field, kind, edit: () }));
    let with_its_kind = |members: Vec<usize>| {
        (members.iter().map(|at| candidates[*at].field).collect(), candidates[members[0]].kind)
    };
    siblings::fold(&candidates).into_iter().map(with_its_kind).collect()
}

/// The positions of the groups that have room for all their lines. The smallest come first.
fn told_in_full(sizes: impl Iterator<Item = usize>, max_lines: usize) -> BTreeSet<usize> {
    let smallest_first = BTreeSet::from_iter(sizes.zip(0..));
    let mut room = max_lines.saturating_sub(smallest_first.len());
    let fitting = smallest_first.into_iter().map_while(|(size, position)| {
        room = room.checked_sub(size - 1)?;
        Some(position)
    });
    fitting.collect()
}

fn bullet(kinds: &str, names: &str, sentence: &str) -> String {
    let subject = format!("**{kinds}** {names}");
    match sentence {
        "" => format!("- {}.", subject.trim_end()),
        _ => format!("- {}: {sentence}.", subject.trim_end()),
    }
}

fn kinds_of(fields: &[Field], kinds: &Kinds) -> String {
    let mut versions = BTreeMap::<_, BTreeSet<_>>::new();
    for Field { holder, name } in fields {
        // A change to a whole version names it in its sentence.
        versions.entry(holder.crd).or_default().extend(holder.version.filter(|_| !name.is_empty()));
    }
    Vec::from_iter(versions.iter().map(|(crd, versions)| kinds.in_versions(crd, versions)))
        .join(", ")
}

/// As in "`a` and `b` in `spec.x`; `spec.c`". The fields of one group have the same holders.
fn names<'a>(groups: impl IntoIterator<Item = &'a Vec<Field<'a>>>) -> String {
    let keyed = groups.into_iter().map(|fields| {
        let holders =
            BTreeSet::from_iter(fields.iter().map(|own| (own.holder.path.len(), own.holder.path)));
        (holders, fields.iter().map(|own| own.name).filter(|name| !name.is_empty()))
    });
    let phrases = group(keyed).into_iter().filter_map(|(holders, names)| {
        let holders = Vec::from_iter(holders.into_iter().map(|(_, path)| path));
        let names = Vec::from_iter(BTreeSet::from_iter(names.into_iter().flatten()));
        Some(match (&names[..], &holders[..]) {
            ([], _) => return None,
            // Users search for whole paths, so those are spelled out while they are few or short.
            _ if names.len() * holders.len() <= MAX_PLACES || matches!(holders[..], [[] | [_]]) => {
                let paths = holders
                    .iter()
                    .flat_map(|holder| names.iter().map(|name| [*holder, *name].concat()));
                and(paths.map(|path| spell(&path)))
            }
            _ => format!("{} in {}", and(names.into_iter().map(spell)), places(&holders)),
        })
    });
    Vec::from_iter(phrases).join("; ")
}

fn places(holders: &[&[Step]]) -> String {
    let place =
        |path: &&[Step]| if path.is_empty() { "the object".to_owned() } else { spell(path) };
    first_few(holders.iter().map(place).collect(), MAX_PLACES, "other places")
}

fn spell(steps: &[Step]) -> String {
    code(&FieldPath::from_iter(steps.iter().cloned()).to_string())
}

/// The kinds, and the first few names, without their places.
fn outline(fields: &[Field], kinds: &Kinds) -> (String, String) {
    let (crds, names): (BTreeSet<_>, BTreeSet<_>) =
        fields.iter().map(|own| (own.holder.crd, own.name)).unzip();
    let kinds = Vec::from_iter(crds.into_iter().map(|crd| kinds.name(crd))).join(", ");
    (kinds, first_few(names.into_iter().map(spell).collect(), MAX_NAMES, "more"))
}

fn first_few(mut phrases: Vec<String>, most: usize, rest: &str) -> String {
    if phrases.len() > most {
        let left_out = phrases.split_off(most - 1).len();
        phrases.push(format!("{left_out} {rest}"));
    }
    and(phrases)
}
