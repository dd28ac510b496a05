//! Finding the module in what Kubewarden, the CNCF, oras and Istio each put in a registry.

use std::io::{self, Cursor, Read, Write};

use flate2::read::MultiGzDecoder;
use tokio::time::Instant;
use wadmit_core::limits::MODULE_BYTES;
use wadmit_sandbox::{LoadError, MEMORY_WAIT, blocking};

use super::error::PullError::{self, NoModule};
use crate::{
    net::Charged,
    registry::{Descriptor, IndexEntry},
};

pub(super) const CNCF_LAYER: &str = "application/wasm";
pub(super) const KUBEWARDEN_LAYER: &str = "application/vnd.wasm.content.layer.v1+wasm";
const ISTIO_LAYER: &str = "application/vnd.module.wasm.content.layer.v1+wasm";
/// oras gives each file's name here, and types it as a tar though it is none.
pub(super) const TITLE: &str = "org.opencontainers.image.title";
/// In the last layer of an ordinary image.
pub(super) const IMAGE_FILE: &str = "plugin.wasm";

const WASM_MAGIC: &[u8] = b"\0asm";
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
/// A layer may hold a little beside the module.
pub(super) const LAYER_BYTES: usize = MODULE_BYTES + (1 << 20);

/// The entry of an index that has the module. It is the same on any machine, as replicas must agree.
pub(super) fn entry(entries: &[IndexEntry]) -> Result<&IndexEntry, PullError> {
    let is_for = |entry: &IndexEntry, architecture| {
        entry.platform.as_ref().is_some_and(|it| it.architecture.as_deref() == Some(architecture))
    };
    let wasm = entries.iter().find(|entry| is_for(entry, "wasm") || is_for(entry, "wasm32"));
    // Builders list attestations under `unknown`.
    let any = || entries.iter().find(|entry| !is_for(entry, "unknown"));
    wasm.or_else(any).ok_or(NoModule("its index lists no image"))
}

pub(super) fn layer(layers: &[Descriptor]) -> Result<&Descriptor, PullError> {
    let is_typed = |layer: &&Descriptor| {
        [CNCF_LAYER, KUBEWARDEN_LAYER, ISTIO_LAYER].contains(&&*layer.media_type)
    };
    let is_named = |layer: &&Descriptor| {
        let title = layer.annotations[TITLE].as_str().unwrap_or_default();
        title.ends_with(".wasm") || title.ends_with(".wasm.gz")
    };
    let mut found = Vec::from_iter(layers.iter().filter(is_typed));
    if found.is_empty() {
        found.extend(layers.iter().filter(is_named));
    }
    match found[..] {
        [] => layers.last().ok_or(NoModule("it has no layers")),
        [only] => Ok(only),
        _ => Err(NoModule("several of its layers are modules; push each one on its own")),
    }
}

/// The module that a layer is or holds, in its place.
pub(super) async fn module(layer: Charged) -> Result<Charged, PullError> {
    // Measured first, since a small layer can hold a large module.
    let measure = || unpack(&layer.bytes, &mut io::sink()).map(|size| (layer, size));
    let (mut layer, size) = blocking(measure).await?;
    if layer.bytes.starts_with(WASM_MAGIC) {
        return Ok(layer);
    }
    let grown = layer.memory.grow_to(layer.bytes.capacity() + size, Instant::now() + MEMORY_WAIT);
    grown.await.map_err(PullError::NoMemory)?;
    blocking(move || {
        let mut bytes = Vec::with_capacity(size);
        unpack(&layer.bytes, &mut bytes)?;
        Ok(Charged { bytes, memory: layer.memory })
    })
    .await
}

/// Writes out that module, and returns its size. This blocks.
///
/// It goes by the layer's content, since its type may mislead.
pub(super) fn unpack(layer: &[u8], to: &mut impl Write) -> Result<usize, PullError> {
    const NEITHER: PullError =
        NoModule("its layer is neither WebAssembly nor a tar or tar.gz with a plugin.wasm");
    let mut content: Box<dyn Read> = match layer.starts_with(GZIP_MAGIC) {
        true => Box::new(MultiGzDecoder::new(layer)),
        false => Box::new(layer),
    };
    let mut start = [0; WASM_MAGIC.len()];
    content.read_exact(&mut start).map_err(|_| NEITHER)?;
    let mut content = Cursor::new(start).chain(content).take(LAYER_BYTES as u64);
    let mut copy = |module: &mut dyn Read| match io::copy(module, to) {
        Ok(bytes) if bytes <= MODULE_BYTES as u64 => Ok(bytes as usize),
        Ok(_) => Err(LoadError::TooLarge.into()),
        Err(error) => Err(LoadError::Gzip(error.into()).into()),
    };
    if start == WASM_MAGIC {
        return copy(&mut content);
    }
    let mut archive = tar::Archive::new(content);
    let mut files = archive.entries().map_err(|_| NEITHER)?.map_while(Result::ok);
    let module = files.find(|file| {
        file.header().entry_type().is_file() && file.path().is_ok_and(|it| it.ends_with(IMAGE_FILE))
    });
    copy(&mut module.ok_or(NEITHER)?)
}
