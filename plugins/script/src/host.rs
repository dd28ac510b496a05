//! What the SDK and the engine's bindings lack, and all of the plugin's unsafe code.

#![allow(unsafe_code)]

use rquickjs::{Ctx, Value, qjs};

#[link(wasm_import_module = "wadmit_v1")]
unsafe extern "C" {
    safe fn now() -> i64;
    #[link_name = "log"]
    fn write_log(level: i32, line: *const u8, len: usize);
}

#[link(wasm_import_module = "wasi_snapshot_preview1")]
unsafe extern "C" {
    fn random_get(into: *mut u8, len: usize) -> i32;
}

/// The engine's clock.
#[unsafe(no_mangle)]
extern "C" fn __rquickjs_host_now_us() -> f64 {
    now() as f64 * 1000.0
}

pub fn log(level: i32, line: String) {
    // SAFETY: the host only reads the range, which is a live string.
    unsafe { write_log(level, line.as_ptr(), line.len()) }
}

/// From 0 up to, but not including, 1.
pub fn random() -> f64 {
    let mut bytes = [0; 8];
    // SAFETY: the host writes only the range, which is a live array.
    unsafe { random_get(bytes.as_mut_ptr(), bytes.len()) };
    (u64::from_le_bytes(bytes) >> 11) as f64 / (1_u64 << 53) as f64
}

/// Where the last exception was thrown. A value that is no `Error` does not say so itself.
pub fn last_backtrace(ctx: &Ctx<'_>) -> Option<String> {
    const TAKE_BACKTRACE: i32 = 2;
    let mut trace = qjs::JS_UNDEFINED;
    // SAFETY: this command takes a live context and a place for a value, which the caller then owns.
    unsafe {
        qjs::js_std_cmd(TAKE_BACKTRACE, ctx.as_raw().as_ptr(), &raw mut trace);
        Value::from_raw(ctx.clone(), trace).get().ok()
    }
}
