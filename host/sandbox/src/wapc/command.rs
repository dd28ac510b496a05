//! Kubewarden's `wasi` execution mode: waPC's messages, on a command's standard input and output.

use wadmit_core::{failure::Cause, json::Document};
use wasmtime::{Func, Linker, Store};

use super::{
    callbacks::{Guest, HostCall, host_call},
    messages,
};
use crate::{error::LoadError, state::CallState, stdio::Stdio, trap::stop, wasi::Exit};

/// Policies in JavaScript use the second.
pub(crate) const MODULES: [&str; 2] = ["host", "kubewarden:javy/host"];

const NO_POLICY: &str = "the module is a WASI command, but no Kubewarden policy: it printed no JSON \
    for `validate-settings`. A wadmit plugin is a library that exports `wadmit_v1_admit`";

pub(crate) fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
    for module in MODULES {
        linker.func_wrap_async(module, "call", |guest, args| Box::new(call(guest, args)))?;
    }
    Ok(())
}

/// The response or the error follows on standard input.
async fn call(mut guest: Guest<'_>, args: HostCall) -> wasmtime::Result<i32> {
    let result = host_call(&mut guest, args).await?;
    let (failed, text) = (result.is_err(), result.unwrap_or_else(|error| error.to_string()));
    let state = guest.data_mut();
    let Some(stdio) = &mut state.stdio else { return stop(Cause::Trap, "called the host early") };
    // Unlike a lookup's answer, one that is left unread stays.
    state.limiter.hold_for_now(2 * (stdio.input.len() + text.len())).await?;
    stdio.input.extend(text.as_bytes());
    Ok(failed.into())
}

async fn run(
    store: &mut Store<CallState>,
    entry: Func,
    argument: &'static str,
    input: String,
) -> wasmtime::Result<()> {
    let stdio = Stdio { argument, input: input.into_bytes().into(), output: Vec::new() };
    store.data_mut().stdio = Some(stdio);
    let ended = entry.typed::<(), ()>(&*store)?.call_async(&mut *store, ()).await;
    let output = store.data_mut().stdio.take().map(|it| it.output).unwrap_or_default();
    // First, since a denial counts however the command ended.
    if !output.is_empty() {
        store.data_mut().respond(&output).await?;
    }
    ended.or_else(|error| if error.downcast_ref() == Some(&Exit(0)) { Ok(()) } else { Err(error) })
}

pub(crate) async fn check_settings(
    store: &mut Store<CallState>,
    entry: Func,
) -> Result<(), LoadError> {
    let settings = store.data().setup.settings.clone();
    let ended = run(store, entry, "validate-settings", settings).await;
    ended.map_err(|error| LoadError::Initialize(store.data().failure(&error)))?;
    let answer = Document::from_bytes(store.data_mut().answer.take().unwrap_or_default());
    messages::validity(&answer.map_err(|_| LoadError::Unsupported(NO_POLICY.into()))?)
}

pub(crate) async fn admit(store: &mut Store<CallState>, entry: Func) -> wasmtime::Result<()> {
    let payload = messages::validation(store.data());
    run(store, entry, "validate", payload).await
}
