//! What the compiler read when it built a member.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{codec::file, diagnostic::Result, support::paths};

#[derive(Serialize, Deserialize, Hash)]
pub struct Inputs {
    /// As the compiler spelled them, mostly from the workspace's root.
    pub files: Vec<PathBuf>,
    pub variables: BTreeMap<String, String>,
}

impl Inputs {
    /// From the makefile that the compiler leaves beside an rlib.
    pub fn of(rlib: &Path) -> Result<Self> {
        let name = rlib.file_stem().unwrap_or_default().to_string_lossy();
        let makefile =
            rlib.with_file_name(format!("{}.d", name.strip_prefix("lib").unwrap_or(&name)));
        let mut inputs = Self { files: Vec::new(), variables: BTreeMap::new() };
        for line in file::read_text(&makefile)?.lines() {
            if let Some(variable) = line.strip_prefix("# env-dep:") {
                inputs.variables.extend(
                    variable
                        .split_once('=')
                        .map(|(name, value)| (name.into(), value.replace(r"\\", r"\"))),
                );
            } else if let Some(file) = line.strip_suffix(':') {
                inputs.files.push(paths::plain(Path::new(&file.replace(r"\ ", " "))).to_owned());
            }
        }
        Ok(inputs)
    }
}
