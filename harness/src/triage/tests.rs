use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{Triaged, entries, of_files, totals::Totals, waivers::WaiverWriter};
use crate::{
    config::{Config, REASON_PLACEHOLDER},
    diagnostic::{Finding, Severity},
    model::{crd::Crd, server::Servers},
    rules::{
        self, compat,
        objects::impact::{Survey, Values},
        testing::crd_with_field,
    },
};

fn triage(settings: &str, findings: Vec<Finding>) -> Vec<Triaged> {
    of_files(
        &Config::parse(settings, &rules::catalogue()).unwrap(),
        super::Strictness::Everyday,
        findings,
        Default::default(),
    )
    .findings
}

/// A line for each entry that is left once the printed waivers are pasted.
fn after_pasting(old: &str, new: &str) -> String {
    let findings = || compat::compare(&crd_with_field(old), &crd_with_field(new));
    let before = triage("", findings());
    let writer =
        WaiverWriter::new(&before, None, Default::default(), super::waivers::Purpose::ToPaste);
    let entries = entries::by_cause(&Vec::from_iter(&before));
    let blocks: Vec<_> = entries.iter().flat_map(|entry| writer.blocks(entry)).collect();
    let after = triage(&blocks.join("\n").replace(REASON_PLACEHOLDER, "r"), findings());
    let line = |entry: &entries::Entry| {
        let rules = Vec::from_iter(entry.findings.iter().map(|finding| finding.rule.id));
        format!("{} {}\n", if entry.is_waived() { "waived" } else { "open" }, rules.join(" "))
    };
    entries::by_cause(&Vec::from_iter(&after)).iter().map(line).collect()
}

#[test]
fn the_waiver_of_a_break_covers_what_comes_with_it() {
    let with = |fields: &str| format!("type: object, properties: {{{fields}}}");
    assert_snapshot!(after_pasting(&with("password: {type: string}"), &with("region: {type: string}")), @"waived field-removed field-added");
    assert_snapshot!(after_pasting(&with("a: {type: string, nullable: true}"), &(with("a: {type: string}") + ", required: [a]")), @"waived required-added nullable-changed");
    assert_snapshot!(after_pasting(&with("a: {type: string}"), &with("b: {type: integer}")), @"
    waived field-removed
    open field-added
    ");
}

#[test]
fn a_level_does_not_raise_a_finding_that_was_judged_harmless() {
    let plain = crd_with_field("type: string");
    let with_webhook = |name: &str| {
        let mut document = plain.document.clone();
        let webhook = json!({ "clientConfig": { "service": { "name": name, "namespace": "n" } } });
        document["spec"]["conversion"] = json!({ "strategy": "Webhook", "webhook": webhook });
        Crd::new(document, None)
    };
    let level = |old: &Crd, new: &Crd| {
        triage("rules.conversion-changed = 'error'", compat::compare(old, new))[0].severity
    };
    assert_eq!(level(&plain, &with_webhook("a")), Severity::Note);
    assert_eq!(level(&with_webhook("a"), &with_webhook("b")), Severity::Error);
}

#[test]
fn objects_are_counted_after_levels_and_waivers() {
    let totals = |settings: &str| {
        let (old, new) =
            ([crd_with_field("type: string")], [crd_with_field("type: string, maxLength: 1")]);
        let mut survey = Survey::new(Servers::Default, &old, &new, Values::Hidden);
        for x in ["a", "long", "longer"] {
            let object: Value = json!({ "apiVersion": "example.com/v1", "kind": "Widget", "metadata": { "name": "a" }, "spec": { "x": x } });
            survey.add(&object, None);
        }
        let results = survey.finish();
        let totals = Totals::new(results.census, &triage(settings, results.findings));
        (totals.harmed, totals.harms.into_values().sum::<usize>())
    };
    assert_eq!(totals(""), (2, 2));
    assert_eq!(totals("rules.object-refused = 'warning'"), (0, 2));
    assert_eq!(totals("rules.object-refused = 'off'"), (0, 0));
    assert_eq!(
        totals("[[waiver]]\nrule = 'object-refused'\ncrd = '*'\npath = 'spec.x'\nreason = 'r'"),
        (0, 0)
    );
}
