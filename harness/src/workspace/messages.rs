//! Runs `cargo build`, and reads what it and our wrapper say while it runs.

use std::{
    collections::HashSet,
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{Command, Stdio},
};

use cargo_metadata::{Artifact, CompilerMessage, Message, PackageId, diagnostic::DiagnosticLevel};

use super::{
    Progress, Workspace,
    build::{Build, Unit},
    driver, process,
};
use crate::{
    error::{Error, Result},
    threads,
};

pub fn follow(workspace: &Workspace, mut cargo: Command, progress: Progress) -> Result<Build> {
    let spawned = cargo.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.map_err(|error| process::could_not_start(&cargo, &error))?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let mut reader = Reader {
        workspace,
        progress,
        build: Build::default(),
        errors: String::new(),
        for_the_build_only: Vec::new(),
        linked_early: HashSet::new(),
    };
    let (_, from_cargo) = threads::both(
        || stdout.map(|stdout| reader.read(BufReader::new(stdout))),
        || stderr.map(|stderr| forward_progress(BufReader::new(stderr), progress)).unwrap_or_default(),
    );
    if child.wait().is_ok_and(|status| status.success()) {
        return Ok(reader.finish());
    }
    Err(Error::new(
        format!("the workspace does not build:\n\n{}", (reader.errors + &from_cargo).trim_end()),
        "make `cargo build --workspace` pass, then check again",
    ))
}

/// Returns the lines that are not progress.
fn forward_progress(stderr: impl BufRead, progress: Progress) -> String {
    const VERBS: [&str; 6] = ["Compiling ", "Downloading ", "Downloaded ", "Updating ", "Locking ", "Blocking "];
    let mut others = String::new();
    for line in stderr.split(b'\n').map_while(std::io::Result::ok) {
        let line = String::from_utf8_lossy(&line);
        if VERBS.iter().any(|verb| line.trim_start().starts_with(verb)) {
            progress(&line);
        } else {
            others.extend([&line, "\n"]);
        }
    }
    others
}

struct Reader<'a> {
    workspace: &'a Workspace,
    progress: Progress<'a>,
    build: Build,
    errors: String,
    /// A member that a build script uses is built twice. Only the real one is copied out of the build directory.
    for_the_build_only: Vec<PathBuf>,
    /// A package may have many binaries, and the first is enough.
    linked_early: HashSet<PackageId>,
}

impl Reader<'_> {
    fn read(&mut self, stdout: impl BufRead) {
        // Most lines are about dependencies that we have no use for, and parsing them is most of an idle check.
        let matters = |line: &String| {
            ["compiler-message", "\"kube_core\"", "\"k8s_openapi\"", "path+"].iter().any(|word| line.contains(word))
        };
        for line in stdout.lines().map_while(std::io::Result::ok).filter(matters) {
            match serde_json::from_str(&line) {
                Ok(Message::CompilerArtifact(artifact)) => self.artifact(&artifact),
                Ok(Message::CompilerMessage(said)) => self.diagnostic(said),
                _ => {}
            }
        }
    }

    fn artifact(&mut self, artifact: &Artifact) {
        let rlib = artifact.filenames.iter().find(|file| file.extension() == Some("rlib")).map(PathBuf::from);
        match artifact.target.name.as_str() {
            "kube_core" => self.build.kube_cores.extend(rlib),
            "k8s_openapi" => self.build.k8s_openapis.extend(rlib),
            _ => self.for_the_build_only.extend(rlib),
        }
    }

    fn diagnostic(&mut self, CompilerMessage { package_id, target, message, .. }: CompilerMessage) {
        let member = self.workspace.members().iter().find(|package| package.id == package_id);
        match (member, message.code.as_ref().map(|code| code.code.as_str())) {
            (Some(member), Some("crd-check")) => {
                let mut words = message.message.split('\0').map(str::to_owned);
                self.build.units.extend(words.next().map(|rlib| Unit {
                    package: member.name.to_string(),
                    root_file: target.src_path.into(),
                    rlib: rlib.into(),
                    invocation: words.collect(),
                }));
            }
            // Cargo starts on a binary only when all that its package's library needs is whole, so that library's
            // drivers can be linked meanwhile. A failure shows again when they are asked for.
            (Some(member), Some("crd-check-binary")) if self.linked_early.insert(package_id) => {
                for unit in self.build.units.iter().filter(|unit| unit.package == member.name.as_str()) {
                    let _ = driver::link_all(self.workspace, &self.build, unit, self.progress);
                }
            }
            _ if matches!(message.level, DiagnosticLevel::Error | DiagnosticLevel::Ice) => {
                self.errors.extend(message.rendered);
            }
            _ => {}
        }
    }

    fn finish(mut self) -> Build {
        let units = &mut self.build.units;
        units.sort_by_key(|it| (it.package.clone(), it.root_file.clone(), self.for_the_build_only.contains(&it.rlib)));
        units.dedup_by(|a, b| (&a.package, &a.root_file) == (&b.package, &b.root_file));
        self.build
    }
}
