//! What it costs `--release` to run the last release's serde against today's.

use std::{fs::File, path::Path, process::Command, time::SystemTime};

use anyhow::{Context, Result};
use xshell::cmd;

use super::{
    Bench,
    fixtures::{self, Resource},
    measure::{self, side_by_side},
    table::{Figure, time},
};

impl Bench {
    /// Each operator has a twin, whose members are built from clean.
    pub(super) fn release(&self) -> Result<Vec<Figure>> {
        let Self { shell, folder, .. } = self;
        let small = ["released", "released-twin"].map(|name| folder.join(name));
        for project in &small {
            shell.remove_path(project)?;
            fixtures::operator(shell, project, Resource::Database, 2)?;
        }
        let edit = || fixtures::edit(shell, &small[0], Resource::Database);
        let mut figures = self.release_of("Small operator", &small, edit, |command| command)?;

        let unpack = |name: &str| fixtures::pgroles(shell, &shell.create_dir(folder.join(name))?);
        let large = [unpack("released-large")?, unpack("released-large-twin")?];
        let source = shell.read_file(large[0].join("src/crd.rs"))?;
        let edit = || fixtures::edit_pgroles(shell, &large[0], &source);
        figures.extend(self.release_of("pgroles", &large, edit, super::with_its_own_profile)?);
        Ok(figures)
    }

    fn release_of(
        &self,
        operator: &str,
        [project, twin]: &[impl AsRef<Path>; 2],
        edit: impl Fn() -> Result<()>,
        with_profile: fn(Command) -> Command,
    ) -> Result<Vec<Figure>> {
        let (shell, project, twin) = (&self.shell, project.as_ref(), twin.as_ref());
        let check = |arguments: &str| with_profile(self.check(project, arguments));
        let git = |arguments: &str| {
            let identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"];
            let arguments = arguments.split(' ');
            cmd!(shell, "git -C {project} {identity...} {arguments...}")
                .quiet()
                .ignore_stdout()
                .run()
        };
        let commit = || ["add --all", "commit --message=change"].into_iter().try_for_each(git);
        git("init --initial-branch=main")?;
        measure::once(&mut check("--accept"))?;
        commit()?;
        git("tag v1.0.0")?;
        git("checkout-index --all --prefix=../released-files/ --force")?;
        edit()?;
        measure::once(&mut check("--accept"))?;
        commit()?;

        // Files have no serde, so this is the same comparison without the trial.
        let without = || check("--against ../released-files/snapshots");
        let [again, before] = side_by_side(&mut [check("--release"), without()], || Ok(()))?;

        let target = shell
            .var("CARGO_TARGET_DIR")
            .map(std::path::PathBuf::from)
            .context("no target folder")?;
        let forget_the_builds = || {
            shell.remove_path(target.join("crd-check/commits"))?;
            shell.remove_path(target.join("debug/incremental"))?;
            Ok(File::open(twin.join("src/lib.rs"))?.set_modified(SystemTime::now())?)
        };
        let build = with_profile(self.command(twin, "cargo", "build --quiet"));
        let [first, plain, clean] =
            side_by_side(&mut [check("--release"), without(), build], forget_the_builds)?;
        Ok(vec![
            time(
                &format!(
                    "{operator}: what a first `--release` adds, beside a clean build of its members"
                ),
                first - plain,
                clean,
                1.0,
            ),
            time(
                &format!("{operator}: a second `--release`, beside one without the old serde"),
                again,
                before,
                2.0,
            ),
        ])
    }
}
