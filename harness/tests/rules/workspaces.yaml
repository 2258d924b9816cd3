# A near miss and a hit for each rule that needs a workspace. `Scene` in e2e/rules.rs has the keys.
# A case sets up `given`, goes on to `near-miss`, and from there to `hit`. Each of the two ends with `run`.

# render
crd-not-built:
  run: list
  near-miss: {rust: "#[cfg(test)] RESOURCE(Gadget)"}
  hit: {rust: "#[cfg(feature = \"extra\")] RESOURCE(Gadget)"}
  says: '`api::Gadget` was not built: it needs the feature `api/extra`'
crd-partly-selected:
  run: list -p api
  given: {member: "RESOURCE(Gadget)"}
  near-miss: {}
  hit: {member: "RESOURCE(Widget, v2)"}
  says: '`more::Widget` holds a version of this CRD, and `more` was not selected'
render-failed:
  run: list
  given: {fields: "#[serde(default = \"a\")] a: Vec<u16>"}
  near-miss: {rust: &constant "fn a() -> Vec<u16> { vec![1, 2] }"}
  hit: {rust: "fn a() -> Vec<u16> { panic!(\"no default\") }"}
  says: '`api::Widget::crd()` for `widgets.example.com` (src/lib.rs:2) panicked: no default'
render-unstable:
  run: list
  given: {fields: "#[serde(default = \"a\")] a: Vec<u16>"}
  near-miss: {rust: *constant}
  hit: {rust: "fn a() -> Vec<u16> { (0..50).collect::<HashSet<_>>().into_iter().collect() }"}
  says: '`spec.a`: `api::Widget::crd()` for `widgets.example.com` (src/lib.rs:2) differs between two renderings'
duplicate-version:
  run: list
  near-miss: {rust: &second-version "mod next { use super::*; RESOURCE(Widget, v2) }"}
  hit: {rust: "mod next { use super::*; RESOURCE(Widget) }"}
  says: '`api::Widget` (src/lib.rs:2) and `api::next::Widget` (src/lib.rs:3) both define `v1` of `widgets.example.com`'
versions-conflict:
  run: list
  near-miss: {rust: *second-version}
  hit: {edit: [src/lib.rs, "\"v2\", kind = \"Widget\", namespaced", "\"v2\", kind = \"Widget\""]}
  says: '`api::Widget` has the scope `Namespaced`, and `api::next::Widget` has `Cluster`'
crd-not-printed:
  run: list
  given: {steps: [export], settings: &shipped "[[manifest]]\npath = 'crds.yaml'\n"}
  near-miss: {settings: "command = ['cat', 'crds.yaml']"}
  hit: {rust: "RESOURCE(Gadget)"}
  says: '`command` does not print `gadgets.example.com`, which `api::Gadget` defines'
source-unreadable:
  run: list
  given: {rust: "#[cfg(feature = \"extra\")] mod next;"}
  near-miss: {files: {src/next.rs: "struct Next {}"}}
  hit: {files: {src/next.rs: "struct {}"}}
  says: 'src/next.rs could not be parsed: expected identifier'

# config
storage-guessed:
  given: {steps: [--accept]}
  near-miss: {rust: "mod next { use super::*; RESOURCE(Widget, v2) }"}
  hit: {edit: [src/lib.rs, "\"v1\"", "\"v3\""]}
  says: 'storage moves from `v1` to `v3`, and no setting says so'
storage-disagrees:
  given:
    rust: "mod next { use super::*; RESOURCE(Widget, v2) }\nfn installed() { use kube::CustomResourceExt; let _ = kube::core::crd::merge_crds(vec![Widget::crd(), next::Widget::crd()], \"v1\"); }"
  near-miss: {settings: "storage.'widgets.example.com' = 'v1'"}
  hit: {settings: "storage.'widgets.example.com' = 'v2'"}
  says: 'this `merge_crds` stores `v1`, and the check takes `v2` as stored'
invalid-setting:
  run: list
  near-miss: {settings: &stored "storage.'widgets.example.com' = 'v1'"}
  hit: {settings: "storage.'widgets.example.com' = 'v2'"}
  says: '`[storage]` names `v2`, but `widgets.example.com` has only `v1`'
unused-setting:
  near-miss: {settings: *stored}
  hit: {settings: "storage.'widget.example.com' = 'v1'"}
  says: '`[storage]` names `widget.example.com`, which no type defines'
waiver-unused:
  given: {settings: "waiver = [{ rule = 'number-overflows', crd = 'widgets.example.com', path = 'spec.a', reason = 'Small.' }]"}
  near-miss: {fields: "a: u32"}
  hit: {fields: "a: i64"}
  says: 'the waiver of `number-overflows` at `spec.a` is unused: it matches no finding'
