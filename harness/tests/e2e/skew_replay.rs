//! Each witness of `skew`, stored on a real API server under one release's CRD, and listed by the other's operator.

use serde_json::{Value, json};
use test_apiserver::{ApiServer, CRDS};

use crate::{
    project::{NEW, Project, Run},
    skew::{CORPUS, of_skew, own_cases, released},
};

/// `operator RELEASE MODULE` prints the CRD, and with a file, each object of that list.
const OPERATOR: &str = r#"
fn run<T: kube::CustomResourceExt + std::fmt::Debug + kube::Resource + Clone + serde::de::DeserializeOwned>() {
    let Some(file) = std::env::args().nth(3) else { return print!("{}", serde_json::json!(T::crd())) };
    match serde_json::from_str::<kube::core::ObjectList<T>>(&std::fs::read_to_string(file).unwrap()) {
        Ok(list) => list.into_iter().for_each(|mut object| { *object.meta_mut() = Default::default(); println!("{object:?}") }),
        Err(error) => eprint!("{error}"),
    }
}
mod old;
mod new;
fn main() {
    match [1, 2].map(|at| std::env::args().nth(at).unwrap()).each_ref().map(String::as_str) { ARMS _ => unreachable!() }
}
"#;

struct Stage {
    project: Project,
    server: ApiServer,
}

impl Stage {
    fn new(name: &str, [old, new]: [&str; 2]) -> Self {
        let project = Project::package_to_rebuild(name, NEW, "");
        let modules = old.split("pub mod ").skip(1).map(|rest| rest.split(' ').next().unwrap());
        let arms = modules.flat_map(|module| {
            ["old", "new"]
                .map(|side| format!("[{side:?}, {module:?}] => run::<{side}::{module}::Widget>(),"))
        });
        project.write(
            &format!("src/bin/{name}/main.rs"),
            &OPERATOR.replace("ARMS", &String::from_iter(arms)),
        );
        project
            .write(&format!("src/bin/{name}/old.rs"), old)
            .write(&format!("src/bin/{name}/new.rs"), new);
        project.cargo("build").passes();
        std::fs::copy(
            project.target_folder().join("debug").join(name),
            project.root.join("operator"),
        )
        .unwrap();
        Self { project, server: ApiServer::start() }
    }

    fn operator(&self, arguments: &str) -> Run {
        Run::of(
            &mut self
                .project
                .command(self.project.root.join("operator").to_str().unwrap(), arguments),
        )
    }

    /// Applies the release's CRD. A field with the release's name shows when the server goes by it.
    fn install(&self, release: &str, module: &str) {
        let mut crd = self.operator(&format!("{release} {module}")).passes().report();
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"][release] =
            json!({ "type": "boolean" });
        self.server.apply(&format!("{CRDS}/widgets.{module}.example.com"), &crd).unwrap();
        let probe = json!({ "apiVersion": format!("{module}.example.com/v1"), "kind": "Widget", "metadata": { "name": "probe" }, release: 1 });
        self.server.wait_until("the CRD is in force", || {
            let answer =
                self.server.send("POST", &format!("{}?dryRun=All", widgets(module)), &probe);
            answer.is_err_and(|refusal| refusal.contains("boolean"))
        });
    }

    fn store(&self, module: &str, name: &str, object: &Value) {
        let mut object = object.clone();
        object["metadata"]["name"] = name.into();
        let mut created = self
            .server
            .send("POST", &widgets(module), &object)
            .unwrap_or_else(|refusal| panic!("{object}: {refusal}"));
        if !object["status"].is_null() {
            created["status"] = object["status"].clone();
            self.server
                .send("PUT", &format!("{}/{name}/status", widgets(module)), &created)
                .unwrap();
        }
    }

    /// What the release's operator makes of each object, or `None` if its list fails.
    fn list(&self, release: &str, module: &str) -> Option<Vec<String>> {
        self.project.write("list.json", &self.server.get(&widgets(module)).unwrap().to_string());
        let run = self.operator(&format!("{release} {module} list.json"));
        run.stderr.is_empty().then(|| run.stdout.lines().map(String::from).collect())
    }

