//! Asks GitHub about an issue, through the user's `gh`. So we hold no token.

use std::path::Path;

use serde::Deserialize;

use super::process;
use crate::diagnostic::{Error, Result};

#[derive(Debug, Clone)]
pub struct Issue {
    pub state: IssueState,
    /// Someone else's text.
    pub title: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IssueState {
    Open,
    Completed,
    /// Also a duplicate, and a pull request that was closed unmerged.
    NotPlanned,
    Merged,
    /// It was deleted, never existed, or is hidden from this login.
    NotFound,
    /// The link is to no issue or pull request on github.com.
    NotAsked,
}

impl IssueState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Completed => "closed as completed",
            Self::NotPlanned => "closed as not planned",
            Self::Merged => "merged",
            Self::NotFound => "not found",
            Self::NotAsked => "not asked",
        }
    }

    pub fn is_closed(self) -> bool {
        matches!(self, Self::Completed | Self::NotPlanned | Self::Merged)
    }
}

#[derive(Deserialize)]
struct IssueJson {
    state: String,
    state_reason: Option<String>,
    title: Option<String>,
    pull_request: Option<PullRequest>,
}

#[derive(Deserialize)]
struct PullRequest {
    merged_at: Option<String>,
}

/// The same address serves pull requests, and redirects for an issue that has moved.
pub fn issue(repository: &str, number: u64) -> Result<Issue> {
    let address = format!("repos/{repository}/issues/{number}");
    let mut gh = process::command("gh", Path::new("."));
    gh.args(["api", &address]).env("GH_HOST", "github.com").env("NO_COLOR", "1");
    gh.env_remove("CLICOLOR_FORCE").env_remove("GH_FORCE_TTY");
    let output = process::finish(&mut gh)?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        if said.contains("HTTP 404") || said.contains("HTTP 410") {
            return Ok(Issue { state: IssueState::NotFound, title: None });
        }
        let next_step =
            "log in with `gh auth login`, or set `GH_TOKEN`; after a rate limit, try again later";
        return Err(process::failed(&gh, &output, next_step));
    }
    let answer: IssueJson = serde_json::from_slice(&output.stdout).map_err(|error| {
        Error::new(
            format!("`gh api {address}` did not answer with an issue: {error}"),
            "run it to see why",
        )
    })?;
    let state = match (answer.pull_request, answer.state_reason.as_deref()) {
        _ if answer.state == "open" => IssueState::Open,
        (Some(PullRequest { merged_at: Some(_) }), _) => IssueState::Merged,
        (Some(_), _) | (None, Some("not_planned" | "duplicate")) => IssueState::NotPlanned,
        (None, _) => IssueState::Completed,
    };
    Ok(Issue { state, title: answer.title })
}
