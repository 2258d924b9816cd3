//! CRDs that the server stores, and that then do something other than what they seem to say.

use serde_json::Value;

use super::data_loss::UNSTORABLE_VALUE;
use crate::{
    diagnostic::{Findings, rules},
    model::{
        cel,
        crd::{CelRule, Crd, FieldPath, Schema, known},
        formats,
        object::apply_defaults,
        server::{Feature, Server},
    },
    support::prose,
};

rules! { DataLoss;
    IMMUTABLE_UNSET "immutable-can-be-unset" Warning {
        "An optional field is immutable only while it is set",
        "`self == oldSelf` runs only where both have a value, so one update can remove the field and the next can give it \
         another value.",
        "make the field required, or add a rule to its parent such as `!has(oldSelf.x) || has(self.x)`",
    }
    DEFAULTS_DISAGREE "defaults-disagree" Warning {
        "An object's default gives a field another value than the field's own default",
        "Leaving the object out stores one value, and writing it as `{}` stores the other, which is the one that users read \
         about.",
        "implement `Default` by hand with the functions of `#[serde(default = ..)]`, as `#[derive(Default)]` does not use them",
    }
    CA_BUNDLE "invalid-ca-bundle" Error {
        "The webhook's `caBundle` holds no certificate",
        "From Kubernetes 1.31 on, an update that adds it is refused, and a new CRD is stored but never served.",
        "leave `caBundle` out until something injects it; `Cg==` is no longer taken as a placeholder",
    }
}

pub fn check(crd: &Crd, out: &mut Findings) {
    for version in crd.versions.iter().filter(|version| version.served) {
        let out = &mut out.in_version(&version.name);
        version.schema.walk(&FieldPath::root(), &mut |path, schema| {
            if can_be_unset(path, schema, &version.schema) {
                out.add(&IMMUTABLE_UNSET, path, "`self == oldSelf` stands on an optional field")
                    .harm("it can be removed, and then set to any value");
            }
            if let Some(default) = &schema.default {
                disagreeing_defaults(path, path, default, schema, out);
            }
        });
    }
}

/// What depends on the release.
pub fn check_for(server: Server, crd: &Crd, out: &mut Findings) {
    let bundle = known(&crd.normal["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"])
        .ok()
        .and_then(Value::as_str);
    let decoded = bundle.and_then(|text| formats::base64(&text.replace('\n', "")));
    if server.has(Feature::CaBundleCheck)
        && decoded.is_some_and(|bytes| {
            !bytes.is_empty()
                && !String::from_utf8_lossy(&bytes).contains("-----BEGIN CERTIFICATE-----")
        })
    {
        out.add_whole(&CA_BUNDLE, "the `caBundle` is not a certificate in PEM")
            .harm("the CRD is never served");
    }
    if server.has(Feature::NumberFormats) {
        bounds_beyond_formats(crd, out);
    }
    calls_that_always_fail(server, crd, out);
}

fn calls_that_always_fail(server: Server, crd: &Crd, out: &mut Findings) {
    for version in &crd.versions {
        version.schema.walk(&FieldPath::root(), &mut |path, schema| {
            let fails = |rule: &&CelRule| cel::calls_duration_of_int(server, rule, schema);
            for rule in schema.rules.iter().filter(fails) {
                let rule = prose::shorten(&rule.rule, 100);
                let what = format!("the rule `{rule}` calls `duration()` on an integer");
                out.in_version(&version.name)
                    .add(&UNSTORABLE_VALUE, path, what)
                    .harm("the call always fails, so every value that reaches it is refused")
                    .help("compare the number itself; `timestamp(n) - timestamp(0)` is a duration of `n` seconds");
            }
        });
    }
}

fn bounds_beyond_formats(crd: &Crd, out: &mut Findings) {
    for version in &crd.versions {
        version.schema.walk(&FieldPath::root(), &mut |path, schema| {
            let Some((format, (least, most))) = schema
                .format
                .as_deref()
                .and_then(|format| Some((format, formats::range_of(format)?)))
            else {
                return;
            };
            let mut limits = [schema.minimum, schema.maximum]
                .into_iter()
                .flatten()
                .map(|bound| bound.value)
                .chain(schema.multiple_of);
            if let Some(limit) = limits.find(|limit| !(least..=most).contains(limit)) {
                out.in_version(&version.name)
                    .add(
                        &UNSTORABLE_VALUE,
                        path,
                        format!("the bound {limit} does not fit `{format}`"),
                    )
                    .harm("every value is refused")
                    .help("keep the bound within the format, or use a wider type");
            }
        });
    }
}

fn is_immutability(rule: &CelRule) -> bool {
    cel::parse(&rule.rule).is_ok_and(|expr| {
        ["==(self,oldSelf)", "==(oldSelf,self)"].contains(&cel::canonical(&expr).as_str())
    })
}

fn can_be_unset(path: &FieldPath, schema: &Schema, root: &Schema) -> bool {
    // Nobody removes `spec` itself, and only the operator writes `status`.
    let is_users_own = path.steps().len() > 1 && !path.is_under("status");
    if !is_users_own || !schema.rules.iter().any(is_immutability) {
        return false;
    }
    let Some(name) = path.last_field() else { return false };
    let holders: Vec<_> = path.ancestors().skip(1).filter_map(|at| root.at(&at)).collect();
    let is_optional = schema.nullable || (!holders[0].requires(name) && schema.default.is_none());
    let guards_it = |rule: &CelRule| {
        is_immutability(rule)
            || (cel::is_transition_rule(rule)
                && cel::parse(&rule.rule).is_ok_and(|expr| cel::vocabulary(&expr).contains(name)))
    };
    is_optional && !holders.iter().flat_map(|holder| &holder.rules).any(guards_it)
}

/// `value` is the part of the default of `top` that stands at `path`.
fn disagreeing_defaults(
    top: &FieldPath,
    path: &FieldPath,
    value: &Value,
    schema: &Schema,
    out: &mut Findings,
) {
    for (name, given) in value.as_object().into_iter().flatten() {
        let Some(field) = schema.field(name) else { continue };
        let stored = |value: &Value| {
            let mut value = value.clone();
            apply_defaults(&mut value, field);
            value
        };
        match &field.default {
            None => disagreeing_defaults(top, &path.field(name), given, field, out),
            Some(own) if !given.is_null() && stored(given) != stored(own) => {
                let [given, own] = prose::contrast(&given.to_string(), &own.to_string());
                let holder = top.last_field().unwrap_or_default();
                out.add(
                    &DEFAULTS_DISAGREE,
                    &path.field(name),
                    format!("its default is {own}, and the default of `{holder}` gives it {given}"),
                );
            }
            Some(_) => {}
        }
    }
}
