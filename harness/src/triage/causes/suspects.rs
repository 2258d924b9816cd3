//! The items that a finding may come from, likeliest first.

use serde_json::Value;

use super::trail::{Link, Place, Trails};
use crate::{
    diagnostic::Finding,
    gather::source::{Body, ItemRef},
    model::{
        crd::Step,
        diff::{Edit, Keyword},
    },
};

#[derive(Clone)]
pub struct Suspect<'a> {
    /// The item that must show the change wherever else it is used, and where it stands here.
    pub link: Link<'a>,
    pub place: Place<'a>,
    pub part: Part<'a>,
}

#[derive(Clone)]
pub enum Part<'a> {
    Whole,
    Variant(Link<'a>),
    /// A member that it no longer has, as serde spelled it, and the member that has taken its
    /// place.
    Gone(String, Option<Link<'a>>),
}

pub fn of<'a>(finding: &Finding, place: &Place<'a>, trails: &Trails<'a>) -> Vec<Suspect<'a>> {
    let edit = finding.edit();
    let mut suspects = match edit {
        Some(Edit::FieldRemoved { successor, .. }) => {
            holders(finding, successor.as_deref(), place, trails)
        }
        _ => Vec::new(),
    };
    if suspects.is_empty() {
        suspects = nearest(finding, place, trails);
    }
    // If none of those changed, a field further out was given another type.
    if edit.is_some() {
        suspects.extend(
            place
                .ancestors()
                .flat_map(|at| all_at(&at, trails))
                .filter(|suspect| suspect.link.has_key()),
        );
    }
    suspects
}

fn all_at<'a>(place: &Place<'a>, trails: &Trails<'a>) -> Vec<Suspect<'a>> {
    trails
        .at(place)
        .iter()
        .map(|link| Suspect { link: *link, place: place.clone(), part: Part::Whole })
        .collect()
}

/// The types that may have had a field.
/// With `flatten` there are several, and the most widely used one explains the most findings.
fn holders<'a>(
    finding: &Finding,
    successor: Option<&str>,
    place: &Place<'a>,
    trails: &Trails<'a>,
) -> Vec<Suspect<'a>> {
    let (Some(name), Some(parent)) =
        (finding.path.as_ref().and_then(|path| path.last_field()), place.ancestors().nth(1))
    else {
        return Vec::new();
    };
    // It is still in the source, and skipped or spelled differently.
    if trails.at(place).iter().any(|link| link.has_key()) {
        return Vec::new();
    }
    let heir = successor.and_then(|name| {
        let place = Place::new(place.crd, place.version, &parent.path.field(name));
        trails.at(&place).iter().copied().find(|link| link.has_key())
    });
    let could_hold_it = |item: ItemRef| match heir.and_then(Link::owner) {
        Some(owner) => owner.id() == item.id(),
        None => has_named_members(item) && !item.item.attrs.replaces_schema(),
    };
    let mut holders = all_at(&parent, trails);
    holders.retain(|suspect| matches!(suspect.link, Link::Type(suspect) if could_hold_it(suspect)));
    holders.sort_by_key(|suspect| std::cmp::Reverse(trails.uses(suspect.link).count()));
    holders
        .into_iter()
        .map(|suspect| Suspect { part: Part::Gone(name.to_owned(), heir), ..suspect })
        .collect()
}

fn has_named_members(it: ItemRef) -> bool {
    let is_a_wrapper = it.members().iter().any(|member| member.name.is_empty())
        || it.item.attrs.has("serde", "transparent");
    !is_a_wrapper && !matches!(it.item.body, Body::Alias(_))
}

