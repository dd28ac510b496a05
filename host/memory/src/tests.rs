use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use futures_util::{FutureExt, future::join_all, poll};
use tokio::time::{Instant, advance, sleep};

use super::{
    Purpose::{Bodies, Caches, Guard, Guests, Loading, Modules},
    monitor::{Monitor, Resident},
    *,
};

/// 240 MiB of room. With few paths, small requests may fill 210 and large ones 180.
fn limited() -> &'static Budget {
    let budget = Box::leak(Box::new(Budget::unlimited()));
    budget.set_limit(256 * MIB);
    budget
}

fn later() -> Instant {
    Instant::now() + Duration::from_secs(30)
}

fn now(account: &Account, purpose: Purpose, mib: usize) -> Option<Charge> {
    account.take(purpose, mib * MIB, later()).now_or_never()?.ok()
}

fn charged(budget: &Budget) -> usize {
    budget.usage().charged.iter().map(|(_, bytes)| bytes).sum()
}

/// Requests of 1 MiB, until one would have to wait.
fn fill(path: &PathShare) -> Vec<Charge> {
    std::iter::from_fn(|| now(&path.account(), Guests, 1)).collect()
}

/// Does the monitor's work on the paused clock.
fn watch(budget: &'static Budget) {
    tokio::spawn(async move {
        let mut monitor = Monitor::new(budget);
        loop {
            monitor.check(|| None);
            sleep(Duration::from_millis(20)).await;
        }
    });
}

#[tokio::test]
async fn large_requests_leave_room_for_small_ones_and_those_for_other_paths() {
    let budget = limited();
    let [busy, second, third] = [(); 3].map(|()| budget.path());
    let large = now(&busy.account(), Guard, 180).unwrap();
    assert!(now(&second.account(), Guard, 5).is_none());
    let held = [&busy, &second, &third].map(fill);
    assert_eq!(held.each_ref().map(Vec::len), [30, 10, 10]);
    drop((large, held));
    assert_eq!((charged(budget), budget.usage().waiting), (0, 0));
}

#[tokio::test]
async fn a_large_runtime_does_not_make_a_request_large() {
    let path = limited().path();
    let _large = now(&path.account(), Guard, 180).unwrap();
    let account = path.account();
    account.allow_for_instance(20 * MIB);
    let _instance = now(&account, Guests, 20).unwrap();
    assert!(now(&account, Guests, 4).is_some() && now(&account, Guests, 5).is_none());
}

#[tokio::test]
async fn what_could_never_fit_fails_at_once_and_says_by_how_much() {
    let budget = limited();
    let mut cache = budget.charge(Caches);
    cache.set(80 * MIB);
    let error = budget.path().account().take(Guard, 121 * MIB, later()).await.unwrap_err();
    assert_eq!(error, Exhausted::TooLarge { needed: 121 * MIB, room: 120 * MIB });
    assert!(error.to_string().contains("needs 121 MiB"));
}

#[tokio::test]
async fn caches_have_their_part_however_busy_requests_are() {
    let budget = limited();
    let (_large, mut cache) =
        (now(&budget.path().account(), Guard, 180).unwrap(), budget.charge(Caches));
    assert!(cache.try_grow_to(96 * MIB).is_ok() && cache.try_grow_to(97 * MIB).is_err());
}

#[test]
fn modules_and_caches_together_have_half() {
    let budget = limited();
    let (mut modules, mut cache) = (budget.charge(Modules), budget.charge(Caches));
    assert!(modules.try_grow_to(100 * MIB).is_ok() && cache.try_grow_to(28 * MIB).is_ok());
    assert!(modules.try_grow_to(101 * MIB).is_err() && cache.try_grow_to(29 * MIB).is_err());
}

