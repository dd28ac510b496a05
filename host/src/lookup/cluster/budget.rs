//! The part of the memory budget that watch caches share.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use parking_lot::Mutex;
use wadmit_core::weak_map::WeakMap;
use wadmit_memory::{Charge, Purpose, budget};

pub(super) struct Budget {
    bytes: usize,
    used: Mutex<Charge>,
    /// What each team's caches hold. It changes only while `used` is locked.
    teams: WeakMap<String, AtomicUsize>,
}

/// One cache's part of the budget, given back when it is dropped.
pub(super) struct Share {
    budget: Arc<Budget>,
    team: Option<Arc<AtomicUsize>>,
    held: usize,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum BudgetError {
    #[error("it is over the {} KiB that one cache may take", .0 >> 10)]
    One(usize),
    #[error("the team's caches together are over their {} KiB", .0 >> 10)]
    Team(usize),
    #[error("the caches together are over their {} KiB", .0 >> 10)]
    All(usize),
    #[error("modules and caches hold all that the host's memory limit allows them")]
    Memory,
}

impl Budget {
    pub fn new(bytes: usize) -> Self {
        Self {
            bytes,
            used: Mutex::new(budget().charge(Purpose::Caches)),
            teams: WeakMap::default(),
        }
    }

    pub fn share(self: &Arc<Self>, team: Option<&str>) -> Share {
        let team = team.map(|team| self.teams.get_or(team.into(), AtomicUsize::default));
        Share { budget: self.clone(), team, held: 0 }
    }
}

impl Share {
    /// No one cache or team gets more than half, so that a runaway one leaves room for the rest.
    pub fn resize(&mut self, bytes: usize) -> Result<(), BudgetError> {
        let (mut used, all) = (self.budget.used.lock(), self.budget.bytes);
        if bytes > all / 2 {
            return Err(BudgetError::One(all / 2));
        }
        let of_team = self.team.as_ref().map_or(0, |it| it.load(Relaxed) - self.held + bytes);
        if of_team > all / 2 {
            return Err(BudgetError::Team(all / 2));
        }
        // A small cache is not the cause of a full budget, so it may go a little past it.
        let most = if bytes > all / 16 { all } else { all + all / 4 };
        let total = used.bytes() - self.held + bytes;
        if total > most {
            return Err(BudgetError::All(all));
        }
        used.try_grow_to(total).map_err(|_| BudgetError::Memory)?;
        used.set(total);
        if let Some(team) = &self.team {
            team.store(of_team, Relaxed);
        }
        self.held = bytes;
        Ok(())
    }

    /// Whether [`resize`](Self::resize) would succeed now.
    pub fn has_room_for(&mut self, bytes: usize) -> bool {
        let held = self.held;
        self.resize(bytes).is_ok() && self.resize(held).is_ok()
    }

    pub fn release(&mut self) {
        self.resize(0).expect("there is always room for nothing");
    }

    pub fn held(&self) -> usize {
        self.held
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.release();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_cache_gets_half_and_all_together_the_whole() {
        let budget = Arc::new(Budget::new(100));
        let [mut a, mut b, mut c] = [(); 3].map(|()| budget.share(None));
        assert!(a.resize(51).unwrap_err().to_string().contains("one cache"));
        assert_eq!((a.resize(50), b.resize(43), c.resize(7)), (Ok(()), Ok(()), Ok(())));
        assert!(c.resize(8).unwrap_err().to_string().contains("together"));
        assert_eq!(budget.share(None).resize(6), Ok(()));
        drop(a);
        assert_eq!(c.resize(50), Ok(()));
    }

    #[test]
    fn one_teams_caches_together_get_half() {
        let budget = Arc::new(Budget::new(100));
        let [mut a, mut more, mut b] = ["a", "a", "b"].map(|team| budget.share(Some(team)));
        assert_eq!((a.resize(45), more.resize(5)), (Ok(()), Ok(())));
        assert_eq!((more.resize(6), b.resize(50)), (Err(BudgetError::Team(50)), Ok(())));
        drop(a);
        assert_eq!(more.resize(50), Ok(()));
    }

    #[test]
    fn small_caches_together_have_a_bound_too() {
        let budget = Arc::new(Budget::new(100));
        let mut shares = [(); 30].map(|()| budget.share(None));
        assert_eq!(shares.iter_mut().filter_map(|share| share.resize(5).ok()).count(), 25);
    }
}
