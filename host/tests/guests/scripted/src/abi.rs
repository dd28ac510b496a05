//! ABI version 1, written out again so that tests of the host do not depend on the SDK.
#![allow(unsafe_code)]

mod host {
    #[link(wasm_import_module = "wadmit_v1")]
    unsafe extern "C" {
        pub fn request(ptr: *const u8, len: usize) -> i32;
        pub safe fn settings() -> i32;
        pub fn lookup(ptr: *const u8, len: usize) -> i32;
        pub fn take(ptr: *mut u8, cap: usize);
        pub safe fn now() -> i64;
        pub fn respond(ptr: *const u8, len: usize);
        pub fn log(level: i32, ptr: *const u8, len: usize);
    }
}

pub use host::now;

#[unsafe(no_mangle)]
extern "C" fn wadmit_v1_configure() {
    crate::configure();
}

#[unsafe(no_mangle)]
extern "C" fn wadmit_v1_admit() {
    crate::admit();
}

// Each call below passes a live slice together with its own length.

fn take(len: i32) -> Option<String> {
    let mut bytes = vec![0; usize::try_from(len).ok()?];
    unsafe { host::take(bytes.as_mut_ptr(), bytes.len()) };
    Some(String::from_utf8(bytes).expect("the host gives UTF-8"))
}

pub fn request(pointer: &str) -> Option<String> {
    take(unsafe { host::request(pointer.as_ptr(), pointer.len()) })
}

pub fn settings() -> String {
    take(host::settings()).expect("there are always settings")
}

pub fn lookup(query: &str) -> String {
    take(unsafe { host::lookup(query.as_ptr(), query.len()) }).expect("a lookup always answers")
}

pub fn respond(answer: &str) {
    unsafe { host::respond(answer.as_ptr(), answer.len()) }
}

pub fn log(level: i32, line: &str) {
    unsafe { host::log(level, line.as_ptr(), line.len()) }
}
