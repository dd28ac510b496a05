//! Replicas planning against one shared configuration, with every step under the test's control.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use proptest::prelude::*;
use serde_json::json;

use super::{
    entry::Entry,
    plan::{Content, Planner, Situation},
};
use crate::control::replicas::{ReplicaReport, Reports, Route, Want};

const LAG: Duration = Duration::from_secs(150);

/// A config is written `"a1 b2"`: path `/a` with rules 1, then path `/b` with rules 2.
fn entries(config: &str) -> Vec<Entry> {
    let entry = |word: &str| {
        let (path, rules) = word.split_at(1);
        let service = json!({"path": format!("/{path}")});
        Entry(json!({"name": word, "clientConfig": {"service": service}, "sideEffects": rules}))
    };
    config.split_whitespace().map(entry).collect()
}

fn paths(entries: &[Entry]) -> BTreeSet<String> {
    entries.iter().map(|entry| entry.path().unwrap().to_owned()).collect()
}

struct Replica {
    planner: Planner,
    config: &'static str,
    /// What it last put in its Lease, and so what it plans with.
    published: &'static str,
    /// The configuration as read, with its version, and then the Leases as listed.
    read: Option<(Content, usize)>,
    listed: Option<Reports>,
}

struct World {
    now: Instant,
    registered: Content,
    writes: usize,
    leases: Reports,
    replicas: BTreeMap<u8, Replica>,
    is_reachable: bool,
}

