//! libFuzzer, on the target that `FUZZ_TARGET` names. `../run.sh` builds and starts it.

#![no_main]

use std::{env, fs, sync::LazyLock};

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use wadmit_fuzz::{Target, inputs};

static NAME: LazyLock<String> = LazyLock::new(|| env::var("FUZZ_TARGET").expect("FUZZ_TARGET"));
static TARGET: LazyLock<Target> =
    LazyLock::new(|| wadmit_fuzz::target(&NAME).expect("no target has this name"));

fn write_seeds() {
    LazyLock::force(&TARGET);
    fs::create_dir_all(format!("corpus/{}", *NAME)).unwrap();
    for (index, seed) in inputs::seeds(&NAME).iter().enumerate() {
        fs::write(format!("corpus/{}/seed-{index}", *NAME), seed).unwrap();
    }
}

fn change_text(text: &str) -> String {
    let mut bytes = [text.as_bytes(), &[0; 64]].concat();
    let size = fuzzer_mutate(&mut bytes, text.len(), text.len() + 64);
    String::from_utf8_lossy(&bytes[..size]).into()
}

fuzz_target!(init: write_seeds(), |input: &[u8]| TARGET(input));

fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    match inputs::mutate(&data[..size], seed, change_text).filter(|json| json.len() <= most) {
        Some(json) => {
            data[..json.len()].copy_from_slice(json.as_bytes());
            json.len()
        }
        None => fuzzer_mutate(data, size, most),
    }
});
