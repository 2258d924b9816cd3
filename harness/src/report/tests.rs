use insta::assert_snapshot;

use super::*;
use crate::{
    diagnostic::Justification,
    model::crd::Location,
    rules::{self, testing::crd_with_field},
    support::safe_text::printable,
    triage::Triaged,
};

/// A break in a field whose name tries to be markup in every format, and a waived one with such a
/// reason.
fn hostile(format: Format) -> String {
    let name = r#""<b>*a*</b>|\n::error::x %0A \e[31m[y](z)""#;
    let old = crd_with_field(&format!(
        "type: object, properties: {{{name}: {{type: string}}, b: {{type: integer}}}}"
    ));
    let findings = rules::compat::compare(&old, &crd_with_field("type: object"));
    let mut findings = Vec::from_iter(findings.into_iter().map(Triaged::from));
    findings[0].finding.location = Some(Location::new("a,b: c.rs", 3));
    let reason = "# `kept` <script>\n- @all".to_owned();
    findings[1].waiver = Some(Justification {
        reason,
        migration: Some("Use `c`.".into()),
        link: Some("javascript:x".into()),
    });
    let mut report = Report { findings, crds: vec![Listed::of(&old)], ..Report::default() };
    anstream::adapter::strip_str(&report.render(format, Detail::Brief)).to_string()
}

#[test]
fn users_text_stays_text_in_github_annotations() {
    assert_snapshot!(hostile(Format::Github), @r#"
    ::error file=a%2Cb%3A c.rs,line=3,title=field-removed::widgets.example.com v1: `spec.x["<b>*a*</b>|\n::error::x %250A \u001b[31m[y](z)"]`: the field (string) was removed; stored objects lose the value, and manifests that set it are refused%0Ahelp: keep the field and mark it deprecated, or remove it in a new version; `impact` counts the objects that have it
    ::notice title=field-removed::widgets.example.com v1: `spec.x.b`: the field (integer) was removed; stored objects lose the value, and manifests that set it are refused%0Awaived: # `kept` <script>%0A- @all%0Amigration: Use `c`.%0Alink: javascript:x
    crd-check: 1 CRD: 1 error, 1 waived
    "#);
}

#[test]
fn users_text_stays_text_in_markdown() {
    assert_snapshot!(hostile(Format::Markdown), @r#"
    ## CRD check

    - **error** `field-removed`: widgets.example.com v1: spec.x\["&lt;b&gt;\*a\*&lt;/b&gt;\|\\n::error::x %0A \\u001b\[31m\[y\](z)"\]: the field (string) was removed (`a,b: c.rs:3`)
      - note: stored objects lose the value, and manifests that set it are refused
      - help: keep the field and mark it deprecated, or remove it in a new version; `impact` counts the objects that have it
    - **waived** `field-removed`: widgets.example.com v1: `spec.x.b`: the field (integer) was removed
      - note: stored objects lose the value, and manifests that set it are refused
      - reason: \# `kept` &lt;script&gt; - @&#8288;all
      - migration: Use `c`.
      - link: javascript:x

    To ship a break, paste its block into crd-check.toml, give the reason, and add a `migration` for users:

    ```toml
    [[waiver]]
    rule = "field-removed"
    crd = "widgets.example.com"
    path = "spec.x[\"<b>*a*</b>|\\n::error::x %0A \\u001b[31m[y](z)\"]"
    reason = "<why this is worth it>"
    ```

    1 CRD: 1 error, 1 waived
    "#);
}

#[test]
fn users_text_cannot_colour_a_terminal_or_command_a_runner() {
    let text = hostile(Format::Text);
    assert!(
        text.contains(r"\u001b[31m")
            && !text.lines().any(|line| line.trim_start().starts_with("::")),
        "{text}"
    );
    assert_eq!(
        printable("\u{1b}[31m\n  ::error::a ##vso[task]"),
        "\u{fffd}[31m\n  \\::error::a #\\#vso[task]"
    );
}

#[test]
fn sarif_has_a_rule_for_each_result_and_marks_waivers() {
    let sarif: serde_json::Value = serde_json::from_str(&hostile(Format::Sarif)).unwrap();
    let (rules, results) =
        (&sarif["runs"][0]["tool"]["driver"]["rules"], &sarif["runs"][0]["results"]);
    assert_eq!(rules[results[0]["ruleIndex"].as_u64().unwrap() as usize]["id"], "field-removed");
    assert_eq!(
        results[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "a%2Cb%3A%20c.rs"
    );
    assert_eq!(
        [results[0]["suppressions"].is_null(), results[1]["suppressions"].is_null()],
        [true, false]
    );
    assert_eq!([&results[0]["level"], &results[1]["level"]], ["error", "note"]);
    assert!(results[0]["message"]["text"].as_str().unwrap().contains(r"|\\n::error"));
}

#[test]
fn every_declared_rule_is_in_the_catalogue_once() {
    let source = crate::gather::files::files_below(
        &std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src"),
    )
    .unwrap();
    let declarations = source.iter().flat_map(|file| {
        crate::model::pattern::find_all(
            r#"(?m)^    [A-Z_]+ "[a-z-]+" [A-Z]"#,
            &std::fs::read_to_string(file).unwrap(),
        )
        .unwrap()
    });
    let mut declared: Vec<_> =
        declarations.map(|line| line.split('"').nth(1).unwrap().to_owned()).collect();
    let mut listed: Vec<_> =
        rules::catalogue().rules().iter().map(|rule| rule.id.to_owned()).collect();
    declared.sort();
    listed.sort();
    listed.dedup();
    assert_eq!(declared, listed);
}

#[test]
fn every_rule_that_can_fail_a_check_has_a_way_out() {
    for rule in
        rules::catalogue().rules().iter().copied().filter(|rule| rule.level != Some(Severity::Note))
    {
        assert!(!rule.way_out.is_empty() && rule.harm.ends_with('.'), "{}", rule.id);
    }
}

fn entry<'a>(findings: &[&'a Triaged]) -> entries::Entry<'a> {
    entries::Entry::new(findings.to_vec(), entries::Folding::OneCause)
}

#[test]
fn a_waiver_names_the_version_only_to_leave_another_versions_break_alone() {
    let mut findings = Vec::new();
    for version in ["v1", "v2"] {
        let mut out = crate::diagnostic::Findings::new("a.b.c", Some(version), &mut findings);
        out.add(
            &rules::compat::schema::FIELD_REMOVED,
            &crate::model::crd::FieldPath::dotted("spec").field("a.##[b"),
            "",
        );
    }
    let report =
        Report { findings: findings.into_iter().map(Triaged::from).collect(), ..Report::default() };
    let (writer, [first, second]) =
        (report.waiver_writer(Purpose::ToPaste), [0, 1].map(|index| &report.findings[index]));
    assert_snapshot!(writer.blocks(&entry(&[first])).concat(), @r#"
    [[waiver]]
    rule = "field-removed"
    crd = "a.b.c"
    version = "v1"
    path = "spec[\"a.\u0023\u0023[b\"]"
    reason = "<why this is worth it>"
    "#);
    assert!(!writer.blocks(&entry(&[first, second])).concat().contains("version"));
}
