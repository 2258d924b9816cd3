//! What a run may write. The variables and insta's settings file mean what they mean to insta.

use std::{env, path::Path};

use serde::Deserialize;

use crate::{
    codec::file,
    diagnostic::{Error, Result},
};

const SETTINGS_FILES: [&str; 3] = [".config/insta.yaml", "insta.yaml", ".insta.yaml"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Nothing at all.
    ReadOnly,
    /// Nothing, but stale pending files go.
    Ci,
    Pending,
    /// First snapshots are accepted, and drift is left for review.
    AcceptNew,
    /// As insta's own `always`, which has no deletion.
    AcceptChanges,
    Accept,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct InstaSettings {
    behavior: Behavior,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Behavior {
    update: Option<String>,
    force_update: bool,
}

impl Mode {
    pub fn as_insta_would(root: &Path) -> Result<Self> {
        match env::var("INSTA_UPDATE") {
            Ok(word) if !word.is_empty() => Ok(Self::named(&word).unwrap_or_else(Self::automatic)),
            _ => Self::from_settings(root),
        }
    }

    pub fn without_accepting(self) -> Self {
        match self {
            Self::AcceptNew | Self::AcceptChanges | Self::Accept => Self::Pending,
            other => other,
        }
    }

    fn from_settings(root: &Path) -> Result<Self> {
        let Some(file) = SETTINGS_FILES.iter().find(|file| root.join(file).is_file()) else {
            return Ok(Self::automatic());
        };
        let text = file::read_text_as(&root.join(file), file)?;
        let settings: Option<InstaSettings> = serde_yaml::from_str(&text)
            .map_err(|error| Error::new(format!("{file}: {error}"), "correct it"))?;
        let Behavior { update, force_update } = settings.unwrap_or_default().behavior;
        match update {
            _ if force_update => Ok(Self::AcceptChanges),
            None => Ok(Self::automatic()),
            Some(word) => Self::named(&word).ok_or_else(|| {
                let next_step = "use `auto`, `always`, `new`, `unseen`, `no` or `force`";
                Error::new(format!("{file}: `behavior.update` cannot be `{word}`"), next_step)
            }),
        }
    }

    fn named(word: &str) -> Option<Self> {
        match word {
            "auto" => Some(Self::automatic()),
            "always" | "1" | "force" => Some(Self::AcceptChanges),
            "unseen" => Some(Self::AcceptNew),
            "new" => Some(Self::Pending),
            "no" => Some(Self::ReadOnly),
            _ => None,
        }
    }

    fn automatic() -> Self {
        let is_ci = match env::var("CI") {
            Ok(value) => !["", "0", "false"].contains(&value.as_str()),
            Err(_) => env::var_os("TF_BUILD").is_some(),
        };
        if is_ci { Self::Ci } else { Self::Pending }
    }
}
