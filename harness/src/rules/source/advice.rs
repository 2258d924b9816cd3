//! Which attribute puts something into a schema. That depends on the type's derive, and on kube.

use semver::Version;

use crate::gather::source::Attrs;

/// How a type can get an `x-kubernetes-` keyword.
#[derive(Clone, Copy)]
pub enum Extension {
    XKube,
    /// schemars 1, which came with kube 2.0.
    Extend,
    XKubeWithAnotherDerive,
    SchemaWith,
}

impl Extension {
    pub fn for_type(attrs: &Attrs, kube: Option<&Version>) -> Self {
        match kube.map(|version| version.major) {
            _ if attrs.has("derive", "KubeSchema") => Self::XKube,
            Some(0) => Self::SchemaWith,
            Some(1) => Self::XKubeWithAnotherDerive,
            _ => Self::Extend,
        }
    }

    pub fn for_a_rule(self) -> &'static str {
        match self {
            Self::XKube => "write it as `#[x_kube(validation = ..)]`",
            Self::Extend | Self::XKubeWithAnotherDerive => {
                "derive `KubeSchema` in place of `JsonSchema`, and write `#[x_kube(validation = ..)]`"
            }
            Self::SchemaWith => {
                "put it under `x-kubernetes-validations` with `#[schemars(schema_with = ..)]`; from kube 1.0, \
                 `KubeSchema` has an attribute for it"
            }
        }
    }

    pub fn for_conditions(self) -> String {
        const X_KUBE: &str = r#"`#[x_kube(merge_strategy = ListMerge::Map(vec!["type".into()]))]`"#;
        match self {
            Self::XKube => format!("add {X_KUBE}"),
            Self::Extend => r#"add `#[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]`"#.into(),
            Self::XKubeWithAnotherDerive => {
                format!("derive `KubeSchema` in place of `JsonSchema`, and add {X_KUBE}")
            }
            Self::SchemaWith => "set `x-kubernetes-list-type: map` and `x-kubernetes-list-map-keys: [type]` with \
                `#[schemars(schema_with = ..)]`".into(),
        }
    }
}
