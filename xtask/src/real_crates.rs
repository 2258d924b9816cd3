//! Operators that we did not write, taken from the registry into a temporary folder.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::Value;
use xshell::{Shell, TempDir, cmd};

#[derive(clap::Args)]
pub struct Args {
    /// Only these. The default is all
    crates: Vec<Crate>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Crate {
    CloudflareDnsOperator,
    GatewayApi,
    K8sCrdsHelmController,
}

pub fn run(args: &Args) -> Result<()> {
    let shell = crate::shell_for("real-crates")?;
    let trial =
        Trial { checker: crate::build_checker("dev")?, folder: shell.create_temp_dir()?, shell };
    for name in if args.crates.is_empty() { Crate::value_variants() } else { &args.crates } {
        match name {
            Crate::CloudflareDnsOperator => cloudflare_dns_operator(&trial)?,
            Crate::GatewayApi => gateway_api(&trial)?,
            Crate::K8sCrdsHelmController => helm_controller(&trial)?,
        }
    }
    Ok(())
}

/// Its CRD is in a private module of a binary.
fn cloudflare_dns_operator(trial: &Trial) -> Result<()> {
    let Trial { shell, checker, .. } = trial;
    let earlier = trial.enter("cloudflare-dns-operator", "0.1.3")?.join("rendered.yaml");
    shell.write_file(&earlier, cmd!(shell, "{checker} render --quiet").read()?)?;
    expect(
        "differences from its crds.yaml",
        trial.findings("diff crds.yaml rendered.yaml", |_| true)?,
        0,
    )?;
    expect("workaround findings", trial.findings("workarounds", |_| true)?, 0)?;

    trial.enter("cloudflare-dns-operator", "0.1.11")?;
    shell.copy_file(earlier, "0.1.3.yaml")?;
    expect(
        "errors against 0.1.3",
        trial
            .findings("--accept --against 0.1.3.yaml", |finding| finding["severity"] == "error")?,
        0,
    )
}

/// It leaves k8s-openapi's version to its users, and one feature defines CRDs twice.
fn gateway_api(trial: &Trial) -> Result<()> {
    trial.enter("gateway-api", "0.22.0")?;
    expect("CRDs", trial.crds("list")?, 8)?;
    let is_duplicate = |finding: &Value| finding["rule"] == "duplicate-version";
    expect(
        "duplicates with `experimental`",
        trial.findings("list --features experimental", is_duplicate)?,
        7,
    )
}

/// It has schemas only under a feature.
fn helm_controller(trial: &Trial) -> Result<()> {
    trial.enter("k8s-crds-helm-controller", "0.16.13")?;
    expect("CRDs", trial.crds("list --features schemars")?, 2)
}

fn expect(what: &str, found: usize, expected: usize) -> Result<()> {
    println!("  {what}: {found}");
    ensure!(found == expected, "expected {expected} {what}, and found {found}");
    Ok(())
}

struct Trial {
    shell: Shell,
    checker: PathBuf,
    folder: TempDir,
}

impl Trial {
    /// Copies a published crate, and makes the copy the current folder.
    fn enter(&self, name: &str, version: &str) -> Result<PathBuf> {
        let Self { shell, folder, .. } = self;
        println!("{name} {version}");
        shell.change_dir(folder.path());
        let copy = crate::registry::unpack(shell, name, version, folder.path())?;
        shell.change_dir(&copy);
        Ok(copy)
    }

    fn crds(&self, arguments: &str) -> Result<usize> {
        Ok(self.list("crds", arguments)?.len())
    }

    fn findings(&self, arguments: &str, counts: impl Fn(&Value) -> bool) -> Result<usize> {
        Ok(self.list("findings", arguments)?.into_iter().filter(counts).count())
    }

    fn list(&self, key: &str, arguments: &str) -> Result<Vec<Value>> {
        let (checker, words) = (&self.checker, arguments.split(' '));
        let json = cmd!(self.shell, "{checker} {words...} --quiet --format json")
            .ignore_status()
            .read()?;
        let report: Value = serde_json::from_str(&json)
            .with_context(|| format!("`{arguments}` could not check"))?;
        report[key].as_array().cloned().with_context(|| format!("the report has no `{key}`"))
    }
}