waiver-lapsed:
  run: --release
  given:
    settings: "waiver = [{ rule = 'field-removed', crd = 'widgets.example.com', path = 'spec.a', against = 'v1.0.0', reason = 'Unused.' }]"
    steps: [--accept, tag v1.0.0]
  near-miss: {}
  hit: {steps: [tag v1.1.0]}
  says: 'the waiver of `field-removed` at `spec.a` has lapsed: it is for `v1.0.0`, and the baseline is later'

# data-loss
flattened-keys-lost:
  stack: old
  near-miss: {fields: "a: BTreeMap<String, String>"}
  hit: {fields: "#[serde(flatten)] a: BTreeMap<String, String>"}
  says: '`spec`: the flattened `WidgetSpec::a` is missing from the schema; the server prunes every key of it'
flatten-denies-keys:
  given: {fields: "a: Labels"}
  near-miss: {rust: &labels "DERIVE struct Labels { #[serde(flatten)] all: BTreeMap<String, String> }"}
  hit: {edit: [src/lib.rs, "struct Labels", "#[serde(deny_unknown_fields)] struct Labels"]}
  says: '`spec.a`: `Labels` denies unknown fields, so serde refuses every key of `all`; no object with a key here can be read'
none-refused:
  given: {rust: "DERIVE enum Mode { Fast, Safe }"}
  near-miss: {fields: "#[serde(skip_serializing_if = \"Option::is_none\")] a: Option<Mode>"}
  hit: {fields: "a: Option<Mode>"}
  says: '`spec.a`: `None` is written as null, which the enum refuses; the operator cannot write it'
alias-pruned:
  near-miss: {fields: "#[serde(rename = \"b\")] a: String"}
  hit: {fields: "#[serde(alias = \"b\")] a: String"}
  says: '`spec.a`: the alias `b` is not in the schema; it never reaches serde'
constraint-not-in-schema:
  near-miss: {fields: "#[validate(length(min = 1))] a: String"}
  hit: {fields: "#[validate(length(min = 1))] a: BTreeMap<String, String>"}
  says: '`spec.a`: `validate(length(min=1))` does not reach the schema, which has no `minProperties`; the server does not check it'
default-not-in-schema:
  near-miss: {fields: '#[serde(default = "yes")] a: bool', rust: "fn yes() -> bool { true }"}
  hit: {fields: '#[serde(default = "yes", skip_serializing_if = "Clone::clone")] a: bool'}
  says: '`spec.a`: `skip_serializing_if` hides its default from the schema; a change to the default would change every stored object, with no drift'
number-overflows:
  near-miss: {fields: "#[schemars(range(max = 100))] a: u32"}
  hit: {fields: "a: u32"}
  says: '`spec.a`: the schema admits numbers outside `u32` (0 to 4294967295); one stored object with such a number makes the whole list unreadable'

# round-trip
object-unreadable:
  run: round-trip
  near-miss: {fields: "a: String"}
  hit: {fields: "a: std::net::IpAddr"}
  says: '`spec.a`: the server stores a value that serde cannot read: invalid IP address syntax; one such object fails every list and watch'
value-erased:
  run: round-trip
  near-miss: {fields: "#[serde(default, skip_serializing_if = \"String::is_empty\")] a: String"}
  hit: {fields: "#[serde(default, skip_serializing)] a: String"}
  says: '`spec.a`: the server stores it, and serde does not write it back; an update by the operator erases what users set'
write-refused:
  run: round-trip
  near-miss: {fields: "#[schemars(with = \"String\")] #[serde(default, skip_serializing_if = \"Option::is_none\")] a: Option<String>"}
  hit: {fields: "#[schemars(with = \"String\")] a: Option<String>"}
  says: '`spec.a`: serde writes `null`, but it is required; the server refuses the operator''s own write'
write-pruned:
  run: round-trip
  near-miss: {fields: "#[serde(skip)] a: String"}
  hit: {fields: "#[schemars(skip)] #[serde(default)] a: String"}
  says: '`spec.a`: serde writes what the schema has no place for; the server prunes it'
write-unordered:
  run: round-trip
  near-miss:
    rust: |
      DERIVE #[derive(CustomResource)] #[kube(group = "example.com", version = "v1", kind = "Gadget", status = "Status")] pub struct GadgetSpec { a: bool }
      DERIVE pub struct Status { faults: BTreeSet<String> }
  hit: {edit: [src/lib.rs, BTreeSet, HashSet]}
  says: '`status.faults`: serde writes the same items in a new order each time; each write of the status causes another reconcile'
