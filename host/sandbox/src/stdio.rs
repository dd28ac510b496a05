//! What a guest that runs as a command reads and prints.

use std::collections::VecDeque;

pub(crate) struct Stdio {
    /// The one that follows the program's name.
    pub argument: &'static str,
    pub input: VecDeque<u8>,
    /// This is its answer, and so is not logged.
    pub output: Vec<u8>,
}
