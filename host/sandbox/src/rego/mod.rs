//! OPA's ABI, for compiled Rego. `docs/rego.md` says what is supported.

mod answer;
mod builtins;
mod exports;
#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
mod inventory;
pub(crate) mod profile;
mod sprintf;
mod term;

use std::sync::Arc;

use serde_json::Value;
use wadmit_core::{
    failure::Cause,
    json::{Document, Kind, Node},
};
use wasmtime::{AsContextMut, Caller, Func, Linker, Store, Val, ValType};

use self::{
    exports::{call, text_at, write},
    profile::{Mode, Profile},
    term::Term,
};
use crate::{
    error::LoadError, input::Input, logs::Level, memory::split, state::CallState, trap::stop,
};

pub(crate) const MODULE: &str = "env";

/// What one call of a builtin may be given. No clock interrupts the host while it works on that.
const ARGUMENT_BYTES: usize = 1 << 20;

/// The most that a [`Term`] takes for each byte of its text.
const TERM_BYTES: usize = 48;

/// Room for an ordinary request, so that it does not pay for growing the memory.
const READY_BYTES: u32 = 64 << 10;

const NO_REVIEW: &str = "for an empty input, the entrypoint gives a set or a Boolean, and not an \
    AdmissionReview; wrap it in a rule named `violation`, which reads the request as \
    `input.review`, or remove its `default` if it gives an AdmissionReview otherwise";

pub(crate) fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
    let log = |level| {
        move |mut guest: Caller<'_, CallState>, address: u32| {
            let (memory, state) = split(&mut guest)?;
            state.logs.push(level, memory.until_nul(address)?)
        }
    };
    linker.func_wrap(MODULE, "opa_println", log(Level::Info))?;
    // The module traps next, and this line then says why.
    linker.func_wrap(MODULE, "opa_abort", log(Level::Error))?;
    for arity in 0..=4 {
        let params = vec![ValType::I32; 2 + arity];
        let signature = wasmtime::FuncType::new(linker.engine(), params, [ValType::I32]);
        let name = format!("opa_builtin{arity}");
        linker.func_new_async(MODULE, &name, signature, |guest, params, results| {
            Box::new(async move {
                let params = Vec::from_iter(params.iter().map(|it| it.unwrap_i32() as u32));
                results[0] = Val::I32(call_builtin(guest, params[0], &params[2..]).await? as i32);
                Ok(())
            })
        })?;
    }
    Ok(())
}

/// Gives the result's address, or 0 for undefined, which is what a builtin's error comes to in Rego.
async fn call_builtin(
    mut guest: Caller<'_, CallState>,
    id: u32,
    addresses: &[u32],
) -> wasmtime::Result<u32> {
    let builtin = guest.data().rego.as_ref().and_then(|profile| profile.builtins.get(&id).copied());
    let Some(builtin) = builtin else { return stop(Cause::Trap, "called an undeclared builtin") };
    let (mut arguments, mut bytes) = (Vec::new(), 0);
    for &address in addresses {
        let dumped = call(&mut guest, "opa_value_dump", address).await?;
        let Some(text) = text_at(&mut guest, dumped, ARGUMENT_BYTES - bytes)? else {
            return stop(Cause::Memory, format!("gave a builtin more than {ARGUMENT_BYTES} bytes"));
        };
        bytes += text.len();
        guest.data_mut().limiter.hold_for_now(TERM_BYTES * bytes).await?;
        let Some(term) = Term::parse(&text) else {
            return stop(
                Cause::Trap,
                "gave a builtin a value that is malformed or nested too deep",
            );
        };
        arguments.push(term);
    }
    let result = builtin(&arguments);
    guest.data_mut().yield_if_due().await;
    match result {
        Ok(Some(result)) => parse(&mut guest, &result.to_string()).await,
        Ok(None) => Ok(0),
        Err(error) => stop(Cause::Trap, error.to_string()),
    }
}

async fn parse(
    store: &mut impl AsContextMut<Data = CallState>,
    json: &str,
) -> wasmtime::Result<u32> {
    let text = write(store, json).await?;
    call(store, "opa_json_parse", text).await
}

pub(crate) async fn initialize(store: &mut Store<CallState>) -> wasmtime::Result<()> {
    let heap: u32 = call(store, "opa_heap_ptr_get", ()).await?;
    call::<_, u32>(store, "opa_malloc", READY_BYTES).await?;
    call(store, "opa_heap_ptr_set", heap).await
}

