//! What needs `kubectl`: reading a cluster, and applying what we write.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use insta::assert_snapshot;
use serde_json::json;
use test_apiserver::{ApiServer, CRDS};

use crate::{
    crd_files::a_break,
    project::{DERIVE, NEW, Project, Run, repository, resource},
};

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS"]
fn impact_reads_every_page_of_a_cluster() {
    let (server, project) = (ApiServer::start(), a_break("cluster"));
    Run::of(server.connect(&mut project.command("kubectl", "apply -f old.yaml"))).passes();
    server.wait_until("widgets are served", || server.get("/apis/example.com/v1/widgets").is_ok());
    for index in 0..620 {
        let namespace = if index < 600 { "default" } else { "kube-public" };
        let spec = if index % 200 == 19 { json!({ "vlan": "7" }) } else { json!({ "size": 1 }) };
        let metadata = json!({ "name": format!("w{index:03}") });
        let object = json!({ "apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata, "spec": spec });
        server
            .send("POST", &format!("/apis/example.com/v1/namespaces/{namespace}/widgets"), &object)
            .unwrap();
    }
    let impact = |more: &str| {
        Run::of(server.connect(&mut project.checker(&format!("impact new.yaml --cluster {more}"))))
    };
    let before = server.get("/apis/example.com/v1/widgets").unwrap();
    let run = impact("").fails();
    assert_snapshot!(run.stdout, @"
    default/w019 (widgets.example.com)
      error[value-lost]: `spec.vlan`: the value is lost
    default/w219 (widgets.example.com)
      error[value-lost]: `spec.vlan`: the value is lost
    default/w419 (widgets.example.com)
      error[value-lost]: `spec.vlan`: the value is lost
    kube-public/w619 (widgets.example.com)
      error[value-lost]: `spec.vlan`: the value is lost

    4 of 620 objects lose `spec.vlan`
    4 of 620 objects harmed
    ");
    assert!(run.stderr.contains("the context `fixture` (https://127.0.0.1:"));
    assert!(
        impact("--context fixture --namespace kube-public")
            .fails()
            .stdout
            .contains("1 of 20 objects")
    );
    let defaults = "[{name: output, default: yaml}, {name: show-labels, default: 'true'}]";
    let kuberc = "apiVersion: kubectl.config.k8s.io/v1beta1\nkind: Preference\ndefaults:";
    project.write("kuberc", &format!("{kuberc} [{{command: get, options: {defaults}}}]"));
    let mut with_kuberc = project.checker("impact new.yaml --cluster");
    assert_eq!(
        Run::of(server.connect(&mut with_kuberc).env("KUBERC", "kuberc")).fails().stdout,
        run.stdout
    );
    assert!(impact("--context elsewhere").cannot_check().contains("elsewhere"));
    assert_eq!(server.get("/apis/example.com/v1/widgets").unwrap()["items"], before["items"]);
}

/// `.ci/run` runs it with kubectl 1.29 and 1.34, which differ in what `--raw` does with the path.
#[test]
#[ignore = "needs KUBEBUILDER_ASSETS"]
fn impact_reads_the_cluster_behind_a_gateway() {
    let (server, project) = (ApiServer::start(), a_break("gateway"));
    Run::of(server.connect(&mut project.command("kubectl", "apply -f old.yaml"))).passes();
    server.wait_until("widgets are served", || server.get("/apis/example.com/v1/widgets").is_ok());
    let object = json!({ "apiVersion": "example.com/v1", "kind": "Widget", "metadata": { "name": "a" }, "spec": { "vlan": "7" } });
    server.send("POST", "/apis/example.com/v1/namespaces/default/widgets", &object).unwrap();

    let mut proxy = project.command("kubectl", "proxy --port=0 --api-prefix=/clusters/one/");
    let mut proxy = server.connect(&mut proxy).stdout(Stdio::piped()).spawn().unwrap();
    let greeting = BufReader::new(proxy.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let url = format!("http://{}/clusters/one", greeting.rsplit(' ').next().unwrap());
    let kubeconfig = json!({
        "clusters": [{ "name": "one", "cluster": { "server": url } }],
        "contexts": [{ "name": "one", "context": { "cluster": "one" } }],
        "current-context": "one",
    });
    project.write("kubeconfig", &kubeconfig.to_string());
    let mut impact = project.checker("impact new.yaml --cluster");
    let run = Run::of(server.connect(&mut impact).env("KUBECONFIG", "kubeconfig"));
    proxy.kill().and_then(|()| proxy.wait()).unwrap();
    assert!(run.fails().stdout.contains("1 of 1 object harmed"));
}

#[test]
#[cfg(unix)]
fn behind_a_gateway_the_release_of_kubectl_decides_the_path() {
    let project = a_break("kubectl-releases");
    let impact = |release: &str, path: &str| {
        let script = format!(
            r#"case "$*" in
  config*) echo '{{"clusters": [{{"cluster": {{"server": "https://example.com/k8s/one/"}}}}]}}' ;;
  version*) echo '{{"clientVersion": {{"gitVersion": "{release}"}}}}' ;;
  *"--raw {path}/apis/"*) echo '{{"items": [{{"apiVersion": "example.com/v1", "kind": "Widget", "spec": {{"vlan": "7"}}}}]}}' ;;
  *) echo "Error from server (Forbidden): no" >&2; exit 1 ;;
esac"#
        );
        let mut impact =
            project.write_script("kubectl", &script).checker("impact old.yaml new.yaml --cluster");
        Run::of(impact.env("PATH", &project.root))
    };
    impact("v1.33.4+k3s1", "/k8s/one").fails();
    impact("v1.34.0-gke.1", "").fails();
    assert!(
        impact("4.16.0", "").cannot_check().contains("cannot tell which cluster kubectl `4.16.0`")
    );
}

