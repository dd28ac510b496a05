//! What memory is charged for.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Request bodies.
    Bodies,
    /// What a request holds beside its body: indexes, answers, patched objects and its reply.
    Objects,
    /// Running instances, and the host's buffers for them.
    Guests,
    Guard,
    /// Compiling modules and schemas, and reading the answers of the API server and of registries.
    Loading,
    Connections,
    /// What idle slots of the instance pool keep resident.
    Pool,
    /// Compiled code and snapshots.
    Modules,
    Caches,
}

impl Purpose {
    pub const ALL: [Self; 9] = [
        Self::Bodies,
        Self::Objects,
        Self::Guests,
        Self::Guard,
        Self::Loading,
        Self::Connections,
        Self::Pool,
        Self::Modules,
        Self::Caches,
    ];

    /// Given back when the work ends, whatever else its request then waits for.
    pub(crate) const WORK: [Self; 3] = [Self::Guests, Self::Guard, Self::Loading];

    /// Held for longer than any request could wait.
    pub(crate) const LASTING: [Self; 4] =
        [Self::Connections, Self::Pool, Self::Modules, Self::Caches];

    pub(crate) fn is_work(self) -> bool {
        Self::WORK.contains(&self)
    }

    /// The name in metrics.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Bodies => "bodies",
            Self::Objects => "objects",
            Self::Guests => "guests",
            Self::Guard => "guard",
            Self::Loading => "loading",
            Self::Connections => "connections",
            Self::Pool => "pool",
            Self::Modules => "modules",
            Self::Caches => "caches",
        }
    }
}

/// Bytes by purpose.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Amounts(pub [usize; Purpose::ALL.len()]);

impl Amounts {
    pub fn of(&self, purposes: &[Purpose]) -> usize {
        purposes.iter().map(|purpose| self.0[*purpose as usize]).sum()
    }

    pub fn total(&self) -> usize {
        self.0.iter().sum()
    }
}
