//! How a break differs between the releases of Kubernetes that the user named.

use crate::{
    diagnostic::{Finding, Severity},
    model::{
        crd::Crd,
        diff::{Edit, Keyword},
        formats,
        object::Harm,
        server::{Feature, Servers},
    },
};

pub fn qualify(finding: &mut Finding, servers: Servers, new: &Crd) {
    if servers == Servers::Default || finding.severity != Severity::Error {
        return;
    }
    let Some(claim) = finding.claim.as_deref() else { return };
    if let Some(Edit::Keyword { keyword: Keyword::Format, to: Some(format), .. }) =
        finding.edit.as_deref()
        && let Some(feature) = formats::enforced_from(format)
    {
        if !servers.newest().has(feature) {
            finding.severity = Severity::Warning;
        } else if !servers.oldest().has(feature) {
            finding.releases = servers
                .all()
                .into_iter()
                .filter(|it| it.has(feature))
                .map(|it| it.release)
                .collect();
        }
        return;
    }

    let meets_status_writes = match claim.harm {
        Harm::FailsRule(_) => true,
        Harm::Refused(_) => finding.path.as_ref().is_some_and(|path| path.is_under("status")),
        Harm::Loses | Harm::LosesUndeclaredKey | Harm::Alters => return,
    };
    let has_status = finding
        .version
        .as_deref()
        .and_then(|name| new.version(name))
        .is_some_and(|it| it.has_status_subresource);
    let consequences = [
        (Feature::Ratcheting, true, "a stored one can no longer be updated at all"),
        (
            Feature::StatusRatcheting,
            meets_status_writes && has_status,
            "the operator can no longer write a stored one's status",
        ),
    ];
    for (feature, applies, consequence) in consequences {
        if applies
            && !servers.oldest().has(feature)
            && let Some(harm) = &mut finding.harm
        {
            *harm += &format!("; before Kubernetes {}, {consequence}", feature.since());
        }
    }
}
