//! Each limit, just inside and just outside, and the guard's work on large inputs.

use super::*;
use crate::limits::*;

fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    format!("[{}]", Vec::from_iter((0..count).map(item)).join(","))
}

fn op(name: &str, path: &str, value: &str) -> String {
    format!(r#"{{"op":"{name}","path":"{path}","value":{value}}}"#)
}

fn run(object: &str, patch: &str) -> Result<Guarded, BadPatch> {
    widget(json!({})).text(object, patch)
}

/// `attempt(0)` is at a limit and `attempt(1)` is one beyond it.
#[track_caller]
fn is_limited(what: &str, attempt: impl Fn(usize) -> Result<Guarded, BadPatch>) {
    assert_eq!(attempt(0).err(), None);
    let refusal = attempt(1).err().expect("it is beyond the limit").to_string();
    assert!(refusal.contains(what), "{refusal}");
}

fn with_the_hosts_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(THREAD_STACK_BYTES).spawn(test).unwrap().join().unwrap();
}

fn text(bytes: usize) -> String {
    format!("\"{}\"", "x".repeat(bytes - 2))
}

#[test]
fn operations_are_limited() {
    let absent = r#"{"op":"remove","path":"/a"}"#;
    is_limited("operations", |more| run("{}", &list(PATCH_OPERATIONS + more, |_| absent.into())));
}

