//! What each fuzz target checks. `targets` hands these functions to libFuzzer.

pub mod documents;
pub mod lookup;
pub mod patches;
pub mod sandbox;
pub mod sdk;
pub mod texts;
