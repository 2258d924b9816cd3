//! Where the operator's real serde and its CRD admit different objects.

use serde_json::Value;

use crate::{
    diagnostic::{Fact, Finding, Findings, Severity, Witness, rules},
    facts::trials::{RoundTripGap, RoundTripTrial},
    gather::{Unreached, source::Watch},
    model::{
        crd::{FieldPath, Schema},
        object::Demand,
        round_trip::{
            Breadth, Failure, Fault, FaultKind, GapReason, MAX_OBJECTS, Request, SerdeError,
        },
    },
    rules::releases,
    support::prose,
};

rules! {
    RoundTrip;
    UNREADABLE "object-unreadable" Warning {
        "The server stores an object that the operator cannot read",
        "One such object fails every list and watch of its kind, so the operator stops for everyone: \
         https://github.com/kube-rs/kube/issues/774.",
        "make the schema as strict as the Rust type, or watch `kube::core::DeserializeGuard<T>`",
    }
    ERASED "value-erased" Warning {
        "The operator does not write back what it read",
        "When the operator replaces an object that it has read, it erases or alters what users put there.",
        "make serde write what it reads; in an untagged enum, put the variant with more keys first, or give each a \
         key of its own",
    }
    REFUSED "write-refused" Warning {
        "The server refuses what the operator writes",
        "The operator's own create, replace or apply fails. It is an error if no value of the field works, or a \
         variant can never be stored.",
        "make the schema admit what serde writes; look at `schema_with`, `with` and `skip` on this field",
    }
    PRUNED "write-pruned" Error {
        "The server prunes what the operator writes",
        "The write succeeds, and the value is gone when the operator reads the object again. It is a warning for a map that takes any other key.",
        "give the schema this field under the name that serde writes, or `x-kubernetes-preserve-unknown-fields: true`",
    }
    UNORDERED "write-unordered" Warning {
        "serde writes a list of `status` in a new order each time",
        "The server takes another order for a change, and raises `resourceVersion`. So each reconcile that writes the \
         status causes the next.",
        "use a `BTreeSet` in place of a `HashSet`, or sort the items before they are written",
    }
    CRASHES "serde-crashes" Error {
        "The operator's serde panics, aborts or hangs on a stored object",
        "Whoever may create one object can bring the operator down.",
        "return an error from `Deserialize`, and make the schema refuse the value",
    }
    SAMPLE_UNREADABLE "sample-unreadable" Error {
        "The operator cannot read a sample manifest",
        "Whoever follows the project's own example stores an object that stops the operator's watch.",
        "correct the sample, and make the schema refuse such a value",
    }
    NOT_CHECKED "round-trip-not-checked" Note {
        "A type, or part of one, was not run against its CRD",
        "It may still disagree with its schema. It is a gap, unless the CRD has no Rust type.",
        "make the type reachable, or add a sample with the value that was not found",
    }
}

pub const STOPS_THE_WATCH: &str = "one such object fails every list and watch";
pub const IS_SKIPPED: &str =
    "the operator's `DeserializeGuard` skips such an object, so it is not reconciled";
const GUARD: &str = "or watch `kube::core::DeserializeGuard<T>`";

pub fn check(trials: &[RoundTripTrial]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for &RoundTripTrial { crd, version, ref outcome } in trials {
        let Some((watch, explorations)) = outcome else {
            Findings::new(crd, Some(&version.name), &mut findings)
                .add_whole(
                    &NOT_CHECKED,
                    "no serde was run: no type of the workspace defines this version",
                )
                .help("if a dependency defines it, name its type in `include`");
            continue;
        };
        findings.extend(releases::each_result(explorations, |exploration| {
            let mut found = Vec::new();
            let out = &mut Findings::new(crd, Some(&version.name), &mut found);
            exploration.faults.iter().for_each(|fault| report(fault, &version.schema, *watch, out));
            found
        }));
    }
    findings
}

fn report(fault: &Fault, root: &Schema, watch: Watch, out: &mut Findings) {
    let (finding, fate) = tell(fault, watch, out);
    if finding.rule == &UNREADABLE && is_beyond_int32(fault, root) {
        finding.severity = Severity::Note;
    }
    finding.about(Fact::RoundTrip(fault.kind.clone())).witness = Some(Box::new(Witness {
        object: fault.object.clone(),
        place: fault.at.clone(),
        fate: fate.to_owned(),
        ..Witness::default()
    }));
}

/// Nearly every operator has a plain `i32`, and newer servers refuse such a number by its format.
fn is_beyond_int32(Fault { path, object, at, .. }: &Fault, root: &Schema) -> bool {
    let number = at.find_in(object).and_then(Value::as_i64);
    root.at(path).is_some_and(|field| field.format.as_deref() == Some("int32"))
        && number.is_some_and(|number| i32::try_from(number).is_err())
}

