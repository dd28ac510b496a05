//! Running cargo with the target and profile that a plugin needs.

use std::{
    env,
    ffi::OsString,
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use wadmit_sandbox as sandbox;

use super::{paths, settings};

const TARGET: &str = "wasm32-unknown-unknown";

pub struct Build<'a> {
    pub project: &'a Path,
    /// By default `target/plugins` in the project's workspace.
    pub out: Option<&'a Path>,
    pub gzip: bool,
    pub compiler_args: &'a [OsString],
}

/// The files written, with their sizes.
pub type Written = Vec<(PathBuf, usize)>;

pub fn with_cargo(build: &Build<'_>) -> Result<Option<Written>> {
    let workspace = workspace(build.project)?;
    check_target(build.project)?;
    let mut cargo = Command::new("cargo");
    cargo.args([
        "build",
        "--release",
        "--target",
        TARGET,
        "--message-format=json-render-diagnostics",
    ]);
    for setting in settings::profile() {
        cargo.args(["--config", &format!("profile.release.{setting}")]);
    }
    let Some(metadata) = metadata(build)? else { return Ok(None) };
    set_flags(&mut cargo, build, &workspace, &metadata)?;
    let output = run(cargo.args(build.compiler_args).stderr(Stdio::inherit()), build.project)?;
    if !output.status.success() {
        return Ok(None);
    }
    let modules = modules(&output.stdout);
    if modules.is_empty() {
        bail!("cargo built no module; add `crate-type = [\"cdylib\"]` under [lib] in Cargo.toml");
    }
    save(build, &workspace, modules).map(Some)
}

/// Checks the modules that a compiler built, and writes each under its name.
pub fn save(
    build: &Build<'_>,
    workspace: &Path,
    modules: impl IntoIterator<Item = (String, PathBuf)>,
) -> Result<Written> {
    let out = build.out.map_or_else(|| workspace.join("target/plugins"), Path::to_owned);
    let mut written = Vec::new();
    for (name, built) in modules {
        let wasm = fs::read(&built).with_context(|| format!("cannot read {}", built.display()))?;
        if let Err(why) = sandbox::inspect(&wasm)?.abi {
            bail!("{name} compiled, but wadmit cannot run it: {why}");
        }
        written.push(write(&out, &format!("{name}.wasm"), &wasm)?);
        // One left from an earlier build would otherwise go stale beside the new module.
        let gzipped = format!("{name}.wasm.gz");
        if build.gzip || out.join(&gzipped).exists() {
            written.push(write(&out, &gzipped, &crate::files::gzip(&wasm))?);
        }
    }
    Ok(written)
}

/// Adds to the project's own flags for rustc. Cargo joins those of every `target` that fits, but
/// uses only the first of the environment, `target` and `build` that has any.
fn set_flags(
    cargo: &mut Command,
    build: &Build<'_>,
    workspace: &Path,
    metadata: &Value,
) -> Result<()> {
    let own = fs::read_to_string(workspace.join(".cargo/config.toml")).ok();
    let is_under_build = own.as_ref().is_some_and(|own| {
        own.contains("rustflags")
            && !own.contains(&format!("target.{TARGET}"))
            && !own.contains("cfg(")
    });
    if own.is_none() {
        let flags = settings::CARGO_CONFIG.lines().filter(|line| line.starts_with("rustflags"));
        cargo.args(flags.map(|flags| format!("--config=target.{TARGET}.{flags}")));
    }
    let mut flags = match (env::var("CARGO_ENCODED_RUSTFLAGS"), env::var("RUSTFLAGS")) {
        (Ok(encoded), _) => Vec::from_iter(encoded.split_terminator('\x1f').map(String::from)),
        (_, spaced) => spaced.unwrap_or_default().split_whitespace().map(String::from).collect(),
    };
    let ask_rustc = |flag| {
        run(rustc().arg(flag), build.project)
            .map(|it| String::from_utf8_lossy(&it.stdout).trim().to_owned())
    };
    flags.extend(paths::remapping(metadata, &ask_rustc("--print=sysroot")?, &ask_rustc("-vV")?));
    cargo.env_remove("CARGO_ENCODED_RUSTFLAGS").env_remove("RUSTFLAGS");
    // `--config` cannot add to flags that are one string, and a variable cannot hold a space.
    match (is_under_build, flags.iter().any(|flag| flag.contains(char::is_whitespace))) {
        (false, _) => cargo.arg(format!("--config=target.'cfg(all())'.rustflags={}", json!(flags))),
        (true, true) => cargo.arg(format!("--config=build.rustflags={}", json!(flags))),
        (true, false) => cargo.env("CARGO_BUILD_RUSTFLAGS", flags.join(" ")),
    };
    Ok(())
}

