//! Runs `cargo build`, and reads what it and our wrapper say while it runs.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{Command, Stdio},
};

use cargo_metadata::{
    Artifact, CompilerMessage, Message, PackageId, Target, diagnostic::DiagnosticLevel,
};

use super::{
    Workspace,
    build::{Build, Observers, Start},
    unit::{Inputs, Invocation, Unit},
};
use crate::{
    diagnostic::{Error, Result},
    gather::{Progress, process},
    support::threads,
};

pub fn follow(workspace: &Workspace, mut cargo: Command, observers: Observers) -> Result<Build> {
    let progress = observers.progress;
    let spawned = cargo.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.map_err(|error| process::could_not_start(&cargo, &error))?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let mut log = BuildLog {
        workspace,
        observers,
        fresh: BTreeSet::new(),
        build: Build::default(),
        errors: String::new(),
        built: Vec::new(),
        unreadable: None,
        for_the_build_only: Vec::new(),
        announced: HashSet::new(),
    };
    let (_, from_cargo) = threads::both(
        || stdout.map(|stdout| log.read(BufReader::new(stdout))),
        || {
            stderr
                .map(|stderr| forward_progress(BufReader::new(stderr), progress))
                .unwrap_or_default()
        },
    );
    if child.wait().is_ok_and(|status| status.success()) {
        return log.finish();
    }
    let mut next_step = "make `cargo build --workspace` pass, then check again".to_owned();
    if workspace.selected().len() > 1 {
        next_step += "; or name only the members that hold CRDs, in `packages` or with `init -p`";
    }
    let errors = log.errors + &from_cargo;
    Err(Error::new(format!("the workspace does not build:\n\n{}", errors.trim_end()), next_step))
}

/// Returns the lines that are not progress.
fn forward_progress(stderr: impl BufRead, progress: Progress) -> String {
    const VERBS: [&str; 6] =
        ["Compiling ", "Downloading ", "Downloaded ", "Updating ", "Locking ", "Blocking "];
    let mut others = String::new();
    for line in lossy_lines(stderr) {
        if VERBS.iter().any(|verb| line.trim_start().starts_with(verb)) {
            progress(&line);
        } else {
            others.extend([&line, "\n"]);
        }
    }
    others
}

/// What cargo's messages have said so far.
struct BuildLog<'a> {
    workspace: &'a Workspace,
    observers: Observers<'a>,
    build: Build,
    fresh: BTreeSet<PathBuf>,
    errors: String,
    /// The members' libraries and binaries, by cargo's word. Our wrapper must have spoken of each.
    built: Vec<(String, Target)>,
    unreadable: Option<serde_json::Error>,
    /// A member that a build script uses is built twice.
    /// Only the real one is copied out of the build directory.
    for_the_build_only: Vec<PathBuf>,
    /// A package may have many binaries, and the first is enough.
    announced: HashSet<PackageId>,
}

/// A build script may print any bytes.
pub(super) fn lossy_lines(pipe: impl BufRead) -> impl Iterator<Item = String> {
    let lines = pipe.split(b'\n').map_while(std::io::Result::ok);
    lines.map(|line| String::from_utf8_lossy(&line).into_owned())
}

