//! The real binary on throw-away workspaces.
//! They share one build folder, so each stack of kube is compiled once.

#[cfg(unix)]
mod action;
mod adopting;
mod advice;
mod bakery;
mod blame;
#[cfg(target_os = "linux")]
mod builds;
mod causes;
#[cfg(unix)]
mod chart_advice;
mod chart_dependencies;
mod chart_guards;
mod chart_releases;
mod charts;
mod charts_with_helm;
mod cli;
mod cluster;
mod conversion;
mod conversion_replay;
mod crd_files;
mod defaults;
mod discovery;
mod editor;
mod fixing;
mod folding;
mod foreign_text;
#[cfg(unix)]
mod gaps;
mod generators;
mod helm;
mod idle;
mod included;
mod insta_review;
mod kubernetes;
mod layers;
mod lsp;
mod manifests;
mod manual;
mod notes;
#[cfg(unix)]
mod online;
#[cfg(unix)]
mod packaging;
mod pitfalls;
mod project;
mod publishing;
mod real_pairs;
mod release;
mod round_trip;
mod rules;
mod skew;
mod skew_builds;
mod skew_replay;
mod snapshots;
mod toolchains;
mod unread;
mod upgrading;
mod versions;
mod waiving;
mod warnings;
mod workarounds;
