//! Other projects' CRDs, before and after real releases. They are not ours to copy, so
//! `CRD_CHECK_REAL_PAIRS` names a folder with `<pair>/{old,new}.yaml.gz`; docs/testing.md lists
//! their sources.

use std::{env, path::Path};

use insta::assert_snapshot;

use crate::project::{Project, Run};

/// A project with `old.yaml` and `new.yaml`, both of which are valid.
fn unpack(pair: &str) -> Project {
    let (project, folder) = (Project::empty(pair), env::var("CRD_CHECK_REAL_PAIRS").unwrap());
    for side in ["old.yaml", "new.yaml"] {
        let packed = Path::new(&folder).join(pair).join(format!("{side}.gz"));
        project.write(side, &Run::of(project.command("gzip", "-dc").arg(packed)).passes().stdout);
        let lint = project.json(&format!("lint {side}")).table("findings", "severity group");
        assert!(!lint.contains("error validity"), "{side}");
    }
    project
}

/// The errors and warnings of the pair's diff.
fn judge(pair: &str) -> String {
    let project = unpack(pair);
    let findings =
        project.json("diff old.yaml new.yaml").table("findings", "severity rule version path");
    let (defaults, others): (Vec<_>, Vec<_>) = findings
        .lines()
        .filter(|line| !line.starts_with("note"))
        .partition(|line| line.contains("default-added"));
    let entries = project.check("diff old.yaml new.yaml").stdout.matches("[default-added]").count();
    format!("{}\n{} new defaults in {entries} entries", others.join("\n"), defaults.len())
}

#[test]
#[ignore = "needs CRD_CHECK_REAL_PAIRS"]
fn each_has_exactly_its_known_breaks() {
    assert_snapshot!(judge("openstack-nodeset"), @"
    error field-removed v1beta1 spec.baremetalSetTemplate.baremetalHosts
    error field-removed v1beta1 spec.baremetalSetTemplate.bootstrapDns
    error field-removed v1beta1 spec.baremetalSetTemplate.ctlplaneGateway
    error field-removed v1beta1 spec.baremetalSetTemplate.ctlplaneVlan
    error field-removed v1beta1 spec.baremetalSetTemplate.dnsSearchDomains
    0 new defaults in 0 entries
    ");
    assert_snapshot!(judge("gateway-httproute"), @"
    error required-added v1 status.parents[*].conditions
    error required-added v1beta1 status.parents[*].conditions
    0 new defaults in 0 entries
    ");
    assert_snapshot!(judge("prometheus"), @"
    error bound-tightened v1 spec.minReadySeconds
    error bound-tightened v1 spec.remoteWrite[*].url
    error bound-tightened v1 status.conditions[*].status
    error bound-tightened v1 status.conditions[*].type
    error enum-narrowed v1 spec.alerting.alertmanagers[*].apiVersion
    14 new defaults in 2 entries
    ");
    assert_snapshot!(judge("stackable-schemars1"), @"
    error bound-tightened v1alpha1 spec.nodes.roleConfig.podDisruptionBudget.maxUnavailable
    error bound-tightened v1alpha1 spec.nodes.roleGroups.*.replicas
    error bound-tightened v1alpha1 spec.pdbConfig.maxUnavailable
    warning validation-lost v1alpha1 spec.domainName
    warning validation-lost v1alpha1 spec.kerberosRealmName
    0 new defaults in 0 entries
    ");
}

#[test]
#[ignore = "needs CRD_CHECK_REAL_PAIRS"]
fn of_ten_changed_rules_the_two_that_break_have_witnesses() {
    let report = unpack("envoy-backendtrafficpolicy").json("diff old.yaml new.yaml").report();
    let errors =
        report["findings"].as_array().unwrap().iter().filter(|it| it["rule"] == "cel-rule-added");
    let errors: Vec<_> =
        errors.map(|it| (it["path"].as_str().unwrap(), it["witness"].is_object())).collect();
    assert_eq!(errors, [("spec", true), ("spec.mergeType", true)]);
}
