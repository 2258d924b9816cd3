//! Conversion webhooks, which decide what one version of an object looks like in another.

use super::round_trip;
use crate::{
    config::{Config, Via},
    diagnostic::{Fact, Finding, Findings, Rule, Witness, rules},
    facts::trials::{ConversionGap, ConversionTrial},
    model::{
        conversion::{Breakdown, Fault, FaultKind},
        crd::{Crd, FieldPath, Version},
        diff::{self, Edit, Effect},
    },
    support::prose::{self, code_list},
};

rules! { Conversion;
    FAILS "conversion-fails" Error {
        "The conversion fails on an object that the server accepts",
        "One such object fails every list and watch in the other version, and cannot be read or deleted through it.",
        "convert every value that the schema accepts, and keep in an annotation one that the other version cannot hold",
    }
    LOSES_VALUE "conversion-loses-value" Error {
        "A write through another version loses or changes a value",
        "Any client of that version does it, even with a write that changes nothing.",
        "convert the field in both directions; if the other version has no place for it, keep it in an annotation, and take it out again on the way back",
    }
    UNDOES_EDIT "conversion-undoes-edit" Error {
        "A kept annotation brings back a value that was edited",
        "The user's edit is accepted, and then vanishes.",
        "take the annotation out when you restore from it, and restore only what the other version cannot hold, or has left as it was",
    }
    ANSWER_INVALID "conversion-answer-invalid" Warning {
        "The conversion gives an object that its own version refuses",
        "The server does not validate the answer. It serves and stores it all the same, and later writes fail.",
        "give the field a value that the version accepts, or make the schemas agree",
    }
    FAILS_ON_APPLY "conversion-fails-on-apply" Warning {
        "The conversion fails on the partial objects of server-side apply",
        "When managers apply an object through different versions, the server also converts parts of it. The apply then fails with 500.",
        "convert the fields that are there: work on `serde_json::Value`, or on types whose fields are all optional",
    }
    STORED_NOT_CONVERTED "stored-object-not-converted" Error {
        "What the last release stored no longer converts, or cannot be read once it is converted",
        "After the upgrade, one such object fails every list and watch in the other version.",
        "keep converting the values that the last release accepted",
    }
    NOT_CHECKED "conversion-not-checked" Note {
        "A conversion webhook was not run, or not on every field",
        "The webhook may lose the fields that one version has and the other lacks, or fail on some objects. It is a gap, \
         except for a webhook in files that `lint` is given.",
        "name its `function` or `command` under `[conversion]` in crd-check.toml",
    }
}

/// The key of the gap that a failure leaves.
pub const CUT_SHORT: &str = "cut short";

pub fn check(trials: &[ConversionTrial]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for ConversionTrial { crd, faults, of_stored_objects } in trials {
        let today = faults.iter().map(|fault| (fault, rule_for(&fault.kind)));
        let stored = of_stored_objects.iter().map(|fault| (fault, &STORED_NOT_CONVERTED));
        for (fault, rule) in today.chain(stored) {
            report(fault, rule, &mut Findings::new(&crd.name, Some(&fault.version), &mut findings));
        }
    }
    findings
}

pub fn rule_for(kind: &FaultKind) -> &'static Rule {
    match kind {
        FaultKind::Fails(_) | FaultKind::FailsAfterEdit(_) => &FAILS,
        FaultKind::FailsOnApply(_) => &FAILS_ON_APPLY,
        FaultKind::Loses | FaultKind::Alters(_) => &LOSES_VALUE,
        FaultKind::Invalid(..) => &ANSWER_INVALID,
        FaultKind::UndoesEdit(_) => &UNDOES_EDIT,
        FaultKind::Unreadable(_) => &STORED_NOT_CONVERTED,
    }
}

