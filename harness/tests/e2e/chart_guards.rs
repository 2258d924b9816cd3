//! Charts that render a CRD only in some clusters, or only for some values.

use insta::assert_snapshot;

use crate::{
    helm::{Helm, KEEP, annotated, crd, guarded, of_charts, verdict, with_helm},
    project::{Project, Run},
};

const DELETES: &str = "error chart-deletes-crd";
const LOOKUP: &str =
    r#"lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "widgets.example.com""#;

type Files<'a> = &'a [(&'a str, &'a str)];

fn diff(project: &Project, old: Files, new: Files) -> Run {
    with_helm(project.chart("old", "demo", old).chart("new", "demo", new), "diff old new")
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn a_guard_is_answered_as_the_old_releases_cluster_would() {
    let project = Project::empty("chart-guards");
    let owner = format!(
        r#"dig "metadata" "annotations" "meta.helm.sh/release-name" .Release.Name ({LOOKUP})"#
    );
    let cases = [
        (&*format!("not ({LOOKUP})"), DELETES),
        (&format!("eq ({owner}) .Release.Name"), ""),
        (
            r#""widgets.example.com" | lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" | empty"#,
            DELETES,
        ),
        (
            r#"not (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "").items"#,
            DELETES,
        ),
        (
            r#"not (lookup "v1" "ConfigMap" .Release.Namespace (print .Release.Name "-demo"))"#,
            DELETES,
        ),
        (r#"not (.Capabilities.APIVersions.Has "example.com/v1")"#, DELETES),
        (r#"not ($.Capabilities.APIVersions.Has "example.com/v1/Widget")"#, DELETES),
        (r#"not (has "example.com/v1" .Capabilities.APIVersions)"#, DELETES),
        (r#".Capabilities.APIVersions.Has "apiextensions.k8s.io/v1""#, ""),
        (r#".Capabilities.APIVersions.Has "apiextensions.k8s.io/v1/CustomResourceDefinition""#, ""),
        (r#".Capabilities.APIVersions.Has "apiextensions.k8s.io/v1beta1""#, DELETES),
        ("eq .Release.Revision 1", DELETES),
        ("gt .Release.Revision 0", ""),
        (".Release.IsInstall", DELETES),
        ("not .Values.lookup", ""),
    ];
    project.chart("old", "demo", &[("templates/crd.yaml", &crd(&[]))]);
    for (condition, expected) in cases {
        project.chart("new", "demo", &[("templates/crd.yaml", &guarded(condition, &crd(&[])))]);
        for helm in [Helm::Three, Helm::Four] {
            let run = Run::of(&mut helm.checker(&project, "diff old new --format json"));
            assert_eq!(verdict(&run), expected, "{condition} under {helm:?}");
        }
    }
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn a_guard_is_answered_wherever_it_is_written() {
    let (project, plain) = (Project::empty("chart-guard-places"), crd(&[]));
    let answer = format!("{{{{ if not ({LOOKUP}) }}}}yes{{{{ end }}}}");
    let (helper, in_a_file) = (
        format!(r#"{{{{ define "absent" }}}}{answer}{{{{ end }}}}"#),
        guarded(&format!("not ({LOOKUP})"), &plain),
    );
    let places: [Files; 4] = [
        &[
            ("templates/_a.tpl", &helper),
            ("templates/crd.yaml", &guarded(r#"include "absent" ."#, &plain)),
        ],
        &[
            ("values.yaml", &format!("a: {answer:?}")),
            ("templates/crd.yaml", &guarded("tpl .Values.a .", &plain)),
        ],
        &[
            ("values.yaml", &format!("a: |-\n  {answer}")),
            ("templates/crd.yaml", &guarded("tpl .Values.a .", &plain)),
        ],
        &[
            ("files/crd.yaml", &in_a_file),
            ("templates/crd.yaml", r#"{{ tpl (.Files.Get "files/crd.yaml") . }}"#),
        ],
    ];
    for new in places {
        let run = diff(&project, &[("templates/crd.yaml", &plain)], new);
        assert_eq!(verdict(&run), DELETES, "{new:?}");
    }

    for condition in [&format!("not ({LOOKUP})"), "eq .Release.Revision 1"] {
        project.chart("sub", "sub", &[("templates/a/b/crd.yaml", &guarded(condition, &plain))]);
        project.chart("new", "demo", &[]).pack("sub", "new");
        assert_eq!(verdict(&with_helm(&project, "diff old new")), DELETES, "{condition}");
    }
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn a_guard_does_harm_later_or_elsewhere() {
    let project = Project::empty("chart-guard-harms");
    let found = |old: &str, new: &str| {
        of_charts(&diff(&project, &[("templates/crd.yaml", old)], &[("templates/crd.yaml", new)]))
    };
    let (plain, absent) = (crd(&[]), format!("not ({LOOKUP})"));
    let (kept, kept_and_changed) = (annotated(&plain, KEEP), annotated(&crd(&["color"]), KEEP));
    let elsewhere =
        guarded(r#"not (.Capabilities.APIVersions.Has "route.openshift.io/v1")"#, &plain);
    assert_eq!(found(&kept, &guarded(&absent, &kept)), "");
    assert_eq!(found(&elsewhere, &elsewhere), "");
    let told = [
        found(&kept, &guarded(&absent, &kept_and_changed)),
        found(&kept, &guarded(&absent, &plain)),
        found(&plain, &elsewhere),
        found(&plain, &guarded(r#"not (lookup "v1" "Namespace" "" "kube-system")"#, &plain)),
    ];
    assert_snapshot!(told.join("\n"), @"
    warning chart-crd-not-applied new/templates/crd.yaml the CRD changed, and in the chart `demo` it is rendered only by a first install; clusters keep the old CRD; manifests that set `spec.color` are refused, or lose the value
    error chart-deletes-crd new/templates/crd.yaml the chart `demo` no longer renders the CRD once it has created it; the next `helm upgrade` deletes it, with all its objects
    error chart-deletes-crd new/templates/crd.yaml in a cluster that has the other objects and APIs that it asks for, the chart `demo` no longer renders the CRD; `helm upgrade` deletes it, with all its objects
    error chart-deletes-crd new/templates/crd.yaml in a cluster that has the other objects and APIs that it asks for, the chart `demo` no longer renders the CRD; `helm upgrade` deletes it, with all its objects
    ");
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn a_template_finds_the_secret_of_its_own_release() {
    let project = Project::empty("chart-secret");
    let secret = r#"{{ $old := lookup "v1" "Secret" .Release.Namespace "a" }}
{{ $word := "b" }}{{ if .Release.IsUpgrade }}{{ $word = b64dec $old.data.word }}{{ end }}
{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {word: {{ $word }} }}"#;
    let files = [("templates/crd.yaml", &*crd(&[])), ("templates/secret.yaml", secret)];
    assert_eq!(verdict(&diff(&project, &files, &files).passes()), "");
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn the_switch_that_turns_a_crd_on_is_found_and_carried_over() {
    let project = Project::empty("chart-switches");
    let found = |[old, new]: [(&str, &str); 2]| {
        let [before, after] = [old.0, new.0].map(|condition| guarded(condition, &crd(&[])));
        let old = [("templates/crd.yaml", &*before), ("values.yaml", old.1)];
        of_charts(&diff(&project, &old, &[("templates/crd.yaml", &after), ("values.yaml", new.1)]))
    };
    let renamed = (".Values.crds.enabled", "crds: {enabled: false}");
    let both = (
        "or .Values.installCRDs .Values.crds.enabled",
        "{installCRDs: false, crds: {enabled: false}}",
    );
    let switches = [
        (".Values.installCRDs", "installCRDs: false"),
        (".Values.installCRDs", "installCRDs: off"),
        ("(.Values.install).crds", "# install: {crds: true}"),
        ("not .Values.skipCRDs", "skipCRDs: true"),
        ("and .Values.a .Values.b.c", "{a: false, b: {c: false}, d: false}"),
    ];
    assert_eq!(found([switches[0], both]), "");
    let mut told = vec![found([both, renamed])];
    for switch in switches {
        assert_eq!(found([switch, switch]), "");
        told.push(found([switch, renamed]));
    }
    assert_snapshot!(told.join("\n"), @"
    error chart-deletes-crd old/templates/crd.yaml with `installCRDs=true`, in the chart `demo`, the CRD was a template, and is now not rendered; `helm upgrade` deletes it, with all its objects
    error chart-deletes-crd old/templates/crd.yaml with `installCRDs=true`, in the chart `demo`, the CRD was a template, and is now not rendered; `helm upgrade` deletes it, with all its objects
    error chart-deletes-crd old/templates/crd.yaml with `installCRDs=true`, in the chart `demo`, the CRD was a template, and is now not rendered; `helm upgrade` deletes it, with all its objects
    error chart-deletes-crd old/templates/crd.yaml with `install.crds=true`, in the chart `demo`, the CRD was a template, and is now not rendered; `helm upgrade` deletes it, with all its objects
    error chart-deletes-crd old/templates/crd.yaml with `skipCRDs=false`, in the chart `demo`, the CRD was a template, and is now not rendered; `helm upgrade` deletes it, with all its objects
    error chart-deletes-crd old/templates/crd.yaml with `a=true`, `b.c=true`, in the chart `demo`, the CRD was a template, and is now not rendered; `helm upgrade` deletes it, with all its objects
    ");
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn a_crd_that_no_switch_renders_is_a_gap() {
    let (project, plain) = (Project::empty("chart-no-switch"), crd(&[]));
    let by_mode = |crd: &str| guarded(r#"eq (toString .Values.mode) "crds""#, crd);
    let other = ("crds/gadgets.yaml", &*plain.replace("widgets", "gadgets"));
    let found = |old: &str, new: &str| {
        let [old, new] = [old, new].map(|text| [("templates/crd.yaml", text), other]);
        of_charts(&diff(&project, &old, &new))
    };
    let nameless = by_mode(&plain.replace("example.com", "{{ .Values.group }}"));
    let refusal = guarded(".Values.crds", r#"{{ fail "use `withCrds`" }}"#);
    let switched = guarded(".Values.crds", &plain);
    assert_eq!(found(&switched, &(refusal.clone() + &guarded(".Values.withCrds", &plain))), "");
    let told = [
        found(&by_mode(&plain), &by_mode(&plain)),
        found(&by_mode(&plain), ""),
        found(&nameless, ""),
        found(&switched, &refusal),
    ];
    assert_snapshot!(told.join("\n"), @"
    error chart-not-checked new/Chart.yaml the upgrade of the chart `demo` was not checked for `widgets.example.com`, which its values leave out, and no switch turns on
    error chart-not-checked new/Chart.yaml the upgrade of the chart `demo` was not checked for `widgets.example.com`, which its values leave out, and no switch turns on
    error chart-not-checked new/Chart.yaml the upgrade of the chart `demo` was not checked for `old/templates/crd.yaml`, which its values leave out, and no switch turns on
    error chart-not-checked new/Chart.yaml the upgrade of the chart `demo` was not checked for `gadgets.example.com`, `widgets.example.com`: with `crds=true`, `helm template` fails: execution error at (demo/templates/crd.yaml:2:3): use `withCrds`
    ");

    let job = r#"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {{ (.Files.Glob "files/*").AsConfig | fromYaml | toJson }} }"#;
    let carried = [("files/crd.yaml", &*plain), ("templates/job.yaml", job)];
    assert_eq!(verdict(&diff(&project, &carried, &carried)), "");
}
