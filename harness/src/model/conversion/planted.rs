//! Plants faults at random in a healthy conversion, and counts how many are found.

use serde_json::{Map, Value, json};

use super::tests::{explore_with, two_versions};
use crate::model::crd::{Crd, FieldPath, Schema, Step, Type};

/// The `spec` and the `status` of `v1`. In `v2`, each field below those has a `2` after its name.
fn fields() -> Value {
    let [text, number, flag] = ["string", "integer", "boolean"].map(|kind| json!({ "type": kind }));
    let choice = json!({ "type": "string", "enum": ["Low", "Medium", "High"] });
    let object = |required: &[&str], fields| json!({ "type": "object", "required": required, "properties": fields });
    let list = |item: &Value| json!({ "type": "array", "items": item });
    let map = |value: &Value| json!({ "type": "object", "additionalProperties": value });
    let mut fuel = object(
        &[],
        json!({
            "gas": object(&["supplier"], json!({ "supplier": text, "meter": text, "pressure": number })),
            "wood": object(&[], json!({ "logs": number, "kindling": number })),
        }),
    );
    fuel["oneOf"] = json!([{ "required": ["gas"] }, { "required": ["wood"] }]);
    let tray = object(&[], json!({ "width": number, "depth": number }));
    let shelf = object(
        &["name"],
        json!({ "name": text, "coat": text, "height": number, "trays": list(&tray) }),
    );
    json!({
        "spec": object(&["name", "maker"], json!({
            "name": text, "maker": text, "note": text, "watts": number, "volts": number,
            "fan": flag, "lamp": flag, "heat": choice, "steam": choice, "fuel": fuel,
            "door": object(&[], json!({ "colour": text, "handle": text, "hinges": number })),
            "shelves": list(&shelf), "tags": list(&text), "timers": map(&number),
            "zones": map(&object(&[], json!({ "low": number, "high": number }))),
        })),
        "status": object(&[], json!({ "phase": choice, "reason": text, "message": text, "faults": list(&text) })),
    })
}

fn crd() -> Crd {
    fn renamed(schema: &Value) -> Value {
        let mut schema = schema.clone();
        for (keyword, value) in schema.as_object_mut().unwrap() {
            *value = match (keyword.as_str(), &*value) {
                ("properties", Value::Object(fields)) => {
                    fields.iter().map(|(name, own)| (format!("{name}2"), renamed(own))).collect()
                }
                ("required", Value::Array(names)) => {
                    names.iter().map(|name| format!("{}2", name.as_str().unwrap())).collect()
                }
                ("oneOf", Value::Array(branches)) => branches.iter().map(renamed).collect(),
                ("items" | "additionalProperties", _) => renamed(value),
                _ => continue,
            }
        }
        schema
    }
    let v1 = fields();
    let v2 = json!({ "spec": renamed(&v1["spec"]), "status": renamed(&v1["status"]) });
    two_versions(v1, v2)
}

#[derive(Debug, Clone)]
enum Bug {
    Drops,
    /// The field with this neighbour.
    Swaps(String),
    KeepsTheFirstItem,
    /// To this many bits.
    Narrows(u32),
    LosesTheLastLabel,
}

/// A bug in one direction, at a path of `v1`.
#[derive(Debug, Clone)]
struct Planted {
    bug: Bug,
    path: FieldPath,
    on_the_way_to: &'static str,
}

impl Planted {
    fn random(random: &mut fastrand::Rng, v1: &Schema, kind: usize) -> Self {
        let mut options = Vec::new();
        v1.walk(&FieldPath::root(), &mut |path, node| {
            let holder = path.parent().and_then(|holder| v1.at(&holder));
            let is_a_leaf = path.last_field().is_some() && node.children().next().is_none();
            let neighbours = holder.into_iter().flat_map(Schema::fields);
            let mut twins = neighbours
                .filter(|(name, own)| Some(name.as_str()) != path.last_field() && *own == node);
            let bug = match kind {
                0 if is_a_leaf => Some(Bug::Drops),
                1 if is_a_leaf => twins.next().map(|(name, _)| Bug::Swaps(name.clone())),
                2 if node.items.is_some() || node.values().is_some() => {
                    Some(Bug::KeepsTheFirstItem)
                }
                3 if node.kind == Some(Type::Integer) => {
                    random.choice([8, 16, 32]).map(Bug::Narrows)
                }
                _ => None,
            };
            options.extend(bug.map(|bug| (bug, path.clone())));
        });
        let label = (Bug::LosesTheLastLabel, FieldPath::dotted("metadata.labels"));
        let (bug, path) = random.choice(options).unwrap_or(label);
        Self { bug, path, on_the_way_to: random.choice(["v1", "v2"]).unwrap() }
    }