serde-crashes:
  run: round-trip
  given: {fields: "#[serde(deserialize_with = \"a\")] a: i64"}
  near-miss: {rust: "fn a<'de, D: serde::Deserializer<'de>>(d: D) -> Result<i64, D::Error> { i64::deserialize(d) }"}
  hit: {edit: [src/lib.rs, "i64::deserialize(d)", "i64::deserialize(d).inspect(|a| assert!(*a != 0, \"zero\"))"]}
  says: '`spec.a`: the server stores a value on which serde panics: zero'
sample-unreadable:
  given: {fields: "a: std::net::IpAddr", settings: "round-trip = true\nsamples = ['a.yaml']"}
  near-miss: {files: {a.yaml: "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: '::1'}}"}}
  hit: {edit: [a.yaml, "::1", banana]}
  says: '`spec.a` of `a`: the server stores it, but serde cannot read: invalid IP address syntax; one such object fails every list and watch'
round-trip-not-checked:
  run: round-trip
  near-miss: {fields: "#[schemars(regex(pattern = \"^a$\"))] a: Option<String>"}
  hit: {fields: "#[schemars(regex(pattern = \"^a$\"), length(min = 2))] a: String"}
  says: 'not tried: found no object that the server stores with a value here'

# compat
generator-moved:
  stack: old
  run: --release
  given: {fields: "a: u16", steps: [--accept, tag v1.0.0]}
  near-miss: {fields: "a: u16, b: Option<String>"}
  hit: {steps: [upgrade]}
  says: 'since v1.0.0, k8s-openapi moved from 0.21.1 to 0.29.0, kube moved from 0.90.0 to 5.3.0, schemars moved from 0.8.22 to 1.2.3'
no-baseline:
  run: --release
  near-miss: {steps: [--accept, tag v1.0.0]}
  hit: {steps: [git tag --delete v1.0.0]}
  says: 'there is no earlier release to compare with'
release-passed-over:
  run: --release
  given: {steps: [--accept, tag v1.0.0, git switch --create side, tag v1.1.0]}
  near-miss: {}
  hit: {steps: [git switch main]}
  says: 'the release `v1.1.0` is not behind HEAD, so the baseline is `v1.0.0`'
tags-unmatched:
  run: --release
  given: {steps: [--accept, tag api-v1.0.0]}
  near-miss: {settings: "release.tags = 'api-v*'"}
  hit: {settings: ""}
  says: 'no tag is taken for a release, so nothing was compared; there are `api-v1.0.0`'
release-not-checked:
  run: --release
  given: {steps: [--accept, git remote add origin ../elsewhere]}
  near-miss: {}
  hit: {steps: [git config remote.origin.tagOpt --no-tags]}
  says: 'this clone fetches no tags, so nothing was compared'

# impact
stored-object-unreadable:
  run: impact crds.yaml --objects a.yaml
  given:
    fields: "a: String"
    settings: "round-trip = true\n[[manifest]]\npath = 'crds.yaml'"
    files: {a.yaml: "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: banana}}"}
    steps: [export]
  near-miss: {}
  hit: {fields: "a: std::net::IpAddr"}
  says: '`spec.a` of `a`: serde cannot read it; the operator''s lists and watches fail'
sample-refused:
  given:
    settings: "samples = ['a.yaml']"
    files: {a.yaml: "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {a: 300}}"}
  near-miss: {fields: "a: u16"}
  hit: {fields: "a: u8"}
  says: '`spec.a` of `a`: it must be at most 255; the sample is refused'

# workaround
workaround-needed:
  stack: old
  given: {fields: "a: Labels"}
  near-miss: {rust: *labels}
  hit: {rust: &marked "DERIVE #[schemars(deny_unknown_fields)] // schemars#259\nstruct Labels { #[serde(flatten)] all: BTreeMap<String, String> }"}
  says: '`spec.a`: `schemars(deny_unknown_fields)` is needed with schemars 0.8.22'
workaround-needless:
  near-miss: {fields: "#[schemars(with = \"Vec<String>\")] a: BTreeSet<String>"}
  hit: {fields: "\n// kube#1484\n#[schemars(with = \"Vec<String>\")] a: BTreeSet<String>"}
  says: '`spec.a`: `schemars(with="Vec<String>")` is needless with kube 5.3.0'
workaround-harmful:
  stack: old
  near-miss: {fields: "a: Labels", rust: *marked}
  hit: {steps: [upgrade]}
  says: '`spec.a`: `schemars(deny_unknown_fields)` is harmful with schemars 1.2.3'
