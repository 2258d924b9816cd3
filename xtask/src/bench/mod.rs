//! Speed as ratios within one run. docs/benchmark.md has the method and the figures.

mod fixtures;
mod growth;
mod measure;
mod release;
mod table;

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use fixtures::Resource;
use measure::{peak_megabytes, side_by_side};
use table::{Figure, memory, objects, time};
use xshell::{Shell, cmd};

#[derive(clap::Args)]
pub struct Args {
    /// The folder with `prometheus/{old,new}.yaml.gz`; see docs/testing.md
    #[arg(long, env = "CRD_CHECK_REAL_PAIRS", default_value = "../shared/corpus/real")]
    real_pairs: PathBuf,
    /// Measure only these, and leave docs/benchmark.md as it is
    groups: Vec<Group>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Group {
    Small,
    Pgroles,
    RoundTrip,
    Conversion,
    Release,
    Diff,
    Crds,
    Growth,
    Patches,
    Fields,
    Objects,
}

pub fn run(args: &Args) -> Result<()> {
    let shell = crate::shell_for("bench")?;
    let folder = shell.create_dir(crate::repository().join("target/bench-fixtures"))?;
    // `diff` and `impact` would otherwise find this repository's settings.
    shell.write_file(folder.join("crd-check.toml"), "")?;
    let bench = Bench { checker: crate::build_checker("release")?, folder, shell };
    let mut figures = Vec::new();
    for group in if args.groups.is_empty() { Group::value_variants() } else { &args.groups } {
        figures.extend(match group {
            Group::Small => bench.small_operator()?,
            Group::Pgroles => bench.pgroles()?,
            Group::RoundTrip => bench.round_trip()?,
            Group::Conversion => bench.conversion()?,
            Group::Release => bench.release()?,
            Group::Diff => bench.diff(&std::path::absolute(args.real_pairs.join("prometheus"))?)?,
            Group::Crds => bench.many_crds()?,
            Group::Objects => bench.many_objects()?,
            Group::Patches => bench.long_patch()?,
            Group::Fields => bench.many_fields()?,
            Group::Growth => bench.growth()?,
        });
    }
    let table = table::render(&figures);
    println!("\n{table}");
    if args.groups.is_empty() {
        table::record(&bench.shell, &table)?;
    }
    let missed: Vec<_> = figures
        .iter()
        .filter(|figure| figure.is_over())
        .map(|figure| figure.work.as_str())
        .collect();
    ensure!(missed.is_empty(), "over the limit: {}", missed.join("; "));
    Ok(())
}

/// docs/benchmark.md gives the reason for each limit.
const IDLE_BESIDE_CRDGEN: f64 = 1.5;
const EDITED_BESIDE_CRDGEN: f64 = 1.15;
const WITH_A_TRIAL: f64 = 1.5;
const WITH_A_CONVERSION: f64 = 1.3;
const BESIDE_PYYAML: f64 = 0.1;
const TENFOLD: f64 = 13.0;

/// Each pair is the time of a check and that of crdgen.
fn beside_crdgen(operator: &str, idle: [f64; 2], edited: [f64; 2]) -> Vec<Figure> {
    let row = |when: &str, [ours, crdgen]: [f64; 2], limit| {
        time(&format!("{operator}{when}, beside crdgen"), ours, crdgen, limit)
    };
    vec![
        row(", nothing changed", idle, IDLE_BESIDE_CRDGEN),
        row(" after an edit", edited, EDITED_BESIDE_CRDGEN),
    ]
}

/// The two rows for a command on some input, and on ten times as much.
fn tenfold(work: &str, mut small_and_large: [Command; 2]) -> Result<Vec<Figure>> {
    let [few, many] = side_by_side(&mut small_and_large, || Ok(()))?;
    let [small, large] = small_and_large.each_mut().map(peak_megabytes);
    Ok(vec![time(work, many, few, TENFOLD), memory("Its peak memory", large?, small?, TENFOLD)])
}

/// For pgroles, whose profile has debug info.
fn with_its_own_profile(mut command: Command) -> Command {
    command.env_remove("CARGO_PROFILE_DEV_DEBUG");
    command
}

struct Bench {
    shell: Shell,
    checker: PathBuf,
    folder: PathBuf,
}

impl Bench {
    fn small_operator(&self) -> Result<Vec<Figure>> {
        const XTASK_ALLOWANCE_MS: f64 = 200.0;
        let project = self.folder.join("operator");
        fixtures::operator(&self.shell, &project, Resource::Database, 2)?;
        fixtures::add_xtask(&self.shell, &project)?;
        let commands = || {
            [
                self.check(&project, ""),
                self.command(&project, "cargo", "run --quiet --bin crdgen"),
                self.command(&project, "cargo", "xtask crd-check --quiet"),
            ]
        };
        measure::once(&mut self.check(&project, "init"))?;
        let [idle @ .., xtask_idle] = side_by_side(&mut commands(), || Ok(()))?;
        let [edited @ .., xtask_edited] = side_by_side(&mut commands(), || {
            fixtures::edit(&self.shell, &project, Resource::Database)
        })?;
        let allowed = |[installed, _]: [f64; 2]| installed + idle[1] + XTASK_ALLOWANCE_MS;
        let mut figures = beside_crdgen("Small operator", idle, edited);
        figures.extend([
            time(
                "Through xtask, nothing changed, beside its allowance",
                xtask_idle,
                allowed(idle),
                1.0,
            ),
            time(
                "Through xtask after an edit, beside its allowance",
                xtask_edited,
                allowed(edited),
                1.0,
            ),
        ]);
        Ok(figures)
    }