#[test]
#[cfg(unix)]
fn a_kubectl_that_is_missing_or_fails_midway_is_no_verdict() {
    let project = a_break("failing-kubectl");
    let impact = || {
        Run::of(project.checker("impact old.yaml new.yaml --cluster").env("PATH", &project.root))
    };
    assert_snapshot!(impact().cannot_check(), @"
    error: could not run `kubectl`: No such file or directory (os error 2)
    help: install it, and put it on PATH
    ");

    let installed = serde_yaml::from_str::<serde_json::Value>(&project.read("old.yaml")).unwrap();
    let script = format!(
        r#"case "$*" in
  *continue=*) echo "the token has expired" >&2; exit 1 ;;
  *--raw*) echo '{{"items": [{{"apiVersion": "example.com/v1", "kind": "Widget"}}], "metadata": {{"continue": "a"}}}}' ;;
  *customresourcedefinitions*) echo '{installed}' ;;
esac"#
    );
    project.write_script("kubectl", &script);
    assert_snapshot!(impact().cannot_check(), @"
    error: `kubectl` failed (exit status: 1):
    the token has expired
    help: check that `kubectl get crd` works with this context, then run again
    ");
}

#[test]
#[cfg(unix)]
fn a_pod_that_may_not_read_crds_still_reads_its_objects() {
    let project = a_break("pod");
    let script = r#"case "$*" in
  config*) echo "error: current-context must exist in order to minify" >&2; exit 1 ;;
  *customresourcedefinitions*) echo "Error from server (Forbidden): no" >&2; exit 1 ;;
  *) echo '{"items": [{"apiVersion": "example.com/v1", "kind": "Widget", "spec": {"vlan": "7"}}]}' ;;
