//! Suspends queued jobs, as Kueue's defaulting does.

mod settings;

use std::cell::LazyCell;

use wadmit_sdk::{
    Field, Level, LookupError, Miss, Needs, Operation, Owner, Request, Result, allow,
};

use settings::{NAMESPACE_NAME, Settings};

wadmit_sdk::plugin!(admit, needs);

const QUEUE_LABEL: &str = "kueue.x-k8s.io/queue-name";
const DEFAULT_QUEUE: &str = "default";

fn admit(request: &Request, settings: &Settings) -> Result {
    let job = request.object();
    let Some(suspend_path) = settings.suspend_path(request.group(), request.kind()) else {
        return allow();
    };
    if request.operation() != Operation::Create || job.is_being_deleted() {
        return allow();
    }
    let managed = LazyCell::new(|| in_managed_namespace(request, settings));
    let named = has_queue(job);
    let defaulted = !named && *managed && has_default_queue(request);
    let queued = named || defaulted || (settings.manage_jobs_without_queue_name && *managed);
    // Ancestors come last: they are the dearest to find, and matter only if there is a change.
    if queued && !may_have_managed_ancestor(request, settings) {
        if defaulted {
            job.labels().get(QUEUE_LABEL).set(DEFAULT_QUEUE)?;
        }
        job.at(suspend_path).set(true)?;
    }
    allow()
}

fn has_queue(job: Field) -> bool {
    job.label(QUEUE_LABEL).is_some_and(|name| !name.is_empty())
}

fn has_default_queue(request: &Request) -> bool {
    let queue =
        request.lookup().get("localqueues.kueue.x-k8s.io", request.namespace(), DEFAULT_QUEUE);
    or_skip(request, queue).is_some()
}

fn in_managed_namespace(request: &Request, settings: &Settings) -> bool {
    let Some(name) = request.namespace() else { return false };
    let Some(selector) = &settings.managed_jobs_namespace_selector else {
        return name != "kube-system";
    };
    if !settings.reads_namespaces() {
        return selector.matches_with(|_| Some(name));
    }
    or_skip(request, request.lookup().get("namespaces", None, name)).is_some_and(|namespace| {
        selector.matches_with(
            |key| if key == NAMESPACE_NAME { Some(name) } else { namespace.label(key) },
        )
    })
}

/// The child of a queued job must not be suspended, as nothing would ever start it. So a job with an
/// owner that cannot be read is taken for such a child.
fn may_have_managed_ancestor(request: &Request, settings: &Settings) -> bool {
    let is_managed = |owner: Owner| {
        let is_job = settings.suspend_path(owner.group(), owner.kind).is_some();
        if is_job && settings.manage_jobs_without_queue_name {
            return true;
        }
        match request.lookup().owner(owner) {
            Ok(found) => is_job && has_queue(found),
            Err(error) => {
                let Owner { kind, name, .. } = owner;
                request.warn(format!(
                    "not queued, because its owner {kind} {name} is unknown: {error}"
                ));
                true
            }
        }
    };
    request.lookup().ancestors().flatten().any(is_managed)
}

/// A step without its lookup is skipped. Failing instead would let a job past its queue.
fn or_skip<T>(request: &Request, found: Result<T, LookupError>) -> Option<T> {
    let log = |error: &LookupError| {
        if !matches!(error.miss, Miss::NotFound | Miss::NotGranted) {
            request.log(
                Level::Warn,
                format!("skipped a step for {}: {error}", request.name_or_prefix()),
            );
        }
    };
    found.inspect_err(log).ok()
}

/// The other lookups are not named, since granting them is how their steps are turned on.
fn needs(settings: &Settings) -> Needs {
    if settings.reads_namespaces() {
        Needs::default().lookup("namespaces")
    } else {
        Needs::default()
    }
}

#[cfg(test)]
mod tests;