/// `None` if the dependencies cannot be resolved, as cargo has said.
fn metadata(build: &Build<'_>) -> Result<Option<Value>> {
    let mut cargo = Command::new("cargo");
    cargo.args(["metadata", "--format-version=1", "--all-features", "--filter-platform", TARGET]);
    let is_shared =
        |arg: &&OsString| ["--locked", "--offline", "--frozen"].iter().any(|it| arg == it);
    cargo.args(build.compiler_args.iter().filter(is_shared)).stderr(Stdio::inherit());
    let output = run(&mut cargo, build.project)?;
    Ok(serde_json::from_slice(&output.stdout).ok())
}

fn rustc() -> Command {
    Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
}

/// Runs in the project's folder, where rustup and cargo look for its own toolchain and settings.
fn run(command: &mut Command, project: &Path) -> Result<Output> {
    let program = command.get_program().to_string_lossy().into_owned();
    match command.current_dir(project).output() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("{program} is not on PATH; install Rust, for example with rustup")
        }
        output => output.with_context(|| format!("cannot run {program}")),
    }
}

fn workspace(project: &Path) -> Result<PathBuf> {
    let is_project = |folder: &Path| folder.join("Cargo.toml").is_file();
    if !fs::canonicalize(project).is_ok_and(|folder| folder.ancestors().any(is_project)) {
        bail!(
            "{} is not a Rust or Go project; go to one, or make one with `wadmit new NAME`. Rego \
             is compiled with `opa build`",
            project.display()
        );
    }
    let locate = ["locate-project", "--workspace", "--message-format=plain"];
    let output = run(Command::new("cargo").args(locate), project)?;
    if !output.status.success() {
        bail!("cargo cannot read the project: {}", String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(Path::new(String::from_utf8_lossy(&output.stdout).trim_end()).with_file_name(""))
}

fn check_target(project: &Path) -> Result<()> {
    let output = run(rustc().args(["--print", "target-libdir", "--target", TARGET]), project)?;
    if !Path::new(String::from_utf8_lossy(&output.stdout).trim_end()).is_dir() {
        bail!(
            "Rust's {TARGET} target is not installed. Add it:\n  \
             with rustup:  rustup target add {TARGET}\n  \
             with conda:   conda install --channel conda-forge rust rust-std-{TARGET}"
        );
    }
    Ok(())
}

/// Each module in cargo's messages, with its package's name.
fn modules(messages: &[u8]) -> Vec<(String, PathBuf)> {
    let messages = messages.split(|&byte| byte == b'\n');
    let module = |message: Value| {
        let files = message["filenames"].as_array()?.iter().filter_map(Value::as_str);
        let file = files.into_iter().find(|file| file.ends_with(".wasm"))?;
        // `path+file:///a/folder#name@1.0.0`, with no `name@` if the folder has that name.
        let id = message["package_id"].as_str()?.strip_prefix("path+")?;
        let (folder, release) = id.rsplit_once('#')?;
        let name = release.split_once('@').map(|(name, _)| name).or(folder.rsplit('/').next())?;
        Some((name.to_owned(), file.into()))
    };
    messages.filter_map(|line| module(serde_json::from_slice(line).ok()?)).collect()
}

/// By rename, since a host may be watching the folder.
fn write(folder: &Path, name: &str, bytes: &[u8]) -> Result<(PathBuf, usize)> {
    let file = folder.join(name);
    let written = fs::create_dir_all(folder).and_then(|()| crate::files::replace(&file, bytes));
    written.with_context(|| format!("cannot write {}", file.display()))?;
    Ok((file, bytes.len()))
}
