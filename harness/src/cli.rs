//! Flags in, bytes and an exit status out. Only this module prints.

use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anstream::{AutoStream, ColorChoice};
use clap::{Args as _, Subcommand, ValueEnum, builder::PossibleValue};

use crate::{
    commands::{
        self, check,
        fix::{self, Uncommitted},
        impact, init, workarounds,
    },
    diagnostic::{Error, Result, Severity},
    facts::{Flags, objects::Objects, workspace::Options},
    gather::cargo::{self, CargoFlags, Workspace},
    model::server::Servers,
    report::{self, Detail, Format, Report, reference},
    rules::{self, objects::impact::Values},
    store::snapshots::Mode,
    support::{safe_text, threads},
};

/// Checks the CRDs that a workspace's Rust types generate.
#[derive(Debug, Clone, clap::Args)]
#[command(
    version,
    after_help = "Exit status: 0 no unwaived error, 1 at least one, 2 could not check."
)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Write the snapshots and manifests, and delete orphans. No other finding is cleared
    #[arg(long)]
    accept: bool,
    /// Make the edits that are certain, and check again. No snapshot is accepted
    #[arg(long, conflicts_with = "accept")]
    fix: bool,
    /// Let --fix edit files that have uncommitted changes
    #[arg(long, requires = "fix")]
    allow_dirty: bool,
    #[command(flatten)]
    baselines: BaselineArgs,
    /// The form of the report
    #[arg(long, global = true, value_enum, default_value_t)]
    format: Format,
    /// Also append the report to this file as Markdown, such as a CI job's summary
    #[arg(long, global = true, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// The releases of Kubernetes to judge for, as in 1.31 or 1.30..1.34
    #[arg(long, global = true, value_name = "RELEASES")]
    kubernetes: Option<Servers>,
    /// Fail on warnings too
    #[arg(long, global = true, value_enum, value_name = "LEVEL")]
    deny: Option<Deny>,
    /// List every path of a folded entry, and show notes in full
    #[arg(short, long, global = true)]
    verbose: bool,
    /// Print no progress
    #[arg(short, long, global = true)]
    quiet: bool,
    /// When to use colour
    #[arg(long, global = true, value_enum, value_name = "WHEN", default_value_t)]
    color: clap::ColorChoice,
    // Boxed, or clippy finds our variant too large in the enum of tasks that embeds it.
    #[command(flatten)]
    cargo: Box<CargoArgs>,
}

#[derive(Debug, Clone, clap::Args)]
struct BaselineArgs {
    /// Also compare with the last release
    #[arg(long)]
    release: bool,
    /// Also compare with this revision, file or folder
    #[arg(long, value_name = "REV_OR_PATH")]
    against: Option<String>,
}