    /// `steps` lead from `value` to the planted path.
    fn strike(&self, value: &mut Value, steps: &[Step]) {
        match (&self.bug, steps, value) {
            (Bug::Drops, [Step::Field(name)], Value::Object(fields)) => _ = fields.remove(name),
            (Bug::Swaps(other), [Step::Field(name)], Value::Object(fields)) => {
                if let Some((one, two)) = fields.get(name).cloned().zip(fields.get(other).cloned())
                {
                    fields.extend([(name.clone(), two), (other.clone(), one)]);
                }
            }
            (Bug::KeepsTheFirstItem, [], Value::Array(items)) => items.truncate(1),
            (Bug::KeepsTheFirstItem, [], Value::Object(map)) => {
                *map = map.clone().into_iter().take(1).collect()
            }
            (Bug::LosesTheLastLabel, [], Value::Object(map)) => {
                *map = map.clone().into_iter().rev().skip(1).collect()
            }
            (Bug::Narrows(bits), [], Value::Number(number)) => {
                *number = (number.as_i64().unwrap() << (64 - bits) >> (64 - bits)).into();
            }
            (_, [Step::Field(name), rest @ ..], Value::Object(fields)) => {
                fields.get_mut(name).into_iter().for_each(|own| self.strike(own, rest));
            }
            (_, [_, rest @ ..], Value::Array(items)) => {
                items.iter_mut().for_each(|own| self.strike(own, rest))
            }
            (_, [_, rest @ ..], Value::Object(map)) => {
                map.values_mut().for_each(|own| self.strike(own, rest))
            }
            _ => {}
        }
    }

    fn is_at(&self, path: &FieldPath) -> bool {
        let in_v1 = path.to_string().replace('2', "");
        match &self.bug {
            Bug::Swaps(other) if in_v1 == self.path.parent().unwrap().field(other).to_string() => {
                true
            }
            Bug::KeepsTheFirstItem if in_v1 == self.path.then(Step::Values).to_string() => true,
            _ => in_v1 == self.path.to_string(),
        }
    }
}

fn with_names_of(value: &Value, to: &Schema) -> Value {
    match value {
        Value::Array(items) => {
            items.iter().map(|own| with_names_of(own, to.items.as_ref().unwrap())).collect()
        }
        Value::Object(fields) => {
            let convert = |(name, own): (&String, &Value)| {
                let names = [name.clone(), format!("{name}2"), name.replace('2', "")];
                let name = names.into_iter().find(|name| to.for_key(name).is_some()).unwrap();
                (name.clone(), with_names_of(own, to.for_key(&name).unwrap()))
            };
            fields.iter().map(convert).collect::<Map<_, _>>().into()
        }
        scalar => scalar.clone(),
    }
}

/// The paths of the faults that are found.
fn found(planted: Option<Planted>) -> Vec<FieldPath> {
    let versions = crd();
    let exploration = explore_with(&crd(), move |object, to| {
        let strike = |object: &mut Value, way: &str| {
            let planted = planted.iter().filter(|own| own.on_the_way_to == way && way == to);
            planted.for_each(|own| own.strike(object, own.path.steps()));
        };
        strike(object, "v2");
        for (part, schema) in versions.version(to).unwrap().schema.fields() {
            if let Some(value) = object.get_mut(part) {
                *value = with_names_of(value, schema);
            }
        }
        strike(object, "v1");
        Ok(())
    });
    assert!(exploration.gaps.is_empty() && !exploration.is_cut_short);
    exploration.faults.into_iter().map(|fault| fault.path).collect()
}

#[test]
fn nineteen_of_twenty_planted_faults_are_found_at_their_path() {
    const ROUNDS: usize = 60;
    assert_eq!(found(None), []);
    let (mut random, crd) = (fastrand::Rng::with_seed(32), crd());
    let v1 = &crd.version("v1").unwrap().schema;
    let all = Vec::from_iter((0..ROUNDS).map(|round| Planted::random(&mut random, v1, round % 5)));
    let missed = crate::support::threads::map(&all, |planted| {
        let paths = found(Some(planted.clone()));
        let is_right = !paths.is_empty() && paths.iter().all(|path| planted.is_at(path));
        (!is_right).then(|| {
            format!(
                "{:?} at {}: {:?}",
                planted.bug,
                planted.path,
                Vec::from_iter(paths.iter().map(FieldPath::to_string))
            )
        })
    });
    let missed = Vec::from_iter(missed.into_iter().flatten());
    println!("{} of {ROUNDS} found", ROUNDS - missed.len());
    assert!(missed.len() <= ROUNDS / 20, "{missed:#?}");
}
