//! Lookups of images, answered by a granted registry or by stand-ins from files.

mod image;
mod registry;
mod signatures;
mod stand_ins;

pub(super) use registry::{GrantedRegistry, answer, granted, locate, login_in};
pub(super) use stand_ins::StandIns;
