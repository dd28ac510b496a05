//! Does what the object's `spec.task` says, with the SDK.

use std::hint::black_box;

use wadmit_sdk::{NoSettings, Request, Result, Value, allow, json};

wadmit_sdk::plugin!(admit);
wadmit_sdk::settings_schema!(r#"{"type": "object", "maxProperties": 0}"#);

fn admit(request: &Request, _: &NoSettings) -> Result {
    let spec = request.object().get("spec");
    match spec.get("task").str().ok_or("there is no task")? {
        "churn" => {
            // 250 MB in all, in buffers that grow and are freed out of order.
            let mut kept = Vec::new();
            for turn in 0..2_000 {
                let mut buffer = black_box(vec![1u8; 16]);
                buffer.resize(100_000 + 25 * turn, 2);
                kept = black_box(buffer[..turn].to_vec());
            }
            spec.get("result").set(kept.iter().map(|&byte| u32::from(byte)).sum::<u32>())?;
        }
        "descend" => {
            let mut leaf = spec;
            while leaf.get("a").exists() {
                leaf = leaf.get("a");
            }
            leaf.set("bottom")?;
            spec.get("copy").set(spec.get("a"))?;
        }
        "decode" => spec.edit(|spec: &mut Value| spec["result"] = json!(true))?,
        other => panic!("no task is called {other}"),
    }
    allow()
}
