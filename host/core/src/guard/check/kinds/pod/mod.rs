//! Pods and pod templates.

mod admission;
mod annotations;
pub mod binding;
mod container;
mod dns;
mod env;
mod ephemeral;
mod mounts;
mod os;
mod pod_resources;
mod ports;
mod probes;
pub mod resize;
mod resources;
mod scheduling;
mod security;
mod spec;
pub mod update;
mod visit;
mod volume;

pub use mounts::FIT_VOLUMES;
pub use resources::NAME as RESOURCE_NAME;
pub use visit::lasting_containers;

use crate::guard::check::{
    metadata::{ANNOTATIONS, FINALIZERS_HAVE_DOMAINS, LABELS, NAMED_BY_SUBDOMAIN, NAMED_WHEN_NEW},
    rule::{Rule::*, Rules},
};

pub const POD: Rules = &[
    Fields(&[("spec", spec::SPEC), ("metadata", METADATA)]),
    annotations::FIT_SPEC,
    OnCreate(&[annotations::MATCH_PROFILES]),
    All(volume::POD),
    All(scheduling::POD),
    All(update::POD),
    All(admission::POD),
];

/// For the `template` of any kind.
pub const TEMPLATE: Rules =
    &[Fields(&[("spec", spec::SPEC)]), All(TEMPLATE_METADATA), annotations::MATCH_PROFILES];

/// For a `template` whose spec the API server does not validate.
pub const TEMPLATE_METADATA: Rules = &[
    Fields(&[("metadata", &[Fields(&[("labels", LABELS), ("annotations", ANNOTATIONS)])])]),
    annotations::FIT_SPEC,
];

pub const POD_TEMPLATE: Rules = &[Fields(&[
    ("template", &[Required, All(TEMPLATE)]),
    ("metadata", &[NAMED_WHEN_NEW, FINALIZERS_HAVE_DOMAINS]),
])];

const METADATA: Rules = &[NAMED_BY_SUBDOMAIN, FINALIZERS_HAVE_DOMAINS];
