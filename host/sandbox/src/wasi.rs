//! A harmless WASI: a name, a clock, randomness, printing and a command's input. Nothing else exists.
//!
//! `wasmtime-wasi` would bring files, sockets and the component model along to offer this.

use std::{
    io::Read,
    sync::LazyLock,
    time::{Duration, SystemTime},
};

use tokio::time::Instant;
use wasmtime::{Caller, ExternType, Linker, Module, Val, ValType};

use crate::{
    memory::{split, yielding},
    state::CallState,
    trap::out_of_time,
};

/// Old TinyGo modules use the second.
pub(crate) const MODULES: [&str; 2] = ["wasi_snapshot_preview1", "wasi_unstable"];

const OK: i32 = 0;
const EBADF: i32 = 8;
const EINVAL: i32 = 28;
const EIO: i32 = 29;
const ENOSYS: i32 = 52;

const REALTIME: u32 = 0;
const MONOTONIC: u32 = 1;

/// No clock interrupts a host function, so each does a bounded amount of work.
const MOST_ENTRIES: u32 = 1024;
const MOST_RANDOM_BYTES: u32 = 1 << 20;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("exited with status {0}")]
pub(crate) struct Exit(pub i32);

type Guest<'a> = Caller<'a, CallState>;

pub(crate) fn unix_time() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

fn clock(id: u32) -> Option<Duration> {
    // One origin for the process keeps time moving forward from a snapshot into its calls.
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    match id {
        REALTIME => Some(unix_time()),
        // Go takes a reading of zero for a broken clock.
        MONOTONIC => Some(START.elapsed() + Duration::from_secs(1)),
        _ => None,
    }
}

fn put(guest: &mut Guest<'_>, ptr: u32, bytes: &[u8]) -> wasmtime::Result<i32> {
    split(guest)?.0.write(ptr, bytes).map(|()| OK)
}

/// The little-endian number in `bytes`.
fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |sum, byte| sum << 8 | u64::from(*byte))
}

pub(crate) fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
    for module in MODULES {
        linker.func_wrap(module, "args_sizes_get", args_sizes_get)?;
        linker.func_wrap(module, "args_get", args_get)?;
        linker.func_wrap(
            module,
            "environ_sizes_get",
            |mut guest: Guest<'_>, count: u32, size: u32| {
                put(&mut guest, count, &[0; 4]).and_then(|_| put(&mut guest, size, &[0; 4]))
            },
        )?;
        linker.func_wrap(module, "environ_get", |_: u32, _: u32| OK)?;
        linker.func_wrap(
            module,
            "clock_time_get",
            |mut guest: Guest<'_>, id: u32, _: u64, out: u32| {
                clock(id).map_or(Ok(EINVAL), |time| {
                    put(&mut guest, out, &(time.as_nanos() as u64).to_le_bytes())
                })
            },
        )?;
        linker.func_wrap(module, "clock_res_get", |mut guest: Guest<'_>, id: u32, out: u32| {
            clock(id).map_or(Ok(EINVAL), |_| put(&mut guest, out, &1u64.to_le_bytes()))
        })?;
        linker.func_wrap_async(module, "random_get", |guest, (ptr, len): (u32, u32)| {
            yielding(guest, move |mut memory, _| {
                if len > MOST_RANDOM_BYTES {
                    return Ok(EINVAL);
                }

                Ok(getrandom::fill(memory.slice_mut(ptr, len as usize)?).map_or(EIO, |()| OK))
            })
        })?;
        linker.func_wrap(module, "fd_read", fd_read)?;
        linker.func_wrap(module, "fd_write", fd_write)?;
        linker.func_wrap(module, "fd_fdstat_get", |mut guest: Guest<'_>, fd: u32, out: u32| {
            // A character device with no flags and no rights.
            let mut stat = [0; 24];
            stat[0] = 2;
            if fd > 2 { Ok(EBADF) } else { put(&mut guest, out, &stat) }
        })?;
        // Runtimes look for open folders until they are told EBADF, and abort on any other error.
        linker.func_wrap(module, "fd_prestat_get", |_: u32, _: u32| EBADF)?;
        linker.func_wrap(module, "fd_close", |fd: u32| if fd > 2 { EBADF } else { OK })?;
        linker.func_wrap(module, "sched_yield", || OK)?;
        linker.func_wrap(module, "proc_exit", |status: i32| -> wasmtime::Result<()> {
            Err(wasmtime::Error::new(Exit(status)))
        })?;
    }
    // `wasi_unstable` lays subscriptions out differently, and no guest of its age sleeps.
    linker.func_wrap_async(MODULES[0], "poll_oneoff", |guest, args| {
        Box::new(poll_oneoff(guest, args))
    })?;
    Ok(())
}