    fn pgroles(&self) -> Result<Vec<Figure>> {
        let project = fixtures::pgroles(&self.shell, &self.folder)?;
        let source = self.shell.read_file(project.join("src/crd.rs"))?;
        let commands = || {
            [self.check(&project, ""), self.command(&project, "cargo", "run --quiet --bin crdgen")]
                .map(with_its_own_profile)
        };
        let [mut init, ..] = commands();
        measure::once(init.arg("init"))?;
        let idle = side_by_side(&mut commands(), || Ok(()))?;
        let edited = side_by_side(&mut commands(), || {
            fixtures::edit_pgroles(&self.shell, &project, &source)
        })?;
        Ok(beside_crdgen("pgroles", idle, edited))
    }

    /// Two copies of one operator, since the setting is in a file.
    fn round_trip(&self) -> Result<Vec<Figure>> {
        let resource = Resource::WithPodTemplate;
        let [on, off] = ["on", "off"].map(|state| self.folder.join(format!("pods-{state}")));
        self.shell.write_file(off.join("crd-check.toml"), "round-trip = false\n")?;
        for project in [&on, &off] {
            fixtures::operator(&self.shell, project, resource, 2)?;
            self.accept(project)?;
        }
        let commands = &mut [self.check(&on, ""), self.check(&off, "")];
        let idle = side_by_side(commands, || Ok(()))?;
        let edit = |project| fixtures::edit(&self.shell, project, resource);
        let edited = side_by_side(commands, || edit(&on).and(edit(&off)))?;
        let row = |(when, [on, off]): (&str, [f64; 2])| {
            let work = format!("`round-trip` on, beside off, {when}, with a `PodTemplateSpec`");
            time(&work, on, off, WITH_A_TRIAL)
        };
        Ok([("nothing changed", idle), ("after an edit", edited)].map(row).into())
    }

    fn conversion(&self) -> Result<Vec<Figure>> {
        let idle = |name: &str, setting: &str| -> Result<Command> {
            let project = self.folder.join(name);
            fixtures::node_set(&self.shell, &project, setting)?;
            self.accept(&project)?;
            Ok(self.check(&project, ""))
        };
        let function = "{ function = 'node_set_operator::webhook::convert' }";
        let [with, without] = side_by_side(
            &mut [idle("converted", function)?, idle("unconverted", "'webhook'")?],
            || Ok(()),
        )?;
        let converted = |fields: usize| -> Result<usize> {
            let project = self.folder.join(format!("converted-{fields}"));
            let tally = fixtures::counting_conversion(&self.shell, &project, fields)?;
            ensure!(
                self.check(&project, "round-trip").output()?.status.success(),
                "the conversion has a fault"
            );
            Ok(self.shell.read_file(tally)?.len())
        };
        Ok(vec![
            time(
                "The node-set example with its conversion, beside without, nothing changed",
                with,
                without,
                WITH_A_CONVERSION,
            ),
            objects("Conversions for 200 fields, beside 20", converted(200)?, converted(20)?, 10.0),
        ])
    }

    fn diff(&self, pair: &Path) -> Result<Vec<Figure>> {
        const LOAD: &str =
            "import sys, yaml; [yaml.load(open(f), yaml.CSafeLoader) for f in sys.argv[1:]]";
        let Self { shell, folder, .. } = self;
        for side in ["old.yaml", "new.yaml"] {
            shell
                .write_file(folder.join(side), cmd!(shell, "gzip -dc {pair}/{side}.gz").read()?)?;
        }
        // A version manager's shim would add its own time to Python's.
        let python = cmd!(shell, "python3 -c 'import sys; print(sys.executable)'").read()?;
        let mut load = self.command(folder, &python, "-c");
        load.args([LOAD, "old.yaml", "new.yaml"]);
        cmd!(shell, "{python} -c 'from yaml import CSafeLoader'").quiet().run()?;
        let commands = &mut [self.check(folder, "diff old.yaml new.yaml"), load];
        let [ours, pyyaml] = side_by_side(commands, || Ok(()))?;
        Ok(vec![
            time(
                "`diff` of the Prometheus pair, beside PyYAML loading it",
                ours,
                pyyaml,
                BESIDE_PYYAML,
            ),
            memory("Its peak memory, beside 40 MB", peak_megabytes(&mut commands[0])?, 40.0, 1.0),
        ])
    }

