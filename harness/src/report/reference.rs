//! What `explain` prints. Its Markdown is the rule reference.

use serde_json::{Value, json};

use super::{Format, json, tables};
use crate::diagnostic::{Rule, Severity};

pub fn render(rules: &[&Rule], format: Format) -> String {
    match (format, rules) {
        (Format::Json | Format::Sarif, _) => {
            let each = rules.iter().map(|rule| {
                json!({
                    "id": rule.id,
                    "group": rule.group.name(),
                    "level": level(rule),
                    "summary": rule.summary,
                    "explanation": explanation(rule),
                })
            });
            json::pretty(
                json!({ "format_version": json::FORMAT_VERSION, "rules": each.collect::<Value>() }),
            )
        }
        (Format::Markdown, _) => markdown(rules),
        (_, [rule]) => format!(
            "{} ({}, {})\n\n{}.\n\n{}\n",
            rule.id,
            rule.group.name(),
            level(rule),
            rule.summary,
            explanation(rule)
        ),
        _ => {
            let rows =
                rules.iter().map(|rule| [rule.id, rule.group.name(), level(rule), rule.summary]);
            let rows: Vec<_> = [["RULE", "GROUP", "LEVEL", "SUMMARY"]]
                .into_iter()
                .chain(rows)
                .map(|row| row.map(str::to_owned).to_vec())
                .collect();
            tables::aligned(&rows) + "\n"
        }
    }
}

/// What breaks, for whom, and the way out.
pub fn explanation(rule: &Rule) -> String {
    let way_out = if rule.way_out.is_empty() {
        "none is needed; the finding only tells what changed"
    } else {
        rule.way_out
    };
    format!("{}\n\nWay out: {way_out}.", rule.harm)
}

fn level(rule: &Rule) -> &'static str {
    rule.level.map_or("off", Severity::name)
}

fn markdown(rules: &[&Rule]) -> String {
    let mut page =
        "# Rules\n\nThis page is the output of `cargo crd-check explain --format markdown`. `[rules]` in `crd-check.toml` \
                    sets a rule's level. A finding that is [a gap](release.md#what-was-checked) is at least a warning, and under \
                    `--release` an error.\n"
            .to_owned();
    for group in rules.chunk_by(|a, b| a.group == b.group) {
        page += &format!("\n## {}\n", group[0].group.name());
        for rule in group {
            page += &format!(
                "\n### `{}`\n\n**{}** ({}). {}\n",
                rule.id,
                rule.summary,
                level(rule),
                explanation(rule)
            );
        }
    }
    page
}
