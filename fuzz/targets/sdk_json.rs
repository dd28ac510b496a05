#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| wadmit_fuzz::sdk::json(input));
