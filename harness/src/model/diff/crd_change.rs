//! One difference between two states of a CRD.

use serde_json::Value;

use super::{Change, Edit};
use crate::model::crd::{FieldPath, Scope};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CrdChange {
    /// `None` for a change to the CRD as a whole.
    pub version: Option<String>,
    pub edit: CrdEdit,
    pub exposure: Exposure,
    /// The path of the change, in the same version, that this one is only a consequence of.
    pub follows: Option<FieldPath>,
    /// Of a field that is new.
    pub description: Option<String>,
    /// Whether it is inside one of Kubernetes' own types, by the look of the schema.
    pub is_built_in: bool,
}

impl CrdChange {
    pub(super) fn new(version: Option<&str>, edit: CrdEdit) -> Self {
        Self {
            version: version.map(str::to_owned),
            edit,
            exposure: Exposure::Served,
            follows: None,
            description: None,
            is_built_in: false,
        }
    }

    /// The root, unless the change is about one field.
    pub fn path(&self) -> &FieldPath {
        match &self.edit {
            CrdEdit::Schema(Change { path, .. })
            | CrdEdit::ScaleLimits(path)
            | CrdEdit::VersionRequires(path)
            | CrdEdit::StoragePrunes { path, .. }
            | CrdEdit::StorageDefaults { path, .. } => path,
            _ => FieldPath::ROOT,
        }
    }

    pub fn schema_edit(&self) -> Option<&Edit> {
        match &self.edit {
            CrdEdit::Schema(change) => Some(&change.edit),
            _ => None,
        }
    }
}

/// Which objects meet a change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exposure {
    Served,
    /// No request goes through the version, so only the objects that are stored in it do.
    Unserved(Stored),
}

/// Whether objects are stored in a version.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stored {
    Yes,
    No,
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[expect(clippy::large_enum_variant, reason = "nearly every change is one to a schema")]
pub enum CrdEdit {
    Schema(Change),

    Scope {
        from: Option<Scope>,
        to: Option<Scope>,
    },
    Kind {
        from: String,
        to: String,
    },
    ListKind {
        from: String,
        to: String,
    },
    NameAdded(NameKind, String),
    NameRemoved(NameKind, String),
    /// These keys of `labels` or `annotations` came, went or changed.
    Metadata {
        map: &'static str,
        keys: Vec<String>,
    },

    WebhookAdded,
    WebhookRemoved {
        versions_differ: bool,
    },
    WebhookChanged {
        settings: Vec<Setting>,
        has_another_ca: bool,
    },
    /// Neither side has a webhook.
    ConversionSettings,

    UnservedVersionAdded,
    /// `lacking` are the fields of the stored version that a write through this one erases.
    VersionServed {
        lacking: Vec<FieldPath>,
        /// Whether all of those are deprecated, so that they were left out on purpose.
        are_deprecated: bool,
        /// Whether the old CRD did not even list it.
        is_new: bool,
    },
    /// A newly served version requires this field, and no webhook gives it to stored objects.
    VersionRequires(FieldPath),
    VersionUnserved,
    VersionRemoved {
        was_served: bool,
        stored: Stored,
    },
    VersionDeprecated,
    VersionUndeprecated,

    StorageMoved {
        from: String,
        to: String,
        has_a_webhook: bool,
        /// Whether the old CRD did not list `to`.
        is_new: bool,
    },
    /// The new storage version lacks this field.
    StoragePrunes {
        from: String,
        to: String,
        path: FieldPath,
    },
    /// The new storage version has another default for this field.
    StorageDefaults {
        from: String,
        to: String,
        path: FieldPath,
    },

    /// Printer columns came, went or moved. These are their names.
    Columns {
        from: Vec<String>,
        to: Vec<String>,
    },
    Column {
        name: String,
        settings: Vec<Setting>,
    },

    StatusAdded {
        over_existing_data: bool,
    },
    StatusRemoved,
    ScaleAdded,
    ScaleRemoved,
    /// An empty text stands for no path.
    ScalePath {
        key: &'static str,
        from: String,
        to: String,
    },
    /// The new `scale` subresource refuses values that this field had.
    ScaleLimits(FieldPath),
    SelectableAdded(String),
    SelectableRemoved(String),

    /// The CRDs differ in a way that no object or request shows.
    Invisible,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum NameKind {
    Singular,
    ShortName,
    Category,
}

/// A key of a webhook or of a printer column that has another value now.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Setting {
    pub key: String,
    pub from: Option<Value>,
    pub to: Option<Value>,
}