/// The finding, and what happens to its witness.
fn tell<'a>(
    Fault { path, object, at, kind }: &Fault,
    watch: Watch,
    out: &'a mut Findings,
) -> (&'a mut Finding, &'static str) {
    const ERASES: &str = "an update by the operator erases what users set";
    match kind {
        FaultKind::Reading(error @ (SerdeError::Unreadable(_) | SerdeError::UnreadableKey(_))) => {
            let finding = out.add(
                &UNREADABLE,
                path,
                format!("the server stores a value that {}", cannot(error)),
            );
            let fix = how_to_read(at.find_in(object), error);
            match watch {
                Watch::Plain => _ = finding.harm(STOPS_THE_WATCH).help(format!("{fix}; {GUARD}")),
                Watch::Guarded => finding.harm(IS_SKIPPED).help(fix).severity = Severity::Note,
            }
            (finding, "is stored, and cannot be read")
        }
        FaultKind::Reading(error @ SerdeError::Unwritable(_)) => {
            let finding = out.add(
                &REFUSED,
                path,
                format!("the server stores a value that {}", cannot(error)),
            );
            (
                finding.help("remove `skip_serializing`, or take the value out of the schema"),
                "is read, and cannot be written",
            )
        }
        FaultKind::Reading(error) => {
            let finding = out.add(
                &CRASHES,
                path,
                format!("the server stores a value on which {}", cannot(error)),
            );
            (finding, "is stored, and brings the operator down")
        }
        FaultKind::Erased => (
            out.add(&ERASED, path, "the server stores it, and serde does not write it back")
                .harm(ERASES),
            "loses the value",
        ),
        FaultKind::Altered(after) => {
            let what =
                format!("serde writes it back so that the server has `{}`", prose::value(after));
            let help = "make the schema refuse what serde does not keep, and skip only a value that is the schema's default";
            (out.add(&ERASED, path, what).harm(ERASES).help(help), "gets another value")
        }
        FaultKind::NeverSettles(once, twice) => {
            let what = format!(
                "serde writes it back as `{}`, and that as `{}`",
                prose::value(once),
                prose::value(twice)
            );
            let finding =
                out.add(&ERASED, path, what).harm("each update by the operator changes it again");
            (
                finding.help("make `Serialize` write the text that `Deserialize` read"),
                "keeps changing",
            )
        }
        FaultKind::Refused { demand, request, breadth } => {
            let finding = out.add(
                &REFUSED,
                path,
                format!("serde writes {}, but it {demand}", written(at.find_in(object))),
            );
            refusal(finding, at.find_in(object), demand, *request, *breadth);
            (
                finding,
                if *request == Request::Any {
                    "is written, and refused"
                } else {
                    "is written, and refused by server-side apply"
                },
            )
        }
        // Such a map may be there only to read old objects, and never be filled by the operator.
        FaultKind::OtherKeysPruned => {
            let finding =
                out.add(&PRUNED, path, "serde keeps any key here, and the schema only its own");
            finding
                .harm("the others never reach the operator, and are pruned if it writes them")
                .severity = Severity::Warning;
            (finding, "is written, and loses a key")
        }
        FaultKind::Unordered => {
            let finding =
                out.add(&UNORDERED, path, "serde writes the same items in a new order each time");
            (
                finding.harm("each write of the status causes another reconcile"),
                "is written in either order",
            )
        }
        FaultKind::Pruned => {
            let finding = out.add(&PRUNED, path, "serde writes what the schema has no place for");
            (finding.harm("the server prunes it"), "is written, and loses the value")
        }
    }
}

fn refusal(
    finding: &mut Finding,
    value: Option<&Value>,
    demand: &Demand,
    request: Request,
    breadth: Breadth,
) {
    finding.harm(match (breadth, request) {
        (Breadth::EveryValue, _) => "no value of it works for both the server and the operator",
        (Breadth::AVariant, _) => "that variant can never be stored",
        (Breadth::SomeValues, Request::Any) => "the server refuses the operator's own write",
        (Breadth::SomeValues, Request::ServerSideApply) => {
            "the server refuses the operator's server-side apply"
        }
    });
    if breadth != Breadth::SomeValues {
        finding.severity = Severity::Error;
    }
    match (value, demand) {
        (Some(Value::Null), Demand::Required) | (None, _) => {
            finding.help("have serde always write it, or take it out of the schema's `required`");
        }
        (Some(Value::Null), _) => {
            _ = finding.help("add `#[serde(skip_serializing_if = \"Option::is_none\")]`")
        }
        _ => {}
    }
}

