//! Files as people save them, from the disk to the rules.

use crate::{
    codec::{documents, file},
    gather::files,
    model::server::Servers,
    support::{
        paths,
        testing::{corpus_path, fuzz_rounds, word_salad},
    },
};

#[test]
fn files_as_people_save_them_read_as_the_same_crd() {
    let clean = files::read_crds(&corpus_path("files/clean.yaml")).unwrap().remove(0);
    let files = files::files_in(&corpus_path("files/same")).unwrap();
    assert_eq!(files.len(), 16);
    for file in files {
        let crds = files::read_crds(&file).unwrap_or_else(|error| panic!("{error}"));
        let read: Vec<_> = crds.iter().map(|crd| (&crd.name, &crd.normal["spec"])).collect();
        assert_eq!(read, [(&clean.name, &clean.normal["spec"])], "{}", file.display());
    }
}

#[test]
fn a_refusal_names_the_file_the_line_and_the_cause() {
    let folder = corpus_path("files/refused");
    let refusals = files::files_in(&folder)
        .unwrap()
        .into_iter()
        .map(|file| files::read_crds(&file).unwrap_err().cause + "\n");
    insta::assert_snapshot!(refusals.collect::<String>().replace(&paths::label(&folder), ""), @"
    /alias-bomb.yaml:27: excessive aliasing: aliases expand past the limit of 200000 values or 16 MiB
    /cargo-output-before-yaml.yaml:1: cargo's output is mixed into the YAML
    /git-conflict-markers.yaml:40: a git conflict marker
    /helm-expression-in-schema.yaml:41: a Helm expression decides part of the CRD's name or spec
    /no-crd.yaml:1: no CRD (CustomResourceDefinition) was found here
    /tab-indentation.yaml:9: a tab is used as indentation
    /truncated.yaml:48: the file ends early and may be truncated: unclosed quote
    /v1beta1-crd.yaml:1: a v1beta1 CRD, which Kubernetes has not served since 1.22
    ");
}

#[test]
fn damaged_files_are_read_or_refused_with_a_line() {
    let samples = files::files_in(&corpus_path("files"))
        .unwrap()
        .into_iter()
        .map(|file| std::fs::read(file).unwrap());
    let samples: Vec<_> =
        samples.filter(|bytes| !bytes.starts_with(b"#") && bytes.len() < 2_200).collect();
    let mut random = fastrand::Rng::with_seed(9);
    for _ in 0..fuzz_rounds(600) {
        let mut bytes = samples[random.usize(..samples.len())].clone();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..bytes.len());
            let end = bytes.len().min(at + random.usize(..20));
            bytes.splice(
                at..end,
                word_salad("{{ }} [ { \" : - \n \t *a &a <<: --- é ! null 7", "", &mut random)
                    .bytes(),
            );
        }
        match file::decode(&bytes, "f").and_then(|text| documents::parse_crds(&text, "f")) {
            Ok(crds) => crds
                .iter()
                .flat_map(|crd| crate::rules::testing::lint_on(crd, Servers::Default))
                .for_each(|finding| assert!(!finding.what.is_empty())),
            Err(error) => {
                assert!(error.cause.starts_with("f:") && !error.next_step.is_empty(), "{error}")
            }
        }
    }
}
