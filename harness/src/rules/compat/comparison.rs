//! One finding for each change between two states of a CRD.

use super::{
    keys,
    verdict::{self, Verdict},
    witnesses, wording,
};
use crate::{
    diagnostic::{Fact, Finding, Witness},
    facts::trials::Operator,
    gather::source::Watch,
    model::{
        crd::Crd,
        diff::{self, Change, CrdChange, CrdEdit, Effect, Refused},
        object::Harm,
        round_trip::Failure,
        server::{Feature, Release, Server, Servers},
    },
    rules::objects::skew,
};

pub struct Comparison<'a> {
    pub servers: Servers,
    pub old: &'a Crd,
    pub new: &'a Crd,
    /// `None` if no Rust type is known to read the CRD.
    pub watch: Option<Watch>,
}

/// Without the search for witnesses.
pub fn compare(old: &Crd, new: &Crd) -> Vec<Finding> {
    let comparison = Comparison { servers: Servers::Default, old, new, watch: None };
    diff::between(old, new)
        .into_iter()
        .map(|change| comparison.finding(change, None, None))
        .collect()
}

impl Comparison<'_> {
    pub fn findings(&self, operator: &mut Operator) -> Vec<Finding> {
        let changes = diff::between(self.old, self.new);
        let witnesses = witnesses::find(self, &changes);
        let finding = |(change, witness): (CrdChange, Option<Witness>)| {
            let failure = witness.as_ref().and_then(|witness| self.unreadable(witness, operator));
            self.finding(change, witness, failure)
        };
        changes.into_iter().zip(witnesses).map(finding).collect()
    }

    pub(super) fn verdict(&self, change: &CrdChange) -> Verdict {
        Verdict::of(change, self.servers, self.watch)
    }

    /// The server forgives a stored object much that the new operator does not.
    fn unreadable(&self, witness: &Witness, operator: &mut Operator) -> Option<Failure> {
        self.watch?;
        let server = Server::default();
        let (version, served) = server.as_served(&witness.object, self.old, self.new)?;
        // serde stops at the first fault, which may be that of another break.
        let isolated = server.repaired_outside(&witness.place, served, version);
        operator.cannot_read(self.new, &version.name, &isolated, &witness.place)
    }

    fn finding(
        &self,
        change: CrdChange,
        witness: Option<Witness>,
        failure: Option<Failure>,
    ) -> Finding {
        let verdict = self.verdict(&change);
        let mut finding =
            Finding::new(verdict.rule, wording::what(&change)).of(self.new.name.clone());
        finding.severity = verdict.severity;
        finding.version.clone_from(&change.version);
        finding.path = Some(change.path().clone());
        if verdict.is_out_of_reach {
            let version = change.version.as_deref().unwrap_or_default();
            finding.harm(format!("`{version}` is not served")).help = None;
        } else if self.watch.is_some() && verdict::is_the_types_own_bound(&change) {
            finding
                .harm("the server now refuses only numbers that the old operator could not read either")
                .help("nothing breaks that worked before; waive this");
        } else {
            let mut harms = Vec::from_iter(own_harm(&change, witness.as_ref()));
            if verdict.is_a_break() {
                harms.extend(self.harms_on_old_releases(&change));
                finding.releases = self.releases_that_refuse(&change);
            }
            harms.extend(failure.as_ref().map(|own| skew::when_stored(&own.error, self.watch)));
            finding.harm = (!harms.is_empty()).then(|| harms.join("; "));
            if let Some(help) = wording::help(&change.edit) {
                finding.help(help);
            }
        }
        finding.key = keys::of(&change.edit);
        finding.witness =
            witness.map(|own| Box::new(Witness { is_unreadable: failure.is_some(), ..own }));
        finding.about(if verdict.is_a_break() {
            Fact::Break(change)
        } else {
            Fact::Change(change)
        });
        finding
    }

    /// Empty if all that the user named do.
    fn releases_that_refuse(&self, change: &CrdChange) -> Vec<Release> {
        match verdict::first_enforced(change) {
            Some(feature) if !self.servers.oldest().has(feature) => {
                let enforcing = self.servers.all().into_iter().filter(|server| server.has(feature));
                enforcing.map(|server| server.release).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Old releases do not forgive a stored object the value that it already has.
    fn harms_on_old_releases(&self, change: &CrdChange) -> Vec<String> {
        let meets_status_writes = match verdict::harm_to_show(&change.edit) {
            _ if verdict::first_enforced(change).is_some() => return Vec::new(),
            Some(Harm::FailsRule(_) | Harm::ExceedsCost(_)) => true,
            Some(Harm::Refused(_)) => change.path().is_under("status"),
            _ => return Vec::new(),
        };
        let version = change.version.as_deref().and_then(|name| self.new.version(name));
        let mut harms = vec![(Feature::Ratcheting, "a stored one can no longer be updated at all")];
        if meets_status_writes && version.is_some_and(|version| version.has_status_subresource) {
            harms.push((
                Feature::StatusRatcheting,
                "the operator can no longer write a stored one's status",
            ));
        }
        harms.retain(|(feature, _)| !self.servers.oldest().has(*feature));
        harms
            .iter()
            .map(|(feature, harm)| format!("before Kubernetes {}, {harm}", feature.since()))
            .collect()
    }
}

fn own_harm(change: &CrdChange, witness: Option<&Witness>) -> Option<String> {
    match (&change.edit, witness) {
        (CrdEdit::Schema(Change { effect: Effect::Refuses(Refused::Unproven), .. }), Some(_)) => {
            Some("objects like the witness are refused".to_owned())
        }
        (edit, _) => wording::harm(edit),
    }
}
