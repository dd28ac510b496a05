//! A guest for tests and the demo. It follows a [`Script`]: its settings or, if the object has
//! one, the JSON in the annotation `test.wadmit.dev/script`.
#![cfg(target_arch = "wasm32")]

mod abi;

use std::hint::black_box;

use serde::Deserialize;
use serde_json::{json, value::RawValue};

/// The steps, in the order that they run. The empty script allows.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Script {
    /// What `configure` responds with, such as `{"error": …}` or `{"needs": …}`.
    configure: Option<Box<RawValue>>,
    log: Option<Log>,
    /// Stay busy for this many milliseconds.
    spin: i64,
    /// Touch this many bytes of fresh memory.
    allocate: usize,
    /// Report what `request` gives for each pointer; `absent` for nothing.
    request: Vec<String>,
    /// Report the answer to each query.
    lookups: Vec<Box<RawValue>>,
    /// Report the lookup of the node in `spec.nodeName`, if there is one.
    lookup_node: bool,
    report: Report,
    fault: Option<Fault>,
    /// The answer, byte for byte.
    answer: Option<Box<RawValue>>,
    /// The answer as a string, for one that is not JSON.
    answer_text: Option<String>,
    /// Short for an answer that allows with this patch.
    patch: Option<Box<RawValue>>,
    /// Short for an answer that denies with this message.
    deny: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Log {
    lines: usize,
    text: String,
    /// Info, unless given.
    level: Option<i32>,
}

/// Where reports go. An `answer` or `deny` leaves room only for `log`.
#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
enum Report {
    #[default]
    Warnings,
    /// A denial whose message is the JSON list of them, since warnings are cut short.
    Denial,
    Log,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Fault {
    Panic,
    Loop,
    EatMemory,
    Recurse,
    NeverAnswer,
    AnswerTwice,
}

fn configure() {
    std::panic::set_hook(Box::new(|panic| abi::log(0, &panic.to_string().replace('\n', " "))));
    match serde_json::from_str::<Script>(&abi::settings()) {
        Ok(Script { configure: Some(answer), .. }) => abi::respond(answer.get()),
        Ok(_) => {}
        Err(error) => abi::respond(&json!({"error": error.to_string()}).to_string()),
    }
}

fn admit() {
    let text = field("/metadata/annotations/test.wadmit.dev~1script").unwrap_or_else(abi::settings);
    let script: Script = serde_json::from_str(&text).expect("a valid script");

    if let Some(Log { lines, text, level }) = &script.log {
        (0..*lines).for_each(|_| abi::log(level.unwrap_or(2), text));
    }
    let until = abi::now() + script.spin;
    while script.spin > 0 && abi::now() < until {}
    black_box(vec![1_u8; script.allocate]);

    let answer = script.answer(script.reports());
    match script.fault {
        None => abi::respond(&answer),
        Some(Fault::Panic) => panic!("the script says so"),
        Some(Fault::Loop) => loop {
            black_box(());
        },
        Some(Fault::EatMemory) => loop {
            black_box(Vec::<u8>::with_capacity(1 << 20).leak());
        },
        Some(Fault::Recurse) => _ = recurse(),
        Some(Fault::NeverAnswer) => {}
        Some(Fault::AnswerTwice) => (0..2).for_each(|_| abi::respond(&answer)),
    }
}

impl Script {
    fn reports(&self) -> Vec<String> {
        let read = |pointer: &String| abi::request(pointer).unwrap_or(r#""absent""#.into());
        let mut reports: Vec<_> = self.request.iter().map(read).collect();
        reports.extend(self.lookups.iter().map(|query| abi::lookup(query.get())));
        if let Some(name) = self.lookup_node.then(|| field("/spec/nodeName")).flatten() {
            reports.push(abi::lookup(&json!({"resource": "nodes", "name": name}).to_string()));
        }
        if self.report == Report::Log {
            reports.drain(..).for_each(|report| abi::log(2, &report));
        }
        reports
    }

    fn answer(&self, reports: Vec<String>) -> String {
        let denial = (self.report == Report::Denial).then(|| format!("[{}]", reports.join(",")));
        if let Some(text) =
            self.answer.as_deref().map(RawValue::get).or(self.answer_text.as_deref())
        {
            text.into()
        } else if let Some(message) = self.deny.clone().or(denial) {
            json!({"allowed": false, "message": message}).to_string()
        } else {
            let patch = self.patch.as_ref().map(|patch| format!(r#","patch":{patch}"#));
            format!(
                r#"{{"allowed":true,"warnings":{}{}}}"#,
                json!(reports),
                patch.unwrap_or_default()
            )
        }
    }
}

/// A string in the object or, on DELETE, the old object.
fn field(pointer: &str) -> Option<String> {
    let deleting = abi::request("/operation").is_some_and(|operation| operation == r#""DELETE""#);
    let root = if deleting { "/oldObject" } else { "/object" };
    serde_json::from_str(&abi::request(&format!("{root}{pointer}"))?).ok()
}

/// Keeps nothing in linear memory, so that it is the engine's stack that runs out.
#[inline(never)]
fn recurse() -> i64 {
    match abi::now() {
        ..0 => 0,
        now => recurse().wrapping_mul(now) ^ (now >> 1),
    }
}