#[tokio::test]
async fn a_path_runs_one_call_at_a_time_though_an_instance_is_larger_than_its_share() {
    let budget = limited();
    let paths = [(); 100].map(|()| budget.path());
    let _flood = fill(&paths[0]);
    let body = || {
        let mut charge = paths[1].account().charge(Bodies);
        charge.try_grow_to(4096).map(|()| charge).unwrap()
    };
    let [first, second] = [body(), body()];
    let running = now(first.account(), Guests, 2).unwrap();
    assert!(now(second.account(), Guests, 2).is_none());
    drop(running);
    assert!(now(second.account(), Guests, 2).is_some());
}

#[tokio::test]
async fn a_load_that_waits_for_another_holds_up_no_request_and_fails_once_it_cannot_fit() {
    let budget = limited();
    let _compiling = now(&budget.account(), Loading, 110).unwrap();
    let account = budget.account();
    let mut waiting = Box::pin(account.take(Loading, 110 * MIB, later()));
    assert!(poll!(&mut waiting).is_pending());
    assert_eq!(fill(&budget.path()).len(), 100);
    let mut modules = budget.charge(Modules);
    modules.set(120 * MIB);
    Monitor::new(budget).check(|| None);
    assert!(matches!(poll!(&mut waiting), std::task::Poll::Ready(Err(_))));
}

#[tokio::test]
async fn past_128_waiting_requests_the_greediest_path_loses_its_newest() {
    let budget = limited();
    let [greedy, modest] = [(); 2].map(|()| budget.path());
    let _running = now(&greedy.account(), Guard, 180).unwrap();
    let accounts =
        Vec::from_iter([&greedy; 128].into_iter().chain([&modest]).map(PathShare::account));
    let mut waits =
        Vec::from_iter(accounts.iter().map(|it| Box::pin(it.take(Guard, 5 * MIB, later()))));
    for wait in &mut waits {
        assert!(poll!(wait).is_pending());
    }
    assert!(poll!(&mut waits[127]).is_ready() && poll!(&mut waits[128]).is_pending());
    assert_eq!(budget.usage().waiting, 128);
}

#[tokio::test(start_paused = true)]
async fn a_wait_ends_with_room_or_at_its_deadline_and_leaves_nothing_charged() {
    let budget = limited();
    let path = budget.path();
    let (first, account) = (now(&path.account(), Guard, 100).unwrap(), path.account());
    assert_eq!(account.take(Guard, 100 * MIB, later()).await.unwrap_err(), Exhausted::Busy);

    let mut abandoned = Box::pin(account.take(Guard, 100 * MIB, later()));
    assert!(poll!(&mut abandoned).is_pending());
    drop(first);
    assert_eq!(charged(budget), 100 * MIB);
    drop(abandoned);
    let usage = budget.usage();
    assert_eq!((charged(budget), usage.waits, usage.refusals), (0, 2, 1));
}

#[tokio::test]
async fn the_path_that_holds_least_goes_first_and_newcomers_do_not_pass_it() {
    let budget = limited();
    let [greedy, modest] = [(); 2].map(|()| budget.path());
    let [ending, _running] = [60, 100].map(|mib| now(&greedy.account(), Guests, mib).unwrap());
    let accounts = [greedy.account(), modest.account()];
    let [mut older, mut lighter] =
        accounts.each_ref().map(|account| Box::pin(account.take(Guard, 60 * MIB, later())));
    assert!(poll!(&mut older).is_pending() && poll!(&mut lighter).is_pending());
    assert!(now(&greedy.account(), Guard, 10).is_none());
    assert!(now(&greedy.account(), Guard, 1).is_some());
    drop(ending);
    assert!(poll!(&mut older).is_pending() && poll!(&mut lighter).is_ready());
}

#[tokio::test]
async fn a_flood_of_small_requests_makes_way_for_a_load_and_other_paths_go_on() {
    let budget = limited();
    let [flooded, healthy] = [(); 2].map(|()| budget.path());
    let mut flood = fill(&flooded);
    let account = budget.account();
    let mut compiling = Box::pin(account.take(Loading, 50 * MIB, later()));
    assert!(poll!(&mut compiling).is_pending());
    flood.truncate(flood.len() - 49);
    assert!(fill(&flooded).is_empty() && now(&healthy.account(), Guests, 1).is_some());
    flood.pop();
    assert!(poll!(&mut compiling).is_ready());
}