#[test]
fn values_are_limited() {
    let patch = format!("[{}]", op("add", "/b", "1"));
    is_limited("keys and values", |more| {
        run(&format!(r#"{{"a":[{}0]}}"#, "0,".repeat(PATCH_VALUES - 12 + more)), &patch)
    });
}

#[test]
fn copies_are_limited() {
    let twice = json!([copy("/a", "/b"), copy("/a", "/c")]).to_string();
    let object = |more| format!(r#"{{"a":{}}}"#, text(PATCH_COPY_BYTES + r#"{"a":}"#.len() + more));
    is_limited("copies", |more| run(&object(more), &twice));
    let bomb = list(200, |index| copy("/a", &format!("/a/{index}")).to_string());
    assert!(run(&format!(r#"{{"a":{{"k":{}}}}}"#, text(100)), &bomb).is_err());
}

#[test]
fn the_object_and_the_patch_to_send_are_limited() {
    let patch = format!("[{}]", op("add", "/b", "1"));
    is_limited("the patched object", |more| {
        run(&format!(r#"{{"a":{}}}"#, text(BODY_BYTES - 12 + more)), &patch)
    });
    is_limited("the patch to send", |more| {
        run(
            "{}",
            &format!("[{}]", op("add", "/b", &text(SENT_PATCH_BYTES + 1 - patch.len() + more))),
        )
    });
}

#[test]
fn the_paths_of_dropped_removals_are_limited() {
    // Sixteen paths under one long key, the last with a longer end.
    let parent = "k".repeat(SENT_PATCH_BYTES / 16 - "//a".len());
    is_limited("dropped removals", |more| {
        let keys: String = ('b'..='p').map(|key| format!(r#""{key}":1,"#)).collect();
        let object = format!(r#"{{"{parent}":{{{keys}"{}":1}}}}"#, "a".repeat(1 + more));
        run(&object, &format!("[{}]", op("replace", &format!("/{parent}"), "{}")))
    });
}

#[test]
fn nesting_is_limited_however_it_is_built() {
    with_the_hosts_stack(|| {
        let nested = |depth: usize| format!("{}1{}", "[".repeat(depth), "]".repeat(depth));
        let object = |depth: usize| format!(r#"{{"a":{},"b":{{}}}}"#, nested(depth));
        is_limited("nesting", |more| {
            run("{}", &format!("[{}]", op("add", "/a", &nested(OBJECT_NESTING - 1 + more))))
        });
        for deeper in [copy("/a", "/b/a"), shift("/a", "/b/a")] {
            is_limited("nesting", |more| {
                run(&object(OBJECT_NESTING - 2 + more), &json!([deeper]).to_string())
            });
        }
        let wrap = [add("/t", json!({})), shift("/b", "/t/b"), shift("/t", "/b")];
        assert!(run(&object(1), &list(6000, |index| wrap[index % 3].to_string())).is_err());
    });
}

#[test]
fn a_change_at_the_bottom_of_deep_lists_is_found() {
    with_the_hosts_stack(|| {
        let depth = OBJECT_NESTING / 2 - 2;
        let bottom = list(5_000, |index| index.to_string());
        let nested = |n: u8| {
            format!(
                r#"{{"l":{}{{"n":{n},"bulk":{bottom}}}{}}}"#,
                r#"[{"x":0,"l":"#.repeat(depth),
                "}]".repeat(depth)
            )
        };
        let change = run(&nested(1), &format!("[{}]", op("replace", "", &nested(2))))
            .unwrap()
            .change
            .unwrap();
        assert_eq!(
            change.patch,
            format!("[{}]", op("replace", &format!("/l{}/n", "/0/l".repeat(depth)), "2"))
        );
    });
}

#[test]
fn ten_thousand_items_are_followed_through_a_lossy_reversal() {
    for field in ["name", "unheard_of"] {
        let item = |index, more| format!(r#"{{"{field}":"i{index}"{more}}}"#);
        let object = |list| format!(r#"{{"l":{list}}}"#);
        let patch =
            format!("[{}]", op("replace", "/l", &list(10_000, |index| item(9_999 - index, ""))));
        let guarded = run(&object(list(10_000, |index| item(index, r#","x":1"#))), &patch).unwrap();
        assert_eq!(guarded.dropped.len(), 10_000);
        assert!(
            guarded.change.unwrap().object
                == object(list(10_000, |index| item(9_999 - index, r#","x":1"#)))
        );
    }
}

#[test]
fn ten_thousand_inserts_and_removals_keep_their_order() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut want = Vec::from_iter(0..10_000);
    let object = |items: &[usize]| {
        format!(r#"{{"l":{}}}"#, list(items.len(), |at| format!(r#"{{"name":{}}}"#, items[at])))
    };
    let given = object(&want);
    let ops = (10_000..20_000).map(|name| {
        let (from, to) = (random.usize(..want.len()), random.usize(..want.len() / 50));
        want.remove(from);
        want.insert(to, name);
        format!(
            "{},{}",
            remove(&format!("/l/{from}")),
            add(&format!("/l/{to}"), json!({"name": name}))
        )
    });
    let patch = format!("[{}]", Vec::from_iter(ops).join(","));
    let guarded = widget(json!({})).allowing(&["/l/*"]).text(&given, &patch).unwrap();
    assert!(guarded.change.unwrap().object == object(&want));
}

#[test]
fn a_hundred_thousand_keys_are_each_removed_and_kept() {
    let entries = list(100_000, |index| format!(r#""k{index}":1"#));
    let object = format!("{{{}}}", &entries[1..entries.len() - 1]);
    let patch = list(100_000, |index| format!(r#"{{"op":"remove","path":"/k{index}"}}"#));
    let guarded = run(&object, &patch).unwrap();
    assert_eq!((guarded.change.is_some(), guarded.dropped.len()), (false, 100_000));
}

#[test]
fn four_times_the_items_are_about_four_times_the_work() {
    type Item = fn(usize) -> String;
    let named: Item = |index| format!(r#"{{"name":"i{index}","x":1}}"#);
    let unnamed: Item = |index| format!(r#"{{"odd":"i{index}","x":1}}"#);
    let pairs: [(Item, Item); 6] = [
        (named, |index| format!(r#"{{"name":"i{index}"}}"#)),
        (named, |index| format!(r#"{{"name":"other{index}","x":1}}"#)),
        (unnamed, |index| format!(r#"{{"odd":"i{index}","y":2}}"#)),
        (unnamed, |index| format!(r#"{{"x":1,"y":{index}}}"#)),
        (|_| r#"{"name":"a","x":1}"#.into(), |_| r#"{"name":"a","x":2}"#.into()),
        (|index| index.to_string(), |index| format!("-{index}")),
    ];
    for (given, wanted) in pairs {
        let [small, large] = [2_500, 10_000].map(|count| {
            let patch = op("replace", "/l", &list(count, |index| wanted(count - 1 - index)));
            crate::json::LOOKS.set(0);
            run(&format!(r#"{{"l":{}}}"#, list(count, given)), &format!("[{patch}]")).unwrap();
            crate::json::LOOKS.get()
        });
        assert!((3 * small..5 * small).contains(&large), "{}: {small}, then {large}", wanted(0));
    }
}
