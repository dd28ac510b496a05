//! A policy in Kubewarden's `wasi` mode. It labels a pod with its node, unless its name says otherwise.

#![cfg(target_arch = "wasm32")]
#![allow(unsafe_code)]

use serde_json::{Value, json};

#[link(wasm_import_module = "wasi_snapshot_preview1")]
unsafe extern "C" {
    fn args_get(list: *mut [*const u8; 2], text: *mut u8) -> i32;
    fn fd_read(fd: i32, list: *const [usize; 2], count: usize, read: *mut usize) -> i32;
    fn fd_write(fd: i32, list: *const [usize; 2], count: usize, written: *mut usize) -> i32;
    safe fn proc_exit(status: i32) -> !;
}

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    fn call(
        a: *const u8,
        _: usize,
        b: *const u8,
        _: usize,
        c: *const u8,
        _: usize,
        d: *const u8,
        _: usize,
    ) -> i32;
}

/// In small pieces, up to the end of what is there.
fn read() -> String {
    let (mut all, mut piece, mut length) = (Vec::new(), [0; 100], 1);
    while length > 0 {
        // SAFETY: the host writes only the piece and the length.
        unsafe { fd_read(0, &[piece.as_mut_ptr().expose_provenance(), 100], 1, &mut length) };
        all.extend(&piece[..length]);
    }
    String::from_utf8(all).unwrap()
}

fn print(text: &str) {
    // SAFETY: the host reads only the text, and writes only the count.
    unsafe { fd_write(1, &[text.as_ptr().expose_provenance(), text.len()], 1, &mut 0) };
}

fn validate(mut input: Value) -> Value {
    let mut pod = input["request"]["object"].take();
    match pod["metadata"]["name"].as_str() {
        Some("exit") => proc_exit(3),
        Some("flood") => return json!({"accepted": true, "padding": "a".repeat(9 << 20)}),
        Some("long") => return json!({"accepted": false, "message": "a".repeat(9 << 20)}),
        _ => {}
    }
    let query = json!({"api_version": "v1", "kind": "Node", "name": pod["spec"]["nodeName"]});
    let [a, b, c, d] =
        ["kubewarden", "kubernetes", "get_resource", &query.to_string()].map(String::from);
    // SAFETY: the host only reads the four texts.
    let failed = unsafe {
        call(a.as_ptr(), a.len(), b.as_ptr(), b.len(), c.as_ptr(), c.len(), d.as_ptr(), d.len())
    };
    if failed == 1 {
        return json!({"accepted": false, "message": read()});
    }
    let (node, label): (Value, _) = (read().parse().unwrap(), &input["settings"]["label"]);
    pod["metadata"]["labels"][label.as_str().unwrap()] = node["metadata"]["name"].clone();
    json!({"accepted": true, "mutated_object": pod})
}

#[unsafe(no_mangle)]
extern "C" fn _start() {
    let mut arguments = [0; 64];
    // SAFETY: there are two arguments, and the module's name is short.
    unsafe { args_get(&mut [std::ptr::null(); 2], arguments.as_mut_ptr()) };
    let input: Value = read().parse().unwrap();
    let answer = match arguments.split(|&byte| byte == 0).nth(1).unwrap() {
        b"validate" => validate(input),
        b"validate-settings" => json!({"valid": input["label"].is_string(), "message": "no label"}),
        _ => proc_exit(1),
    };
    print(&answer.to_string());
    print("\n");
    proc_exit(0)
}
