//! The rules for changes to the versions: which are served and stored, and their subresources.

use crate::diagnostic::rules;

rules! { Compat;
    VERSION_REMOVED "version-removed" Error {
        "A version that is served or stored was removed",
        "The server refuses the update while `status.storedVersions` lists the version, and every client of it gets \
         404. Server-side apply fails on each object whose `managedFields` name it. It is a warning when the version \
         was not served and nothing says whether objects are still stored in it.",
        "keep the version; deprecate it, migrate the stored objects, stop serving it, and remove it once `impact` finds \
         no `managedFields` that name it",
    }
    VERSION_UNSERVED "version-unserved" Error {
        "A version is no longer served",
        "Every manifest and client that names the version gets 404.",
        "keep serving it, deprecated, until its users have moved",
    }
    VERSION_LACKS_FIELDS "version-lacks-fields" Warning {
        "A newly served version lacks fields of the stored one",
        "A client that reads an object through it and writes it back erases those fields. It is a note if their \
         descriptions say that they are deprecated.",
        "give the version the same fields, or add a conversion webhook that keeps them",
    }
    VERSION_REQUIRES_FIELD "version-requires-field" Warning {
        "A newly served version requires a field that stored objects may lack",
        "Without a webhook, the version shows them without the field, even if it has a default there. A client whose type \
         needs the field cannot list them, and without a default, an edit of such an object is refused.",
        "make the field optional, or add a conversion webhook that fills it in",
    }
    VERSION_CHANGED "version-changed" Note {
        "A version, subresource or selectable field was added, deprecated or safely retired",
        "Nobody is hurt.",
        "",
    }
    STORAGE_CHANGED "storage-changed" Error {
        "Storage moved to a version that keeps or defaults fields differently",
        "The next write of each object stores it in the new version, which prunes what it lacks and adds its defaults.",
        "give the new storage version the same fields and defaults, or add a conversion webhook",
    }
    SUBRESOURCE_CHANGED "subresource-changed" Error {
        "The `status` or `scale` subresource was removed, moved, or added over existing data",
        "Requests to a removed subresource get 404. With `status` added, status that is written with the object \
         vanishes silently. With `scale` added, replicas outside 0 to 2147483647 are refused.",
        "keep the subresource as it was, and make the change in a new version",
    }
    SELECTABLE_FIELD_REMOVED "selectable-field-removed" Error {
        "A selectable field was removed",
        "Lists and watches with that field selector fail.",
        "keep `#[kube(selectable = ..)]`",
    }
}
