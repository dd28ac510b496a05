//! Calling into a module of OPA's, which owns its heap.

use wasmtime::{AsContextMut, WasmParams, WasmResults, format_err};

use crate::{memory::of_store, state::CallState};

pub(super) async fn call<P: WasmParams + Sync, R: WasmResults + Sync>(
    store: &mut impl AsContextMut<Data = CallState>,
    name: &str,
    params: P,
) -> wasmtime::Result<R> {
    let mut store = store.as_context_mut();
    let function = store.data().instance.and_then(|instance| instance.get_func(&mut store, name));
    let function = function.ok_or_else(|| format_err!("it does not export `{name}`"))?;
    function.typed(&store)?.call_async(store, params).await
}

/// Copies `text` to the guest's heap, and gives its address and length.
pub(super) async fn write(
    store: &mut impl AsContextMut<Data = CallState>,
    text: &str,
) -> wasmtime::Result<(u32, u32)> {
    let address = call(store, "opa_malloc", text.len() as u32).await?;
    of_store(store.as_context_mut())?.0.write(address, text.as_bytes())?;
    Ok((address, text.len() as u32))
}

/// The C string at `address`, unless it is longer than `most`.
pub(super) fn text_at(
    store: &mut impl AsContextMut<Data = CallState>,
    address: u32,
    most: usize,
) -> wasmtime::Result<Option<String>> {
    let (memory, _) = of_store(store.as_context_mut())?;
    let text = memory.until_nul(address)?;
    Ok((text.len() <= most).then(|| String::from_utf8_lossy(text).into_owned()))
}
