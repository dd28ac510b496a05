//! The waPC ABI of Kubewarden's policies. `docs/kubewarden.md` says what is supported.

mod ask;
mod callbacks;
pub(super) mod metadata;
mod mutation;
mod prune;

pub(super) use callbacks::Unsupported;
pub use callbacks::{CLUSTER_CALLS, REGISTRY_CALLS, UNSUPPORTED_CALLS};
use memchr::memmem;
use wasmtime::{Caller, Func, Linker, Store};

use super::{
    Answer, Cause, Failure, Level, LoadError, Verdict,
    logs::shorten,
    memory::{paced, split},
    program,
    state::State,
};
use crate::json::{Document, Node};

pub(super) const MODULE: &str = "wapc";

/// What is held for the guest to fetch, or for the host to read when the guest returns.
#[derive(Default)]
pub(super) struct Buffers {
    operation: &'static str,
    payload: String,
    guest_error: Option<String>,
    host_response: String,
    host_error: String,
}

impl Buffers {
    /// The SDKs quote the whole request before saying why it did not decode. That would put the
    /// object in the log, and push the reason out of it.
    fn error_text(&self, error: &[u8]) -> String {
        let start =
            |text: &[u8]| String::from_utf8_lossy(&text[..text.len().min(4096)]).into_owned();
        let searched = &error[..error.len().min(self.payload.len() + 4096)];
        match memmem::find(searched, self.payload.as_bytes()) {
            Some(at) if self.operation == "validate" => {
                format!(
                    "{}(left out){}",
                    start(&error[..at]),
                    start(&error[at + self.payload.len()..])
                )
            }
            _ => start(error),
        }
    }
}

type Guest<'a> = Caller<'a, State>;

pub(super) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    linker.func_wrap_async(
        MODULE,
        "__guest_request",
        |guest, (operation, payload): (u32, u32)| {
            paced(guest, move |mut memory, state| {
                memory.write(operation, state.wapc.operation.as_bytes())?;
                memory.write(payload, state.wapc.payload.as_bytes())
            })
        },
    )?;
    linker.func_wrap(MODULE, "__guest_response", |mut guest: Guest<'_>, ptr: u32, len: u32| {
        let (memory, state) = split(&mut guest)?;
        state.respond(memory.read(ptr, len)?)
    })?;
    linker.func_wrap(MODULE, "__guest_error", |mut guest: Guest<'_>, ptr: u32, len: u32| {
        let (memory, state) = split(&mut guest)?;
        state.wapc.guest_error = Some(state.wapc.error_text(memory.read(ptr, len)?));
        Ok(())
    })?;
    linker.func_wrap(MODULE, "__console_log", |mut guest: Guest<'_>, ptr: u32, len: u32| {
        let (memory, state) = split(&mut guest)?;
        state.logs.push(Level::Info, memory.read(ptr, len)?)
    })?;
    linker
        .func_wrap_async(MODULE, "__host_call", |guest, args| Box::new(host_call(guest, args)))?;
    link_held(linker, "__host_response", |buffers| &buffers.host_response)?;
    link_held(linker, "__host_error", |buffers| &buffers.host_error)
}

/// Links the pair of functions by which a guest sizes, then fetches, one held buffer.
fn link_held(
    linker: &mut Linker<State>,
    name: &str,
    held: fn(&Buffers) -> &str,
) -> wasmtime::Result<()> {
    let size = move |guest: Guest<'_>| held(&guest.data().wapc).len() as u32;
    linker.func_wrap(MODULE, &format!("{name}_len"), size)?;
    linker.func_wrap_async(MODULE, name, move |guest, (ptr,): (u32,)| {
        paced(guest, move |mut memory, state| memory.write(ptr, held(&state.wapc).as_bytes()))
    })?;
    Ok(())
}

async fn host_call(
    mut guest: Guest<'_>,
    args: (u32, u32, u32, u32, u32, u32, u32, u32),
) -> wasmtime::Result<i32> {
    let (memory, state) = split(&mut guest)?;
    let name =
        [memory.read(args.0, args.1)?, memory.read(args.2, args.3)?, memory.read(args.4, args.5)?];
    let result = callbacks::run(state, name, memory.read(args.6, args.7)?).await?;
    let succeeded = result.is_ok();
    (state.wapc.host_response, state.wapc.host_error) = match result {
        Ok(response) => (response, String::new()),
        Err(error) => (String::new(), error),
    };
    Ok(succeeded.into())
}

async fn call(
    store: &mut Store<State>,
    entry: Func,
    operation: &'static str,
    payload: String,
) -> wasmtime::Result<()> {
    let lengths = (operation.len() as u32, payload.len() as u32);
    let state = store.data_mut();
    (state.wapc, state.answer) = (Buffers { operation, payload, ..Buffers::default() }, None);
    if entry.typed::<(u32, u32), i32>(&*store)?.call_async(&mut *store, lengths).await? == 1 {
        return Ok(());
    }
    let error = store.data_mut().wapc.guest_error.take();
    Err(wasmtime::Error::new(Failure::reported(error.as_deref().unwrap_or("no reason given"))))
}

pub(super) async fn check_settings(store: &mut Store<State>, entry: Func) -> Result<(), LoadError> {
    let settings = store.data().setup.settings.clone();
    let called = call(store, entry, "validate_settings", settings).await;
    called.map_err(|error| match program::failure(&error, store) {
        // The SDKs report settings that do not decode as an error, not as `valid: false`.
        Failure { cause: Cause::Error, guest_text: Some(text), .. } => LoadError::Settings(text),
        failure => LoadError::Initialize(failure),
    })?;
    let answer = Answer::parse(store.data_mut().answer.take().unwrap_or_default());
    let answer = answer.map_err(LoadError::Initialize)?;
    if answer.root().get("valid").and_then(Node::as_bool) == Some(true) {
        return Ok(());
    }
    Err(LoadError::Settings(shorten(
        &answer.root().text("message").unwrap_or("no reason given".into()),
    )))
}

pub(super) async fn admit(store: &mut Store<State>, entry: Func) -> wasmtime::Result<()> {
    let state = store.data();
    let mut payload = format!(r#"{{"settings":{},"request":"#, state.setup.settings);
    if let Some(input) = &state.input {
        // The Rust SDK cannot decode a null `options`, and Kubewarden sends no nulls.
        input.write_request(&mut payload, false);
    }
    payload.push('}');
    call(store, entry, "validate", payload).await
}

pub(super) fn read_answer(document: &Document, state: &State) -> Result<Answer, Failure> {
    let mut answer = Answer::read(document.root(), "accepted", "audit_annotations")?;
    let mutated = document.root().get("mutated_object").and_then(Node::non_null);
    if let Some(mutated) = mutated.filter(|_| !answer.is_denial()) {
        let given = state.input.as_ref().and_then(|input| input.object());
        answer.verdict = Verdict::Allow(mutation::patch(given, mutated)?);
    }
    Ok(answer)
}
