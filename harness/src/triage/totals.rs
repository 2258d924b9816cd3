//! How many objects each harm reaches, once levels and waivers apply.

use std::collections::{BTreeMap, BTreeSet};

use super::Triaged;
use crate::{
    diagnostic::{Fact, Finding, ObjectFate, Severity, Unreachable},
    model::{crd::FieldPath, object::ChangeKind},
    rules::objects::impact::Census,
};

pub struct Totals {
    pub census: Census,
    /// How many objects have an error.
    pub harmed: usize,
    /// How many objects of each CRD come to each harm.
    pub harms: BTreeMap<(String, ObjectHarm), usize>,
}

/// What objects are counted by. The report puts it into words.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ObjectHarm {
    RefusedAt(FieldPath),
    Unreachable(Unreachable),
    Unreadable(FieldPath),
    /// The field, and the version that requires it.
    Lacks(FieldPath, String),
    Changed(FieldPath),
    Lost(FieldPath),
}

impl Totals {
    pub fn new(census: Census, findings: &[Triaged]) -> Self {
        let (mut harmed, mut objects) = (BTreeSet::new(), BTreeMap::<_, BTreeSet<_>>::new());
        for finding in findings.iter().filter(|finding| finding.waiver.is_none()) {
            let (Some(crd), Some(object)) = (&finding.crd, &finding.object) else { continue };
            if finding.severity == Severity::Error {
                harmed.insert(object.position);
            }
            if let Some(harm) = ObjectHarm::of(finding) {
                objects.entry((crd.clone(), harm)).or_default().insert(object.position);
            }
        }
        let harms = objects.into_iter().map(|(harm, objects)| (harm, objects.len())).collect();
        Self { census, harmed: harmed.len(), harms }
    }
}

impl ObjectHarm {
    fn of(finding: &Finding) -> Option<Self> {
        let Fact::Object(_, fate) = finding.fact.as_deref()? else { return None };
        let path = finding.path.clone().unwrap_or_default();
        Some(match fate {
            ObjectFate::Changed(ChangeKind::Lost) => Self::Lost(path),
            ObjectFate::Changed(_) => Self::Changed(path),
            ObjectFate::Refused(..) => Self::RefusedAt(path),
            ObjectFate::Incomplete(version) => Self::Lacks(path, version.clone()),
            ObjectFate::Unreadable => Self::Unreadable(path),
            ObjectFate::Unreachable(why) => Self::Unreachable(why.clone()),
        })
    }
}