esac"#;
    project.write_script("kubectl", script);
    let impact = |sides| {
        Run::of(project.checker(&format!("impact {sides} --cluster")).env("PATH", &project.root))
    };
    assert!(impact("old.yaml new.yaml").fails().stdout.contains("1 of 1 object harmed"));
    assert!(impact("new.yaml").cannot_check().contains("give the old CRDs as a file"));
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS"]
fn the_server_takes_the_examples() {
    let (server, project) = (ApiServer::start(), Project::empty("examples"));
    let mut render = std::process::Command::new(env!("CARGO_BIN_EXE_cargo-crd-check"));
    project.write(
        "crds.yaml",
        &Run::of(render.arg("render").current_dir(repository())).passes().stdout,
    );
    let applied =
        Run::of(server.connect(&mut project.command("kubectl", "apply -f crds.yaml"))).passes();
    assert_eq!((applied.stdout.matches("created").count(), applied.stderr.as_str()), (4, ""));
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn kubectl_applies_the_manifests_plain_and_through_helm() {
    let spec = resource("Widget", "/// As in {{ .Values.a }}, or \"}}{{\".\nmode: Mode, y: bool");
    let project =
        Project::package("applied", NEW, &format!("{spec}{DERIVE} enum Mode {{ On, Off }}"));
    project.write("chart/Chart.yaml", "apiVersion: v2\nname: widgets\nversion: 1.0.0\n").write(
        "crd-check.toml",
        "[[manifest]]\npath = 'crds.yaml'\n[[manifest]]\npath = 'crds.json'\n[[manifest]]\n\
         path = 'chart/templates/{name}.yaml'\nheader = '{{- if .Values.crds }}'\nfooter = '{{- end }}'",
    );
    project.check("--accept").passes();
    project.check("").passes();
    let server = ApiServer::start();
    let run = |program, arguments: &str| {
        Run::of(server.connect(&mut project.command(program, arguments))).passes()
    };
    project.write("templated.yaml", &run("helm", "template chart --set crds=true").stdout);

    for file in ["crds.yaml", "crds.json", "templated.yaml"] {
        run("kubectl", &format!("apply -f {file}"));
        let installed = server.get(&format!("{CRDS}/widgets.example.com")).unwrap();
        let fields = &installed["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
            ["properties"];
        let mode = json!({ "description": "As in {{ .Values.a }}, or \"}}{{\".", "type": "string", "enum": ["On", "Off"] });
        assert_eq!(*fields, json!({ "mode": mode, "y": { "type": "boolean" } }), "{file}");
    }
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn the_examples_chart_takes_a_new_field_and_keeps_its_webhook() {
    let project = Project::package("chart", NEW, "");
    let example = repository().join("examples/node-set");
    let template = "chart/templates/crd.yaml";
    for file in [
        "src/lib.rs",
        "src/v1.rs",
        "src/v1beta1.rs",
        "src/webhook.rs",
        "chart/Chart.yaml",
        "chart/values.yaml",
        template,
    ] {
        project.write(file, &std::fs::read_to_string(example.join(file)).unwrap());
    }
    let keep = "keep = ['spec.conversion', 'metadata.annotations']";
    project.write("crd-check.toml", &format!("[[manifest]]\npath = '{template}'\n{keep}"));
    let field = "    /// Or <no value>.\n    pub rack: Option<String>,\n";
    project
        .edit(
            "src/v1.rs",
            "    pub vlan: Option<u16>,\n",
            &format!("    pub vlan: Option<u16>,\n{field}"),
        )
        .check("export")
        .passes();

    let server = ApiServer::start();
    let run = |program, arguments: &str| {
        Run::of(server.connect(&mut project.command(program, arguments))).passes()
    };
    project.write("crd.yaml", &run("helm", "template chart --namespace machines").stdout);
    run("kubectl", "apply -f crd.yaml");
    let spec = server.get(&format!("{CRDS}/nodesets.infra.example.com")).unwrap()["spec"].take();
    let service = json!({ "name": "release-name-webhook", "namespace": "machines", "path": "/convert", "port": 8443 });
    assert_eq!(spec["conversion"]["webhook"]["clientConfig"]["service"], service);
    let rack = &spec["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]
        ["rack"];
    assert_eq!(rack["description"], "Or <no value>.");
}
