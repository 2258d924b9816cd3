use serde_json::{Value, json};

use super::*;
use crate::{
    codec::documents,
    support::testing::{fuzz_rounds, word_salad},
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
        let written = decode(write(&value).as_bytes()).unwrap();
        assert_eq!(values(&written).unwrap(), std::slice::from_ref(&value), "{written}");
        assert_eq!(
            values(&helm::strip(&helm::escape(&written), &[]).unwrap()).unwrap(),
            [value],
            "{written}"
        );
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
fn the_crds_of_one_file_have_a_limit_together() {
    let crd = json!({ "apiVersion": "apiextensions.k8s.io/v1", "kind": documents::CRD_KIND, "a": vec![1; 260_000] });
    let refusal = documents::parse_crds(&format!("{crd}\n{crd}"), "f").unwrap_err();
    assert_eq!(
        refusal.cause,
        "f:2: the file's CRDs are too large: over the limit of 500000 values"
    );
}
