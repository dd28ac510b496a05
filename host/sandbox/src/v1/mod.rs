//! Plugin ABI, version 1. `docs/abi.md` is its specification.

pub(crate) mod selection;

use selection::Selected;
use wadmit_core::{
    failure::{Cause, Failure},
    json::{Document, Kind, Node},
    verdict::{Answer, Patch, Verdict, malformed},
};
use wasmtime::{Caller, Linker};

use crate::{
    error::LoadError,
    inline::{at_once, must_wait},
    input::Input,
    logs::{Level, reported},
    memory::{GuestMemory, respond, split, within_slice, yielding},
    state::CallState,
    trap::stop,
    wasi::unix_time,
};

pub(crate) const MODULE: &str = "wadmit_v1";

/// Kubernetes takes no object that could hold a longer one.
const POINTER_BYTES: usize = 4 << 20;

impl CallState {
    fn selection(&self) -> Option<&str> {
        let input = self.input.as_ref();
        match &self.selected {
            Selected::Nothing => None,
            Selected::Settings => Some(&self.setup.settings),
            Selected::InRequest(id) => Some(input?.request.node(*id).raw()),
            Selected::InChangedObject(id) => Some(input?.changed.as_ref()?.node(*id).raw()),
            Selected::Text(text) => Some(text),
        }
    }

    fn select(&mut self, selected: Selected) -> i32 {
        self.selected = selected;
        self.selection().map_or(-1, |text| text.len() as i32)
    }
}

fn find(input: &Input, pointer: &str) -> Option<Selected> {
    let in_object =
        pointer.strip_prefix("/object").filter(|rest| rest.is_empty() || rest.starts_with('/'));
    Some(match (&input.changed, in_object) {
        (Some(object), Some(rest)) => Selected::InChangedObject(object.root().pointer(rest)?.id()),
        (Some(_), None) if pointer.is_empty() => {
            let mut text = String::new();
            input.write_request(&mut text, true);
            Selected::Text(text)
        }
        _ => Selected::InRequest(input.request.json().pointer(pointer)?.id()),
    })
}

fn request(
    memory: GuestMemory<'_>,
    state: &mut CallState,
    ptr: u32,
    len: u32,
) -> wasmtime::Result<i32> {
    let pointer = memory.read(ptr, len)?;
    let pointer = (pointer.len() <= POINTER_BYTES).then(|| str::from_utf8(pointer).ok()).flatten();
    let found = state.input.as_ref().zip(pointer).and_then(|(input, at)| find(input, at));
    Ok(state.select(found.unwrap_or_default()))
}

fn take(
    mut memory: GuestMemory<'_>,
    state: &CallState,
    ptr: u32,
    cap: u32,
) -> wasmtime::Result<()> {
    let text = state.selection().unwrap_or_default();
    if text.len() > cap as usize {
        return stop(Cause::Trap, "called take with too small a buffer");
    }
    memory.write(ptr, text.as_bytes())
}

pub(crate) fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
    linker.func_wrap_async(MODULE, "request", |caller, (ptr, len): (u32, u32)| {
        yielding(caller, move |memory, state| request(memory, state, ptr, len))
    })?;
    linker.func_wrap(MODULE, "settings", |mut caller: Caller<'_, CallState>| {
        caller.data_mut().select(Selected::Settings)
    })?;
    linker.func_wrap_async(
        MODULE,
        "lookup",
        |mut caller: Caller<'_, CallState>, (ptr, len): (u32, u32)| {
            Box::new(async move {
                let (memory, state) = split(&mut caller)?;
                let query = memory.read(ptr, len)?;
                let answer = state.lookup(query).await;
                Ok(state.select(Selected::Text(answer)))
            })
        },
    )?;
    linker.func_wrap_async(MODULE, "take", |caller, (ptr, cap): (u32, u32)| {
        yielding(caller, move |memory, state| take(memory, state, ptr, cap))
    })?;
    linker.func_wrap(MODULE, "now", || unix_time().as_millis() as i64)?;
    linker.func_wrap_async(MODULE, "respond", respond)?;
    linker.func_wrap(
        MODULE,
        "log",
        |mut caller: Caller<'_, CallState>, level: u32, ptr: u32, len: u32| {
            let (memory, state) = split(&mut caller)?;
            let levels = [Level::Error, Level::Warn, Level::Info];
            let level = levels.get(level as usize).copied().unwrap_or(Level::Debug);
            state.logs.push(level, memory.read(ptr, len)?)
        },
    )?;
    Ok(())
}

/// The same functions for a call that runs [inline](crate::inline).
pub(crate) fn inline_linker(engine: &wasmtime::Engine) -> wasmtime::Result<Linker<CallState>> {
    let mut linker = Linker::new(engine);
    link(linker.allow_shadowing(true))?;
    linker.func_wrap(MODULE, "request", |caller: Caller<'_, CallState>, ptr, len| {
        within_slice(caller, |memory, state| request(memory, state, ptr, len))
    })?;
    linker.func_wrap(MODULE, "take", |caller: Caller<'_, CallState>, ptr, cap| {
        within_slice(caller, |memory, state| take(memory, state, ptr, cap))
    })?;
    linker.func_wrap(MODULE, "respond", |mut caller: Caller<'_, CallState>, ptr, len| {
        let (memory, state) = split(&mut caller)?;
        at_once(state.respond(memory.read(ptr, len)?))
    })?;
    // Even a lookup that is answered at once is counted, and must not be made twice.
    linker.func_wrap(MODULE, "lookup", |_: u32, _: u32| must_wait::<i32>())?;
    Ok(linker)
}

/// The text of `{"error":…}`, whatever JSON it was given as.
fn error_in(answer: Node<'_>) -> Option<String> {
    let error = answer.get("error")?.non_null()?;
    Some(error.as_str().unwrap_or(error.raw().into()).into_owned())
}

pub(crate) fn check_settings(state: &mut CallState) -> Result<Option<Document>, LoadError> {
    let Some(answer) = state.answer.take() else { return Ok(None) };
    let answer = Answer::parse(answer).map_err(LoadError::Initialize)?;
    if let Some(error) = error_in(answer.root()) {
        return Err(LoadError::Settings(crate::logs::shorten(&error)));
    }
    Ok(answer.root().get("needs").and_then(|needs| Document::parse(needs.raw()).ok()))
}

pub(crate) fn read_answer(document: Document) -> Result<Answer, Failure> {
    let root = document.root();
    let mut answer = match (Answer::read(root, "allowed", "auditAnnotations"), error_in(root)) {
        (Ok(denial), _) if denial.is_denial() => return Ok(denial),
        (_, Some(error)) => return Err(reported(&error)),
        (answer, None) => answer?,
    };
    if let Some(patch) = root.get("patch").and_then(Node::non_null) {
        if patch.kind() != Kind::List {
            return Err(malformed("`patch` must be a list of operations"));
        }
        if patch.items().next().is_some() {
            let ops = patch.id();
            answer.verdict = Verdict::Allow(Some(Patch::new(document, ops)));
        }
    }
    Ok(answer)
}
