//! Where in its file each value stands.

use std::fmt;

use crate::json::pointer;

/// Both count from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    pub const START: Self = Self { line: 1, column: 1 };

    /// Where `text` ends if it starts here.
    pub(super) fn after(self, text: &str) -> Self {
        match text.rsplit_once('\n') {
            None => Self { column: self.column + text.chars().count(), ..self },
            Some((_, last)) => Self {
                line: self.line + text.matches('\n').count(),
                column: 1 + last.chars().count(),
            },
        }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.line, self.column)
    }
}

/// A tree with the shape of a value. A map's entry stands where its key does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Positions {
    pub(super) at: Position,
    pub(super) keys: Vec<(String, Positions)>,
    pub(super) items: Vec<Positions>,
}

impl Positions {
    /// The position of the value at a JSON pointer, or of its nearest ancestor that exists.
    pub fn of(&self, path: &str) -> Position {
        let mut here = self;
        for segment in pointer::segments(path).into_iter().flatten() {
            let item = pointer::index(&segment).and_then(|index| here.items.get(index));
            let entry = || here.keys.iter().rfind(|(key, _)| *key == segment).map(|(_, at)| at);
            match item.or_else(entry) {
                Some(child) => here = child,
                None => break,
            }
        }
        here.at
    }
}
