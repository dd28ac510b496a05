//! Whether the API server would send a request to a webhook, as far as that can be told without it.

mod condition;
pub mod essentials;
pub mod exemptions;
mod matcher;
mod modes;
mod open_tests;
mod outcome;
mod rules;
mod team;
#[cfg(test)]
mod tests;
pub mod timeouts;

pub use matcher::{Input, Labels, Matcher};
pub use modes::{Basis, Choice, Modes};
pub use open_tests::OpenTests;
pub use outcome::{Match, Mismatch, Unknown};
pub use rules::{Target, lists};

pub use crate::expr::{
    GroupExpression, InvalidExpression, Mistake, Pattern, Undecided, mistake_in_condition,
};
