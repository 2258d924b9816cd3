//! Accounts for each declaration that no symbol matched: it is left out for a reason, or it is a
//! problem.

use std::collections::BTreeSet;

use super::{
    Given, Inventory, LeftOut, Omission, Problem, ProblemKind, Unbuilt, renderings::Built, type_ref,
};
use crate::gather::source::{Cfg, Declaration, TargetKind};

pub fn account_for(given: &Given, built: &Built, inventory: &mut Inventory) {
    // The same text built by another target counts, and so does a twin under the opposite `cfg`.
    let (mut built_lines, mut built_types) = (BTreeSet::new(), BTreeSet::new());
    for it in given
        .declarations
        .iter()
        .filter(|declaration| built.declarations.contains(&declaration.at.id()))
    {
        built_lines.insert(line_of(it));
        if it.type_name.is_some() {
            built_types.insert((it.type_path(), &it.crd_name));
        }
    }

    for it in
        given.declarations.iter().filter(|declaration| !built_lines.contains(&line_of(declaration)))
    {
        let is_selected = given.is_selected(&it.at.krate.target.package);
        let mut omission = omission(it, given);
        if omission.is_none() && built_types.contains(&(it.type_path(), &it.crd_name)) {
            omission = Some(Omission::Twin(it.cfg.clone()));
        }
        match omission {
            Some(reason) if is_selected => {
                inventory.left_out.push(LeftOut { rust: type_ref(it), reason });
            }
            Some(_) => {}
            None if is_selected => not_built(it, given, built, inventory),
            None => not_selected(it, given, built, inventory),
        }
    }
}

fn line_of<'a>(it: &Declaration<'a>) -> (&'a str, usize) {
    (&it.at.item.site.file.label, it.at.item.site.line)
}

fn omission(it: &Declaration, given: &Given) -> Option<Omission> {
    if it.at.krate.target.kind == TargetKind::Auxiliary {
        return Some(Omission::AuxiliaryTarget);
    }
    if it.cfg.with_gates().is_test_only() {
        return Some(Omission::TestOnly);
    }
    if let Some(ignored) = given.ignored(&it.type_path(), it.crd_name.as_deref()) {
        return Some(ignored);
    }
    let is_always_disabled = it.disabled_schema()?.cfg == Cfg::default();
    if is_always_disabled { disabled_schema(it) } else { None }
}

pub fn disabled_schema(it: &Declaration) -> Option<Omission> {
    let switches = it.disabled_schema()?.cfg.switches_to_fail(&it.at.krate.enabled);
    Some(Omission::SchemaDisabled(switches))
}

fn not_built(it: &Declaration, given: &Given, built: &Built, inventory: &mut Inventory) {
    if may_be_made_elsewhere(it, given, built) {
        return;
    }
    let problem = problem(it, ProblemKind::NotBuilt { rust: type_ref(it), why: why_unbuilt(it) });
    if is_version_rendered(it, built) {
        inventory.problems.push(problem);
    } else {
        inventory.fail(problem);
    }
}

fn not_selected(it: &Declaration, given: &Given, built: &Built, inventory: &mut Inventory) {
    let package = &it.at.krate.target.package;
    let has_rendered_siblings =
        it.crd_name.as_ref().is_some_and(|name| built.by_crd.contains_key(name));
    if !has_rendered_siblings
        || is_version_rendered(it, built)
        || given.gathered.built.contains(package)
    {
        return;
    }
    let rust = type_ref(it);
    let kind = if given.may_hold_crds(package) {
        ProblemKind::NotSelected { rust }
    } else {
        ProblemKind::OutsidePackages { rust }
    };
    inventory.fail(problem(it, kind));
}

fn problem(it: &Declaration, kind: ProblemKind) -> Problem {
    Problem::new(it.crd_name.clone(), it.at.item.site.location(), kind)
}

/// Whether another type gives the same version of the same CRD.
fn is_version_rendered(it: &Declaration, built: &Built) -> bool {
    let Some(parts) = it.crd_name.as_ref().and_then(|name| built.by_crd.get(name)) else {
        return false;
    };
    let mut versions = parts.iter().flat_map(|part| &part.rust.versions);
    versions.any(|version| Some(version.as_str()) == it.version())
}

/// A compiled macro may name its types in ways that the source does not show, and `command` may
/// print a generic one.
fn may_be_made_elsewhere(it: &Declaration, given: &Given, built: &Built) -> bool {
    let is_compiled = it.cfg.with_gates().holds(&it.at.krate.enabled) != Some(false);
    let mut printed = given.gathered.printed.iter().flatten();
    let prints_more = printed.any(|crd| !built.by_crd.contains_key(&crd.name));
    is_compiled && it.crd_name.is_none() && (it.type_name.is_none() || prints_more)
}

fn why_unbuilt(it: &Declaration) -> Unbuilt {
    let enabled = &it.at.krate.enabled;
    let switches = it.cfg.with_gates().switches_to_hold(enabled);
    if !switches.is_empty() {
        Unbuilt::NeedsFeatures(switches)
    } else if it.cfg.holds(enabled) == Some(true) {
        Unbuilt::NoSymbol
    } else if let Some(name) = it.cfg.enclosing_macro() {
        Unbuilt::InsideMacro(name.to_owned())
    } else {
        Unbuilt::NeedsCfg(it.cfg.clone())
    }
}
