//! The API server that a question is put to, and what differs between its releases.

use std::{fmt, str::FromStr};

/// A minor release of Kubernetes 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Release(pub u8);

impl Release {
    pub const OLDEST: Self = Self(29);
    /// The newest that the model was compared with. Later ones were read from their source.
    pub const DEFAULT: Self = Self(34);
    pub const NEWEST: Self = Self(37);
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}

/// What a release does that the one before it did not.
/// CEL's functions have theirs in `cel/signatures.txt`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Feature {
    /// An update is forgiven a value that it leaves unchanged.
    Ratcheting,
    StatusRatcheting,
    OptionalOldSelf,
    SelectableFields,
    /// `additionalProperties: false` in a branch of a junctor.
    ClosedBranches,
    /// `(?<name>..)` in a pattern.
    BareNamedGroups,
    CaBundleCheck,
    /// `k8s-short-name` and `k8s-long-name` are enforced.
    NameFormats,
    NameFormatsInDefaults,
    /// `int32` and `float` are enforced.
    NumberFormats,
    /// The root's `metadata` may have no `example` or `externalDocs`.
    PlainerMetadata,
    /// `self.namespace` for `self.__namespace__`.
    ReservedWordsAsFields,
    TwoVariableMacros,
    TemplateChecks,
    /// `indexOf` takes an offset past the end.
    LenientOffsets,
    ListExtensions,
    /// The estimate of a rule's cost knows how long the result of a macro is.
    CostOfMacroResults,
    CostOfQuantities,
    CostOfLibraryEquality,
    /// It follows sizes through optionals, `dyn` and the entries of what a rule builds.
    CostOfNestedValues,
    CostOfIntOrString,
    /// It knows that `metadata.name` and `generateName` are short.
    CostOfNames,
    /// `duration()` of an integer does not compile. Before, it failed whenever it ran (cel-go#1300).
    NoDurationOfInt,
}

impl Feature {
    pub fn since(self) -> Release {
        Release(match self {
            Self::Ratcheting
            | Self::OptionalOldSelf
            | Self::BareNamedGroups
            | Self::CostOfMacroResults
            | Self::CostOfQuantities => 30,
            Self::SelectableFields
            | Self::ClosedBranches
            | Self::CaBundleCheck
            | Self::TemplateChecks => 31,
            Self::ReservedWordsAsFields | Self::LenientOffsets | Self::CostOfLibraryEquality => 32,
            Self::StatusRatcheting | Self::TwoVariableMacros | Self::CostOfNestedValues => 33,
            Self::NameFormatsInDefaults | Self::CostOfIntOrString => 34,
            Self::NameFormats | Self::ListExtensions => 35,
            Self::NumberFormats | Self::PlainerMetadata => 36,
            Self::CostOfNames | Self::NoDurationOfInt => 37,
        })
    }
}

/// A kube-apiserver with its default feature gates. Its methods for objects are in `object`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Server {
    pub release: Release,
}

impl Default for Server {
    fn default() -> Self {
        Self { release: Release::DEFAULT }
    }
}

impl Server {
    pub fn has(self, feature: Feature) -> bool {
        self.release >= feature.since()
    }

    /// One release checks defaults as only its successor checks objects.
    pub fn for_defaults(self) -> Self {
        if self.has(Feature::NameFormatsInDefaults) {
            Self { release: self.release.max(Feature::NameFormats.since()) }
        } else {
            self
        }
    }
}

/// What decides whether an object can be created.
pub const ON_CREATE: [Feature; 4] = [
    Feature::OptionalOldSelf,
    Feature::LenientOffsets,
    Feature::NameFormats,
    Feature::NumberFormats,
];

/// Results, each with the releases that it holds for.
pub type ByRelease<T> = Vec<(Vec<Release>, T)>;

/// The releases to judge for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Servers {
    /// The user named none.
    #[default]
    Default,
    /// Both count. One that is newer than we know is judged as the newest that we do.
    Between(Release, Release),
}

impl Servers {
    pub fn oldest(self) -> Server {
        match self {
            Self::Default => Server::default(),
            Self::Between(release, _) => Server { release: release.min(Release::NEWEST) },
        }
    }

    pub fn newest(self) -> Server {
        match self {
            Self::Default => Server::default(),
            Self::Between(_, release) => Server { release: release.min(Release::NEWEST) },
        }
    }

    /// The newest that was named, if we do not know it.
    pub fn unknown(self) -> Option<Release> {
        match self {
            Self::Between(_, release) if release > Release::NEWEST => Some(release),
            _ => None,
        }
    }

    /// Runs `work` once for each run of releases that have the same of these features.
    pub fn each_kind<T>(
        self,
        features: &[Feature],
        mut work: impl FnMut(Server) -> T,
    ) -> ByRelease<T> {
        let are_alike = |a: &Server, b: &Server| {
            features.iter().all(|feature| a.has(*feature) == b.has(*feature))
        };
        let of_a_run =
            |run: &[Server]| (run.iter().map(|server| server.release).collect(), work(run[0]));
        self.all().chunk_by(are_alike).map(of_a_run).collect()
    }

    pub fn all(self) -> Vec<Server> {
        (self.oldest().release.0..=self.newest().release.0)
            .map(|minor| Server { release: Release(minor) })
            .collect()
    }
}

/// `1.31` or `1.30..1.34`. A `v` before a release, and a patch number after it, are passed over.
impl FromStr for Servers {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = format!("we know Kubernetes {} to {}", Release::OLDEST, Release::NEWEST);
        let release = |text: &str| {
            let numbers: Option<Vec<u8>> = text
                .trim()
                .trim_start_matches('v')
                .split('.')
                .map(|number| number.parse().ok())
                .collect();
            match numbers.as_deref() {
                Some([1, minor] | [1, minor, _]) if Release(*minor) >= Release::OLDEST => {
                    Ok(Release(*minor))
                }
                _ => Err(format!(
                    "`{text}` is no release that can be judged: {known}, as in `1.31` or `1.30..1.34`"
                )),
            }
        };
        let (oldest, newest) =
            text.split_once("..=").or(text.split_once("..")).unwrap_or((text, text));
        match (release(oldest)?, release(newest)?) {
            (oldest, newest) if oldest > newest => {
                Err(format!("the range `{text}` is backwards: write `{newest}..{oldest}`; {known}"))
            }
            (oldest, newest) => Ok(Self::Between(oldest, newest)),
        }
    }
}

/// As in "1.29 to 1.31 and 1.36". They are in order.
pub fn describe(releases: &[Release]) -> String {
    let run = |run: &[Release]| match run {
        [first, .., last] => format!("{first} to {last}"),
        only => only[0].to_string(),
    };
    releases.chunk_by(|a, b| a.0 + 1 == b.0).map(run).collect::<Vec<_>>().join(" and ")
}