    fn many_crds(&self) -> Result<Vec<Figure>> {
        let [few, many] = [20, 200].map(|crds| (crds, self.folder.join(format!("crds-{crds}"))));
        for (crds, project) in [&few, &many] {
            fixtures::operator(&self.shell, project, Resource::Database, *crds)?;
            self.accept(project)?;
        }
        tenfold("A check of 200 CRDs, beside 20", [self.check(&few.1, ""), self.check(&many.1, "")])
    }

    fn many_objects(&self) -> Result<Vec<Figure>> {
        let folder = self.folder.join("impact");
        fixtures::removal(&self.shell, &folder)?;
        let impact = |objects: usize| -> Result<Command> {
            self.shell
                .write_file(folder.join(format!("{objects}.yaml")), fixtures::objects(objects))?;
            Ok(self.check(&folder, &format!("impact old.yaml new.yaml --objects {objects}.yaml")))
        };
        let [few, many] = side_by_side(&mut [impact(10_000)?, impact(100_000)?], || Ok(()))?;
        let mut figures = vec![
            time("`impact` on 10,000 objects, beside 2 s", few, 2_000.0, 1.0),
            time("`impact` on 100,000 objects, beside 10,000", many, few, TENFOLD),
        ];
        let one_list = |items: usize| -> Result<Command> {
            let (folder, (pair, object)) =
                (self.folder.join(format!("list-{items}")), growth::long_list(items));
            for (file, text) in
                [("old.yaml", pair.old), ("new.yaml", pair.new), ("object.yaml", object)]
            {
                self.shell.write_file(folder.join(file), text)?;
            }
            Ok(self.check(&folder, "impact old.yaml new.yaml --objects object.yaml"))
        };
        figures.extend(tenfold(
            "`impact` on a list of 5,000 harmed items, beside 500",
            [one_list(500)?, one_list(5_000)?],
        )?);
        Ok(figures)
    }

    fn growth(&self) -> Result<Vec<Figure>> {
        let mut figures = Vec::new();
        for (index, shape) in growth::SHAPES.iter().enumerate() {
            let diff = |size: usize| -> Result<Command> {
                let (folder, pair) =
                    (self.folder.join(format!("growth-{index}-{size}")), (shape.make)(size));
                self.shell.write_file(folder.join("old.yaml"), pair.old)?;
                self.shell.write_file(folder.join("new.yaml"), pair.new)?;
                self.shell.write_file(folder.join("crd-check.toml"), pair.settings)?;
                Ok(self
                    .check(&folder, &format!("diff old.yaml new.yaml --format {}", shape.format)))
            };
            let work =
                format!("`diff` with {} {}, beside {}", shape.size * 10, shape.name, shape.size);
            figures.extend(tenfold(&work, [diff(shape.size)?, diff(shape.size * 10)?])?);
        }
        Ok(figures)
    }

    fn long_patch(&self) -> Result<Vec<Figure>> {
        let check = |operations: usize| -> Result<Command> {
            let project = self.folder.join(format!("patch-{operations}"));
            fixtures::operator(&self.shell, &project, Resource::WithPodTemplate, 1)?;
            fixtures::patch(&self.shell, &project, operations)?;
            self.accept(&project)?;
            Ok(self.check(&project, ""))
        };
        tenfold("A check with a patch of 700 operations, beside 70", [check(70)?, check(700)?])
    }

    fn many_fields(&self) -> Result<Vec<Figure>> {
        let round_trip = |fields: usize| -> Result<Command> {
            let project = self.folder.join(format!("fields-{fields}"));
            fixtures::operator(&self.shell, &project, Resource::Database, 1)?;
            fixtures::add_required_fields(&self.shell, &project, fields)?;
            Ok(self.check(&project, "round-trip"))
        };
        tenfold(
            "`round-trip` with 500 required fields, beside 50",
            [round_trip(50)?, round_trip(500)?],
        )
    }

    fn accept(&self, project: &Path) -> Result<()> {
        ensure!(
            self.check(project, "--accept").output()?.status.success(),
            "{} fails its check",
            project.display()
        );
        Ok(())
    }

    fn check(&self, folder: &Path, arguments: &str) -> Command {
        self.command(folder, &self.checker.to_string_lossy(), &format!("{arguments} --quiet"))
    }

    fn command(&self, folder: &Path, program: &str, arguments: &str) -> Command {
        let mut command = Command::from(self.shell.cmd(program).args(arguments.split_whitespace()));
        command.current_dir(folder);
        // Build scripts watch what `cargo run` says about this xtask, so passing it on would
        // rebuild dependencies.
        let inherited = env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned());
        for name in inherited
            .filter(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
        {
            command.env_remove(name);
        }
        command
    }
}
