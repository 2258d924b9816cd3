//! What the unit tests share: the corpora, and seeded random input.

use serde_json::Value;

pub fn corpus_path(name: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus").join(name)
}

pub fn corpus(name: &str) -> Vec<Value> {
    std::fs::read_to_string(corpus_path(name))
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

pub fn changes() -> Vec<Value> {
    corpus("changes.jsonl")
}

/// Reorders every list in a CRD whose order has no meaning, and respells its bounds.
pub fn shuffle(crd: &Value, random: &mut fastrand::Rng) -> Value {
    const SETS: &str = "required enum versions oneOf anyOf allOf shortNames categories selectableFields x-kubernetes-validations";
    match crd {
        Value::Array(items) => items.iter().map(|item| shuffle(item, random)).collect(),
        Value::Object(fields) => {
            let mut fields: Vec<_> = fields.iter().collect();
            random.shuffle(&mut fields);
            let shuffled = fields.into_iter().map(|(key, value)| {
                let mut value =
                    if key == "default" { value.clone() } else { shuffle(value, random) };
                match &mut value {
                    Value::Array(items) if SETS.split(' ').any(|set| set == key) => {
                        random.shuffle(items)
                    }
                    Value::Number(number) if key.ends_with("imum") => {
                        value = number.as_f64().into()
                    }
                    _ => {}
                }
                (key.clone(), value)
            });
            Value::Object(shuffled.collect())
        }
        other => other.clone(),
    }
}

/// `quick`, unless `CRD_CHECK_FUZZ` asks for a longer run.
pub fn fuzz_rounds(quick: usize) -> usize {
    std::env::var("CRD_CHECK_FUZZ").map_or(quick, |rounds| rounds.parse().unwrap())
}

/// A few of the space-separated pieces, at random.
pub fn word_salad(pieces: &str, glue: &str, random: &mut fastrand::Rng) -> String {
    let pieces: Vec<_> = pieces.split(' ').collect();
    (0..random.usize(1..12))
        .map(|_| pieces[random.usize(..pieces.len())])
        .collect::<Vec<_>>()
        .join(glue)
}