#[derive(Debug, Clone, Subcommand)]
enum Command {
    /// Set the workspace up and take the first snapshots
    Init,
    /// List the CRDs, their Rust types, and every type that is left out
    List,
    /// Print the CRDs, ready for `kubectl apply -f -`
    Render {
        /// Only these, by name, plural or kind
        names: Vec<String>,
    },
    /// Write the manifests that the project ships, and its API reference
    Export,
    /// Add a waiver for each of today's errors and warnings to crd-check.toml
    Waive {
        /// Only for those of these rules
        #[arg(value_name = "RULE")]
        rules: Vec<String>,
        /// Why they are acceptable
        #[arg(long, value_name = "TEXT")]
        reason: String,
        #[command(flatten)]
        baselines: BaselineArgs,
    },
    /// Classify the changes between two files, folders, Helm charts or `-`
    Diff {
        /// The CRDs before the change
        old: PathBuf,
        /// The CRDs after it
        new: PathBuf,
    },
    /// Run the rules that need only a CRD, on files or folders
    Lint {
        /// Files or folders of CRDs
        #[arg(required = true)]
        paths: Vec<PathBuf>,
        /// Also check the objects in these YAML, JSON or Markdown files or folders against them
        #[arg(long, value_name = "PATH", num_args = 1..)]
        samples: Vec<PathBuf>,
    },
    /// List the workaround markers, their links and their states
    Workarounds {
        /// Remove each attribute in a temporary copy, and show what changes
        #[arg(long)]
        verify: bool,
        /// Also list the attributes that are usually permanent and right
        #[arg(long)]
        all: bool,
        /// Also ask GitHub for the state of each linked issue, with `gh`
        #[arg(long, conflicts_with = "offline")]
        online: bool,
    },
    /// Run the real `Deserialize` and `Serialize` of each type against its CRD
    RoundTrip,
    /// Show what a change does to real objects
    Impact(ImpactArgs),
    /// Explain a rule, or list them all
    Explain {
        /// Its id, as in `field-removed`
        rule: Option<String>,
    },
    /// Print a completion script for `cargo-crd-check`
    Completions {
        /// The shell to write it for
        shell: clap_complete::Shell,
    },
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Deny {
    Warnings,
}

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Cargo options")]
struct CargoArgs {
    /// Path to Cargo.toml
    #[arg(long, global = true, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
    /// Check only this package
    #[arg(short, long = "package", global = true, value_name = "SPEC")]
    packages: Vec<String>,
    /// Check every package (the default, unless `packages` is set)
    #[arg(long, global = true)]
    workspace: bool,
    /// Leave this package out
    #[arg(long, global = true, value_name = "SPEC")]
    exclude: Vec<String>,
    /// Features to turn on, separated by commas or spaces
    #[arg(short = 'F', long, global = true)]
    features: Vec<String>,
    /// Turn on all features
    #[arg(long, global = true)]
    all_features: bool,
    /// Leave the default features off
    #[arg(long, global = true)]
    no_default_features: bool,
    /// Fail if Cargo.lock is out of date
    #[arg(long, global = true)]
    locked: bool,
    /// Do not use the network
    #[arg(long, global = true)]
    offline: bool,
}

#[derive(Debug, Clone, clap::Args)]
#[command(group = clap::ArgGroup::new("source").required(true).args(["objects", "cluster"]))]
struct ImpactArgs {
    /// OLD and NEW, each a file, a folder or `-`.
    /// With --cluster, OLD defaults to the installed CRDs. NEW defaults to the workspace's
    #[arg(value_name = "CRDS", num_args = 0..=2)]
    sides: Vec<PathBuf>,
    /// Files or folders of objects, in YAML or JSON
    #[arg(long, value_name = "PATH", num_args = 1..)]
    objects: Vec<PathBuf>,
    /// Read the objects from a cluster, with kubectl. Nothing is written to it
    #[arg(long)]
    cluster: bool,
    /// The kubeconfig context
    #[arg(long, conflicts_with = "objects")]
    context: Option<String>,
    /// Only this namespace, instead of all
    #[arg(short, long, conflicts_with = "objects")]
    namespace: Option<String>,
    /// Print the values that are lost or changed. They may be secrets
    #[arg(long)]
    show_values: bool,
}

impl Args {
    fn progress(&self, line: &str) {
        if !self.quiet {
            say(line);
        }
    }
}

impl BaselineArgs {
    fn are_given(&self) -> bool {
        self.release || self.against.is_some()
    }

    fn options(&self, mode: Option<Mode>) -> Options<'_> {
        Options { mode, release: self.release, against: self.against.as_deref() }
    }
}

impl CargoArgs {
    fn flags(self) -> CargoFlags {
        CargoFlags {
            manifest_path: self.manifest_path,
            packages: self.packages,
            workspace: self.workspace,
            exclude: self.exclude,
            features: self.features,
            all_features: self.all_features,
            no_default_features: self.no_default_features,
            locked: self.locked,
            offline: self.offline,
        }
    }
}

impl ImpactArgs {
    fn options(&self) -> impact::Options<'_> {
        let objects = if self.cluster {
            Objects::Cluster {
                context: self.context.as_deref(),
                namespace: self.namespace.as_deref(),
            }
        } else {
            Objects::Files(&self.objects)
        };
        let values = if self.show_values { Values::Shown } else { Values::Hidden };
        impact::Options { sides: &self.sides, objects, values }
    }
}

