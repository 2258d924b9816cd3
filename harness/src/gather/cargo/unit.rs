//! One crate that may hold CRDs, and how the compiler built it.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{gather::source::Enabled, support::paths};

/// A member's library or binary, compiled as an rlib, or the library of a dependency.
pub struct Unit {
    pub package: String,
    pub root_file: PathBuf,
    pub rlib: PathBuf,
    /// Another name each time that cargo builds the crate again. What we compile from the crate is
    /// current for as long as this stays the same.
    pub compilation: String,
    /// A dependency has that of a member that uses it.
    pub invocation: Invocation,
    /// Empty for a dependency.
    pub inputs: Inputs,
    /// For a dependency, the types to check, each with the paths that may lead to it from outside.
    pub included: BTreeMap<String, Vec<String>>,
}

impl Unit {
    pub fn is_a_dependency(&self) -> bool {
        !self.included.is_empty()
    }

    pub fn enabled(&self) -> Enabled {
        Enabled(self.invocation.values("--cfg=").map(str::to_owned).collect())
    }
}

/// A call of the compiler, without its source file and without the folders in which cargo had it
/// look for crates. Those folders are enough for that one call only.
#[derive(Clone, Hash, Serialize, Deserialize)]
pub struct Invocation {
    pub compiler: String,
    /// Each is one word, as in `--cfg=a` and `-Cpanic=abort`.
    flags: Vec<String>,
}

impl Invocation {
    pub fn new<'a>(compiler: &str, flags: impl Iterator<Item = &'a str>) -> Self {
        let flags = flags.filter(|flag| !flag.starts_with("-Ldependency="));
        Self { compiler: compiler.to_owned(), flags: flags.map(str::to_owned).collect() }
    }

    /// The flags that decide how the code links: native libraries, target, linker, panics.
    pub fn flags_for_linking(&self) -> impl Iterator<Item = &String> {
        const LINKING: [&str; 12] = [
            "-L",
            "-Z",
            "--target",
            "--sysroot",
            "-Clinker",
            "-Clink-",
            "-Cpanic",
            "-Ctarget-",
            "-Crelocation-model",
            "-Cdefault-linker-libraries",
            "-Cinstrument-coverage",
            "-Cprofile-generate",
        ];
        // Our own library is one file, so it must keep its metadata.
        let flags = self.flags.iter().filter(|flag| !flag.contains("embed-metadata"));
        flags.filter(|flag| LINKING.iter().any(|prefix| flag.starts_with(prefix)))
    }

    /// The flags that decide what the source means, without its dependencies and its outputs.
    pub fn flags_for_the_source(&self) -> impl Iterator<Item = &String> {
        const OTHERS: [&str; 9] = [
            "--crate-type=",
            "--emit=",
            "--out-dir=",
            "--error-format=",
            "--json=",
            "--extern=",
            "-Cincremental=",
            "-Cextra-filename=",
            "-Cmetadata=",
        ];
        self.flags.iter().filter(|flag| !OTHERS.iter().any(|prefix| flag.starts_with(prefix)))
    }

    pub fn is_incremental(&self) -> bool {
        self.values("-Cincremental=").next().is_some()
    }

    /// The name of each direct dependency, and one of its files.
    pub fn externs(&self) -> impl Iterator<Item = (&str, &Path)> {
        let named = self.values("--extern=").filter_map(|value| value.split_once('='));
        named.map(|(name, file)| (name, Path::new(file)))
    }

    fn values(&self, flag: &str) -> impl Iterator<Item = &str> {
        self.flags.iter().filter_map(move |own| own.strip_prefix(flag))
    }
}

/// What the compiler read.
#[derive(Clone, Default, Hash, Serialize, Deserialize)]
pub struct Inputs {
    /// As the compiler spelled them, mostly from the workspace's root.
    pub files: Vec<PathBuf>,
    pub variables: BTreeMap<String, String>,
}

impl Inputs {
    /// From the makefile of `--emit dep-info`.
    pub fn parse(dep_info: &str) -> Self {
        let mut inputs = Self::default();
        for line in dep_info.lines() {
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
        inputs
    }
}
