//! The guest's side of ABI version 1, and all of the SDK's unsafe code.

#![allow(unsafe_code)]

use std::cell::OnceCell;
use std::mem::ManuallyDrop;

use serde::de::DeserializeOwned;

use crate::host::{Host, Level};
use crate::{Needs, Request, Result, json, settings};

mod imports {
    #[link(wasm_import_module = "wadmit_v1")]
    unsafe extern "C" {
        pub fn request(pointer: *const u8, len: usize) -> i32;
        pub safe fn settings() -> usize;
        pub fn lookup(query: *const u8, len: usize) -> usize;
        pub fn take(into: *mut u8, capacity: usize);
        pub safe fn now() -> i64;
        pub fn respond(answer: *const u8, len: usize);
        pub fn log(level: i32, line: *const u8, len: usize);
    }
}

/// The exports of a plugin, for [`plugin!`](crate::plugin).
#[macro_export]
#[doc(hidden)]
macro_rules! export {
    ($admit:expr, $needs:expr) => {
        $crate::section!("wadmit.name", env!("CARGO_PKG_NAME"));
        $crate::section!("wadmit.version", env!("CARGO_PKG_VERSION"));
        $crate::section!("wadmit.description", env!("CARGO_PKG_DESCRIPTION"));

        const _: () = {
            #[unsafe(no_mangle)]
            extern "C" fn wadmit_v1_configure() {
                $crate::abi::configure($admit, $needs);
            }

            #[unsafe(no_mangle)]
            extern "C" fn wadmit_v1_admit() {
                $crate::abi::admit();
            }
        };
    };
}

/// A custom section that holds this text. It takes none of the plugin's memory.
#[macro_export]
#[doc(hidden)]
macro_rules! section {
    ($name:literal, $text:expr) => {
        const _: () = {
            const TEXT: &[u8] = $text.as_bytes();
            #[unsafe(link_section = $name)]
            static SECTION: [u8; TEXT.len()] = *TEXT.first_chunk().unwrap();
        };
    };
}

type Plugin = &'static dyn Fn(&Request) -> Result;

thread_local! {
    static PLUGIN: OnceCell<Plugin> = const { OnceCell::new() };
}

/// Decodes the settings and readies everything else that the host's snapshot can hold.
pub fn configure<S: DeserializeOwned + 'static>(
    admit: fn(&Request, &S) -> Result,
    needs: fn(&S) -> Needs,
) {
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        let message = panic.payload_as_str().unwrap_or("no message");
        Wadmit.log(Level::Error, &format!("panicked at {place}: {message}"));
    }));
    match settings::decode::<S>(&Wadmit.take(imports::settings())) {
        Ok(settings) => {
            let needs = needs(&settings);
            if needs != Needs::default() {
                respond(&json!({ "needs": needs }).to_string());
            }
            let plugin = Box::leak(Box::new(move |request: &Request| admit(request, &settings)));
            PLUGIN.with(|cell| _ = cell.set(plugin));
        }
        Err(problem) => respond(&json!({ "error": problem }).to_string()),
    }
    #[cfg(all(target_os = "unknown", feature = "allocator"))]
    allocator::with_heap(crate::heap::Heap::settle);
}

/// Answers one request.
pub fn admit() {
    let plugin = PLUGIN.with(|cell| *cell.get().expect("the host configures a plugin first"));
    // The instance is thrown away whole, so freeing anything would be wasted work.
    let request = ManuallyDrop::new(Request::new(&Wadmit));
    respond(&ManuallyDrop::new(request.answer(plugin(&request))));
}

fn respond(answer: &str) {
    // SAFETY: the host only reads the range, which is a live string.
    unsafe { imports::respond(answer.as_ptr(), answer.len()) }
}

struct Wadmit;

impl Host for Wadmit {
    fn select(&self, pointer: &str) -> Option<usize> {
        // SAFETY: the host only reads the range, which is a live string.
        unsafe { imports::request(pointer.as_ptr(), pointer.len()) }.try_into().ok()
    }

    fn take(&self, len: usize) -> String {
        let mut bytes = Vec::with_capacity(len);
        // SAFETY: callers pass the length of the last selection, so the host fills exactly the
        // buffer, and the ABI promises UTF-8.
        unsafe {
            imports::take(bytes.as_mut_ptr(), len);
            bytes.set_len(len);
            String::from_utf8_unchecked(bytes)
        }
    }

    fn lookup(&self, query: &str) -> String {
        // SAFETY: the host only reads the range, which is a live string.
        self.take(unsafe { imports::lookup(query.as_ptr(), query.len()) })
    }

    fn now(&self) -> i64 {
        imports::now()
    }

    fn log(&self, level: Level, line: &str) {
        // SAFETY: the host only reads the range, which is a live string.
        unsafe { imports::log(level as i32, line.as_ptr(), line.len()) }
    }
}

// Not under WASI, whose C library claims the same memory for its own heap.
#[cfg(all(target_os = "unknown", feature = "allocator"))]
mod allocator {
    use std::alloc::{GlobalAlloc, Layout};
    use std::arch::wasm32;
    use std::cell::UnsafeCell;
    use std::ops::Range;
    use std::ptr::with_exposed_provenance_mut as at;

    use crate::heap::{Heap, Memory, PAGE};

    unsafe extern "C" {
        // The linker puts these around the part of the first memory that data and stack leave free.
        static __heap_base: u8;
        static __heap_end: u8;
    }

    pub(super) struct Linear;

    impl Memory for Linear {
        fn spare(&self) -> Range<usize> {
            (&raw const __heap_base).addr()..(&raw const __heap_end).addr()
        }

        fn grow(&mut self, pages: usize) -> Option<usize> {
            wasm32::memory_grow::<0>(pages).checked_mul(PAGE)
        }

        fn load(&self, block: usize) -> usize {
            // SAFETY: the heap passes only free blocks, which are aligned and its own.
            unsafe { at::<usize>(block).read() }
        }

        fn store(&mut self, block: usize, word: usize) {
            // SAFETY: as for `load`.
            unsafe { at::<usize>(block).write(word) }
        }
    }

    struct Allocator(UnsafeCell<Heap<Linear>>);

    // SAFETY: the host gives a plugin one thread and no shared memory.
    unsafe impl Sync for Allocator {}

    #[global_allocator]
    static ALLOCATOR: Allocator = Allocator(UnsafeCell::new(Heap::new(Linear)));

    pub(super) fn with_heap<T>(work: impl FnOnce(&mut Heap<Linear>) -> T) -> T {
        // SAFETY: there is one thread, and the heap's methods never allocate.
        work(unsafe { &mut *ALLOCATOR.0.get() })
    }

    // SAFETY: the heap hands out aligned blocks that do not overlap.
    unsafe impl GlobalAlloc for Allocator {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            at(with_heap(|heap| heap.allocate(layout)).unwrap_or(0))
        }

        unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
            with_heap(|heap| heap.free(block.addr(), layout.size()));
        }

        unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
            if with_heap(|heap| heap.resize(block.addr(), layout.size(), size)) {
                return block;
            }
            // SAFETY: the caller vouches for the block and the size, and the new block is apart.
            unsafe {
                let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, layout.size().min(size));
                    self.dealloc(block, layout);
                }
                moved
            }
        }
    }
}
