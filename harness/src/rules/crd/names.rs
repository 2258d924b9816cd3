//! Names that two CRDs of one group both claim.

use std::collections::BTreeMap;

use crate::{
    diagnostic::{Finding, Findings, rules},
    model::crd::{Crd, strings_of},
};

rules! { DataLoss;
    NAME_CONFLICT "name-conflict" Error {
        "Two CRDs of one group share a name, a short name or a kind",
        "The server stores both, and never serves the one that is installed second.",
        "give one of them another `shortname`, `singular` or `kind` in `#[kube(..)]`",
    }
}

pub fn check<'a>(crds: impl IntoIterator<Item = &'a Crd>) -> Vec<Finding> {
    let (mut findings, mut owners) = (Vec::new(), BTreeMap::new());
    for crd in crds {
        let names = [crd.plural().to_owned(), crd.singular()]
            .into_iter()
            .chain(strings_of(&crd.names()["shortNames"]));
        let kinds = [crd.kind().to_owned(), crd.list_kind()];
        for (noun, name) in
            kinds.into_iter().map(|name| ("kind", name)).chain(names.map(|own| ("name", own)))
        {
            let owner = *owners.entry((crd.group(), noun, name.clone())).or_insert(&crd.name);
            if *owner != crd.name {
                Findings::new(&crd.name, None, &mut findings)
                    .add_whole(&NAME_CONFLICT, format!("`{owner}` has the {noun} `{name}` too"))
                    .harm("whichever is installed second is never served");
                break;
            }
        }
    }
    findings
}