workaround-insufficient:
  stack: old
  near-miss: {fields: "a: Labels", rust: *marked}
  hit: {edit: [src/lib.rs, "struct Labels {", "struct Labels { name: String,"]}
  says: '`spec.a`: `schemars(deny_unknown_fields)` is insufficient with schemars 0.8.22'
workaround-unknown:
  near-miss: {fields: "\n// WORKAROUND: kube#99999 until kube 99\na: String"}
  hit: {edit: [src/lib.rs, " until kube 99", ""]}
  says: '`spec.a`: the state of `WORKAROUND comment` is unknown'
workaround-unlinked:
  stack: old
  near-miss: {fields: "a: Labels", rust: *marked}
  hit: {edit: [src/lib.rs, "schemars#259", "Needed."]}
  says: '`spec.a`: `schemars(deny_unknown_fields)` has no link to its issue'
workaround-link-in-docs:
  stack: old
  near-miss: {fields: "a: Labels", rust: *marked}
  hit: {edit: [src/lib.rs, "// schemars", "/// schemars"]}
  says: '`spec.a`: the link of `schemars(deny_unknown_fields)` is in a `///` comment, so it is in the CRD''s description'

# snapshot
snapshot-drift:
  given: {fields: "a: String, b: String", steps: [--accept]}
  near-miss: {fields: "b: String, a: String"}
  hit: {fields: "a: String, b: bool"}
  says: '`spec.b`: the type changed from string to boolean; this is a break (type-changed)'
snapshot-missing:
  near-miss: {steps: [--accept]}
  hit: {rust: "RESOURCE(Gadget)"}
  says: '`gadgets.example.com` has no snapshot'
snapshot-orphaned:
  near-miss: {rust: "RESOURCE(Gadget)", steps: [--accept], files: {snapshots/help.stdout.snap: Usage}}
  hit: {rust: ""}
  says: 'no Rust type defines `gadgets.example.com` any more'
snapshot-pending:
  run: --release
  near-miss: {}
  # The near miss has left one.
  hit: {}
  says: 'a snapshot of `widgets.example.com` is pending'
manifest-stale:
  given: {fields: "a: String", settings: *shipped, steps: [export]}
  near-miss: {edit: [crds.yaml, "scope: Namespaced", "scope: 'Namespaced' # as ever"]}
  hit: {fields: "a: bool"}
  says: '`spec.a`: since crds.yaml was written, the type changed from string to boolean; this is a break (type-changed)'
manifest-missing:
  near-miss: {settings: *shipped, steps: [export]}
  hit: {rust: "RESOURCE(Gadget)"}
  says: 'crds.yaml lacks `gadgets.example.com`'
crd-not-shipped:
  given: {rust: "RESOURCE(Gadget)"}
  near-miss: {settings: *shipped}
  hit: {settings: "[[manifest]]\npath = 'crds.yaml'\ncrd = 'widgets.*'"}
  says: 'no manifest ships `gadgets.example.com`'
manifest-orphaned:
  near-miss: {rust: "RESOURCE(Gadget)", settings: *shipped, steps: [export]}
  hit: {rust: ""}
  says: 'crds.yaml holds `gadgets.example.com`, which does not belong there any more'
conversion-dropped:
  given: {settings: *shipped, steps: [export]}
  near-miss: {fields: "a: String", edit: [crds.yaml, "\nspec:", "\nspec:\n  conversion: {strategy: None}"]}
  hit: {edit: [crds.yaml, "None", "Webhook"]}
  says: 'crds.yaml has a conversion webhook, which the rendered CRD lacks'
foreign-metadata:
  given: {settings: *shipped, steps: [export]}
  near-miss: {edit: [crds.yaml, "\nmetadata:", "\nmetadata:\n  annotations: {}"]}
  hit: {edit: [crds.yaml, "annotations: {}", "annotations: {team: bakers}"]}
  says: 'the Rust types do not render what crds.yaml has at `metadata.annotations.team`'
template-in-crds:
  given: {files: {chart/Chart.yaml: ""}}
  near-miss: {settings: "[[manifest]]\npath = 'chart/crds/a.yaml'", steps: [export]}
  hit: {edit: [chart/crds/a.yaml, "\nmetadata:", "\nmetadata:\n  labels: {a: '{{ .Release.Name }}'}"]}
  says: 'chart/crds/a.yaml has Helm actions, and Helm does not expand a chart''s `crds/`'
reference-stale:
  near-miss: {settings: "[[reference]]\npath = 'api.md'", steps: [export]}
  hit: {fields: "a: String"}
  says: 'api.md is out of date'
