//! The commands that we print for Helm and kubectl, run as a user would, on a real server.

use serde_json::json;
use test_apiserver::CRDS;

use crate::{
    chart_releases::workspace,
    helm::{Cluster, Helm, KEEP, annotated, crd, guarded, notes},
    project::{Project, Run, path_with},
    versions::widgets,
};

/// The Helm that installed a release, and the one that upgrades it.
const USERS: [[Helm; 2]; 3] =
    [[Helm::Three, Helm::Three], [Helm::Three, Helm::Four], [Helm::Four, Helm::Four]];

impl Cluster<'_> {
    fn sh(&self, helm: Helm, script: &str) -> Run {
        let mut sh = self.project.command("sh", "-ec");
        self.server.connect(sh.arg(script));
        let path = [helm.folder().into(), path_with(Helm::Four.folder())].join(":".as_ref());
        Run::of(sh.env("PATH", path).env("TMPDIR", self.project.root.parent().unwrap())).passes()
    }

    /// Runs each block of the notes, and returns the flags that they give for `helm upgrade`.
    fn follow(&self, helm: Helm, notes: &str, release: &str, chart: &str) -> String {
        for block in notes.split("```sh").skip(1) {
            let (script, _) = block.split_once("```").unwrap();
            self.sh(helm, &script.replace("RELEASE", release).replace("CHART", chart));
        }
        let list_item = if helm == Helm::Three { "- Helm 3" } else { "- Helm 4" };
        let lines =
            notes.lines().filter(|line| line.contains(list_item) || line.contains("**Add `--"));
        let flags = lines.map(|line| line.split('`').find(|part| part.starts_with("--")).unwrap());
        Vec::from_iter(flags).join(" ")
    }

    fn create_a_widget(&self, group: &str) {
        let widget = json!({ "apiVersion": format!("{group}/v1"), "kind": "Widget", "metadata": { "name": "a" }, "spec": { "name": "b" } });
        let path = format!("/apis/{group}/v1/namespaces/default/widgets");
        self.server
            .wait_until("the CRD is served", || self.server.send("POST", &path, &widget).is_ok());
    }

    fn has_the_widget(&self, group: &str) -> bool {
        self.fields(&format!("widgets.{group}")).is_some()
            && self.server.get(&format!("/apis/{group}/v1/namespaces/default/widgets/a")).is_ok()
    }
}

