//! `waive`: adds a waiver for each of today's errors and warnings to the settings, and checks again.

use crate::{
    config::{self, Config, REASON_PLACEHOLDER, waiver_text},
    diagnostic::{Error, Result},
    facts::Flags,
    report::Report,
    store::{
        action::{self, Action, NotOurs, UserFile},
        snapshots::Mode,
    },
    support::prose::count,
    triage::waivers::Purpose,
};

pub fn run(
    flags: &Flags,
    rules: &[String],
    reason: &str,
    check: &dyn Fn(Mode) -> Result<Report>,
) -> Result<Report> {
    if reason.trim().is_empty() || reason.contains(REASON_PLACEHOLDER) {
        return Err(Error::new(
            "`--reason` gives no reason",
            "say why the findings are acceptable",
        ));
    }
    let rules = &rules.iter().map(|id| flags.catalogue.find(id)).collect::<Result<Vec<_>>>()?;
    let mut report = check(Mode::ReadOnly)?;
    let blocks = report.waivers(Purpose::ToSave { rules, reason });
    if blocks.is_empty() {
        report.changes.push("there is nothing to waive".to_owned());
        return Ok(report);
    }

    let path = report.repository.folder.join(config::FILE);
    let file = UserFile::read(&path, config::FILE)?;
    let text =
        waiver_text::with(file.as_ref().map_or("", UserFile::text), &(blocks.join("\n\n") + "\n"));
    Config::parse(&text, &flags.catalogue)?;
    let action = match file {
        None => Action::create(&path, config::FILE, text),
        Some(file) => file.extend_to(&text).map_err(|NotOurs { line }| {
            Error::at(
                config::FILE,
                line,
                "adding to the file would change this line",
                "write its waivers as `[[waiver]]` tables",
            )
        })?,
    };
    action::apply(&[action])?;

    let mut report = check(Mode::ReadOnly)?;
    report.changes.push(format!("added {} to {}", count(blocks.len(), "waiver"), config::FILE));
    Ok(report)
}
