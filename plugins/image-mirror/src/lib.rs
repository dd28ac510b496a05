//! Points container images at a mirror.

mod platforms;
mod settings;

use std::cell::LazyCell;

use wadmit_sdk::{Field, Image, Level, Miss, Needs, Request, Result, allow};

use platforms::covers;
use settings::{Rule, Settings};

wadmit_sdk::plugin!(admit, needs);

fn admit(request: &Request, settings: &Settings) -> Result {
    let Some(spec) = request.object().pod_spec() else { return allow() };
    let platforms = LazyCell::new(|| platforms::of_pod(request, spec));
    for reference in request.new_images() {
        let Some(image) = reference.str().and_then(Image::parse) else { continue };
        let mut rules = settings.rules.iter().filter(|rule| rule.selects(&image)).peekable();
        if rules.peek().is_none() || settings.rules.iter().any(|rule| rule.replace.holds(&image)) {
            continue;
        }
        let mirrored = rules.find_map(|rule| {
            let mirrored = image.with_registry(rule.replace.as_str());
            (!rule.needs_platforms() || can_serve(request, rule, &mirrored, &platforms))
                .then_some(mirrored)
        });
        if let Some(mirrored) = mirrored {
            reference.set(mirrored)?;
        }
    }
    allow()
}

/// Whether the rule's mirror has the image for the pod's platforms, which are empty if unknown.
fn can_serve(request: &Request, rule: &Rule, mirrored: &str, platforms: &[String]) -> bool {
    let listed: Vec<_> = rule.platforms().collect();
    let mut wanted: Vec<_> = platforms.iter().map(String::as_str).collect();
    let skip = |level, why: &str| {
        request.log(
            level,
            format!("skipped rule {} for {}: {why}", rule.name(), request.name_or_prefix()),
        );
        false
    };
    if !listed.is_empty() && !covers(&listed, &wanted) {
        return skip(Level::Debug, "it does not list all of the pod's platforms");
    }
    if !rule.check_upstream {
        return true;
    }
    if wanted.is_empty() {
        wanted = if listed.is_empty() { vec!["linux/amd64"] } else { listed };
    }
    match request.lookup().image(mirrored) {
        Ok(image) => {
            let held: Vec<_> = image.get("platforms").items().filter_map(Field::str).collect();
            covers(&held, &wanted)
                || skip(Level::Info, "the mirror lacks the image for one of the pod's platforms")
        }
        Err(error) if error.miss == Miss::NotFound => {
            skip(Level::Info, "the mirror lacks the image")
        }
        Err(error) => skip(Level::Warn, &error.to_string()),
    }
}

fn needs(settings: &Settings) -> Needs {
    settings.rules.iter().filter(|rule| rule.needs_platforms()).fold(
        Needs::default(),
        |needs, rule| {
            let needs = needs.lookup("nodes");
            if rule.check_upstream {
                needs.registry(rule.replace.host(), rule.auth_secret())
            } else {
                needs
            }
        },
    )
}

#[cfg(test)]
mod tests;
