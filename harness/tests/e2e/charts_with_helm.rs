//! Our verdict on a chart, against what real Helm does on a real API server.

use std::{collections::BTreeSet, env};

use base64::{Engine, engine::general_purpose::STANDARD};

use crate::{
    helm::{CHART, Cluster, Helm, KEEP, annotated, crd, guarded, of_charts, with_helm},
    project::{Project, Run},
};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Place {
    Nowhere,
    Template,
    Kept,
    Included,
    CrdsFolder,
    InstallHook,
}

/// The chart that has the CRD's file.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Home {
    Parent,
    Subchart,
    Archive,
    FileDependency,
    /// The `file://` dependency of a `file://` dependency.
    Nested,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Guard {
    None,
    /// A condition, with `GROUP` for the CRD's.
    Asks(&'static str),
    /// A global value that is off by default.
    Switch(&'static str),
    /// The same as the `condition` of a dependency.
    Condition(&'static str),
}

const QUESTIONS: [&str; 6] = [
    r#"not (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "widgets.GROUP")"#,
    r#"lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "widgets.GROUP"
       | dig "metadata" "annotations" "meta.helm.sh/release-name" .Release.Name | eq .Release.Name"#,
    r#"not (.Capabilities.APIVersions.Has "GROUP/v1/Widget")"#,
    r#".Capabilities.APIVersions.Has "apiextensions.k8s.io/v1/CustomResourceDefinition""#,
    "eq .Release.Revision 1",
    ".Release.IsInstall",
];

#[derive(Debug, Clone, Copy)]
struct Shape {
    place: Place,
    home: Home,
    guard: Guard,
    fields: &'static [&'static str],
}

impl Shape {
    fn random(random: &mut fastrand::Rng, fields: &'static [&'static str]) -> Self {
        use Home::*;
        use Place::*;
        let places =
            [Nowhere, Template, Template, Template, Kept, Included, CrdsFolder, InstallHook];
        let place = random.choice(places).unwrap();
        let home = random.choice([Parent, Subchart, Archive, FileDependency, Nested]).unwrap();
        let switch = random.choice(["a", "b"]).unwrap();
        let guard = match random.u8(..4) {
            _ if place == Nowhere => Guard::None,
            0 if home != Parent => Guard::Condition(switch),
            _ if place == CrdsFolder => Guard::None,
            1 => Guard::Switch(switch),
            2 => Guard::Asks(random.choice(QUESTIONS).unwrap()),
            _ => Guard::None,
        };
        Self { place, home, guard, fields }
    }

    /// What a user who wants the CRD passes to Helm.
    fn flags(self) -> String {
        match self.guard {
            Guard::Switch(name) | Guard::Condition(name) => format!("--set global.{name}=true"),
            Guard::None | Guard::Asks(_) => String::new(),
        }
    }

    /// The chart is `{folder}/demo`.
    fn write(self, project: &Project, folder: &str, group: &str) {
        let [demo, middle, api] = ["demo", "middle", "api"].map(|name| format!("{folder}/{name}"));
        project.chart(&demo, "demo", &[("values.yaml", "global: {a: false, b: false}")]);
        let home = match self.home {
            Home::Parent => demo.clone(),
            Home::Subchart => format!("{demo}/charts/api"),
            _ => api,
        };
        if self.home != Home::Parent {
            project.chart(&home, "api", &[]);
        }
        let crd = crd(self.fields).replace("example.com", group);
        let template = |text: &str| {
            let text = match self.guard {
                Guard::Asks(question) => guarded(&question.replace("GROUP", group), text),
                Guard::Switch(name) => guarded(&format!(".Values.global.{name}"), text),
                Guard::None | Guard::Condition(_) => text.to_owned(),
            };
            project.write(&format!("{home}/templates/crd.yaml"), &text)
        };
        match self.place {
            Place::Nowhere => project,
            Place::Template => template(&crd),
            Place::Kept => template(&annotated(&crd, KEEP)),
            Place::InstallHook => template(&annotated(&crd, "helm.sh/hook: pre-install")),
            Place::Included => {
                template("{{ .Files.Get \"crd.yaml\" }}").write(&format!("{home}/crd.yaml"), &crd)
            }
            Place::CrdsFolder => project.write(&format!("{home}/crds/crd.yaml"), &crd),
        };
        let condition = match self.guard {
            Guard::Condition(name) => format!(", condition: global.{name}"),
            _ => String::new(),
        };
        let local = |name: &str| format!("name: {name}, repository: 'file://../{name}'");
        match self.home {
            Home::Parent => project,
            Home::Subchart => project.depend(&demo, &[&format!("name: api{condition}")]),
            Home::Archive => {
                project.pack(&home, &demo).depend(&demo, &[&format!("name: api{condition}")])
            }
            Home::FileDependency => project.depend(&demo, &[&(local("api") + &condition)]),
            Home::Nested => project
                .chart(&middle, "middle", &[])
                .depend(&middle, &[&local("api")])
                .depend(&demo, &[&(local("middle") + &condition)]),
        };
    }

    /// What a release does to its chart before it publishes that.
    fn build(self, project: &Project, helm: Helm, folder: &str) {
        let charts = match self.home {
            Home::FileDependency => &["demo"][..],
            Home::Nested => &["middle", "demo"],
            _ => &[],
        };
        for chart in charts {
            let update = format!("dependency update --skip-refresh {folder}/{chart}");
            Run::of(&mut helm.command(project, &update)).passes();
        }
    }
}

/// What real Helm does for a user of `old`, in the words of our findings.
fn observe(cluster: &Cluster, helm: Helm, case: usize, [old, new]: [Shape; 2]) -> &'static str {
    let flags = if old.place == Place::Nowhere { new.flags() } else { old.flags() };
    let fields = || cluster.fields(&format!("widgets.case{case}.example.com"));
    cluster.helm(helm, &format!("install r{case} {case}/old/demo {flags}")).passes();
    let upgrade = cluster.helm(helm, &format!("upgrade r{case} {case}/new/demo {flags}"));
    let is_wanted = new.place != Place::Nowhere && [&*flags, ""].contains(&&*new.flags());
    if upgrade.stderr.contains("invalid ownership metadata") {
        return "error chart-upgrade-refused";
    }
    upgrade.passes();
    match fields() {
        None if old.place != Place::Nowhere => return "error chart-deletes-crd",
        found if is_wanted && found != Some(new.fields.len()) => {
            return "warning chart-crd-not-applied";
        }
        _ => {}
    }
    let (undo, verdict) = match old.place {
        Place::Kept => (format!("uninstall r{case}"), "warning chart-uninstall-deletes"),
        _ => (format!("rollback r{case} 1"), "warning chart-rollback-deletes"),
    };
    cluster.helm(helm, &undo);
    if fields().is_none() { verdict } else { "" }
}

