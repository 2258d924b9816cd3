//! Reads Helm charts, and asks the user's `helm` what they render. It works on copies, and reaches
//! neither a cluster nor the network.

mod chart;
mod cluster;
mod load;
mod output;
mod packing;
mod render;
mod switches;
mod written;

use std::path::{Path, PathBuf};

pub use chart::{Chart, Suspicion};
pub use cluster::Surroundings;
pub use load::load;
pub use output::Rendering;
pub use render::{Request, Step, render};
pub use written::Written;

pub const CHART_FILE: &str = "Chart.yaml";
pub const VALUES_FILE: &str = "values.yaml";

pub fn is_a_chart(folder: &Path) -> bool {
    folder.join(CHART_FILE).is_file()
}

/// The folders of the charts among these files, without their subcharts.
pub fn charts_among(files: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let is_a_subchart = |folder: &Path| {
        folder.parent().is_some_and(|parent| {
            parent.ends_with("charts") && parent.with_file_name(CHART_FILE).exists()
        })
    };
    let folders = files
        .into_iter()
        .filter(|file| file.ends_with(CHART_FILE))
        .filter_map(|file| Some(file.parent()?.to_owned()));
    let mut charts: Vec<_> =
        folders.filter(|folder| is_a_chart(folder) && !is_a_subchart(folder)).collect();
    charts.sort();
    charts
}
