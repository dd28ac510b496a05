//! Turns Gatekeeper's templates and constraints into modules and a config. `docs/rego.md` has the mapping.

mod constraint;
mod inventory;
mod matching;
mod opa;
mod template;

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use wadmit_core::{config::Source, kinds::group_of, yaml};
use wadmit_sandbox::Options;

use self::{constraint::Surroundings, template::Template};
use super::{
    error::{ImportError, PolicyError},
    output::{EXEMPTIONS, Imported, loadable, warn_of_kube_system},
    state::ImportState,
};
use crate::{
    files,
    lookup::Lookups,
    manifest_files::Object,
    offline::manifest::text,
    webhook::{Runtime, Severity},
};

const IGNORE_LABEL: &str = "a namespace's label admission.gatekeeper.sh/ignore no longer exempts \
    it; list such namespaces in `exempt.namespaces`. There is no background audit; run `wadmit \
    audit` when you want one";

/// Writes a module into `modules` for each template that a constraint uses.
pub async fn gatekeeper(objects: &[Object], modules: &Path, namespace: &str) -> Result<Imported> {
    let runtime = Runtime::new(Lookups::from_objects(Vec::new())?, Options::default())?;
    convert(objects, modules, namespace, async |template| build(template, modules, &runtime).await)
        .await
}

/// The same with nothing compiled or written.
#[cfg(feature = "fuzzing")]
pub async fn uncompiled(objects: &[Object]) -> Result<Imported> {
    convert(objects, Path::new("."), "g", async |template| Ok(Template::read(template))).await
}

async fn convert(
    objects: &[Object],
    modules: &Path,
    namespace: &str,
    build: impl AsyncFn(&Value) -> Result<Result<Template, PolicyError>>,
) -> Result<Imported> {
    let mut import = ImportState { own_namespace: namespace, ..ImportState::default() };
    let (mut templates, mut constraints) = (BTreeMap::new(), Vec::new());
    let mut surroundings = Surroundings::default();
    for object in objects {
        let value = &object.value;
        match (group_of(text(value, "/apiVersion")), text(value, "/kind")) {
            ("templates.gatekeeper.sh", "ConstraintTemplate") => {
                let earlier = templates.insert(text(value, "/spec/crd/spec/names/kind"), value);
                if let Some(earlier) = earlier.filter(|it| it["spec"] != value["spec"]) {
                    import.warn(&label(earlier), "not carried over: a later template has its kind");
                }
            }
            ("constraints.gatekeeper.sh", _) => constraints.push(object),
            ("config.gatekeeper.sh", "Config") | ("syncset.gatekeeper.sh", "SyncSet") => {
                surroundings.learn(&value["spec"]);
            }
            _ => import.warn(&label(value), "not carried over: it is no template or constraint"),
        }
    }
    if constraints.is_empty() {
        return Err(ImportError::NoConstraints.into());
    }

    let mut built = BTreeMap::new();
    for (kind, template) in templates {
        if constraints.iter().any(|constraint| constraint.value["kind"] == kind) {
            built.insert(kind, build(template).await?);
        } else {
            import.warn(&label(template), "not carried over: no constraint uses it");
        }
    }

    let (mut webhooks, mut left_out, mut invalid) = (Vec::new(), Vec::new(), Vec::new());
    for object in constraints {
        // A constraint that is left out must leave no warnings behind.
        let (mut draft, label) = (import.clone(), label(&object.value));
        let webhook = match built.get(text(&object.value, "/kind")) {
            Some(Ok(template)) => {
                constraint::webhook(&object.value, &label, template, &surroundings, &mut draft)
            }
            Some(Err(error)) => Err(error.clone()),
            None => Err(PolicyError::Unsupported("its ConstraintTemplate was not given".into())),
        };
        let describe = |why| format!("{}: {label}: {why}", object.origin());
        match webhook.and_then(|webhook| loadable(webhook, &draft)) {
            Ok((webhook, loaded)) => {
                webhooks.push(webhook);
                import = draft;
                warn_of_kube_system(&loaded, &label, &mut import);
            }
            Err(PolicyError::Unsupported(why)) => left_out.push(describe(why)),
            Err(PolicyError::Invalid(why)) => invalid.push(describe(why)),
        }
    }
    if !invalid.is_empty() {
        return Err(ImportError::Invalid(invalid).into());
    }
    import.warn("all constraints", EXEMPTIONS);
    import.warn("all constraints", IGNORE_LABEL);
    let config = json!({"version": 1, "modules": modules, "exempt": {"system": false}, "webhooks": webhooks});
    let (config, warnings) = (yaml::to_string(&config), import.warning_lines());
    Ok(Imported { config, left_out, warnings, downloads: Vec::new() })
}

fn label(object: &Value) -> String {
    format!("{} {}", text(object, "/kind"), text(object, "/metadata/name"))
}

/// Compiles a template, and writes its module if the host can load that.
async fn build(
    template: &Value,
    modules: &Path,
    runtime: &Runtime,
) -> Result<Result<Template, PolicyError>> {
    let template = match Template::read(template) {
        Ok(template) => template,
        Err(error) => return Ok(Err(error)),
    };
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let wasm = match opa::build(&template, scratch.path())? {
        Ok(wasm) => wasm,
        Err(error) => return Ok(Err(error)),
    };
    let module = scratch.path().join("policy.wasm");
    fs::write(&module, &wasm)?;
    let trial = "webhooks: [{path: /p, type: validating, plugins: [{module: policy.wasm}]}]";
    let trial = Source::parse(trial.as_bytes(), &scratch.path().join("trial.yaml"))?;
    let loaded = runtime.load(&trial, None).await;
    if let Some(problem) = loaded.problems().find(|it| it.severity == Severity::Error) {
        let why = problem.message.split_once("policy.wasm: ").map_or(&*problem.message, |it| it.1);
        return Ok(Err(PolicyError::Unsupported(why.into())));
    }
    let file = modules.join(&template.module);
    let written = fs::create_dir_all(modules).and_then(|()| files::replace(&file, &wasm));
    written.with_context(|| format!("cannot write {}", file.display()))?;
    Ok(Ok(template))
}