/// Leaves the module's [`Profile`] in the state.
pub(crate) async fn check_settings(
    store: &mut Store<CallState>,
    entry: Func,
    metadata: Option<&Value>,
) -> Result<(), LoadError> {
    if !store.data().setup.settings.starts_with('{') && store.data().setup.settings != "null" {
        return Err(LoadError::Settings("they must be a map".into()));
    }
    let mut listing = async |export| {
        let listed = async {
            let value: u32 = call(store, export, ()).await?;
            let dumped = call(store, "opa_json_dump", value).await?;
            let text = text_at(store, dumped, ARGUMENT_BYTES)?.unwrap_or_default();
            wasmtime::Result::<_>::Ok(serde_json::from_str(&text)?)
        };
        listed.await.map_err(|error| LoadError::Initialize(store.data().failure(&error)))
    };
    let profile =
        Profile::new(listing("builtins").await?, listing("entrypoints").await?, metadata)?;
    let mode = profile.mode;
    store.data_mut().rego = Some(Arc::new(profile));
    if matches!(mode, Mode::Opa) && gives_no_review(store, entry).await {
        return Err(LoadError::Unsupported(NO_REVIEW.into()));
    }
    Ok(())
}

/// A module does not declare its result's type, but a set or a rule with a default has a value even
/// with no input. Any other outcome proves nothing about real requests.
async fn gives_no_review(store: &mut Store<CallState>, entry: Func) -> bool {
    let result = evaluate(store, entry, "{}", "{}").await;
    // What the policy printed is not about any request.
    store.data_mut().logs.finish();
    let text = result.and_then(|address| text_at(store, address, ARGUMENT_BYTES)).ok().flatten();
    text.and_then(|text| Document::parse(text).ok()).is_some_and(|results| {
        matches!(results.root().pointer("/0/result").map(Node::kind), Some(Kind::List | Kind::Bool))
    })
}

pub(crate) async fn admit(store: &mut Store<CallState>, entry: Func) -> wasmtime::Result<()> {
    let state = store.data_mut();
    let (profile, request) = state.rego.clone().zip(state.input.clone()).expect("it was loaded");
    let objects = inventory::list(state, &request).await?;
    let settings = Some(&*state.setup.settings).filter(|it| *it != "null").unwrap_or("{}");
    let (input, data) = match profile.mode {
        Mode::Gatekeeper => {
            let review = review(&request, profile.keeps_nulls, &objects);
            let input = format!(r#"{{"parameters":{settings},"review":{review}}}"#);
            (input, inventory::for_gatekeeper(&objects))
        }
        Mode::Opa => {
            let mut input = String::from(r#"{"apiVersion":"admission.k8s.io/v1","#);
            input.push_str(r#""kind":"AdmissionReview","request":"#);
            request.write_request(&mut input, profile.keeps_nulls);
            (input + "}", inventory::for_opa(&objects, settings))
        }
    };
    let result = evaluate(store, entry, &input, &data).await?;
    answer::respond(store, profile.mode, result).await
}

/// Gives the address of the first entrypoint's results.
async fn evaluate(
    store: &mut Store<CallState>,
    entry: Func,
    input: &str,
    data: &str,
) -> wasmtime::Result<u32> {
    let data = parse(store, data).await?;
    let (address, length) = write(store, input).await?;
    let heap: u32 = call(store, "opa_heap_ptr_get", ()).await?;
    let eval = entry.typed::<(u32, u32, u32, u32, u32, u32, u32), u32>(&*store)?;
    eval.call_async(&mut *store, (0, 0, data, address, length, heap, 0)).await
}

/// Gatekeeper gives the old object as `object` too on DELETE, and adds the Namespace.
fn review(request: &Input, keeps_nulls: bool, objects: &[(String, Document)]) -> String {
    let mut review = String::new();
    request.write_request(&mut review, keeps_nulls);
    review.pop();
    let json = request.request.json();
    let deleted = json.get("oldObject").and_then(Node::non_null);
    let namespace = json.text("namespace").and_then(|name| inventory::namespace(objects, &name));
    // Of two members with one key, OPA takes the later.
    let more = [
        ("object", deleted.filter(|_| request.object().is_none())),
        ("namespaceObject", namespace),
    ];
    for (key, value) in more.into_iter().filter_map(|(key, value)| Some((key, value?))) {
        review.extend([",\"", key, "\":", value.raw()]);
    }
    review + "}"
}
