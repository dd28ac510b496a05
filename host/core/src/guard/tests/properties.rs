//! Each rule, over generated objects and patches. A failure names its seed.
//!
//! [`Trial::run`] adds to every one of them that the sent patch gives the guarded object, changes
//! it, and has no `move` and no `remove` beyond `allowRemove`.

use fastrand::Rng;

use super::{generate::*, *};

fn for_each_seed(property: fn(&mut Rng)) {
    for seed in 0..std::env::var("WADMIT_SEEDS").map_or(150, |count| count.parse().unwrap()) {
        let held = std::panic::catch_unwind(|| property(&mut Rng::with_seed(seed)));
        assert!(held.is_ok(), "seed {seed}");
    }
}

fn wild_widget(random: &mut Rng) -> Trial<'static> {
    widget(json!({"a": wild(random, 3), "b": wild(random, 3)}))
}

/// The same change as a whole object, and as a library that compares by position writes it.
fn spellings(given: &Value, wanted: &Value) -> [Vec<Value>; 2] {
    [vec![replace("", wanted.clone())], positional(given, wanted)]
}

#[test]
fn nothing_that_was_given_is_lost() {
    for_each_seed(|random| {
        let trial = wild_widget(random);
        let (ops, wanted) = patch(random, &trial.object, any_op);
        for ops in spellings(&trial.object, &wanted).into_iter().chain([ops]) {
            let kept = trial.ok(&ops).object;
            assert!(survives(&trial.object, &kept), "{}\n{}\n{kept}", trial.object, json!(ops));
        }
    });
}

#[test]
fn an_edit_lands_on_its_item_whatever_is_removed_around_it() {
    fn renumber(value: &mut Value, at: &str, numbers: &mut impl FnMut(String, &mut Value)) {
        let at = format!("{at}{}", value.get("name").unwrap_or(&Value::Null));
        value.get_mut("n").into_iter().for_each(|n| numbers(at.clone(), n));
        for key in ["p", "q", "r"] {
            match value.get_mut(key) {
                Some(Value::Array(items)) => {
                    items.iter_mut().for_each(|item| renumber(item, &at, numbers))
                }
                Some(map) => renumber(map, &format!("{at}{key}"), numbers),
                None => {}
            }
        }
    }
    for_each_seed(|random| {
        let trial = widget(tidy(random, 2));
        let (mut wanted, mut want, mut edited) =
            (trial.object.clone(), trial.object.clone(), Vec::new());
        forget(random, &mut wanted["spec"]);
        renumber(&mut wanted["spec"], "", &mut |at, n| {
            *n = 9.into();
            edited.push(at);
        });
        renumber(&mut want["spec"], "", &mut |at, n| {
            if edited.contains(&at) {
                *n = 9.into();
            }
        });
        for ops in spellings(&trial.object, &wanted) {
            assert_eq!(trial.ok(&ops).object, want, "{}\n{}", trial.object, json!(ops));
        }
    });
}

#[test]
fn items_and_sides_of_a_one_of_are_never_blended() {
    fn volumes(random: &mut Rng) -> Vec<Value> {
        let mut names = ["a", "b", "c", "d", "e"];
        random.shuffle(&mut names);
        let source = |random: &mut Rng| random.choice(["emptyDir", "hostPath", "secret"]).unwrap();
        names[random.usize(..4)..]
            .iter()
            .map(|name| json!({"name": name, source(random): {"path": "/p", "secretName": "s"}}))
            .collect()
    }
    for_each_seed(|random| {
        let (given, wanted) = (volumes(random), volumes(random));
        let trial = pod(json!({"volumes": given}));
        for ops in spellings(&trial.object, &pod(json!({"volumes": wanted})).object) {
            for volume in trial.spec(&ops)["volumes"].as_array().unwrap() {
                assert!(
                    given.contains(volume) || wanted.contains(volume),
                    "{volume} from {}",
                    json!(ops)
                );
            }
        }
    });
}

