//! Webhooks that are not in the config but that the API server may still call.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use crate::control::{replicas::Route, state::Registered};

pub(super) struct Retained<T> {
    grace: Duration,
    held: BTreeMap<Route, Held<T>>,
}

struct Held<T> {
    webhook: T,
    since: Instant,
    unregistered_since: Option<Instant>,
}

impl<T> Retained<T> {
    pub fn new(grace: Duration) -> Self {
        Self { grace, held: BTreeMap::new() }
    }

    pub fn hold(&mut self, route: Route, webhook: T, now: Instant) {
        self.held.insert(route, Held { webhook, since: now, unregistered_since: None });
    }

    pub fn release(&mut self, route: &Route) {
        self.held.remove(route);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Route, &T)> {
        self.held.iter().map(|(route, held)| (route, &held.webhook))
    }

    pub fn webhooks_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.held.values_mut().map(|held| &mut held.webhook)
    }

    /// Lets go of those that have been seen unregistered for the grace period, and returns them.
    /// Time is counted between readings, so none goes while the API server is away.
    pub fn expire(&mut self, Registered { read_at, routes }: &Registered) -> Vec<Route> {
        let expired = self.held.extract_if(.., |route, held| {
            // A peer may have registered it between an older reading and its removal here.
            if routes.contains(route) || *read_at < held.since {
                held.unregistered_since = None;
                return false;
            }
            *read_at - *held.unregistered_since.get_or_insert(*read_at) >= self.grace
        });
        expired.map(|(route, _)| route).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_held_until_it_has_been_seen_unregistered_for_the_whole_grace_period() {
        let (route, start) = (Route { path: "/a".into(), mutating: true }, Instant::now());
        let at = |second| start + Duration::from_secs(second);
        let mut retained = Retained::new(Duration::from_secs(30));
        retained.hold(route.clone(), (), at(10));
        let readings =
            [(0, false), (40, false), (50, true), (900, true), (902, false), (931, false)];
        for (second, is_registered) in readings {
            let routes = is_registered.then(|| route.clone()).into_iter().collect();
            assert_eq!(retained.expire(&Registered { read_at: at(second), routes }), []);
        }
        let last = Registered { read_at: at(932), routes: [].into() };
        assert_eq!(retained.expire(&last), [route]);
    }
}