impl ValueEnum for Format {
    fn value_variants<'a>() -> &'a [Self] {
        &[
            Self::Text,
            Self::Json,
            Self::Sarif,
            Self::Github,
            Self::Markdown,
            Self::Notes,
            Self::Cargo,
        ]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(match self {
            Self::Text => "text",
            Self::Json => "json",
            Self::Sarif => "sarif",
            Self::Github => "github",
            Self::Markdown => "markdown",
            Self::Notes => "notes",
            Self::Cargo => "cargo",
        }))
    }
}

/// What a command has to say.
#[derive(Default)]
struct Printout {
    stdout: String,
    stderr: String,
    has_failed: bool,
}

/// Runs the command, prints its report, and returns its exit status.
pub fn run(args: Args) -> ExitCode {
    const COULD_NOT_CHECK: u8 = 2;
    let color = match args.color {
        clap::ColorChoice::Auto => ColorChoice::Auto,
        clap::ColorChoice::Always => ColorChoice::Always,
        clap::ColorChoice::Never => ColorChoice::Never,
    };
    let output = match threads::on_a_deep_stack(|| answer(&args)) {
        Ok(output) => output,
        Err(error) => {
            say(&format!("error: {error}"));
            return ExitCode::from(COULD_NOT_CHECK);
        }
    };
    let _ = AutoStream::new(io::stderr(), color).write_all(output.stderr.as_bytes());
    // Only a text report has colour to strip; any other output is data.
    let is_styled =
        args.format == Format::Text && !matches!(args.command, Some(Command::Render { .. }));
    let mut stdout = AutoStream::new(
        io::stdout().lock(),
        if is_styled { color } else { ColorChoice::AlwaysAnsi },
    );
    match stdout.write_all(output.stdout.as_bytes()).and_then(|()| stdout.flush()) {
        // A reader that has seen enough, such as `head`, changes no verdict.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            say(&format!("error: could not write the report: {error}"));
            ExitCode::from(COULD_NOT_CHECK)
        }
        _ => ExitCode::from(u8::from(output.has_failed)),
    }
}

fn answer(args: &Args) -> Result<Printout> {
    let has_no_report = matches!(
        args.command,
        Some(Command::Render { .. } | Command::Explain { .. } | Command::Completions { .. })
    );
    if args.format != Format::Cargo || has_no_report {
        return execute(args);
    }
    // The compiler's messages go out as they come, so that an editor need not wait for ours.
    let flags = args.cargo.clone().flags();
    let forward = |text: &str| _ = writeln!(io::stdout(), "{}", text.trim_end());
    let compiles =
        args.command.is_some() || cargo::check::run(&flags, &forward, &|line| args.progress(line))?;
    match execute(args) {
        Ok(printout) => {
            let has_failed = printout.has_failed || !compiles;
            let stdout = printout.stdout + &report::cargo::finished(!has_failed);
            Ok(Printout { stdout, has_failed, ..printout })
        }
        Err(error) => {
            // The compiler has said why the workspace does not build.
            if let (true, Ok(workspace)) = (compiles, Workspace::open(&flags)) {
                forward(&report::cargo::failure(&error, &workspace.root, workspace.members()));
            }
            forward(&report::cargo::finished(false));
            Err(error)
        }
    }
}

