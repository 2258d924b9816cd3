//! A project's example objects against its CRDs.

use serde_json::Value;

use super::{
    conversion,
    impact::{OBJECT_NOT_CHECKED, about, crd_of, exact, unknown_kind},
    round_trip,
};
use crate::{
    diagnostic::{Fact, Finding, Findings, ObjectFate, RefusedRequests, rules},
    facts::trials::{Converters, Operator},
    gather::samples::{Coverage, Sample},
    model::{
        conversion::try_sample,
        crd::{Crd, FieldPath, Location, Origin, Version},
        object::{Cause, Demand, Violation},
        server::{Server, Servers},
    },
    rules::releases,
};

rules! { Impact;
    SAMPLE_REFUSED "sample-refused" Error {
        "A sample manifest would be refused or pruned",
        "Whoever follows the project's own example gets an error, or an object without part of it.",
        "update the sample, or the type; in Markdown, mark a block that shows only a part with `# crd-check: excerpt`",
    }
}

pub struct Checker<'a> {
    pub servers: Servers,
    pub crds: &'a [&'a Crd],
    pub operator: &'a mut Operator,
    pub converters: &'a mut Converters,
}

/// One sample on its way to one server.
struct Sent<'a> {
    server: Server,
    crd: &'a Crd,
    version: &'a Version,
    sample: &'a Value,
    origin: &'a Origin,
    coverage: Coverage,
}

impl Checker<'_> {
    /// `None` if the sample belongs to none of the CRDs.
    pub fn check(&mut self, sample: &Sample) -> Option<Vec<Finding>> {
        match sample {
            Sample::Object { value, origin, coverage } => self.object(value, origin, *coverage),
            Sample::Unreadable { text, location, cause } => {
                let crd = self.crd_named_in(text)?;
                let finding =
                    Finding::new(&SAMPLE_REFUSED, format!("the sample cannot be read: {cause}"));
                Some(vec![finding.of(crd.name.clone()).at(location.clone())])
            }
        }
    }

    /// For a sample that belongs to none of the CRDs.
    pub fn near_miss(&self, sample: &Sample) -> Option<Finding> {
        let Sample::Object { value, origin, .. } = sample else { return None };
        Some(about(
            unknown_kind(value, self.crds.iter().copied())?,
            value,
            origin.first_line,
            Some(origin),
        ))
    }

    /// For a file that is neither YAML, JSON nor Markdown by its name.
    pub fn passed_over(&self, text: &str, file: &str) -> Option<Finding> {
        let crd = self.crd_named_in(text)?;
        let what = format!(
            "not checked: {file} seems to hold a sample, and has no extension that we read"
        );
        let finding = Finding::new(&OBJECT_NOT_CHECKED, what)
            .advising("name the file itself among the samples");
        Some(finding.of(crd.name.clone()).at(Location::new(file, 1)))
    }

    /// For a text that cannot be parsed, so that quotes and brackets count for nothing.
    fn crd_named_in(&self, text: &str) -> Option<&Crd> {
        let words = text.split(|c: char| !c.is_alphanumeric() && !"./-".contains(c));
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let values_of = |key: &'static str| {
            words.windows(2).filter(move |pair| pair[0] == key).map(|pair| pair[1])
        };
        self.crds.iter().copied().find(|crd| {
            values_of("kind").any(|kind| kind == crd.kind())
                && values_of("apiVersion").any(|api| api.split('/').next() == Some(crd.group()))
        })
    }

    fn object(
        &mut self,
        sample: &Value,
        origin: &Origin,
        coverage: Coverage,
    ) -> Option<Vec<Finding>> {
        let (crd, name) = crd_of(sample, self.crds.iter().copied())?;
        let found = releases::each_kind(self.servers, &releases::ON_CREATE, |server| {
            let mut found = Vec::new();
            let out = &mut Findings::new(&crd.name, Some(name), &mut found);
            match crd.version(name).filter(|version| version.served) {
                Some(version) => {
                    self.send(&Sent { server, crd, version, sample, origin, coverage }, out)
                }
                None => {
                    _ = out
                        .add_whole(&SAMPLE_REFUSED, format!("the CRD does not serve `{name}`"))
                        .harm("the sample is refused")
                }
            }
            found
        });
        Some(
            found
                .into_iter()
                .map(|finding| about(finding, sample, origin.first_line, Some(origin)))
                .collect(),
        )
    }

    fn send(
        &mut self,
        &Sent { server, crd, version, sample, origin, coverage }: &Sent,
        out: &mut Findings,
    ) {
        let status = FieldPath::dotted("status");
        let sent = if version.has_status_subresource {
            status.set_in(sample, None)
        } else {
            sample.clone()
        };
        let mut verdict = server.admit(&sent, version, None);
        if coverage == Coverage::Excerpt {
            verdict.violations.retain(|violation| !may_be_for_what_is_left_out(&violation.demand));
        } else if verdict.violations.is_empty()
            && let Some(failure) =
                self.operator.cannot_read(crd, &version.name, &verdict.stored, &FieldPath::root())
        {
            let out = &mut out.at(origin.locate(&failure.at));
            round_trip::sample_unreadable(
                &failure,
                &version.schema.general_path(&failure.at),
                self.operator.watch(crd),
                out,
            );
        }

        if coverage != Coverage::Excerpt
            && verdict.violations.is_empty()
            && let Some(converter) = self.converters.get_mut(&crd.name)
        {
            for fault in try_sample(server, crd, version, converter, &verdict.stored).faults {
                conversion::report(
                    &fault,
                    conversion::rule_for(&fault.kind),
                    &mut out.at(origin.locate(&fault.at)),
                );
            }
        }
        // kubectl asks for strict validation, which refuses an unknown key even if it is null.
        let unknown_nulls = server
            .refusals_of_apply(&sent, version)
            .into_iter()
            .filter(|violation| violation.demand == Demand::Declared);
        for path in verdict
            .pruned
            .into_iter()
            .map(|change| change.path)
            .chain(unknown_nulls.map(|violation| violation.path))
        {
            out.at(origin.locate(&path))
                .add(
                    &SAMPLE_REFUSED,
                    &version.schema.general_path(&path),
                    "the CRD has no such field",
                )
                .harm("it is pruned, or kubectl refuses the sample");
        }
        for Violation { path, demand, .. } in verdict.violations {
            let out = &mut out.at(origin.locate(&path));
            match demand.cause() {
                Cause::NotChecked => {
                    out.add(&OBJECT_NOT_CHECKED, &path.general(), format!("not checked: {demand}"))
                }
                _ => out
                    .add(&SAMPLE_REFUSED, &path.general(), format!("it {demand}{}", exact(&path)))
                    .harm("the sample is refused"),
            }
            .about(Fact::Object(path, ObjectFate::Refused(demand, RefusedRequests::Creates)));
        }
    }
}

fn may_be_for_what_is_left_out(demand: &Demand) -> bool {
    matches!(demand.cause(), Cause::Required | Cause::Junctor | Cause::Rule)
        || matches!(demand, Demand::AtLeast(..))
}