/// A file of a chart, with `@` for the CRD, and the CRD's annotations.
type Place<'a> = (&'a str, &'a str, &'a str);

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS and CRD_CHECK_HELM_3"]
fn the_steps_of_the_notes_bring_the_new_crds_and_keep_the_objects() {
    let project = Project::empty("chart-advice");
    let cluster = Cluster::start(&project);
    let (in_crds, in_a_subchart) =
        (("crds/NAME.yaml", "@", ""), ("charts/sub/crds/it's NAME.yaml", "@", ""));
    let template = |text, annotations| ("templates/NAME.yaml", text, annotations);
    let (switched, once) = (guarded(".Values.crds", "@"), guarded(".Release.IsInstall", "@"));
    let hook = template("@", "helm.sh/hook: 'pre-install,pre-upgrade'");
    let moves: [(Place, Place, &str); 9] = [
        (in_crds, in_crds, ""),
        (template("@", ""), in_a_subchart, ""),
        (in_crds, template("@", KEEP), ""),
        (in_crds, hook, ""),
        (hook, hook, ""),
        (template("@", ""), hook, ""),
        (template("@", KEEP), hook, ""),
        (template("@", ""), template(&once, ""), ""),
        (
            template(&switched, ""),
            ("templates/a/it's NAME.yaml", &switched, "helm.sh/hook: pre-install"),
            "--set crds=true",
        ),
    ];
    for (case, ((was, now, values), [installer, upgrader])) in
        moves.into_iter().flat_map(|change| USERS.map(|user| (change, user))).enumerate()
    {
        let (release, group) = (format!("r{case}"), format!("case{case}.example.com"));
        for (side, (file, text, annotations), fields) in
            [("old", was, &["name"][..]), ("new", now, &["name", "color"])]
        {
            project.chart(side, "demo", &[]).chart(&format!("{side}/charts/sub"), "sub", &[]);
            for (plural, kind) in [("widgets", "Widget"), ("gadgets", "Gadget")] {
                let crd = annotated(&crd(fields), annotations).replace("example.com", &group);
                let crd = crd.replace("widgets", plural).replace("Widget", kind);
                project.write(
                    &format!("{side}/{}", file.replace("NAME", plural)),
                    &text.replace('@', &crd),
                );
            }
        }
        cluster.helm(installer, &format!("install {release} old {values}")).passes();
        cluster.create_a_widget(&group);
        if was == in_crds {
            // As the notes of an earlier release had them do.
            cluster
                .sh(installer, "kubectl apply --server-side --force-conflicts --filename old/crds");
        }

        let notes = notes(&project, "diff old new");
        let flags = cluster.follow(upgrader, &notes, &release, "new");
        cluster.helm(upgrader, &format!("upgrade {release} new {values} {flags}")).passes();
        let fields =
            ["widgets", "gadgets"].map(|plural| cluster.fields(&format!("{plural}.{group}")));
        assert!(
            fields == [Some(2); 2] && cluster.has_the_widget(&group),
            "{was:?} to {now:?}, from {installer:?} to {upgrader:?}: {fields:?}\n{notes}"
        );
    }
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS and CRD_CHECK_HELM_3"]
fn the_annotation_saves_a_crd_from_reused_values_and_from_a_rollback() {
    let project = Project::empty("chart-advice-keep");
    let cluster = Cluster::start(&project);
    for (case, helm) in [Helm::Three, Helm::Four].into_iter().enumerate() {
        let (release, group) = (format!("r{case}"), format!("case{case}.example.com"));
        let crd = crd(&["name"]).replace("example.com", &group);
        project.chart("none", "demo", &[]).chart("old", "demo", &[("templates/a.yaml", &crd)]);
        project.chart(
            "new",
            "demo",
            &[("templates/a.yaml", &guarded(".Values.crds", &crd)), ("values.yaml", "crds: true")],
        );

        cluster.helm(helm, &format!("install {release} old")).passes();
        cluster.create_a_widget(&group);
        cluster.follow(helm, &notes(&project, "diff old new"), &release, "new");
        cluster.helm(helm, &format!("upgrade {release} new --reuse-values")).passes();
        assert!(cluster.has_the_widget(&group), "{helm:?}");

        let (release, group) = (format!("s{case}"), format!("other{case}.example.com"));
        project.chart("new", "demo", &[("templates/a.yaml", &crd.replace("case", "other"))]);
        let advice = "unless you annotate the CRD with `helm.sh/resource-policy=keep`";
        assert!(notes(&project, "diff none new").contains(advice));
        cluster.helm(helm, &format!("install {release} none")).passes();
        cluster.helm(helm, &format!("upgrade {release} new")).passes();
        cluster.create_a_widget(&group);
        cluster.sh(
            helm,
            &format!("kubectl annotate crd widgets.{group} helm.sh/resource-policy=keep"),
        );
        cluster.helm(helm, &format!("rollback {release}")).passes();
        assert!(cluster.has_the_widget(&group), "{helm:?}");
    }
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS and CRD_CHECK_HELM_3"]
fn the_notes_say_when_helm_3_cannot_roll_back_and_what_leads_back_instead() {
    let project = Project::empty("chart-advice-back");
    let cluster = Cluster::start(&project);
    let users = [Helm::Three, Helm::Four].into_iter().flat_map(|helm| [(helm, KEEP), (helm, "")]);
    for (case, (helm, annotations)) in users.enumerate() {
        let (release, group) = (format!("r{case}"), format!("case{case}.example.com"));
        let crd = annotated(&crd(&["name"]), annotations).replace("example.com", &group);
        project.chart("old", "demo", &[("templates/a.yaml", &crd)]).chart(
            "new",
            "demo",
            &[("crds/a.yaml", &crd)],
        );
        let (advice, notes) =
            ("`helm rollback` fails under Helm 3", notes(&project, "diff old new"));
        assert!(
            notes.contains(advice) && !self::notes(&project, "diff old old").contains(advice),
            "{notes}"
        );

        cluster.helm(helm, &format!("install {release} old")).passes();
        cluster.create_a_widget(&group);
        cluster.follow(helm, &notes, &release, "new");
        cluster.helm(helm, &format!("upgrade {release} new")).passes();
        let rollback = cluster.helm(helm, &format!("rollback {release}"));
        if helm == Helm::Three {
            rollback.fails();
            cluster.helm(helm, &format!("upgrade {release} old")).passes();
        } else {
            rollback.passes();
        }
        assert!(cluster.has_the_widget(&group), "{helm:?}");
    }
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS and CRD_CHECK_HELM_3"]
fn only_those_who_skip_the_named_release_and_its_command_lose_the_crd() {
    let (project, crd) = workspace("chart-advice-skip");
    let kept = annotated(&crd, KEEP);
    let releases = [
        ("v1.0.0", "templates/a.yaml", &crd),
        ("v1.1.0", "templates/a.yaml", &kept),
        ("v1.2.0", "crds/a.yaml", &crd),
    ];
    for (tag, file, text) in releases {
        project.chart(&format!("../{tag}"), "demo", &[(file, text)]);
        project.chart("chart", "demo", &[(file, text)]).release(tag);
    }
    let (notes, cluster) = (notes(&project, "--release"), Cluster::start(&project));
    assert!(notes.contains("**Do not skip v1.1.0.**"), "{notes}");
    for helm in [Helm::Three, Helm::Four] {
        let survives = |first: &dyn Fn()| {
            cluster.helm(helm, "install r ../v1.0.0").passes();
            first();
            cluster.helm(helm, "upgrade r chart").passes();
            let survives = cluster.fields("widgets.example.com").is_some();
            cluster.sh(helm, "helm uninstall r; kubectl delete crd --all");
            survives
        };
        assert!(!survives(&|| {}));
        assert!(survives(&|| _ = cluster.helm(helm, "upgrade r ../v1.1.0").passes()));
        assert!(survives(&|| _ = cluster.follow(helm, &notes, "r", "chart")));
    }
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS"]
fn the_commands_for_kubectl_save_values_and_move_storage() {
    let project = Project::empty("kubectl-advice");
    let cluster = Cluster::start(&project);
    let named = json!({ "type": "object", "properties": { "name": { "type": "string" } } });
    let [v1, v2] = ["v1", "v2"].map(|version| (version, named.clone()));
    let crds = [
        ("first", vec![v1.clone()]),
        ("moved", vec![v2.clone(), v1]),
        ("last", vec![v2]),
        ("emptied", vec![("v2", json!({ "type": "object" }))]),
    ];
    for (name, versions) in crds {
        let widgets = widgets(&versions).to_string();
        let gadgets = widgets.replace("widgets", "gadgets").replace("Widget", "Gadget");
        project.write(&format!("{name}.json"), &format!("{widgets}\n{gadgets}"));
    }
    let sh = |script: &str| cluster.sh(Helm::Four, script);
    let follow = |old: &str, new: &str| {
        let notes = notes(&project, &format!("diff {old}.json {new}.json"));
        let editor = r#"export KUBE_EDITOR="sed -i.old '/^ *- v1$/d'""#;
        cluster.follow(Helm::Four, &notes.replace("```sh", &format!("```sh\n{editor}")), "", "");
    };
    // The notes of the release that moves storage, or else those of the one that drops `v1`.
    for (old, new) in [("first", "moved"), ("moved", "last")] {
        sh(
            "kubectl delete crd --all; kubectl apply --filename first.json; kubectl wait crd --all --for condition=established",
        );
        cluster.create_a_widget("example.com");
        sh("kubectl apply --filename moved.json");
        follow(old, new);
        for plural in ["widgets", "gadgets"] {
            let crd = cluster.server.get(&format!("{CRDS}/{plural}.example.com")).unwrap();
            assert_eq!(crd["status"]["storedVersions"], json!(["v2"]));
        }
        sh("kubectl apply --dry-run=server --filename last.json");
    }
    let dump = sh("kubectl get --show-managed-fields widgets.example.com --output yaml").stdout;
    assert!(dump.contains("managedFields"), "{dump}");
    follow("last", "emptied");
    assert!(project.read("before-upgrade.yaml").contains("name: b"));
}