fn execute(args: &Args) -> Result<Printout> {
    let flags = &Flags {
        cargo: args.cargo.clone().flags(),
        kubernetes: args.kubernetes,
        catalogue: rules::catalogue(),
    };
    let progress = &|line: &str| args.progress(line);
    refuse_misplaced_flags(args)?;
    let data = |stdout| Ok(Printout { stdout, ..Printout::default() });
    let check = |baselines: &BaselineArgs, mode| {
        // An editor runs this on every save.
        let is_read_only = args.format == Format::Cargo && !args.accept;
        check::run(
            flags,
            baselines.options(if is_read_only { Some(Mode::ReadOnly) } else { mode }),
            progress,
        )
    };
    let report = match &args.command {
        None if args.fix => {
            let uncommitted =
                if args.allow_dirty { Uncommitted::Edit } else { Uncommitted::Refuse };
            fix::run(flags, uncommitted, &|mode| check(&args.baselines, Some(mode)), progress)?
        }
        None => check(&args.baselines, args.accept.then_some(Mode::Accept))?,
        Some(Command::Waive { rules, reason, baselines }) => {
            commands::waive::run(flags, rules, reason, &|mode| check(baselines, Some(mode)))?
        }
        Some(Command::Init) => init::run(flags, progress)?,
        Some(Command::RoundTrip) => commands::round_trip::run(flags, progress)?,
        Some(Command::List) => commands::list::run(flags, progress)?,
        Some(Command::Export) => commands::export::run(flags, progress)?,
        Some(Command::Diff { old, new }) => commands::diff::run(flags, old, new)?,
        Some(Command::Lint { paths, samples }) => commands::lint::run(flags, paths, samples)?,
        Some(Command::Workarounds { verify, all, online }) => workarounds::run(
            flags,
            &workarounds::Options { verify: *verify, all: *all, online: *online },
            progress,
        )?,
        Some(Command::Impact(impact)) => impact::run(flags, &impact.options(), progress, &say)?,
        Some(Command::Render { names }) => {
            let (crds, report) = commands::render::run(flags, names, args.format, progress)?;
            let has_findings = !report.findings.is_empty();
            let Printout { stdout: report, has_failed, .. } = tell(report, args)?;
            let stderr = if has_findings { report } else { String::new() };
            return Ok(Printout { stdout: crds, stderr, has_failed });
        }
        Some(Command::Explain { rule: Some(id) }) => {
            return data(reference::render(&[rules::catalogue().find(id)?], args.format));
        }
        Some(Command::Explain { rule: None }) => {
            return data(reference::render(rules::catalogue().rules(), args.format));
        }
        Some(Command::Completions { shell }) => return data(completions(*shell)),
    };
    tell(report, args)
}

fn refuse_misplaced_flags(args: &Args) -> Result<()> {
    if args.command.is_some() && (args.accept || args.fix || args.baselines.are_given()) {
        return Err(Error::new(
            "`--accept`, `--fix`, `--release` and `--against` belong to the main check",
            "leave the subcommand out",
        ));
    }
    let compares = args.baselines.are_given() || matches!(args.command, Some(Command::Diff { .. }));
    if args.format == Format::Notes && !compares {
        return Err(Error::new(
            "upgrade notes need a comparison",
            "use `--format notes` with `--release`, `--against` or `diff`",
        ));
    }
    if args.summary.is_some()
        && let Some(Command::Explain { .. } | Command::Completions { .. }) = args.command
    {
        return Err(Error::new("this command has no report for `--summary`", "leave the flag out"));
    }
    Ok(())
}

/// Writes the summary, if one is wanted, and returns the report to print.
fn tell(mut report: Report, args: &Args) -> Result<Printout> {
    let detail = if args.verbose { Detail::Full } else { Detail::Brief };
    if args.format == Format::Cargo {
        report.fit_for_an_editor();
    }
    if let Some(path) = &args.summary {
        append(path, &report.render(Format::Markdown, detail))?;
    }
    let has_failed =
        report.has(Severity::Error) || (args.deny.is_some() && report.has(Severity::Warning));
    let stderr = match args.format {
        Format::Notes if has_failed => report.render(Format::Text, detail),
        Format::Notes => {
            report.gaps().map(|line| safe_text::one_line(&line) + "\n").unwrap_or_default()
        }
        _ => String::new(),
    };
    Ok(Printout { stdout: report.render(args.format, detail), stderr, has_failed })
}

fn append(path: &Path, text: &str) -> Result<()> {
    let file = File::options().create(true).append(true).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(|error| Error::io("write", path, &error))
}

fn completions(shell: clap_complete::Shell) -> String {
    const NAME: &str = "cargo-crd-check";
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut Args::augment_args(clap::Command::new(NAME)),
        NAME,
        &mut script,
    );
    String::from_utf8_lossy(&script).into_owned()
}

/// A closed standard error is no reason to stop.
fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{}", safe_text::printable(line));
}