/// Whether the chart deletes its own CRD when it is upgraded to itself.
fn deletes_its_own(cluster: &Cluster, helm: Helm, case: usize, shape: Shape) -> bool {
    let (folder, group) = (format!("{case}/again"), format!("again{case}.example.com"));
    shape.write(cluster.project, &folder, &group);
    shape.build(cluster.project, helm, &folder);
    for command in ["install", "upgrade"] {
        cluster.helm(helm, &format!("{command} s{case} {folder}/demo")).passes();
    }
    cluster.fields(&format!("widgets.{group}")).is_none()
}

fn compare_on_random_changes(helm: Helm, seed: u64) {
    let project = Project::empty(&format!("random-charts-{seed}"));
    let (cluster, mut random) = (Cluster::start(&project), fastrand::Rng::with_seed(seed));
    let rounds = env::var("CRD_CHECK_FUZZ").map_or(36, |rounds| rounds.parse().unwrap());
    let mut seen = BTreeSet::new();
    for case in 0..rounds {
        let fields = if random.bool() { &["name", "color"][..] } else { &["name"] };
        let [old, new] = [&["name"][..], fields].map(|fields| Shape::random(&mut random, fields));
        if [old.place, new.place] == [Place::Nowhere; 2] {
            continue;
        }
        let sides = [(old, format!("{case}/old")), (new, format!("{case}/new"))];
        for (shape, folder) in &sides {
            shape.write(&project, folder, &format!("case{case}.example.com"));
        }
        let diff = format!("diff {case}/old/demo {case}/new/demo --format json");
        let found = of_charts(&Run::of(&mut helm.checker(&project, &diff)));
        sides.iter().for_each(|(shape, folder)| shape.build(&project, helm, folder));

        // These are for other users than the one that is observed.
        let is_for_others = |line: &&str| {
            ["from elsewhere", "--reuse-values", "the next"]
                .iter()
                .any(|words| line.contains(words))
        };
        let lines = found.lines().filter(|line| !is_for_others(line));
        let ours = Vec::from_iter(lines.flat_map(|line| line.split(' ').take(2))).join(" ");
        let observed = observe(&cluster, helm, case, [old, new]);
        assert_eq!(ours, observed, "case {case}, {old:?} to {new:?}: {found}");
        if matches!(new.guard, Guard::Asks(_)) && observed != "error chart-deletes-crd" {
            let is_deleted = deletes_its_own(&cluster, helm, case, new);
            assert_eq!(found.contains("the next"), is_deleted, "case {case}, {new:?}: {found}");
        }
        seen.insert(observed);
    }
    assert!(seen.len() >= 5, "{seen:?}");
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS and CRD_CHECK_HELM_3"]
fn helm_3_does_what_we_say_on_random_changes() {
    compare_on_random_changes(Helm::Three, 3);
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn helm_4_does_what_we_say_on_random_changes() {
    compare_on_random_changes(Helm::Four, 4);
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn the_size_of_a_release_is_estimated_within_three_percent() {
    let project = Project::empty("large-chart");
    let (cluster, mut random) = (Cluster::start(&project), fastrand::Rng::with_seed(1));
    let words =
        Vec::from_iter((0..2000).map(|_| String::from_iter((0..6).map(|_| random.lowercase()))));
    let mut comments = |lines: usize| {
        let mut line = |_| {
            format!(
                "# {}\n",
                Vec::from_iter((0..10).map(|_| words[random.usize(..words.len())].as_str()))
                    .join(" ")
            )
        };
        String::from_iter((0..lines).map(&mut line))
    };
    project
        .write("chart/Chart.yaml", CHART)
        .write("chart/.helmignore", "ignored.txt")
        .write("chart/ignored.txt", &comments(5000));
    project.write("chart/templates/example.com.yaml", &annotated(&crd(&["name"]), KEEP));
    assert_eq!(of_charts(&with_helm(&project, "diff chart chart").passes()), "");

    project
        .append("chart/templates/example.com.yaml", &comments(7000))
        .write("chart/README.md", &comments(5000));
    let found = of_charts(&with_helm(&project, "diff chart chart"));
    cluster.helm(Helm::Four, "install demo chart").passes();
    let secret = cluster
        .server
        .get("/api/v1/namespaces/default/secrets/sh.helm.release.v1.demo.v1")
        .unwrap();
    let real =
        STANDARD.decode(secret["data"]["release"].as_str().unwrap()).unwrap().len() as f64 / 1024.0;
    assert!(found.starts_with("warning chart-too-large"), "{real} KiB: {found}");
    let estimate: f64 = found.split(' ').find_map(|word| word.parse().ok()).unwrap();
    assert!((estimate / real - 1.0).abs() < 0.03, "{estimate} KiB, and really {real}");

    project.append("chart/README.md", &comments(3000));
    assert!(
        of_charts(&with_helm(&project, "diff chart chart").fails())
            .starts_with("error chart-too-large")
    );
    assert!(cluster.helm(Helm::Four, "upgrade demo chart").stderr.contains("Too long"));
}