#[tokio::test(start_paused = true)]
async fn holders_that_wait_for_each_other_lose_one_and_the_rest_finish() {
    let budget = limited();
    let (path, started) = (budget.path(), Instant::now());
    watch(budget);
    let calls = [40, 40, 60, 40].map(|mib| now(&path.account(), Guests, mib).unwrap());
    let grow = async |mut call: Charge| call.grow_to(90 * MIB, later()).await.is_ok();
    assert_eq!(join_all(calls.map(grow)).await, [true, true, false, true]);
    assert!(started.elapsed() < Duration::from_millis(100));
}

#[tokio::test(start_paused = true)]
async fn a_light_path_is_not_failed_for_the_bodies_of_a_heavy_one() {
    let budget = limited();
    let [heavy, light] = [(); 2].map(|()| budget.path());
    let queued = now(&heavy.account(), Bodies, 120).unwrap();
    let requests = [(); 3].map(|()| now(&light.account(), Bodies, 1).unwrap());
    // A reload shrinks the room beneath them.
    let _modules = now(&budget.account(), Modules, 120).unwrap();
    watch(budget);
    let judge = async |body: Charge| body.account().take(Guests, MIB, later()).await.is_ok();
    let end = async {
        sleep(Duration::from_millis(500)).await;
        drop(queued);
    };
    assert_eq!(tokio::join!(join_all(requests.map(judge)), end).0, [true; 3]);
}

#[tokio::test(start_paused = true)]
async fn nobody_fails_while_running_work_will_make_room() {
    let budget = limited();
    let path = budget.path();
    watch(budget);
    let requests = [(); 10].map(|()| now(&path.account(), Bodies, 8).unwrap());
    let judge = async |body: Charge| {
        let _guard = body.account().take(Guard, 90 * MIB, later()).await.unwrap();
        sleep(Duration::from_secs(1)).await;
    };
    join_all(requests.map(judge)).await;
    assert_eq!(budget.usage().refusals, 0);
}

#[tokio::test(start_paused = true)]
async fn mixed_requests_never_pass_the_room_and_none_waits_out_its_deadline() {
    let budget = limited();
    let (paths, started) = ([(); 5].map(|()| budget.path()), Instant::now());
    watch(budget);
    let request = async |index: usize| {
        sleep(Duration::from_millis(index as u64)).await;
        let (account, mut charges) = (paths[index % 5].account(), Vec::new());
        let small = index.is_multiple_of(3);
        for (purpose, factor) in [(Bodies, 7), (Guests, 31), (Guests, 17), (Guard, 53)] {
            let bytes = if small { MIB / 4 } else { (5 + index * factor % 35) * MIB };
            let Ok(charge) = account.take(purpose, bytes, later()).await else {
                assert!(!small);
                return false;
            };
            charges.push(charge);
            assert!(charged(budget) <= 240 * MIB);
            sleep(Duration::from_millis(3)).await;
        }
        !small
    };
    let large = join_all((0..600).map(request)).await.into_iter().filter(|done| *done).count();
    assert!(large >= 40 && started.elapsed() < Duration::from_secs(20), "{large}");
    assert_eq!(charged(budget), 0);
}

