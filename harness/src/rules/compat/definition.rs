//! The rules for changes to what a CRD says beside its versions: names, scope, conversion and metadata.

use crate::diagnostic::rules;

rules! { Compat;
    SCOPE_CHANGED "scope-changed" Error {
        "The scope changed",
        "The server refuses the update, so the upgrade fails on every cluster that has the CRD.",
        "keep the scope, or ship a new CRD beside this one",
    }
    KIND_CHANGED "kind-changed" Error {
        "The kind changed",
        "The server refuses the update, so the upgrade fails on every cluster that has the CRD.",
        "keep `#[kube(kind = ..)]`; `root = ..` renames the Rust type alone",
    }
    NAME_REMOVED "name-removed" Error {
        "A short name, category, singular or list kind is gone",
        "Scripts that call `kubectl get` with that name fail, and typed clients cannot decode a list of another kind.",
        "keep the old name beside any new one",
    }
    NAME_ADDED "name-added" Note { "The CRD answers to a new name", "Nobody is hurt.", "" }
    CONVERSION_REMOVED "conversion-removed" Error {
        "The conversion webhook was removed while the versions differ",
        "The server then converts by changing `apiVersion` alone, and prunes what the other version lacks.",
        "keep the webhook until a single version, or only identical ones, are served and stored",
    }
    CONVERSION_CHANGED "conversion-changed" Warning {
        "The conversion webhook is called at another address, or in another way",
        "We cannot tell whether anything answers there. If nothing does, every request that needs a conversion fails, \
         and so do garbage collection and the deletion of namespaces. A first webhook is a note.",
        "check that the webhook answers at the new address before the CRD is updated; then waive this",
    }
    DOCUMENTATION_CHANGED "documentation-changed" Note {
        "A description, label, annotation, printer column or the like changed",
        "Nobody is hurt: every object and request is treated as before.",
        "",
    }
}