/// The items of the field at the place, or where the trail ends before it, of the last field that
/// is sure.
fn nearest<'a>(finding: &Finding, place: &Place<'a>, trails: &Trails<'a>) -> Vec<Suspect<'a>> {
    let Some(end) = place.ancestors().find(|at| !trails.at(at).is_empty()) else {
        return Vec::new();
    };
    // The items of a list and the values of a map belong to its field.
    let mut suspects = Vec::new();
    for at in end.ancestors() {
        suspects.splice(0..0, all_at(&at, trails));
        if !matches!(at.path.steps().last(), Some(Step::Items | Step::Values)) {
            break;
        }
    }
    if finding.edit().is_none()
        && let Some(at) = &finding.location
        && let Some(own) =
            suspects.iter().find(|suspect| suspect.link.site().is_some_and(|site| site.covers(at)))
    {
        return vec![own.clone()];
    }
    let variants: Vec<_> = suspects
        .iter()
        .map(|suspect| suspect.link)
        .filter(|link| matches!(link, Link::Member(slot) if slot.is_variant))
        .collect();
    if let Some(variant) =
        finding.edit().and_then(|edit| variant_behind(edit, &suspects, &variants))
    {
        suspects.insert(0, variant);
        return suspects;
    }

    let is_past_the_end = place.path.steps()[end.path.steps().len()..]
        .iter()
        .any(|step| matches!(step, Step::Field(_)));
    let field = suspects.iter().map(|suspect| suspect.link).find(|link| link.has_key());
    let field_uses = field.map_or(0, |field| trails.uses(field).count());
    let weight = |link: Link<'a>| match link {
        Link::Member(slot) if slot.is_variant && !slot.has_key => Weight::Unlikely,
        Link::Kubernetes(_) if is_past_the_end => Weight::Evident,
        Link::Kubernetes(_) => Weight::Unlikely,
        Link::Type(_) if is_past_the_end => Weight::Marked,
        Link::Member(_) if is_past_the_end => Weight::Plain,
        _ => weigh(link, finding.edit(), trails.uses(link).count() > field_uses),
    };
    suspects.sort_by_key(|suspect| weight(suspect.link));
    suspects
}

/// Likeliest first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    Evident,
    /// Other fields have it too, and will show whether it is the one.
    Shared,
    /// It has the kind of attribute or comment that would do this.
    Marked,
    Plain,
    Unlikely,
}

fn weigh(link: Link, edit: Option<&Edit>, is_shared: bool) -> Weight {
    let is_type = matches!(link, Link::Type(_));
    match edit {
        Some(
            Edit::FieldAdded { .. }
            | Edit::FieldDeclared { .. }
            | Edit::FieldUndeclared { .. }
            | Edit::FieldRemoved { .. }
            | Edit::RequiredFieldAdded
            | Edit::MadeRequired
            | Edit::MadeOptional
            | Edit::NullableAdded { .. }
            | Edit::NullableRemoved { .. }
            | Edit::DefaultAdded(_)
            | Edit::DefaultRemoved(_)
            | Edit::DefaultChanged { .. }
            | Edit::DefaultOverfills(_),
        ) if link.has_key() => Weight::Evident,
        // A field's own doc comment hides that of its type.
        Some(Edit::Description) if link.site().is_some_and(|site| site.has_docs()) => {
            if link.has_key() { Weight::Evident } else { Weight::Shared }
        }
        Some(Edit::Description) if is_type && is_shared => Weight::Marked,
        Some(Edit::Description) => Weight::Plain,
        Some(
            Edit::Junctors { .. }
            | Edit::EnumValues { .. }
            | Edit::Keyword { keyword: Keyword::Enum, .. },
        ) if is_type && link.owner().is_some_and(ItemRef::is_enum) => Weight::Evident,
        // Of a wrapper and the field in it, the attribute or the inner type tells which.
        _ if is_shared && link.attrs().is_some_and(|attrs| attrs.may_constrain()) => {
            Weight::Evident
        }
        _ if is_shared && !link.has_key() => Weight::Shared,
        _ if link.attrs().is_some_and(|attrs| attrs.may_constrain()) => Weight::Marked,
        Some(
            Edit::UndeclaredKeysKept
            | Edit::UndeclaredKeysPruned(_)
            | Edit::UndeclaredKeysForbidden(_),
        ) if is_type => Weight::Marked,
        _ => Weight::Plain,
    }
}

/// The one variant that came, went or was renamed.
fn variant_behind<'a>(
    edit: &Edit,
    around: &[Suspect<'a>],
    variants: &[Link<'a>],
) -> Option<Suspect<'a>> {
    let Edit::EnumValues { lost, gained } = edit else { return None };
    let holder = around
        .iter()
        .find(|suspect| matches!(suspect.link, Link::Type(suspect) if suspect.is_enum()))?;
    let named = |value: &Value| {
        variants
            .iter()
            .copied()
            .find(|link| matches!(link, Link::Member(slot) if *value == slot.name))
    };
    let [lost, gained] =
        [lost, gained].map(|values| Vec::from_iter(values.iter().filter(|value| !value.is_null())));
    let part = match (&lost[..], &gained[..]) {
        ([] | [_], [new]) => Part::Variant(named(new)?),
        ([old], []) => Part::Gone(old.as_str()?.to_owned(), None),
        _ => return None,
    };
    Some(Suspect { part, ..holder.clone() })
}
