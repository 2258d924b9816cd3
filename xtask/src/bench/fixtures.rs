//! What the benchmark runs on, made from the examples.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

const RESOURCE: &str = include_str!("../../../examples/database/src/cluster.rs");
const SAMPLE: &str = include_str!("../../../examples/database/sample.yaml");
const SNAPSHOT: &str = include_str!("../../../snapshots/databaseclusters.db.example.com.snap");

/// The dependencies of a running operator, not of a bare API crate.
const MANIFEST: &str = r#"[package]
name = "NAME"
edition = "2024"

[dependencies]
k8s-openapi = { version = "0.24", features = ["latest", "schemars"] }
kube = { version = "0.99", features = ["derive", "runtime"] }
schemars = "0.8"
serde = { version = "1", features = ["derive"] }
serde_json = "1"
serde_yaml = "0.9"

[workspace]
"#;

#[derive(Clone, Copy)]
pub enum Resource {
    Database,
    WithPodTemplate,
}

impl Resource {
    /// With these lines added to its spec.
    fn source(self, fields: &str) -> String {
        const ANCHOR: &str = "    pub storage: Quantity,\n";
        let template = match self {
            Self::Database => "",
            Self::WithPodTemplate => {
                "pub pods: Option<k8s_openapi::api::core::v1::PodTemplateSpec>,\n"
            }
        };
        RESOURCE.replace(ANCHOR, &format!("{ANCHOR}{template}{fields}"))
    }
}

/// A package with a library of this many CRDs, and a crdgen that prints them.
pub fn operator(shell: &Shell, folder: &Path, resource: Resource, crds: usize) -> Result<()> {
    let (mut library, mut crdgen) = (String::new(), String::new());
    let name = folder.file_name().unwrap_or_default().to_string_lossy().replace('-', "_");
    for index in 0..crds {
        write_resource(shell, folder, index, &resource.source(""))?;
        library += &format!("pub mod api{index};\n");
        crdgen += &format!("print::<{name}::api{index}::DatabaseCluster>();\n");
    }
    crdgen = format!(
        "fn main() {{ {crdgen} }}\n\
         fn print<T: kube::CustomResourceExt>() {{ println!(\"---\\n{{}}\", serde_yaml::to_string(&T::crd()).unwrap()) }}"
    );
    shell.write_file(folder.join("Cargo.toml"), MANIFEST.replace("NAME", &name))?;
    shell.write_file(folder.join("src/lib.rs"), library)?;
    shell.write_file(folder.join("src/bin/crdgen.rs"), crdgen)?;
    shell.copy_file(crate::repository().join("Cargo.lock"), folder)?;
    update_lockfile(shell, folder)
}

/// Embeds crd-check as the README says to.
pub fn add_xtask(shell: &Shell, folder: &Path) -> Result<()> {
    const MAIN: &str = "#[derive(clap::Parser)] enum Task { CrdCheck(crd_harness::Args) }\n\
        fn main() -> std::process::ExitCode { let Task::CrdCheck(args) = clap::Parser::parse(); crd_harness::run(args) }";
    let manifest = format!(
        "[package]\nname = \"xtask\"\nedition = \"2024\"\n[dependencies]\n\
         clap = {{ version = \"4\", features = [\"derive\"] }}\ncrd-harness = {{ path = {:?} }}\n",
        crate::repository().join("harness")
    );
    let root = folder.join("Cargo.toml");
    shell.write_file(&root, shell.read_file(&root)? + "members = [\"xtask\"]\n")?;
    shell.write_file(folder.join("xtask/Cargo.toml"), manifest)?;
    shell.write_file(folder.join("xtask/src/main.rs"), MAIN)?;
    update_lockfile(shell, folder)
}

fn update_lockfile(shell: &Shell, folder: &Path) -> Result<()> {
    Ok(cmd!(shell, "cargo update --workspace --quiet --manifest-path {folder}/Cargo.toml")
        .quiet()
        .run()?)
}

/// Gives one type a field that it has never had.
pub fn edit(shell: &Shell, folder: &Path, resource: Resource) -> Result<()> {
    let now = std::time::UNIX_EPOCH.elapsed()?.as_millis();
    write_resource(
        shell,
        folder,
        0,
        &resource.source(&format!("pub added{now}: Option<String>,\n")),
    )
}

/// Gives the first type this many strings, in structs of ten.
pub fn add_required_fields(shell: &Shell, folder: &Path, count: usize) -> Result<()> {
    let fields = |count: usize, of_type: &str| {
        (0..count).map(|index| format!("pub f{index}: {of_type},\n")).collect::<String>()
    };
    let ten = format!(
        "#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]\npub struct Ten {{ {} }}",
        fields(10, "String")
    );
    write_resource(
        shell,
        folder,
        0,
        &(Resource::Database.source(&fields(count / 10, "Ten")) + &ten),
    )
}

