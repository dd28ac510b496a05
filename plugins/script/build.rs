//! The interpreter needs more stack than other plugins get. `src/engine.rs` keeps scripts within it.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "wasm32") {
        println!("cargo::rustc-link-arg=-zstack-size={}", 320 << 10);
    }
    println!("cargo::rerun-if-changed=build.rs");
}