#[tokio::test(start_paused = true)]
async fn stalled_clients_are_evicted_only_when_others_wait() {
    let budget = limited();
    let (path, mut monitor, evicted) =
        (budget.path(), Monitor::new(budget), Arc::new(AtomicUsize::new(0)));
    let body = now(&path.account(), Bodies, 100).unwrap();
    let count = evicted.clone();
    let _idle = body.account().idle(move || _ = count.fetch_add(1, Relaxed));
    let mut evicted_after = async |seconds| {
        advance(Duration::from_secs(seconds)).await;
        monitor.check(|| None);
        evicted.load(Relaxed)
    };
    let account = path.account();
    let mut newcomer = Box::pin(account.take(Bodies, 30 * MIB, later()));
    assert!(poll!(&mut newcomer).is_pending());
    assert_eq!(evicted_after(1).await, 0);
    drop(newcomer);
    assert_eq!(evicted_after(5).await, 0);
    let mut newcomer = Box::pin(account.take(Bodies, 30 * MIB, later()));
    assert!(poll!(&mut newcomer).is_pending());
    assert_eq!(evicted_after(0).await, 1);
}

#[tokio::test]
async fn a_shadow_call_has_least_room_and_keeps_its_request_charged() {
    let budget = limited();
    let request = budget.path().account();
    now(&request, Bodies, 100).unwrap().keep();
    let shadow = request.shadow();
    drop(request);
    assert!(now(&shadow, Guests, 21).is_none() && now(&shadow, Guests, 20).is_some());
    drop(shadow);
    assert_eq!(charged(budget), 0);
}

#[tokio::test]
async fn memory_that_nothing_charged_for_is_measured_and_unspent_charges_do_not_hide_it() {
    let budget = limited();
    let mut monitor = Monitor::new(budget);
    let mut overhead = |mib: usize| {
        monitor.check(|| Some(Resident { files: 10 * MIB, data: mib * MIB }));
        budget.usage().overhead / MIB
    };
    assert_eq!(overhead(70), 80);
    assert!(now(&budget.path().account(), Guard, 121).is_none());
    let work = now(&budget.path().account(), Guard, 120).unwrap();
    assert_eq!([overhead(70), overhead(200)], [80, 90]);
    drop(work);
    assert_eq!(overhead(20), 30);
}

#[tokio::test]
async fn an_idle_monitor_wakes_when_much_is_charged_or_a_small_charge_must_wait() {
    for (lasting, mib) in [(0, 9), (250, 6)] {
        let budget = limited();
        let mut modules = budget.charge(Modules);
        modules.set(lasting * MIB);
        let monitor = thread::spawn(|| Monitor::new(budget).wait_while_idle(Duration::MAX));
        let is_idle = || budget.state.lock().ledger.idle_monitor.is_some();
        while !is_idle() {
            thread::yield_now();
        }
        let account = budget.path().account();
        let _little = now(&budget.account(), Loading, 3).unwrap();
        assert!(is_idle());
        let mut charge = Box::pin(account.take(Guests, mib * MIB, later()));
        assert_eq!(poll!(&mut charge).is_pending(), lasting > 0);
        assert!(!is_idle());
        monitor.join().unwrap();
    }
}

#[tokio::test]
async fn the_monitor_measures_the_pause_after_a_burst_before_it_sleeps() {
    let budget = limited();
    let mut monitor = Monitor::new(budget);
    let sleeps = |monitor: &Monitor| {
        monitor.wait_while_idle(Duration::ZERO);
        budget.state.lock().ledger.idle_monitor.take().is_some()
    };
    let burst = now(&budget.path().account(), Guard, 50).unwrap();
    monitor.check(|| None);
    drop(burst);
    assert!(!sleeps(&monitor));
    monitor.check(|| None);
    assert!(sleeps(&monitor));
}

#[test]
fn the_kernel_tells_what_is_resident() {
    let status = "VmHWM:\t 999 kB\nVmRSS:\t  300 kB\nRssFile:\t 100 kB\nVmPTE:\t 8 kB\n";
    assert_eq!(Resident::parse(status), Some(Resident { files: 100 << 10, data: 208 << 10 }));
}

#[test]
fn threads_follow_the_limit_and_not_the_node() {
    let limits = [128, 256, 1024, 65_536].map(|mib| threads_for(64, mib * MIB));
    assert_eq!((limits, threads_for(1, 1024 * MIB)), ([2, 2, 4, 8], 1));
}