pub fn report(fault: &Fault, rule: &'static Rule, out: &mut Findings) {
    let Fault { through, kind, at, .. } = fault;
    let (what, harm, outcome) = match kind {
        FaultKind::Fails(breakdown) => (
            format!(
                "between `{}` and `{through}`, the conversion {}",
                fault.version,
                describe(breakdown)
            ),
            "one such object fails every list that needs the conversion",
            "cannot be converted".to_owned(),
        ),
        FaultKind::FailsAfterEdit(breakdown) => (
            format!(
                "once it is edited beside what an annotation kept, the conversion to `{through}` {}",
                describe(breakdown)
            ),
            "the edit is refused, or one such object fails every list that needs the conversion",
            "cannot be converted".to_owned(),
        ),
        FaultKind::FailsOnApply(breakdown) => (
            format!(
                "on an object without `{at}`, the conversion to `{through}` {}",
                describe(breakdown)
            ),
            "server-side apply fails once an object was applied through two versions",
            "cannot be converted".to_owned(),
        ),
        FaultKind::Loses => (
            format!("a write through `{through}` loses the value"),
            "any client of that version erases it",
            "comes back without it".to_owned(),
        ),
        FaultKind::Alters(after) => (
            format!("a write through `{through}` changes the value"),
            "any client of that version alters it",
            format!("comes back with `{}`", prose::value(after)),
        ),
        FaultKind::Invalid(place, demand) => (
            format!(
                "in `{through}`, the converted object is invalid: {} {demand}",
                if place.is_root() { "it".to_owned() } else { format!("`{place}`") }
            ),
            "it is served all the same, and writes to that part fail",
            "is refused there".to_owned(),
        ),
        FaultKind::UndoesEdit(edit) => (
            format!("an edit is undone on the way through `{through}`, by what an annotation kept"),
            "the old value comes back",
            match edit {
                Some(value) => format!("gets it back after an edit to `{}`", prose::value(value)),
                None => "gets it back after its removal".to_owned(),
            },
        ),
        FaultKind::Unreadable(error) => (
            format!("converted to `{through}`, it is a value that {}", round_trip::cannot(error)),
            "one such object fails every list and watch",
            "cannot be read".to_owned(),
        ),
    };
    let what = match &fault.beside[..] {
        [] => what,
        places => format!("if the object also has {}, {what}", code_list(places)),
    };
    let finding =
        out.add(rule, &fault.path, what).harm(harm).about(Fact::Conversion(fault.bug.clone()));
    finding.key = Some(format!("through {through}"));
    match kind {
        FaultKind::Fails(Breakdown::Crashed { site: Some(site), .. })
        | FaultKind::FailsAfterEdit(Breakdown::Crashed { site: Some(site), .. })
        | FaultKind::FailsOnApply(Breakdown::Crashed { site: Some(site), .. }) => {
            finding.location = Some(site.clone());
        }
        FaultKind::FailsAfterEdit(_) => _ = finding.help("take the edit, and drop what the annotation kept if it no longer fits"),
        FaultKind::Fails(Breakdown::BadAnswer(_)) => _ = finding.help("set `apiVersion` to the version that is asked for, and copy `kind` and the whole `metadata`"),
        FaultKind::Loses if at.is_under("metadata") => _ = finding.help("copy the whole `metadata` into the converted object"),
        _ => {}
    }
    let shown =
        fault.shown.as_ref().filter(|_| !matches!(kind, FaultKind::UndoesEdit(_))).map(|shown| {
            let part = if at.is_root() {
                FieldPath::dotted("spec")
            } else {
                at.steps().iter().take(1).cloned().collect()
            };
            format!("shows in `{through}` {}, and ", Witness::excerpt_of(shown, &part))
        });
    finding.witness = Some(Box::new(Witness {
        object: fault.object.clone(),
        place: at.clone(),
        fate: shown.unwrap_or_default() + &outcome,
        update: None,
        is_unreadable: false,
        shown: fault.shown.clone(),
        back: fault.back.clone(),
    }));
}

