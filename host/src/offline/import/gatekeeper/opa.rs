//! Running `opa build`.

use std::{
    fs::{self, File},
    io::{ErrorKind, Read},
    path::Path,
    process::Command,
};

use anyhow::{Context, Result, bail};
use flate2::read::GzDecoder;

use super::template::Template;
use crate::offline::import::error::PolicyError;

/// The template's module, or why OPA refuses it. `folder` is an empty one to work in.
pub(super) fn build(template: &Template, folder: &Path) -> Result<Result<Vec<u8>, PolicyError>> {
    let mut opa = Command::new("opa");
    opa.current_dir(folder).args(["build", "--target=wasm", "--output=bundle.tar.gz"]);
    opa.arg(format!("--entrypoint={}/violation", template.package.replace('.', "/")));
    opa.args((!template.is_v1).then_some("--v0-compatible"));
    for (index, source) in template.sources.iter().enumerate() {
        let name = if index == 0 { "template.rego".into() } else { format!("lib-{index}.rego") };
        fs::write(folder.join(&name), source)?;
        opa.arg(name);
    }
    let output = match opa.output() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("opa is not on PATH; install OPA 1.0 or later, which compiles the templates")
        }
        output => output.context("cannot run opa")?,
    };
    if !output.status.success() {
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let said = Vec::from_iter(said.split_whitespace()).join(" ");
        return Ok(Err(PolicyError::Unsupported(format!(
            "opa cannot compile its template: {said}"
        ))));
    }
    let mut bundle = tar::Archive::new(GzDecoder::new(File::open(folder.join("bundle.tar.gz"))?));
    for entry in bundle.entries()? {
        let (mut entry, mut wasm) = (entry?, Vec::new());
        if entry.path()?.ends_with("policy.wasm") {
            entry.read_to_end(&mut wasm)?;
            return Ok(Ok(wasm));
        }
    }
    bail!("opa built a bundle with no policy.wasm")
}
