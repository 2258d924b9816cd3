//! Accounts for each declaration that no symbol matched: it is left out for a reason, or it is an error.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Inventory, LeftOut, Stock,
    renderings::{DeclarationId, Rendered},
};
use crate::{
    diagnostic::{Finding, Severity, rules},
    gather::source::{Cfg, Declaration, TargetKind},
};

rules! { Render;
    NOT_BUILT "crd-not-built" Error {
        "A CRD in the source was not built",
        "It would go unchecked while the check passes. A feature is off, or the impl is generic or `#[inline]` and so \
         has no code of its own.",
        "turn its feature on in `features`, print it with `command`, or name it in `ignore`",
    }
    PARTLY_SELECTED "crd-partly-selected" Note {
        "Some versions of a CRD are in a package that was not selected",
        "The CRD is not compared, since it would seem to have lost those versions.",
        "select that package too",
    }
}

pub(super) fn account_for(
    stock: &Stock,
    built: &BTreeSet<DeclarationId>,
    rendered: &BTreeMap<String, Vec<Rendered>>,
    inventory: &mut Inventory,
) {
    let all = || {
        stock.declarations.iter().enumerate().flat_map(|(krate, all)| {
            all.iter().enumerate().map(move |(index, it)| ((krate, index), it))
        })
    };
    let place = |it: &Declaration| (it.at.item.site.file.label.clone(), it.at.item.site.line);
    // The same text built by another target counts, and so does a twin under the opposite `cfg`.
    let built_places: BTreeSet<_> =
        all().filter(|(id, _)| built.contains(id)).map(|(_, it)| place(it)).collect();
    let built_types: BTreeSet<_> = all()
        .filter(|(id, it)| built.contains(id) && it.type_name.is_some())
        .map(|(_, it)| (it.type_path(), it.crd_name.clone()))
        .collect();

    for (_, it) in all().filter(|(_, it)| !built_places.contains(&place(it))) {
        let (target, path, location) =
            (&it.at.krate.target, it.type_path(), it.at.item.site.location());
        let is_selected = stock.selected.contains(&target.package);
        let is_twin = built_types.contains(&(path.clone(), it.crd_name.clone()));
        if let Some(reason) = reason_to_leave_out(it, stock).or_else(|| {
            is_twin.then(|| {
                format!(
                    "a type of the same path is built in its place; this one needs `cfg({})`",
                    it.cfg
                )
            })
        }) {
            inventory.left_out.extend(is_selected.then(|| LeftOut {
                path,
                package: target.package.clone(),
                location,
                reason,
            }));
            continue;
        }
        let siblings = it.crd_name.as_ref().and_then(|name| rendered.get(name));
        let is_rendered_anyway = siblings
            .into_iter()
            .flatten()
            .flat_map(|part| &part.rust.versions)
            .any(|version| Some(version.as_str()) == it.version());
        if !is_selected {
            if siblings.is_some()
                && !is_rendered_anyway
                && !stock.gathered.built.contains(&target.package)
            {
                let what = format!(
                    "`{path}` holds a version of this CRD, and `{}` was not selected",
                    target.package
                );
                let mut finding =
                    Finding::new(&PARTLY_SELECTED, what).of(it.crd_name.clone()).at(location);
                // No later run would check this CRD either.
                if !stock.gathered.holders.contains(&target.package) {
                    finding
                        .help("add that package to `packages`, or name the type in `ignore`")
                        .severity = Severity::Error;
                }
                inventory.fail(finding);
            }
        } else if !is_made_elsewhere(it, stock, rendered) {
            let finding = not_built(it).of(it.crd_name.clone()).at(location);
            if is_rendered_anyway {
                inventory.findings.push(finding)
            } else {
                inventory.fail(finding)
            }
        }
    }
}

fn reason_to_leave_out(it: &Declaration, stock: &Stock) -> Option<String> {
    if it.at.krate.target.kind == TargetKind::Auxiliary {
        Some("it is in a test, benchmark or example target".to_owned())
    } else if it.cfg.with_gates().is_test_only() {
        Some("it is built only for tests".to_owned())
    } else {
        stock
            .reason_to_ignore(&it.type_path(), it.crd_name.as_ref())
            .or_else(|| reason_for_no_schema(it).filter(|_| is_always_disabled(it)))
    }
}

fn is_always_disabled(it: &Declaration) -> bool {
    it.disabled_schema().is_some_and(|attr| attr.cfg == Cfg::default())
}

pub fn reason_for_no_schema(it: &Declaration) -> Option<String> {
    let switches = it.disabled_schema()?.cfg.switches(&it.at.krate.enabled, false);
    let remedy =
        (!switches.is_empty()).then(|| format!("; it has one with {}", describe(it, &switches)));
    Some(format!("it has `schema = \"disabled\"`{}", remedy.unwrap_or_default()))
}

/// A compiled macro may name its types in ways that the source does not show, and `command` may print a generic one.
fn is_made_elsewhere(
    it: &Declaration,
    stock: &Stock,
    rendered: &BTreeMap<String, Vec<Rendered>>,
) -> bool {
    let is_compiled = it.cfg.with_gates().holds(&it.at.krate.enabled) != Some(false);
    let prints_more =
        || stock.gathered.printed.iter().flatten().any(|crd| !rendered.contains_key(&crd.name));
    is_compiled && it.crd_name.is_none() && (it.type_name.is_none() || prints_more())
}

fn not_built(it: &Declaration) -> Finding {
    let (path, enabled) = (it.type_path(), &it.at.krate.enabled);
    let switches = it.cfg.with_gates().switches(enabled, true);
    if !switches.is_empty() {
        let to_add: Vec<_> = switches
            .iter()
            .filter(|(_, on)| *on)
            .map(|(feature, _)| format!("\"{}/{feature}\"", it.at.krate.target.package))
            .collect();
        let finding = Finding::new(
            &NOT_BUILT,
            format!("`{path}` was not built: it needs {}", describe(it, &switches)),
        );
        let help = format!(
            "add {} to `features` in crd-check.toml, or name the type in `ignore`",
            to_add.join(", ")
        );
        if to_add.is_empty() {
            finding.advising("check with `--no-default-features`, or name the type in `ignore`")
        } else {
            finding.advising(help)
        }
    } else if it.cfg.holds(enabled) == Some(true) {
        Finding::new(
            &NOT_BUILT,
            format!("`{path}` has no `crd()` to call: its impl is generic or `#[inline]`"),
        )
        .advising("print its CRD with `command` in crd-check.toml, or name the type in `ignore`")
    } else if let Some(name) = it.cfg.enclosing_macro() {
        Finding::new(
            &NOT_BUILT,
            format!(
                "`{path}` was not built: it is inside the macro `{name}`, which may leave it out"
            ),
        )
    } else {
        Finding::new(&NOT_BUILT, format!("`{path}` was not built: it needs `cfg({})`", it.cfg))
    }
}

fn describe(it: &Declaration, switches: &[(String, bool)]) -> String {
    let package = &it.at.krate.target.package;
    let each = switches.iter().map(|(feature, on)| {
        format!("the feature `{package}/{feature}`{}", if *on { "" } else { " turned off" })
    });
    each.collect::<Vec<_>>().join(" and ")
}