/// As the end of a sentence about the conversion.
pub fn describe(breakdown: &Breakdown) -> String {
    match breakdown {
        Breakdown::Refused(message) => format!("fails: {}", prose::shorten(message, 200)),
        Breakdown::Crashed { how, .. } => prose::shorten(how, 200),
        Breakdown::Hangs => "hangs".to_owned(),
        Breakdown::BadAnswer(why) => format!("gives an answer that the server refuses: {why}"),
        Breakdown::CannotRun(_) | Breakdown::NotTried => "was not run".to_owned(),
    }
}

pub fn gap(gap: &ConversionGap) -> Finding {
    match gap {
        ConversionGap::Unnamed { crd, likely_function } => not_run(crd).advising(format!(
            "under `[conversion]` in crd-check.toml, write `\"{}\" = {{ function = \"{}\" }}`, or `= \"webhook\"` to leave it unchecked",
            crd.name,
            likely_function.as_deref().unwrap_or("my_crate::webhook::convert")
        )),
        ConversionGap::CutShort => {
            let what = "some objects were not converted: the conversion fails on the smallest, hangs or fails too often";
            let finding = Finding::new(&NOT_CHECKED, what).advising("mend what the conversion fails on, though that is waived");
            Finding { path: Some(FieldPath::root()), ..finding }.keyed(CUT_SHORT)
        }
        ConversionGap::Untried { version, path, baseline } => {
            let why = if path.is_root() {
                "no object was converted: we found none that the server stores"
            } else {
                "not converted: we found no object that the server stores with a value here"
            };
            let whose = baseline.as_ref().map(|name| format!("of what {name} stored, "));
            Finding::new(&NOT_CHECKED, whose.unwrap_or_default() + why)
                .advising("add such an object to `samples`")
                .in_field(version, path)
        }
    }
}

/// A note for a CRD in a file, whose webhook may well be somebody else's.
pub fn not_run_without_a_build(crd: &Crd, config: &Config) -> Option<Finding> {
    let help = match config.conversion_of(&crd.name).map(|setting| &setting.via) {
        Some(Via::Function(_)) => {
            "run `cargo crd-check round-trip`; without a build, only a `command` can be run"
        }
        None if crd.converts_by_webhook() && !crd.gets_a_webhook => NOT_CHECKED.way_out,
        Some(Via::Command(_)) | None => return None,
    };
    let versions_differ = !differences_from_storage(crd).is_empty();
    versions_differ.then(|| not_run(crd).of(crd.name.clone()).advising(help))
}

fn not_run(crd: &Crd) -> Finding {
    let differences = differences_from_storage(crd).join("; ");
    let colon = if differences.is_empty() { "" } else { ": " };
    let what = format!("the conversion webhook was not run{colon}{differences}");
    Finding { path: Some(FieldPath::root()), ..Finding::new(&NOT_CHECKED, what) }
}

fn differences_from_storage(crd: &Crd) -> Vec<String> {
    let Some(stored) = crd.storage() else { return Vec::new() };
    let others = crd.versions.iter().filter(|version| version.served && !version.storage);
    others.flat_map(|version| differences(version, stored)).collect()
}

fn differences(version: &Version, stored: &Version) -> Vec<String> {
    let (mut phrases, mut altered) = (Vec::new(), Vec::<FieldPath>::new());
    for (one, other) in [(version, stored), (stored, version)] {
        let changes = diff::changes(&one.schema, &other.schema);
        let (lacking, rest): (Vec<_>, Vec<_>) =
            changes.iter().partition(|change| change.edit.prunes());
        if !lacking.is_empty() {
            let paths = code_list(lacking.iter().map(|change| &change.path));
            phrases.push(format!("`{}` has no place for {paths}", other.name));
        }
        let differing = rest.into_iter().filter(|change| {
            change.effect != Effect::Harmless && change.edit != Edit::RequiredFieldAdded
        });
        altered.extend(differing.map(|change| change.path.clone()));
    }
    altered.sort();
    altered.dedup();
    if !altered.is_empty() {
        phrases.push(format!(
            "`{}` and `{}` take other values at {}",
            version.name,
            stored.name,
            code_list(altered)
        ));
    }
    phrases
}
