//! The waPC ABI of Kubewarden's policies. `docs/kubewarden.md` says what is supported.

mod ask;
pub(crate) mod buffers;
mod callbacks;
pub(crate) mod capabilities;
pub(crate) mod command;
mod messages;
pub(crate) mod metadata;
pub(crate) mod mutation;
mod timestamps;
mod verify;

use buffers::Buffers;
use callbacks::{Guest, HostCall};
pub(crate) use messages::read_answer;
use wadmit_core::{
    failure::{Cause, Failure},
    verdict::Answer,
};
use wasmtime::{Func, Linker, Store};

use crate::{
    error::LoadError,
    logs::{Level, reported},
    memory::{respond, split, yielding},
    state::CallState,
};

pub(crate) const MODULE: &str = "wapc";

pub(crate) fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
    linker.func_wrap_async(
        MODULE,
        "__guest_request",
        |guest, (operation, payload): (u32, u32)| {
            yielding(guest, move |mut memory, state| {
                memory.write(operation, state.wapc.operation.as_bytes())?;
                memory.write(payload, state.wapc.payload.as_bytes())
            })
        },
    )?;
    linker.func_wrap_async(MODULE, "__guest_response", respond)?;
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
    linker: &mut Linker<CallState>,
    name: &str,
    held: fn(&Buffers) -> &str,
) -> wasmtime::Result<()> {
    let size = move |guest: Guest<'_>| held(&guest.data().wapc).len() as u32;
    linker.func_wrap(MODULE, &format!("{name}_len"), size)?;
    linker.func_wrap_async(MODULE, name, move |guest, (ptr,): (u32,)| {
        yielding(guest, move |mut memory, state| memory.write(ptr, held(&state.wapc).as_bytes()))
    })?;
    Ok(())
}

async fn host_call(mut guest: Guest<'_>, args: HostCall) -> wasmtime::Result<i32> {
    let (result, state) = (callbacks::host_call(&mut guest, args).await?, guest.data_mut());
    let succeeded = result.is_ok();
    (state.wapc.host_response, state.wapc.host_error) = match result {
        Ok(response) => (response, String::new()),
        Err(error) => (String::new(), error.to_string()),
    };
    Ok(succeeded.into())
}

async fn call(
    store: &mut Store<CallState>,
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
    Err(wasmtime::Error::new(reported(error.as_deref().unwrap_or("no reason given"))))
}

pub(crate) async fn check_settings(
    store: &mut Store<CallState>,
    entry: Func,
) -> Result<(), LoadError> {
    let settings = store.data().setup.settings.clone();
    let called = call(store, entry, "validate_settings", settings).await;
    called.map_err(|error| match store.data().failure(&error) {
        // The SDKs report settings that do not decode as an error, not as `valid: false`.
        Failure { cause: Cause::Error, guest_text: Some(text), .. } => LoadError::Settings(text),
        failure => LoadError::Initialize(failure),
    })?;
    let answer = Answer::parse(store.data_mut().answer.take().unwrap_or_default());
    messages::validity(&answer.map_err(LoadError::Initialize)?)
}

pub(crate) async fn admit(store: &mut Store<CallState>, entry: Func) -> wasmtime::Result<()> {
    let payload = messages::validation(store.data());
    call(store, entry, "validate", payload).await
}
