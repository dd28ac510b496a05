//! The ABIs that a module may speak, behind one set of steps.

use wadmit_core::{
    failure::Failure,
    json::{self, Document},
    verdict::Answer,
};
use wadmit_memory::Purpose;
use wasmtime::{Func, Instance, Linker, Store};

use crate::{
    error::LoadError, input::Input, limiter::overload, rego, split::START, state::CallState, v1,
    wapc, wasi,
};

/// Reading an answer up to this size takes less than its instance has been charged to spare.
const SMALL_ANSWER_BYTES: usize = 4 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Abi {
    V1,
    Wapc,
    Command,
    Rego,
}

/// Every host function. [`Abi::offers`] says which of them a module may import.
pub(crate) fn linker(engine: &wasmtime::Engine) -> wasmtime::Result<Linker<CallState>> {
    let mut linker = Linker::new(engine);
    v1::link(&mut linker)?;
    wapc::link(&mut linker)?;
    wapc::command::link(&mut linker)?;
    rego::link(&mut linker)?;
    wasi::link(&mut linker)?;
    Ok(linker)
}

impl Abi {
    pub fn name(self) -> &'static str {
        match self {
            Self::V1 => "wadmit v1",
            Self::Wapc => "waPC (Kubewarden)",
            Self::Command => "WASI command (Kubewarden)",
            Self::Rego => "OPA (Rego)",
        }
    }

    pub fn import_module(self) -> &'static str {
        match self {
            Self::V1 => v1::MODULE,
            Self::Wapc => wapc::MODULE,
            Self::Command => wapc::command::MODULES[0],
            Self::Rego => rego::MODULE,
        }
    }

    pub fn offers(self, import_module: &str) -> bool {
        import_module == self.import_module()
            || wasi::MODULES.contains(&import_module)
            || self == Self::Command && wapc::command::MODULES.contains(&import_module)
    }

    /// The export that judges a request.
    pub fn entry(self) -> &'static str {
        match self {
            Self::V1 => "wadmit_v1_admit",
            Self::Wapc => "__guest_call",
            Self::Command => "_start",
            Self::Rego => "opa_eval",
        }
    }

    /// How many parameters and results that export has.
    pub fn arity(self) -> (usize, usize) {
        match self {
            Self::V1 | Self::Command => (0, 0),
            Self::Wapc => (2, 1),
            Self::Rego => (7, 1),
        }
    }

    /// The exports that, in this order, bring an instance to the state that every call starts from.
    pub fn initializers(self) -> &'static [&'static str] {
        match self {
            Self::V1 => &["_initialize", "wadmit_v1_configure"],
            Self::Wapc => &["_initialize", "_start", "wapc_init"],
            Self::Command | Self::Rego => &[],
        }
    }

    /// Whether those exports can read the settings. If not, one snapshot serves for all settings.
    pub fn initializes_with_settings(self) -> bool {
        self == Self::V1
    }

    pub async fn initialize(
        self,
        store: &mut Store<CallState>,
        instance: Instance,
    ) -> wasmtime::Result<()> {
        for name in [START].iter().chain(self.initializers()) {
            let Some(function) = instance.get_func(&mut *store, name) else { continue };
            let function = function.typed::<(), ()>(&*store);
            let function = function
                .map_err(|_| wasmtime::format_err!("`{name}` must take and return nothing"))?;
            match function.call_async(&mut *store, ()).await {
                // TinyGo's `main` exits once it has registered its operations.
                Err(error)
                    if self == Self::Wapc && error.downcast_ref() == Some(&wasi::Exit(0)) => {}
                result => result?,
            }
        }
        if self == Self::Rego { rego::initialize(store).await } else { Ok(()) }
    }

    /// Whether an initialized guest accepts its settings; if so, which grants it says they need.
    pub async fn check_settings(
        self,
        store: &mut Store<CallState>,
        entry: Func,
        metadata: Option<&serde_json::Value>,
    ) -> Result<Option<Document>, LoadError> {
        match self {
            Self::V1 => v1::check_settings(store.data_mut()),
            Self::Wapc => wapc::check_settings(store, entry).await.map(|()| None),
            Self::Command => wapc::command::check_settings(store, entry).await.map(|()| None),
            Self::Rego => rego::check_settings(store, entry, metadata).await.map(|()| None),
        }
    }

    /// Has the guest judge the request, which leaves its answer in the state.
    pub async fn admit(self, store: &mut Store<CallState>, entry: Func) -> wasmtime::Result<()> {
        match self {
            Self::V1 if store.data().is_inline => entry.typed::<(), ()>(&*store)?.call(store, ()),
            Self::V1 => entry.typed::<(), ()>(&*store)?.call_async(store, ()).await,
            Self::Wapc => wapc::admit(store, entry).await,
            Self::Command => Box::pin(wapc::command::admit(store, entry)).await,
            Self::Rego => Box::pin(rego::admit(store, entry)).await,
        }
    }

    /// The most that the host copies to give a guest `input`.
    pub fn input_bytes(self, input: &Input) -> usize {
        match self {
            Self::V1 if input.changed.is_none() => 0,
            Self::V1 | Self::Wapc | Self::Command => input.request_bytes(),
            Self::Rego => 3 * input.request_bytes(),
        }
    }

    /// Reads what the guest answered to `input`, whose account pays for that and for the result.
    pub async fn read_answer(
        self,
        answer: Vec<u8>,
        input: &Input,
        deadline: tokio::time::Instant,
    ) -> Result<Answer, Failure> {
        let read = |answer| match (self, Answer::parse(answer)?) {
            (Self::V1 | Self::Rego, answer) => v1::read_answer(answer),
            (Self::Wapc | Self::Command, answer) => wapc::read_answer(&answer, input),
        };
        if answer.len() <= SMALL_ANSWER_BYTES {
            return read(answer);
        }
        let indexed = answer.len() + json::most_index_bytes(&answer, usize::MAX);
        let working = match (self, input.object()) {
            // The object that it returns and the one that it was given are copied to be compared.
            (Self::Wapc | Self::Command, Some(given)) => {
                2 * indexed + answer.len() + given.raw().len() + json::index_bytes(given.values())
            }
            _ => indexed,
        };
        let charge = input.account.take(Purpose::Guests, working, deadline).await;
        let (charge, answer) = (charge.map_err(overload)?, read(answer)?);
        charge.keep_results(indexed);
        Ok(answer)
    }
}