#[test]
fn a_plain_list_is_the_plugins_unless_it_is_shorter_or_was_cut() {
    for_each_seed(|random| {
        let mut args = |most| Vec::from_iter((0..random.usize(1..most)).map(|_| random.u8(..20)));
        let (given, wanted) = (args(13), args(46));
        let trial = widget(json!({"args": given}));
        let overwrite = replace("/spec/args", json!(wanted));
        assert_eq!(trial.spec(&[remove("/spec/args/0"), overwrite.clone()])["args"], json!(given));
        let want = if wanted.len() < given.len() { &given } else { &wanted };
        assert_eq!(trial.spec(&[overwrite])["args"], json!(want));
    });
}

#[test]
fn a_patch_that_loses_nothing_has_exactly_its_own_effect() {
    for_each_seed(|random| {
        let trial = widget(tidy(random, 2));
        let (ops, wanted) = patch(random, &trial.object, |random, object, at| {
            Some(match (object.pointer(at)?, object.pointer(parent(at))?) {
                (Value::Number(_), _) => replace(at, json!(random.u8(..9))),
                (Value::Object(_), Value::Array(_)) if random.bool() => add(at, named(random, 1)),
                (_, Value::Array(_)) => shift(at, &format!("{}/0", parent(at))),
                _ => copy(at, &format!("{}/k{}", parent(at), random.u64(..))),
            })
        });
        trial.has_own_effect(&ops);
        trial.has_own_effect(&[replace("", wanted)]);
    });
}

#[test]
fn each_change_of_a_value_is_one_operation() {
    for_each_seed(|random| {
        let trial = widget(tidy(random, 2));
        let (ops, wanted) = patch(random, &trial.object, |_, object, at| {
            (at.ends_with("/n") && object.pointer(at)? != 9).then(|| replace(at, json!(9)))
        });
        let sent = trial.ok(&[replace("", wanted)]).sent;
        assert!(
            sent.len() == ops.len() && sent.iter().all(|op| ops.contains(op)),
            "{}",
            json!(sent)
        );
    });
}

#[test]
fn allowing_what_was_reported_lets_the_patch_through() {
    for_each_seed(|random| {
        let trial = widget(tidy(random, 2));
        let mut wanted = trial.object.clone();
        forget(random, &mut wanted["spec"]);
        for ops in spellings(&trial.object, &wanted) {
            let Outcome { dropped, sent, .. } = trial.ok(&ops);
            assert!(sent.is_empty());
            Trial { allow: dropped, ..trial.clone() }.has_own_effect(&ops);
        }
    });
}

#[test]
fn nothing_goes_beyond_allow_remove() {
    for_each_seed(|random| {
        let trial =
            widget(json!({"a": wild(random, 3), "b": wild(random, 3), "c": wild(random, 3)}));
        let allowed =
            random.choice(pointers(&json!({"spec": {"b": trial.object["spec"]["b"]}}))).unwrap();
        let trial = trial.allowing(&["/spec/a/*", &allowed]);
        let (ops, _) = patch(random, &trial.object, any_op);
        assert!(survives(&trial.object["spec"]["c"], &trial.spec(&ops)["c"]));
    });
}

#[test]
fn a_patch_applies_exactly_when_the_oracle_says_so() {
    for_each_seed(|random| {
        let trial = wild_widget(random).allowing(&["/spec"]);
        let (mut ops, object) = patch(random, &trial.object, any_op);
        ops.extend(random.choice(pointers(&object)).and_then(|at| any_op(random, &object, &at)));
        let has_null = |value: &Value| value.to_string().contains("null");
        match (trial.run(&json!(ops)), applied(&trial.object, &ops)) {
            (Ok(outcome), Some(want)) => assert!(outcome.object == want || has_null(&want)),
            (Err(_), None) => {}
            (ours, oracle) => panic!("{ours:?} but {oracle:?} for {}", json!(ops)),
        }
    });
}

#[test]
fn a_chains_diff_gives_exactly_the_last_object() {
    for_each_seed(|random| {
        let before = wild_widget(random).object;
        let (_, after) = patch(random, &before, any_op);
        let sent = diff(document(&before).root(), document(&after).root(), None);
        assert_eq!(sent.is_none(), before == after);
        let ops: Vec<_> =
            sent.map(|patch| serde_json::from_str(&patch).unwrap()).unwrap_or_default();
        assert_eq!(applied(&before, &ops), Some(after));
    });
}
