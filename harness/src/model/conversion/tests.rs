//! Conversions whose faults only some objects show.

use std::{cell::Cell, rc::Rc};

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{Breakdown, Converter, Exploration, Subject, Types, Webhook, explore};
use crate::model::{
    crd::{Crd, FieldPath, Version},
    round_trip::Failure,
    server::Server,
};

/// Each version is given by its top-level fields. `v1` is stored.
pub fn two_versions(v1: Value, v2: Value) -> Crd {
    let versions = [("v1", v1), ("v2", v2)].map(|(name, fields)| {
        let schema = json!({ "openAPIV3Schema": { "type": "object", "properties": fields } });
        json!({ "name": name, "served": true, "storage": name == "v1", "schema": schema })
    });
    let names = json!({ "kind": "Oven", "plural": "ovens" });
    let spec = json!({ "group": "example.com", "names": names, "scope": "Namespaced", "versions": versions });
    Crd::new(json!({ "metadata": { "name": "ovens.example.com" }, "spec": spec }), None)
}

type Converted = Result<(), &'static str>;

/// `convert` changes an object in place, for the version with this name.
pub fn explore_with(
    crd: &Crd,
    convert: impl Fn(&mut Value, &str) -> Converted + 'static,
) -> Exploration {
    let converter = &mut Converter::new(InPlace(convert));
    explore(&mut Subject { server: Server::default(), converter, types: &mut NoTypes }, crd, |_| {
        Vec::new()
    })
}

struct InPlace<F>(F);

impl<F: Fn(&mut Value, &str) -> Converted> Webhook for InPlace<F> {
    fn objects_in_a_review(&self) -> usize {
        1
    }

    fn send(&mut self, review: &Value) -> Result<Value, Breakdown> {
        let request = &review["request"];
        let (mut object, to) =
            (request["objects"][0].clone(), request["desiredAPIVersion"].as_str().unwrap());
        self.0(&mut object, to.trim_start_matches("example.com/"))
            .map_err(|why| Breakdown::Refused(why.to_owned()))?;
        object["apiVersion"] = to.into();
        let response = json!({ "uid": request["uid"], "result": { "status": "Success" }, "convertedObjects": [object] });
        Ok(
            json!({ "apiVersion": review["apiVersion"], "kind": review["kind"], "response": response }),
        )
    }
}

struct NoTypes;

impl Types for NoTypes {
    fn rewrite(&mut self, _: &Version, _: &Value) -> Option<Value> {
        None
    }

    fn cannot_read(&mut self, _: &Version, _: &Value) -> Option<Failure> {
        None
    }
}

/// A `spec` whose fields are strings, and are required if their name ends in `!`.
fn spec(fields: &str) -> Value {
    let required = Vec::from_iter(fields.split(' ').filter_map(|name| name.strip_suffix('!')));
    let properties =
        fields.split(' ').map(|name| (name.trim_end_matches('!'), json!({ "type": "string" })));
    json!({ "spec": { "type": "object", "required": required, "properties": Value::from_iter(properties) } })
}

/// A line for each fault, with its witness, and one if objects were left.
fn found(
    [v1, v2]: [&Value; 2],
    convert: impl Fn(&mut Value, &str) -> Converted + 'static,
) -> String {
    let Exploration { faults, gaps, is_cut_short } =
        explore_with(&two_versions(v1.clone(), v2.clone()), convert);
    let faults = faults.iter().map(|fault| {
        let beside = String::from_iter(fault.beside.iter().map(|place| format!(" beside {place}")));
        format!(
            "{} {}{beside}: {:?} on {}\n",
            fault.version, fault.path, fault.kind, fault.object["spec"]
        )
    });
    assert_eq!(gaps, []);
    faults.chain(is_cut_short.then(|| "cut short\n".to_owned())).collect()
}

fn take(object: &mut Value, path: &str) -> Option<Value> {
    let (holder, key) = path.rsplit_once('/')?;
    object.pointer_mut(holder)?.as_object_mut()?.remove(key)
}

/// Keeps a field of `v2` under an annotation while the object is in `v1`.
fn keep(object: &mut Value, to: &str, field: &str, annotation: &str) {
    if to == "v1"
        && let Some(value) = take(object, &format!("/spec/{field}"))
    {
        object["metadata"]["annotations"][annotation] = value;
    } else if to == "v2"
        && let Some(value) = take(object, &format!("/metadata/annotations/{annotation}"))
    {
        FieldPath::dotted("spec").field(field).set(object, Some(value));
    }
}