fn written(value: Option<&Value>) -> String {
    value.map_or("nothing".to_owned(), |value| format!("`{}`", prose::value(value)))
}

/// As the end of a sentence about a value, with serde's own message.
pub fn cannot(error: &SerdeError) -> String {
    let message = prose::shorten(error.message(), 200);
    match error {
        SerdeError::Unreadable(_) => format!("serde cannot read: {message}"),
        SerdeError::UnreadableKey(_) => format!("has a key that serde cannot read: {message}"),
        SerdeError::Unwritable(_) => format!("serde cannot write: {message}"),
        SerdeError::Crashed(_) => format!("serde {message}"),
        SerdeError::Hangs => "serde hangs".to_owned(),
    }
}

fn how_to_read(value: Option<&Value>, error: &SerdeError) -> &'static str {
    let is_of_another_type =
        error.message().starts_with("invalid type") || error.message().contains("of untagged enum");
    match value {
        None => "add it to the schema's `required`, or give it `#[serde(default)]`",
        Some(Value::Null) => "make it an `Option`, or take `nullable` out of its schema",
        Some(_) if is_of_another_type && error.message().ends_with("expected a map") => {
            "give the schema the shape of the map: `type: object`, with its values under `additionalProperties`"
        }
        Some(_) if is_of_another_type => "give the schema the shape of the Rust type",
        Some(Value::Object(_)) if matches!(error, SerdeError::UnreadableKey(_)) => {
            "admit only keys that parse, with a CEL rule such as `self.all(key, key.matches('..'))` and a `maxProperties`"
        }
        Some(Value::Number(_)) => "bound it with `#[schemars(range(min = .., max = ..))]`",
        Some(Value::String(_)) => {
            "admit only what parses, with `#[schemars(regex(pattern = ..))]` or an enum"
        }
        Some(_) => "give the schema the shape of the Rust type",
    }
}

pub fn gap(gap: &RoundTripGap) -> Finding {
    let (version, path, what, help) = match gap {
        RoundTripGap::Unreached { version, type_path, why } => {
            let (why, help) = unreached(why);
            (
                version,
                FieldPath::ROOT,
                format!("the serde of `{type_path}` was not run: {why}"),
                help,
            )
        }
        RoundTripGap::Untried { version, part } => {
            let (why, help) = untried(part.reason);
            (version, &part.path, format!("not tried: {why}"), help)
        }
    };
    Finding::new(&NOT_CHECKED, what).advising(help).in_field(version, path)
}

/// Why, and how to close the gap.
pub fn unreached(why: &Unreached) -> (String, &'static str) {
    const MAKE_IT_REACHABLE: &str = "a type needs `Deserialize` and `Serialize`, and inside a module that a macro makes, `pub(crate)`";
    match why {
        Unreached::Nameless => {
            ("no place in the source can name the type".to_owned(), MAKE_IT_REACHABLE)
        }
        Unreached::CallFails(message) => {
            (format!("it cannot be reached, since {message}"), MAKE_IT_REACHABLE)
        }
        Unreached::CrateFails(message) => (
            format!("our copy of its crate does not compile: {}", prose::shorten(message, 300)),
            "this is no fault in your code; please report it, and set `round-trip = false` meanwhile",
        ),
    }
}

pub fn untried(reason: GapReason) -> (String, &'static str) {
    const ADD_A_SAMPLE: &str = "add an object with such a value to `samples`";
    match reason {
        GapReason::NoStoredValue => {
            ("found no object that the server stores with a value here".to_owned(), ADD_A_SAMPLE)
        }
        GapReason::NoReadableValue => (
            "found no value here that both the server and serde take, so what is beside and below it was not tried either".to_owned(),
            ADD_A_SAMPLE,
        ),
        GapReason::TooManyObjects => {
            (format!("the limit of {MAX_OBJECTS} objects was reached"), "test this part yourself, and waive this")
        }
        GapReason::TooManyCrashes => {
            ("serde hangs, or crashes too often".to_owned(), "mend what `serde-crashes` reports")
        }
    }
}

/// `path` is in the schema.
pub fn sample_unreadable<'a>(
    failure: &Failure,
    path: &FieldPath,
    watch: Option<Watch>,
    out: &'a mut Findings,
) -> &'a mut Finding {
    out.add(
        &SAMPLE_UNREADABLE,
        path,
        format!("the server stores it, but {}", cannot(&failure.error)),
    )
    .harm(if watch == Some(Watch::Guarded) { IS_SKIPPED } else { STOPS_THE_WATCH })
}
