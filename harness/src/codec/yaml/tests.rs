use serde_json::{Value, json};

use super::*;
use crate::{
    codec::{documents, file},
    gather::files,
    support::paths,
    testing::{corpus_path, fuzz_rounds, word_salad},
};

fn values(text: &str) -> Result<Vec<Value>, Flaw> {
    let mut values = Vec::new();
    read(text, |document| {
        values.push(document.value);
        Ok(())
    })?;
    Ok(values)
}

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
fn scalars_resolve_as_in_kubectl() {
    let read = values(
        "[0755, 0o7, 089, 0x1F, 0b11, 1_000, 1e3, 1.10, 12:30:45, 2024-01-01, =, 1e999, oN, Y, ~, !!str 1, +inf]",
    );
    let expected = json!([
        493,
        7,
        89,
        31,
        3,
        1000,
        1000,
        1.1,
        "12:30:45",
        "2024-01-01",
        "=",
        "1e999",
        "oN",
        true,
        null,
        "1",
        "+inf"
    ]);
    assert_eq!(read.unwrap(), [expected]);
}

#[test]
fn a_merge_overrides_only_the_keys_before_it() {
    let read =
        values("a: &a {p: 1, q: 1}\nb: &b {p: 2, r: 2}\nc: {q: 0, r: 0, <<: [*a, *b], r: 3}")
            .unwrap();
    assert_eq!(read[0]["c"], json!({ "p": 1, "q": 1, "r": 3 }));
}

#[test]
fn writing_adds_only_the_quotes_that_kubectl_needs() {
    let value = json!({ "enum": ["On", "y", "1_000", "Auto", "true", "", "QUOTED"], "n": 0.0, "off": "a\nb" });
    assert_eq!(
        write(&value),
        "enum:\n- 'On'\n- 'y'\n- '1_000'\n- Auto\n- 'true'\n- ''\n- QUOTED\n'n': 0.0\n'off': |-\n  a\n  b\n"
    );
}

#[test]
fn any_string_survives_writing_plain_or_into_a_helm_template() {
    let pieces = "On y ~ << = 0 7 _ . e - + x : # ' \" \\ { {{ }} ` \n \t \r \u{85} \u{2028} \u{feff} \u{a0} é --- ... | QUOTED 1_ ? & !";
    let mut random = fastrand::Rng::with_seed(5);
    for round in 0..fuzz_rounds(3_000) {
        let text = word_salad(pieces, ["", " "][round % 2], &mut random);
        let value =
            json!({ "kind": "CustomResourceDefinition", "list": [text], "map": { &text: text } });
        let written = decode(write(&value).into_bytes()).unwrap();
        assert_eq!(values(&written).unwrap(), std::slice::from_ref(&value), "{written}");
        assert_eq!(
            values(&helm::strip(&helm::escape(&written)).unwrap()).unwrap(),
            [value],
            "{written}"
        );
    }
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
        match file::decode(bytes, "f").and_then(|text| documents::parse_crds(&text, "f")) {
            Ok(crds) => crds
                .iter()
                .flat_map(crate::rules::lint)
                .for_each(|finding| assert!(!finding.what.is_empty())),
            Err(error) => {
                assert!(error.cause.starts_with("f:") && !error.next_step.is_empty(), "{error}")
            }
        }
    }
}

#[test]
fn deep_nesting_is_refused_in_both_syntaxes() {
    for text in
        [format!("a: {}", "[".repeat(100_000)), "{\"a\":".repeat(100_000), "- ".repeat(100_000)]
    {
        let flaw = crate::support::threads::on_a_deep_stack(|| values(&text).unwrap_err());
        assert!(flaw.cause.contains("limit of 256 levels"), "{}", flaw.cause);
    }
}

#[test]
fn what_a_web_page_leaves_behind_is_named() {
    let cause = |text| documents::parse_crds(text, "f").unwrap_err().cause;
    assert_eq!(cause("```yaml\nkind: A\n```"), "f:1: a Markdown code fence");
    assert_eq!(cause("a: 1\nkind:\u{a0}A\nb: 1"), "f:2: a no-break space, as web pages have");
}

#[test]
fn the_crds_of_one_file_have_a_limit_together() {
    let crd = json!({ "apiVersion": "apiextensions.k8s.io/v1", "kind": documents::CRD_KIND, "a": vec![1; 260_000] });
    let refusal = documents::parse_crds(&format!("{crd}\n{crd}"), "f").unwrap_err();
    assert_eq!(
        refusal.cause,
        "f:2: the file's CRDs are too large: over the limit of 500000 values"
    );
}