#[test]
fn the_metadata_is_as_the_server_sends_it() {
    let version = spec("name");
    let needs = |key: &'static str, is_wanted: bool| {
        found([&version; 2], move |object, _| {
            (object["metadata"][key].is_null() != is_wanted).then_some(()).ok_or("no")
        })
    };
    assert_eq!(needs("managedFields", true), "");
    let told = [
        needs("managedFields", false),
        needs("resourceVersion", true),
        needs("resourceVersion", false),
    ];
    assert_snapshot!(told.concat(), @r#"
    v2 : Fails(Refused("no")) on {}
    cut short
    v2 : Fails(Refused("no")) on {}
    cut short
    v2 metadata.resourceVersion: Fails(Refused("no")) on {}
    "#);
}

#[test]
fn a_kept_value_needs_no_annotations_spares_the_users_and_is_taken_out() {
    let (v1, mut v2) = (spec("name!"), spec("name! fan"));
    v2["spec"]["properties"]["fan"]["enum"] = json!(["Off", "Turbo", "On"]);
    let with = |flaw: fn(&mut Value, &Value) -> Converted| {
        found([&v1, &v2], move |object, to| {
            let sent = object.clone();
            keep(object, to, "fan", "kept");
            if *object == sent { Ok(()) } else { flaw(object, &sent) }
        })
    };
    assert_eq!(with(|_, _| Ok(())), "");
    let told = [
        with(|_, sent| sent["metadata"].get("annotations").map(drop).ok_or("no annotations")),
        with(|object, sent| {
            if sent["spec"]["fan"] == "Turbo" {
                object["metadata"]["annotations"] = json!({ "kept": "Turbo" });
            }
            Ok(())
        }),
        with(|object, sent| {
            if sent["spec"]["fan"].is_null() {
                object["metadata"]["annotations"]["kept"] = Value::Null;
            }
            Ok(())
        }),
    ];
    assert_snapshot!(told.concat(), @r#"
    v2 spec.fan: Fails(Refused("no annotations")) on {"fan":"Off","name":"a"}
    v2 metadata.annotations: Loses on {"fan":"Turbo","name":"a"}
    v2 spec.fan: Fails(BadAnswer("a label or an annotation is invalid")) on {"fan":"Off","name":"a"}
    "#);
}

#[test]
fn a_fault_that_needs_two_fields_is_shrunk_to_those() {
    let (v1, v2) = (spec("name! a b c d"), spec("name! a b c d fan lamp"));
    let under = |annotations: [&'static str; 2]| {
        found([&v1, &v2], move |object, to| {
            keep(object, to, "fan", annotations[0]);
            keep(object, to, "lamp", annotations[1]);
            Ok(())
        })
    };
    assert_eq!(under(["fan", "lamp"]), "");
    assert!(under(["kept"; 2]).starts_with("v2 spec.lamp: Loses"));

    // Neither a failure on one field nor one on two hides what else is wrong.
    let told = found([&v1; 2], |object, to| {
        let has = |names: &[&str]| {
            to == "v2" && names.iter().all(|name| object["spec"][name].is_string())
        };
        if has(&["a"]) || has(&["c", "d"]) {
            return Err("no");
        }
        if has(&["b", "c"]) {
            take(object, "/spec/b");
        }
        Ok(())
    });
    assert_snapshot!(told, @r#"
    v2 spec.a: Fails(Refused("no")) on {"a":"a","name":"a"}
    v2 spec.d beside spec.c: Fails(Refused("no")) on {"c":"v4","d":"v5","name":"a"}
    v2 spec.b beside spec.c: Loses on {"b":"v3","c":"v4","name":"a"}
    v1 spec.a: Fails(Refused("no")) on {"a":"a","name":"a"}
    v1 spec.d beside spec.c: Fails(Refused("no")) on {"c":"v4","d":"v5","name":"a"}
    v1 spec.b beside spec.c: Loses on {"b":"v3","c":"v4","name":"a"}
    "#);
}

#[test]
fn each_item_counts_and_their_order_does_not() {
    let list = |field| json!({ "spec": { "type": "object", "properties": { "shelves": { "type": "array", "items": spec(field)["spec"] } } } });
    let renaming = |how_many: usize| {
        found([&list("name! height"), &list("name! level")], move |object, to| {
            let Some(Value::Array(shelves)) = object.pointer_mut("/spec/shelves") else {
                return Ok(());
            };
            let [from, into] = if to == "v2" { ["/height", "level"] } else { ["/level", "height"] };
            for shelf in shelves.iter_mut().take(how_many) {
                take(shelf, from).into_iter().for_each(|value| shelf[into] = value);
            }
            if to == "v2" && how_many > 1 {
                shelves.reverse();
            }
            Ok(())
        })
    };
    assert_eq!(renaming(usize::MAX), "");
    assert_snapshot!(renaming(1), @r#"
    v2 spec.shelves[*].level beside spec.shelves[0]: Loses on {"shelves":[{"name":"a"},{"level":"v7","name":"a"}]}
    v1 spec.shelves[*].height beside spec.shelves[0]: Loses on {"shelves":[{"name":"a"},{"height":"v7","name":"a"}]}
    "#);
}

#[test]
fn every_edit_is_tried_and_none_may_fail() {
    let forty = spec(&Vec::from_iter((10..50).map(|number| format!("f{number}!"))).join(" "));
    for field in ["f10", "f26", "f49"] {
        let told = found([&forty; 2], move |object, to| {
            match take(object, "/metadata/annotations/kept") {
                Some(kept) if to == "v1" => {
                    FieldPath::dotted("spec").field(field).set(object, Some(kept))
                }
                _ if to == "v2" && object["spec"][field].is_string() => {
                    object["metadata"]["annotations"]["kept"] = object["spec"][field].clone();
                }
                _ => {}
            }
            Ok(())
        });
        assert!(told.starts_with(&format!("v2 spec.{field}: UndoesEdit")), "{told}");
    }

    let told = found([&spec("name!"), &spec("name! fan")], |object, to| {
        keep(object, to, "fan", "fan");
        if object["metadata"]["annotations"]["fan"].is_string() {
            object["metadata"]["annotations"]["of"] = object["spec"]["name"].clone();
        } else if take(object, "/metadata/annotations/of")
            .is_some_and(|of| of != object["spec"]["name"])
        {
            return Err("the kept fan is for another name");
        }
        Ok(())
    });
    assert_snapshot!(told, @r#"v1 spec.name: FailsAfterEdit(Refused("the kept fan is for another name")) on {"name":"b"}"#);
}

/// A `spec` that has one of `a`, `b` and `c`, each with the fields `x`, `y` and `z`.
fn three_variants() -> Value {
    let mut version = spec("name");
    version["spec"]["properties"] =
        Value::from_iter(["a", "b", "c"].map(|name| (name, spec("x y z")["spec"].take())));
    version["spec"]["oneOf"] =
        Value::from_iter(["a", "b", "c"].map(|name| json!({ "required": [name] })));
    version
}

#[test]
fn the_fields_of_each_variant_are_set_together() {
    let told = found([&three_variants(); 2], |object, to| {
        if to == "v2" && object["spec"]["c"]["x"].is_string() {
            take(object, "/spec/c/y");
        }
        Ok(())
    });
    assert!(told.contains("spec.c.y beside spec.c.x: Loses"), "{told}");
}

#[test]
fn the_work_on_nested_lists_does_not_double_with_each_level() {
    let bytes_sent = |levels: usize| {
        let item = spec("name")["spec"].take();
        let nest = |inner, _| json!({ "type": "object", "properties": { "all": { "type": "array", "items": inner } } });
        let (version, bytes) =
            (json!({ "spec": (0..levels).fold(item, nest) }), Rc::new(Cell::new(0)));
        let tally = bytes.clone();
        let told = found([&version; 2], move |object, _| {
            tally.set(tally.get().max(object["spec"].to_string().len()));
            Ok(())
        });
        assert_eq!(told, "");
        bytes.get()
    };
    assert!(bytes_sent(20) < 5 * bytes_sent(10));
}

#[test]
fn a_variant_keeps_the_fields_that_a_rule_above_it_allows() {
    let mut version = spec("name");
    version["spec"]["properties"]["fuel"] = three_variants()["spec"].take();
    let rule = "!has(self.fuel) || !has(self.fuel.c) || !has(self.fuel.c.y) || !has(self.fuel.c.z)";
    version["spec"]["x-kubernetes-validations"] = json!([{ "rule": rule }]);
    let told = found([&version; 2], |object, to| {
        if to == "v2" && object["spec"]["fuel"]["c"]["y"].is_string() {
            take(object, "/spec/fuel/c/x");
        }
        Ok(())
    });
    assert!(told.contains("spec.fuel.c.x beside spec.fuel.c.y: Loses"), "{told}");
}

#[test]
fn shrinking_does_not_trade_a_new_failure_for_a_known_one() {
    let told = found([&three_variants(); 2], |object, to| {
        let has = |field: &str| to == "v2" && object["spec"]["c"][field].is_string();
        match (has("x"), has("y")) {
            (true, true) => Err("new"),
            (true, false) => Err("known"),
            _ => Ok(()),
        }
    });
    assert!(told.contains(r#"spec.c.y beside spec.c.x: Fails(Refused("new"))"#), "{told}");
}
