//! Adds sidecars, volumes and variables to chosen pods.

mod budget;
mod conflict;
mod injection;
mod settings;
mod template;

use wadmit_sdk::{Level, LookupError, Miss, Operation, Owner, Request, Result, allow};

use injection::Injection;
use settings::{Ancestor, Settings};
use template::Scope;

wadmit_sdk::plugin!(admit);

fn admit(request: &Request, settings: &Settings) -> Result {
    let pod = request.object();
    let creates_pod = request.operation() == Operation::Create
        && (request.group(), request.kind()) == ("", "Pod");
    let chosen = creates_pod
        && settings.selector.as_ref().is_none_or(|selector| selector.matches(pod.labels()))
        && !settings.opt_out.matches(pod.labels())
        && !pod.is_mirror_pod();
    if !chosen {
        return allow();
    }
    let owner = match &settings.ancestor {
        None => pod.controller(),
        Some(wanted) => match find_ancestor(request, wanted)? {
            None => return allow(),
            found => found,
        },
    };
    let scope = Scope { namespace: request.namespace(), pod, owner };
    let injection = Injection::plan(request, settings, &scope)?;
    if let Some(conflict) = conflict::find(pod.get("spec"), &injection) {
        request.warn(format!("nothing was injected, because {conflict}"));
        return allow();
    }
    injection.apply(request, settings)?;
    request.log(Level::Debug, format!("injected into {}", request.name_or_prefix()));
    allow()
}

/// A chain of owners that is broken, or leaves the granted kinds, does not lead to the ancestor.
fn find_ancestor<'r>(request: &'r Request, wanted: &Ancestor) -> Result<Option<Owner<'r>>> {
    for ancestor in request.lookup().ancestors() {
        match ancestor {
            Ok(ancestor) if wanted.is(ancestor) => return Ok(Some(ancestor)),
            Ok(_) => {}
            Err(error @ LookupError { miss: Miss::NotFound | Miss::NotGranted, .. }) => {
                request.log(
                    Level::Debug,
                    format!("the owners of {} end here: {error}", request.name_or_prefix()),
                );
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests;
