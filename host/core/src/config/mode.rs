//! How far a plugin's decision counts, and the requests for which that differs.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::matching;
use crate::{
    selector::Selector,
    validate::{Field, Format},
};

/// Two weeks leave time to finish the work that an exception waits for, or to ask for more.
const ENDING_SOON: SignedDuration = SignedDuration::from_hours(14 * 24);

/// Patterns in `users` and `groups` that any tenant matches.
const EVERYONE: [&str; 3] = ["system:authenticated", "system:serviceaccounts", "system:*"];

// From the strictest to the most lenient.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Enforce,
    Warn,
    Shadow,
    Skip,
}

impl Mode {
    pub const ALL: [Self; 4] = [Self::Enforce, Self::Warn, Self::Shadow, Self::Skip];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Enforce => "enforce",
            Self::Warn => "warn",
            Self::Shadow => "shadow",
            Self::Skip => "skip",
        }
    }

    pub fn is_laxer_than(self, other: Self) -> bool {
        self > other
    }
}

/// Another mode for the requests that pass all of its tests.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "override")]
pub struct Override {
    /// Requests in one of these namespaces. * is any text.
    #[serde(default)]
    #[schemars(length(min = 1), transform = Format::NamespacePattern)]
    pub namespaces: Vec<String>,
    /// Requests in a namespace with these labels.
    #[schemars(with = "Option<matching::Selector>")]
    pub namespace_selector: Option<LabelSelector>,
    /// Requests whose new or old object has these labels.
    #[schemars(with = "Option<matching::Selector>")]
    pub object_selector: Option<LabelSelector>,
    /// Objects with one of these names. * is any text.
    #[serde(default)]
    #[schemars(length(min = 1), transform = Format::NotBlank)]
    pub names: Vec<String>,
    /// Requests from one of these users. * is any text.
    #[serde(default)]
    #[schemars(length(min = 1), transform = Format::NotBlank)]
    pub users: Vec<String>,
    /// Requests from a member of one of these groups. * is any text.
    #[serde(default)]
    #[schemars(length(min = 1), transform = Format::NotBlank)]
    pub groups: Vec<String>,
    /// The plugin's mode for those requests.
    pub mode: Mode,
    /// Why. Required with skip.
    #[schemars(transform = Format::NotBlank)]
    pub reason: Option<String>,
    /// Its last day in UTC, such as 2027-03-01, or the RFC 3339 time at which it ends.
    #[schemars(with = "Option<String>", transform = Format::EndTime)]
    pub until: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum OverrideState {
    Active,
    /// Still active, but not for long.
    Ending,
    Ended,
}

impl Override {
    pub fn state(&self, now: Timestamp) -> OverrideState {
        match self.until {
            Some(until) if until <= now => OverrideState::Ended,
            Some(until) if now.duration_until(until) <= ENDING_SOON => OverrideState::Ending,
            Some(_) | None => OverrideState::Active,
        }
    }

    /// Whether any tenant can make it match, by how they name or label an object.
    pub fn is_tenants_choice(&self) -> bool {
        let selects = |selector: &Option<LabelSelector>| {
            let read = selector.as_ref().and_then(|it| Selector::try_from(it).ok());
            read.is_some_and(|it| it.requirements() > 0)
        };
        let narrows = |patterns: &Vec<String>| {
            let is_all = |it: &String| it.trim_matches('*').is_empty() || EVERYONE.contains(&&**it);
            !patterns.is_empty() && !patterns.iter().any(is_all)
        };
        (selects(&self.object_selector) || narrows(&self.names))
            && !selects(&self.namespace_selector)
            && ![&self.namespaces, &self.users, &self.groups].into_iter().any(narrows)
    }

    pub(super) fn check(&self, at: &Field<'_>) {
        matching::check_selector(self.namespace_selector.as_ref(), &at.get("namespaceSelector"));
        matching::check_selector(self.object_selector.as_ref(), &at.get("objectSelector"));
        // A selector whose lines are commented out would otherwise widen an exception to everything.
        for (key, at) in at.entries() {
            if key.ends_with("Selector") && !at.is_set() {
                at.problem("is empty; give it `matchLabels`, or take the key out");
            }
        }
        if self.mode == Mode::Skip && !at.get("reason").is_set() {
            at.get("mode")
                .problem("skip needs a `reason`, which says why these requests are exempt");
        }
    }
}
