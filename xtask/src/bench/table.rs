//! The figures, as the table of docs/benchmark.md.

use anyhow::{Context, Result};
use xshell::Shell;

const HEADER: &str = "| Work | Ours | Beside | Ratio | Limit |\n|---|---|---|---|---|\n";

/// One line of the table.
pub struct Figure {
    pub work: String,
    ours: f64,
    beside: f64,
    unit: &'static str,
    /// For the ratio of the two.
    limit: f64,
}

impl Figure {
    pub fn is_over(&self) -> bool {
        self.ours > self.beside * self.limit
    }
}

pub fn time(work: &str, ours: f64, beside: f64, limit: f64) -> Figure {
    Figure { work: work.to_owned(), ours, beside, unit: "ms", limit }
}

pub fn memory(work: &str, ours: f64, beside: f64, limit: f64) -> Figure {
    Figure { work: work.to_owned(), ours, beside, unit: "MB", limit }
}

pub fn objects(work: &str, ours: usize, beside: usize, limit: f64) -> Figure {
    Figure {
        work: work.to_owned(),
        ours: ours as f64,
        beside: beside as f64,
        unit: "objects",
        limit,
    }
}

pub fn render(figures: &[Figure]) -> String {
    let row = |figure @ Figure { work, ours, beside, unit, limit }: &Figure| {
        let missed = if figure.is_over() { ", **missed**" } else { "" };
        format!(
            "| {work} | {ours:.0} {unit} | {beside:.0} {unit} | {:.2} | {limit}{missed} |\n",
            ours / beside
        )
    };
    HEADER.to_owned() + &figures.iter().map(row).collect::<String>()
}

/// Puts `table` in the place of the page's own.
pub fn record(shell: &Shell, table: &str) -> Result<()> {
    let path = crate::repository().join("docs/benchmark.md");
    let page = shell.read_file(&path)?;
    let (before, rest) = page.split_once(HEADER).context("docs/benchmark.md has lost its table")?;
    let after = rest.split_once("\n\n").map_or("", |(_, after)| after);
    Ok(shell.write_file(path, format!("{before}{table}\n{after}"))?)
}
