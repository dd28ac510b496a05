//! Exit statuses.

/// How a command that could do its job ended. One that could not returns an error, and exits 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Fine = 0,
    /// A denial, a finding or a failed test.
    Finding = 1,
}
