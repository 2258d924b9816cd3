//! Speed as ratios within one run. docs/benchmark.md has the method and the figures.

mod fixtures;
mod measure;

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, ensure};
use fixtures::Resource;
use measure::{Cost, side_by_side};
use xshell::{Shell, cmd};

#[derive(clap::Args)]
pub struct Args {
    /// The folder with `prometheus/{old,new}.yaml.gz`; see docs/testing.md
    #[arg(long, env = "CRD_CHECK_REAL_PAIRS", default_value = "../shared/corpus/real")]
    real_pairs: PathBuf,
}

/// One line of the table.
struct Figure {
    work: String,
    ours: f64,
    beside: f64,
    unit: &'static str,
    /// For the ratio of the two.
    limit: f64,
}

pub fn run(args: &Args) -> Result<()> {
    let shell = crate::shell_for("bench")?;
    let folder = shell.create_dir(crate::repository().join("target/bench-fixtures"))?;
    let bench = Bench { checker: crate::build_checker("release")?, folder, shell };
    let pair = std::path::absolute(args.real_pairs.join("prometheus"))?;
    let groups = [
        bench.beside_crdgen()?,
        bench.round_trip()?,
        bench.diff(&pair)?,
        bench.many_crds()?,
        bench.many_objects()?,
    ];

    println!("\n| Work | Ours | Beside | Ratio | Limit |\n|---|---|---|---|---|");
    for Figure { work, ours, beside, unit, limit } in groups.iter().flatten() {
        println!(
            "| {work} | {ours:.0} {unit} | {beside:.0} {unit} | {:.2} | {limit} |",
            ours / beside
        );
    }
    let missed: Vec<_> = groups
        .iter()
        .flatten()
        .filter(|it| it.ours > it.beside * it.limit)
        .map(|it| it.work.as_str())
        .collect();
    ensure!(missed.is_empty(), "over the limit: {}", missed.join("; "));
    Ok(())
}

struct Bench {
    shell: Shell,
    checker: PathBuf,
    folder: PathBuf,
}

impl Bench {
    fn beside_crdgen(&self) -> Result<Vec<Figure>> {
        const XTASK_ALLOWANCE_MS: f64 = 200.0;
        let project = self.folder.join("operator");
        fixtures::operator(&self.shell, &project, Resource::Database, 2)?;
        fixtures::add_xtask(&self.shell, &project)?;
        self.accept(&project)?;
        let commands = || {
            [
                self.check(&project, ""),
                self.command(&project, "cargo", "run --quiet --bin crdgen"),
                self.command(&project, "cargo", "xtask crd-check --quiet"),
            ]
        };
        let [idle, crdgen_idle, xtask_idle] = side_by_side(commands(), || Ok(()))?;
        let [edited, crdgen_edited, xtask_edited] =
            side_by_side(commands(), || fixtures::edit(&self.shell, &project, Resource::Database))?;
        let allowed = |installed: Cost| installed.ms + crdgen_idle.ms + XTASK_ALLOWANCE_MS;
        Ok(vec![
            time("Check, nothing changed, beside crdgen", idle.ms, crdgen_idle.ms, 1.5),
            time("Check after an edit, beside crdgen", edited.ms, crdgen_edited.ms, 1.0),
            time(
                "Through xtask, nothing changed, beside its allowance",
                xtask_idle.ms,
                allowed(idle),
                1.0,
            ),
            time(
                "Through xtask after an edit, beside its allowance",
                xtask_edited.ms,
                allowed(edited),
                1.0,
            ),
        ])
    }

    /// Two copies of one operator, since the setting is in a file.
    fn round_trip(&self) -> Result<Vec<Figure>> {
        let mut figures = Vec::new();
        for (name, resource) in [("plain", Resource::Database), ("pods", Resource::WithPodTemplate)]
        {
            let [on, off] = ["on", "off"].map(|state| self.folder.join(format!("{name}-{state}")));
            self.shell.write_file(on.join("crd-check.toml"), "round-trip = true\n")?;
            for project in [&on, &off] {
                fixtures::operator(&self.shell, project, resource, 2)?;
                self.accept(project)?;
            }
            let commands = || [self.check(&on, ""), self.check(&off, "")];
            let idle = side_by_side(commands(), || Ok(()))?;
            let edit = |project| fixtures::edit(&self.shell, project, resource);
            let edited = side_by_side(commands(), || edit(&on).and(edit(&off)))?;
            let with =
                if resource == Resource::Database { "" } else { ", with a `PodTemplateSpec`" };
            for (when, [on, off]) in [("nothing changed", idle), ("after an edit", edited)] {
                let work = format!("`round-trip` on, beside off, {when}{with}");
                figures.push(time(&work, on.ms, off.ms, 1.5));
            }
        }
        Ok(figures)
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
        let [ours, pyyaml] =
            side_by_side([self.check(folder, "diff old.yaml new.yaml"), load], || Ok(()))?;
        Ok(vec![
            time(
                "`diff` of the Prometheus pair, beside PyYAML loading it",
                ours.ms,
                pyyaml.ms,
                0.2,
            ),
            memory("Its peak memory, beside 40 MB", ours.megabytes, 40.0, 1.0),
        ])
    }

    fn many_crds(&self) -> Result<Vec<Figure>> {
        let [few, many] = [20, 200].map(|crds| (crds, self.folder.join(format!("crds-{crds}"))));
        for (crds, project) in [&few, &many] {
            fixtures::operator(&self.shell, project, Resource::Database, *crds)?;
            self.accept(project)?;
        }
        let [few, many] =
            side_by_side([self.check(&few.1, ""), self.check(&many.1, "")], || Ok(()))?;
        Ok(vec![
            time("200 CRDs, beside 20", many.ms, few.ms, 10.0),
            memory("Their peak memory", many.megabytes, few.megabytes, 10.0),
        ])
    }

    fn many_objects(&self) -> Result<Vec<Figure>> {
        let folder = self.folder.join("impact");
        fixtures::removal(&self.shell, &folder)?;
        let impact = |objects: usize| -> Result<Command> {
            self.shell
                .write_file(folder.join(format!("{objects}.yaml")), fixtures::objects(objects))?;
            Ok(self.check(&folder, &format!("impact old.yaml new.yaml --objects {objects}.yaml")))
        };
        let [few, many] = side_by_side([impact(10_000)?, impact(100_000)?], || Ok(()))?;
        Ok(vec![
            time("`impact` on 10,000 objects, beside 2 s", few.ms, 2_000.0, 1.0),
            time("`impact` on 100,000 objects, beside 10,000", many.ms, few.ms, 12.0),
        ])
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
        // Build scripts watch what `cargo run` says about this xtask, so passing it on would rebuild dependencies.
        let inherited = env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned());
        for name in inherited
            .filter(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
        {
            command.env_remove(name);
        }
        command
    }
}

fn time(work: &str, ours: f64, beside: f64, limit: f64) -> Figure {
    Figure { work: work.to_owned(), ours, beside, unit: "ms", limit }
}

fn memory(work: &str, ours: f64, beside: f64, limit: f64) -> Figure {
    Figure { work: work.to_owned(), ours, beside, unit: "MB", limit }
}