impl BuildLog<'_> {
    fn read(&mut self, stdout: impl BufRead) {
        for line in lossy_lines(stdout) {
            match serde_json::from_str(&line) {
                Ok(Message::CompilerArtifact(artifact)) => self.artifact(artifact),
                Ok(Message::CompilerMessage(said)) => self.diagnostic(said),
                Ok(Message::BuildScriptExecuted(script)) => self.build.scripts.push(script),
                Err(error) if line.contains("\"compiler-artifact\"") => {
                    self.unreadable = Some(error)
                }
                // A procedural macro may print here too.
                _ => {}
            }
        }
    }

    fn artifact(&mut self, artifact: Artifact) {
        let rlib = artifact
            .filenames
            .iter()
            .find(|file| file.extension() == Some("rlib"))
            .map(PathBuf::from);
        match artifact.target.name.as_str() {
            "kube_core" => self.build.kube_cores.extend(rlib),
            "k8s_openapi" => self.build.k8s_openapis.extend(rlib),
            _ => self.for_the_build_only.extend(rlib),
        }
        let member =
            self.workspace.members().iter().find(|package| package.id == artifact.package_id);
        let runs_in_the_build =
            artifact.target.is_custom_build() || artifact.target.is_proc_macro();
        if let (Some(member), false) = (member, runs_in_the_build) {
            self.built.push((member.name.to_string(), artifact.target.clone()));
        }
        if !artifact.target.is_custom_build() && !artifact.target.is_bin() {
            self.build.libraries.add(&artifact.filenames);
        }
        if artifact.fresh {
            self.fresh.extend(artifact.filenames.iter().map(PathBuf::from));
            let own =
                self.build.units.iter().filter(|unit| unit.root_file == artifact.target.src_path);
            self.fresh.extend(own.flat_map(|unit| self.build.libraries.files_to_link(&unit.rlib)));
        }
        self.build.artifacts.push(artifact);
    }

    fn diagnostic(&mut self, CompilerMessage { package_id, target, message, .. }: CompilerMessage) {
        let member = self.workspace.members().iter().find(|package| package.id == package_id);
        match (member, message.code.as_ref().map(|code| code.code.as_str())) {
            (Some(member), Some("crd-check")) => {
                let parts = Vec::from_iter(message.message.split("\0\0"));
                let [compilation, files, dep_info, compiler, flags] = parts[..] else { return };
                // Cargo's own message comes later, and may name only a copy that another build
                // overwrites.
                self.build.libraries.add(files.split('\0'));
                self.build.units.extend(files.split('\0').next().map(|rlib| Unit {
                    package: member.name.to_string(),
                    root_file: target.src_path.into(),
                    rlib: rlib.into(),
                    compilation: compilation.to_owned(),
                    invocation: Invocation::new(compiler, flags.split('\0')),
                    inputs: Inputs::parse(dep_info),
                    included: BTreeMap::new(),
                }));
            }
            (Some(member), Some("crd-check-start")) => {
                let Some((compilation, rlib)) = message.message.split_once('\0') else { return };
                (self.observers.on_start)(Start {
                    root_file: target.src_path.as_ref(),
                    rlib: rlib.as_ref(),
                    compilation,
                    fresh: &self.fresh,
                });
                // Cargo starts on a binary only when all that its package's library needs is whole.
                if target.is_bin() && self.announced.insert(package_id) {
                    let own =
                        self.build.units.iter().filter(|unit| unit.package == member.name.as_str());
                    own.for_each(|unit| (self.observers.on_library)(&self.build, unit));
                }
            }
            _ if matches!(message.level, DiagnosticLevel::Error | DiagnosticLevel::Ice) => {
                self.errors.extend(message.rendered);
            }
            _ => {}
        }
    }

    fn finish(mut self) -> Result<Build> {
        if let Some(error) = self.unreadable {
            return Err(Error::new(
                format!("could not read what cargo built: {error}"),
                "update crd-check",
            ));
        }
        for (package, target) in &self.built {
            if !self
                .build
                .units
                .iter()
                .any(|unit| unit.package == *package && unit.root_file == target.src_path)
            {
                return Err(Error::new(
                    format!(
                        "cargo built `{}` of `{package}` without our wrapper, so its CRDs are unknown",
                        target.name
                    ),
                    "a compiler cache may bypass it: check again with `RUSTC_WRAPPER=` (empty), and report this",
                ));
            }
        }
        let units = &mut self.build.units;
        units.sort_by_key(|unit| {
            (
                unit.package.clone(),
                unit.root_file.clone(),
                self.for_the_build_only.contains(&unit.rlib),
            )
        });
        units.dedup_by(|a, b| (&a.package, &a.root_file) == (&b.package, &b.root_file));
        Ok(self.build)
    }
}