/// The program's name, which Go's `flag` package takes for granted, and a command's argument.
fn arguments(state: &CallState) -> Vec<String> {
    let all = [Some(&*state.setup.program_name), state.stdio.as_ref().map(|it| it.argument)];
    all.into_iter().flatten().map(|argument| format!("{argument}\0")).collect()
}

fn args_sizes_get(mut guest: Guest<'_>, count: u32, size: u32) -> wasmtime::Result<i32> {
    let arguments = arguments(guest.data());
    put(&mut guest, count, &(arguments.len() as u32).to_le_bytes())?;
    put(&mut guest, size, &(arguments.concat().len() as u32).to_le_bytes())
}

fn args_get(mut guest: Guest<'_>, mut list: u32, mut text: u32) -> wasmtime::Result<i32> {
    for argument in arguments(guest.data()) {
        put(&mut guest, list, &text.to_le_bytes())?;
        put(&mut guest, text, argument.as_bytes())?;
        (list, text) = (list + 4, text + argument.len() as u32);
    }
    Ok(OK)
}

fn fd_read(
    mut guest: Guest<'_>,
    fd: u32,
    list: u32,
    count: u32,
    out: u32,
) -> wasmtime::Result<i32> {
    let (mut memory, state) = split(&mut guest)?;
    let Some(stdio) = &mut state.stdio else { return Ok(ENOSYS) };
    if fd != 0 {
        return Ok(EBADF);
    }
    let (entries, mut read) = (memory.read(list, count.min(MOST_ENTRIES) * 8)?.to_vec(), 0);
    for entry in entries.chunks(8) {
        let buffer = memory.slice_mut(number(&entry[..4]) as u32, number(&entry[4..]) as usize)?;
        let length = buffer.len().min(stdio.input.len());
        stdio.input.read_exact(&mut buffer[..length])?;
        read += length as u32;
    }
    put(&mut guest, out, &read.to_le_bytes())
}

fn fd_write(
    mut guest: Guest<'_>,
    fd: u32,
    list: u32,
    count: u32,
    out: u32,
) -> wasmtime::Result<i32> {
    if !matches!(fd, 1 | 2) {
        return Ok(EBADF);
    }
    let (memory, state) = split(&mut guest)?;
    let mut written = 0_u32;
    for entry in memory.read(list, count.min(MOST_ENTRIES) * 8)?.chunks(8) {
        let bytes = memory.read(number(&entry[..4]) as u32, number(&entry[4..]) as u32)?;
        state.print(fd == 2, bytes)?;
        written = written.saturating_add(bytes.len() as u32);
    }
    put(&mut guest, out, &written.to_le_bytes())
}

/// Sleeps until the earliest clock subscription, holding no thread. There is nothing else to poll.
async fn poll_oneoff(
    mut guest: Guest<'_>,
    (list, event, count, out): (u32, u32, u32, u32),
) -> wasmtime::Result<i32> {
    if count > MOST_ENTRIES {
        return Ok(EINVAL);
    }
    let (memory, state) = split(&mut guest)?;
    let clocks = memory.read(list, count * 48)?.chunks(48).filter(|entry| entry[8] == 0);
    let waits = clocks.filter_map(|entry| {
        let now = clock(number(&entry[16..20]) as u32)?;
        let time = Duration::from_nanos(number(&entry[24..32]));
        let absolute = entry[40] & 1 == 1;
        Some((if absolute { time.saturating_sub(now) } else { time }, number(&entry[..8])))
    });
    let Some((wait, userdata)) = waits.min() else { return Ok(ENOSYS) };
    if wait >= state.deadline - Instant::now() {
        return out_of_time();
    }
    if !wait.is_zero() {
        tokio::time::sleep(wait).await;
    }
    let mut fired = [0; 32];
    fired[..8].copy_from_slice(&userdata.to_le_bytes());
    put(&mut guest, event, &fired)?;
    put(&mut guest, out, &1u32.to_le_bytes())
}

/// `linker`, and a function that answers ENOSYS for each other WASI call that `module` imports.
pub(crate) fn complete(linker: &Linker<CallState>, module: &Module) -> Linker<CallState> {
    let mut linker = linker.clone();
    for import in module.imports().filter(|import| MODULES.contains(&import.module())) {
        let ExternType::Func(signature) = import.ty() else { continue };
        if matches!(signature.results().collect::<Vec<_>>()[..], [ValType::I32]) {
            // A name that is already defined is refused, which keeps the real function.
            let _ = linker.func_new(import.module(), import.name(), signature, |_, _, results| {
                results[0] = Val::I32(ENOSYS);
                Ok(())
            });
        }
    }
    linker
}