/// A JSON Patch whose operations each add a field.
pub fn patch(shell: &Shell, folder: &Path, operations: usize) -> Result<()> {
    const FIELDS: &str = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties";
    let operation =
        |index| format!("- {{op: add, path: {FIELDS}/f{index}, value: {{type: string}}}}\n");
    shell.write_file(
        folder.join("patch.yaml"),
        (0..operations).map(operation).collect::<String>(),
    )?;
    Ok(shell.write_file(folder.join("crd-check.toml"), "[[patch]]\nfile = 'patch.yaml'\n")?)
}

/// The node-set example by itself, with this entry under `[conversion]`.
pub fn node_set(shell: &Shell, folder: &Path, conversion: &str) -> Result<()> {
    let example = crate::repository().join("examples/node-set");
    for file in shell.read_dir(example.join("src"))? {
        shell.copy_file(file, shell.create_dir(folder.join("src"))?)?;
    }
    let workspace =
        "\n[workspace.package]\nedition = '2024'\nlicense = 'Apache-2.0'\n[workspace.lints]\n";
    shell.write_file(
        folder.join("Cargo.toml"),
        shell.read_file(example.join("Cargo.toml"))? + workspace,
    )?;
    let settings = format!("[conversion]\n'nodesets.infra.example.com' = {conversion}\n");
    shell.write_file(folder.join("crd-check.toml"), settings)?;
    shell.copy_file(crate::repository().join("Cargo.lock"), folder)?;
    update_lockfile(shell, folder)
}

/// Two versions with this many fields. Their conversion adds a byte to the file that is returned.
pub fn counting_conversion(shell: &Shell, folder: &Path, fields: usize) -> Result<PathBuf> {
    const CONVERT: &str = r#"pub fn convert(mut object: serde_json::Value, to: &str) -> serde_json::Value {
        std::io::Write::write_all(&mut std::fs::File::options().append(true).open("tally").unwrap(), b".").unwrap();
        object["apiVersion"] = to.into();
        object
    }"#;
    node_set(shell, folder, "{ function = 'node_set_operator::convert' }")?;
    let fields: String =
        (0..fields).map(|index| format!("pub f{index}: Option<String>,")).collect();
    let version = |name: &str| {
        format!(
            "pub mod {name} {{ #[derive(kube::CustomResource, Clone, Debug, serde::Deserialize, serde::Serialize, schemars::JsonSchema)] \
             #[kube(group = \"infra.example.com\", version = \"{name}\", kind = \"NodeSet\")] pub struct NodeSetSpec {{ {fields} }} }}\n"
        )
    };
    shell.write_file(folder.join("src/lib.rs"), version("v1") + &version("v2") + CONVERT)?;
    shell.write_file(folder.join("tally"), "")?;
    Ok(folder.join("tally"))
}

/// A large operator that we did not write, with its own crdgen.
pub fn pgroles(shell: &Shell, folder: &Path) -> Result<PathBuf> {
    let project = crate::registry::unpack(shell, "pgroles-operator", "0.15.0", folder)?;
    let manifest = project.join("Cargo.toml");
    shell.write_file(&manifest, shell.read_file(&manifest)? + "\n[workspace]\n")?;
    Ok(project)
}

/// Gives a field of pgroles a bound that it has never had.
/// A new field would break its struct literals.
pub fn edit_pgroles(shell: &Shell, project: &Path, original: &str) -> Result<()> {
    const ANCHOR: &str = "    pub interval: String,\n";
    let now = std::time::UNIX_EPOCH.elapsed()?.as_millis() % 1_000_000_000;
    let edited =
        original.replacen(ANCHOR, &format!("    #[schemars(length(max = {now}))]\n{ANCHOR}"), 1);
    ensure!(edited != original, "pgroles has no `{ANCHOR}` to edit");
    Ok(shell.write_file(project.join("src/crd.rs"), edited)?)
}

/// Each has a module and a group of its own.
fn write_resource(shell: &Shell, folder: &Path, index: usize, source: &str) -> Result<()> {
    let source = source.replace("db.example.com", &format!("db{index}.example.com"));
    Ok(shell.write_file(folder.join(format!("src/api{index}.rs")), source)?)
}

/// `old.yaml` and `new.yaml`, between which `spec.config.affinity` is renamed.
pub fn removal(shell: &Shell, folder: &Path) -> Result<()> {
    shell.write_file(folder.join("old.yaml"), SNAPSHOT)?;
    Ok(shell.write_file(folder.join("new.yaml"), SNAPSHOT.replace("affinity:", "placement:"))?)
}

/// Copies of the sample, each of which loses a value.
pub fn objects(count: usize) -> String {
    let cluster = SAMPLE.split("---\n").next().unwrap_or_default();
    (0..count)
        .map(|index| cluster.replace("name: ", &format!("name: n{index}-")) + "---\n")
        .collect()
}