impl World {
    /// Replicas 0, 1, … on these configs, after everything has come to rest.
    fn with(configs: &[&'static str]) -> Self {
        let (registered, leases, replicas) = Default::default();
        let now = Instant::now();
        let mut world = Self { now, registered, writes: 0, leases, replicas, is_reachable: true };
        (0..).zip(configs).for_each(|(id, config)| world.start(id, config));
        world.settle();
        world
    }

    fn start(&mut self, id: u8, config: &'static str) {
        let planner = Planner::new(true, LAG);
        let replica = Replica { planner, config, published: config, read: None, listed: None };
        self.replicas.insert(id, replica);
        self.publish(id);
    }

    fn reload(&mut self, id: u8, config: &'static str) -> String {
        self.replicas.get_mut(&id).unwrap().config = config;
        self.settle()
    }

    fn stop(&mut self, id: u8) {
        self.replicas.remove(&id);
        self.leases.remove(&id.to_string());
    }

    fn publish(&mut self, id: u8) {
        let replica = self.replicas.get_mut(&id).unwrap();
        replica.published = replica.config;
        let entries = entries(replica.config);
        let want = |entry: &Entry| Want {
            route: Route { path: entry.path().unwrap().into(), mutating: true },
            entry: entry.digest(),
        };
        let lease = self.leases.entry(id.to_string()).or_default();
        lease.wants = entries.iter().map(want).collect();
        lease.answers = paths(&entries).into_iter().collect();
    }

    /// The next third of a replica's round: publish and read, list, or plan and write.
    fn step(&mut self, id: u8) {
        let Some(replica) = self.replicas.get_mut(&id) else { return };
        match (replica.read.take(), replica.listed.take()) {
            (None, _) => {
                replica.read = Some((self.registered.clone(), self.writes));
                self.publish(id);
            }
            (read, None) => (replica.read, replica.listed) = (read, Some(self.leases.clone())),
            (Some((registered, version)), Some(replicas)) => {
                let plan = replica.planner.plan(&Situation {
                    now: self.now,
                    registered: &registered,
                    mine: &entries(replica.published),
                    replicas: &replicas,
                    is_reachable: self.is_reachable,
                });
                if version != self.writes || plan.content == registered {
                    return;
                }
                let (before, after) = (paths(&registered.entries), paths(&plan.content.entries));
                let serving = |path| replicas.values().filter(|it| it.serves(path)).count();
                assert!(after.difference(&before).all(|path| serving(path) == replicas.len()));
                assert!(before.difference(&after).all(|path| serving(path) == 0));
                self.registered = plan.content;
                self.writes += 1;
            }
        }
    }

    /// Runs rounds until they must have come to rest, checks that they have, and shows the result.
    fn settle(&mut self) -> String {
        let ids: Vec<_> = self.replicas.keys().copied().collect();
        // Otherwise a replica would always write a whole round after it read, and lose every race.
        for id in &ids {
            while self.replicas[id].read.is_some() {
                self.step(*id);
            }
        }
        let mut rounds = |count: usize| {
            for id in ids.iter().cycle().take(count * ids.len()) {
                (0..3).for_each(|_| self.step(*id));
            }
            self.writes
        };
        assert_eq!(rounds(3), rounds(2), "the replicas are fighting");
        let names = self.registered.entries.iter().map(|entry| entry.0["name"].as_str().unwrap());
        names.collect::<Vec<_>>().join(" ")
    }

    fn after(&mut self, time: Duration) -> String {
        self.now += time;
        self.settle()
    }

    fn tamper(&mut self, config: &str) {
        self.registered.entries = entries(config);
        self.writes += 1;
    }
}

#[test]
fn a_new_path_waits_while_a_replica_fills_its_caches_and_a_registered_one_stays() {
    let mut world = World::with(&["a1", "a1"]);
    world.leases.get_mut("1").unwrap().filling = vec!["/a".into(), "/b".into()];
    world.reload(0, "a1 b1");
    assert_eq!(world.reload(1, "a1 b1"), "a1");
    world.leases.get_mut("1").unwrap().filling.clear();
    assert_eq!(world.settle(), "a1 b1");
}

#[test]
fn a_path_is_added_only_when_every_live_replica_serves_it() {
    let mut world = World::with(&["a1", "a1"]);
    assert_eq!(world.reload(0, "a1 b1"), "a1");
    assert_eq!(world.after(LAG * 10), "a1");
    assert_eq!(world.reload(1, "a1 b1"), "a1 b1");
}

#[test]
fn a_dead_replica_stops_holding_a_path_back() {
    let mut world = World::with(&["a1 b1", "a1"]);
    world.stop(1);
    assert_eq!(world.settle(), "a1 b1");
}

#[test]
fn a_path_waits_for_its_fail_closed_plugins_and_for_the_service() {
    let mut world = World::with(&["", ""]);
    world.leases.insert(
        "1".into(),
        ReplicaReport { impaired: vec!["/a".into()], ..ReplicaReport::default() },
    );
    world.reload(0, "a1");
    assert_eq!(world.reload(1, "a1"), "");
    world.leases.get_mut("1").unwrap().impaired.clear();
    world.is_reachable = false;
    assert_eq!(world.settle(), "");
    world.is_reachable = true;
    assert_eq!(world.settle(), "a1");
}

#[test]
fn a_path_is_removed_as_soon_as_every_replica_has_dropped_it() {
    let mut world = World::with(&["a1 b1", "a1 b1"]);
    assert_eq!(world.reload(0, "a1"), "a1 b1");
    assert_eq!(world.reload(1, "a1"), "a1");
}

#[test]
fn a_lagging_replica_left_alone_unregisters_nothing_for_the_config_lag() {
    let mut world = World::with(&["a1 b1"]);
    world.start(1, "a1");
    assert_eq!(world.after(LAG * 2), "a1 b1");
    world.stop(0);
    assert_eq!(world.settle(), "a1 b1");
    assert_eq!(world.after(LAG - Duration::from_secs(1)), "a1 b1");
    assert_eq!(world.after(Duration::from_secs(1)), "a1");
}

#[test]
fn a_replica_that_missed_a_paths_return_keeps_it_when_its_peer_dies() {
    let mut world = World::with(&["a1 b1", "a1 b1"]);
    world.reload(1, "a1");
    world.stop(0);
    assert_eq!(world.settle(), "a1 b1");
}

#[test]
fn rules_and_order_change_once_when_all_agree_and_again_on_a_rollback() {
    for (old, new) in [("a1", "a2"), ("a1 b1", "b1 a1")] {
        let mut world = World::with(&[old, old]);
        let before = world.writes;
        assert_eq!([world.reload(0, new), world.reload(1, new)], [old, new]);
        assert_eq!([world.reload(1, old), world.reload(0, old)], [new, old]);
        assert_eq!(world.writes - before, 2);
    }
}

#[test]
fn drift_is_repaired_even_while_replicas_disagree() {
    let mut world = World::with(&["a1 b1", "a1 b1"]);
    world.reload(1, "a2 b1");
    for drift in ["a9 b1", "b1", "a1 b1 z1", "a1 a1 b1", "b1 a1", ""] {
        world.tamper(drift);
        let repaired = world.settle();
        assert!(repaired == "a1 b1" || repaired == "a2 b1", "{drift} became {repaired}");
    }
}

#[test]
fn an_amended_entry_is_not_drift_so_it_changes_only_when_all_agree() {
    let mut world = World::with(&["a1", "a1"]);
    world.tamper("a9");
    world.registered.amended.insert(entries("a9")[0].digest(), entries("a1")[0].digest());
    assert_eq!(world.settle(), "a9");
    world.start(2, "a2");
    assert_eq!([world.reload(0, "a2"), world.reload(1, "a2")], ["a9", "a2"]);
}

#[derive(Clone, Debug)]
enum Event {
    Step(u8),
    Load(u8, &'static str),
    Stop(u8),
    Tamper(&'static str),
    Wait,
}

fn config() -> impl Strategy<Value = &'static str> {
    prop::sample::select(&["", "a1", "a2", "a1 b1", "b1 a1", "a2 b2 c1", "c1 b1"][..])
}

fn event() -> impl Strategy<Value = Event> {
    prop_oneof![
        20 => (0..3u8).prop_map(Event::Step),
        5 => (0..3u8, config()).prop_map(|(id, config)| Event::Load(id, config)),
        1 => (0..3u8).prop_map(Event::Stop),
        1 => config().prop_map(Event::Tamper),
        1 => Just(Event::Wait),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(128))]

    /// `World::step` checks each write, and `World::settle` that writes stop.
    #[test]
    fn in_any_interleaving_writes_are_safe_stop_and_end_on_the_agreed_config(
        events in prop::collection::vec(event(), 0..80),
        last in config(),
    ) {
        let mut world = World::with(&[]);
        for event in events {
            match event {
                Event::Step(id) => world.step(id),
                Event::Load(id, config) => match world.replicas.get_mut(&id) {
                    Some(replica) => replica.config = config,
                    None => world.start(id, config),
                },
                Event::Stop(id) => world.stop(id),
                Event::Tamper(config) => world.tamper(config),
                Event::Wait => world.now += LAG,
            }
        }
        world.settle();
        world.start(3, last);
        world.replicas.values_mut().for_each(|replica| replica.config = last);
        world.settle();
        prop_assert_eq!(world.after(LAG), last);
    }
}