    fn replay(&self, finding: &Value) {
        let (rule, witness) = (finding["rule"].as_str().unwrap(), &finding["witness"]);
        let module = finding["crd"].as_str().unwrap().split('.').nth(1).unwrap();
        let [source, target] =
            if rule.starts_with("upgrade-") { ["old", "new"] } else { ["new", "old"] };
        self.install(source, module);
        self.server.send("DELETE", &widgets(module), &json!({})).unwrap();
        self.store(module, "witness", witness);
        assert!(self.list(source, module).is_some(), "{finding:#}");
        if rule != "upgrade-changes-meaning" {
            self.install(target, module);
            return assert_eq!(self.list(target, module), None, "{finding:#}");
        }
        self.store(module, "twin", &twin(finding));
        let are_alike =
            |release| self.list(release, module).map(|objects| objects[0] == objects[1]);
        let before = are_alike(source).unwrap_or(false);
        self.install(target, module);
        assert_ne!(are_alike(target), Some(before), "{finding:#}");
    }
}

fn widgets(module: &str) -> String {
    format!("/apis/{module}.example.com/v1/namespaces/default/widgets")
}

/// The object that only one of the operators takes for the same as the witness, by the finding's message.
fn twin(finding: &Value) -> Value {
    let quoted = Vec::from_iter(finding["message"].as_str().unwrap().split('`').skip(3).step_by(2));
    let mut object = finding["witness"].clone();
    let path = finding["path"].as_str().unwrap().replace("[*]", ".*");
    let (holder, last) = path.rsplit_once('.').unwrap();
    let holder = holder.split('.').fold(&mut object, |value, step| match (value, step) {
        (Value::Array(items), _) => &mut items[0],
        (Value::Object(map), "*") => map.values_mut().next().unwrap(),
        (value, name) => &mut value[name],
    });
    let fields = holder.as_object_mut().unwrap();
    let other = if fields.contains_key(last) { quoted.get(1) } else { quoted.first() };
    match other {
        Some(value) => _ = fields.insert(last.to_owned(), value.parse().unwrap()),
        None => fields.retain(|name, _| name != last && last != "*"),
    }
    object
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS"]
fn each_witness_of_the_corpus_does_what_is_said_and_the_notes_lead_back() {
    let project = released("skew-replay", CORPUS);
    let (findings, stage) =
        (of_skew(&project.json("--release").fails()), Stage::new("skew-stage", CORPUS));
    assert_eq!(findings.len(), 7);
    findings.iter().for_each(|finding| stage.replay(finding));

    // The old CRDs are back, with the objects that stop the old operator.
    let notes = project.check("--release --format notes").stdout;
    let commands = Vec::from_iter(notes.lines().filter(|line| line.starts_with("kubectl edit")));
    assert_eq!(commands.len(), 3);
    for command in commands {
        let mut sh = stage.project.command("sh", "-ec");
        stage.server.connect(sh.arg(command.replace("NAME", "witness")));
        let editor = "sed -i.old -e s/Draining/Ready/ -e s/Turbine/Steam/ -e 's/^status: {}/status: {ready: 0}/'";
        let path = crate::project::path_with(std::env::var_os("KUBEBUILDER_ASSETS").unwrap());
        Run::of(sh.env("KUBE_EDITOR", editor).env("PATH", path)).passes();
        assert!(stage.list("old", command.split('.').nth(1).unwrap()).is_some(), "{command}");
    }
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS"]
fn each_witness_of_the_other_changes_does_what_is_said() {
    let ([old, new], expected) = own_cases();
    let findings = of_skew(&released("skew-own-replay", [&old, &new]).json("--release").fails());
    assert_eq!(findings.len(), expected.len());
    let stage = Stage::new("skew-own-stage", [&old, &new]);
    findings.iter().filter(|own| own["gap"].is_null()).for_each(|finding| stage.replay(finding));
}
