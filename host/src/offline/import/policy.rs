//! One policy, or one group, as a webhook.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use wadmit_core::matching::GroupExpression;

use super::{
    error::PolicyError,
    fields::Fields,
    grants,
    read::{Entry, Form},
    state::ImportState,
};

/// What policy-server gives a policy unless it is told otherwise.
const DEFAULT_SECONDS: u64 = 2;
const MOST_SECONDS: u64 = wadmit_core::limits::LONGEST_TIMEOUT.as_secs();

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Protect,
    Monitor,
}

pub(super) fn webhook(entry: &Entry, import: &mut ImportState<'_>) -> Result<Value, PolicyError> {
    let (label, mut spec) = (entry.label(), Fields::of(&entry.spec)?);
    let [mode, mutating] =
        if entry.is_manifest() { ["mode", "mutating"] } else { ["policyMode", "allowedToMutate"] };
    let shadow = spec.take(mode)? == Some(Mode::Monitor);
    let is_group = spec.has("policies") && !spec.has("module");
    let mutating = !is_group && spec.take(mutating)? == Some(true);

    let kind = if mutating { "mutating" } else { "validating" };
    let mut webhook = json!({"path": path(entry, import), "type": kind});
    registration(entry, &mut spec, &mut webhook, import)?;
    // What decides: the group, or else the one plugin.
    let govern = |mut decider: Value| {
        if shadow {
            decider["mode"] = "shadow".into();
        }
        decider["onFailure"] = "deny".into();
        if mutating {
            decider["onRemove"] = "fail".into();
        }
        decider
    };
    let plugins = if is_group {
        let (group, members) = group(entry, &mut spec, import)?;
        webhook["group"] = govern(group);
        members
    } else {
        vec![govern(plugin(entry, &entry.name, &label, &mut spec, import)?)]
    };
    if mutating {
        import.warn(&label, REMOVALS);
    }
    if webhook["failurePolicy"] == "Ignore" && !shadow {
        import.warn(&label, FAILURES);
    }
    if let Some(message) = spec.take::<String>("message")?.filter(|message| !message.is_empty()) {
        let text = format!("its message {message:?} is not carried over; denials keep their own");
        import.warn(&label, text);
    }
    spec.leftovers().for_each(|text| import.warn(&label, text));
    webhook["plugins"] = plugins.into();
    Ok(webhook)
}

const REMOVALS: &str = "a mutation that removes anything, even a field that the policy's types do \
    not know, now denies the request (`onRemove: fail`). List the removals that you want in \
    `allowRemove`, and write `onRemove: drop` to have the others dropped with a warning";

const FAILURES: &str = "a trap or timeout still denies the request, as Kubewarden does despite \
    failurePolicy: Ignore; write `onFailure: allow` to let it through";

/// policy-server's own path, so that a registration need only be pointed at another Service.
fn path(entry: &Entry, import: &mut ImportState<'_>) -> String {
    let wanted = format!("/validate/{}", entry.id);
    let path = import.new_path(&entry.id);
    if path != wanted {
        let text = format!("its path is {path}, as {wanted} is taken or not valid for Kubernetes");
        import.warn(&entry.label(), text);
    }
    path
}

/// Which requests it gets, and what happens when it cannot be reached.
fn registration(
    entry: &Entry,
    spec: &mut Fields,
    webhook: &mut Value,
    import: &mut ImportState<'_>,
) -> Result<(), PolicyError> {
    let label = entry.label();
    if !entry.is_manifest() {
        // The controller's own bookkeeping.
        spec.take::<Value>("namespacedName")?;
        webhook["failurePolicy"] = "Fail".into();
        import.warn(&label, NO_RULES);
        return Ok(());
    }
    let mut rules: Vec<Map<String, Value>> = spec.require("rules")?;
    if matches!(entry.form, Form::Namespaced(_)) {
        rules.iter_mut().for_each(|rule| _ = rule.insert("scope".into(), "Namespaced".into()));
    }
    webhook["rules"] = rules.into();
    if let Form::Namespaced(namespace) = &entry.form {
        webhook["namespaceSelector"] =
            json!({"matchLabels": {"kubernetes.io/metadata.name": namespace}});
    } else {
        if let Some(selector) = spec.take("namespaceSelector")? {
            webhook["namespaceSelector"] = selector;
        }
        if spec.take("allowInsideAdmissionControllerNamespace")? != Some(true) {
            webhook["exempt"] = json!({"namespaces": [import.own_namespace]});
            let labels = webhook.pointer("/namespaceSelector/matchLabels");
            if labels.and_then(Value::as_object).is_some_and(|labels| !labels.is_empty()) {
                import.warn(&label, MATCH_LABELS);
            }
        }
    }
    for key in ["objectSelector", "matchConditions", "matchPolicy", "timeoutSeconds"] {
        if let Some(value) = spec.take(key)? {
            webhook[key] = value;
        }
    }
    // Kubernetes' default, which is not wadmit's.
    webhook["failurePolicy"] = spec.take("failurePolicy")?.unwrap_or("Fail".into());

    // One host serves every policy, and none can have side effects.
    spec.take::<String>("policyServer")?;
    spec.take::<String>("sideEffects")?;
    if spec.take("backgroundAudit")? != Some(false) {
        import.warn(&label, "there is no background audit; run `wadmit audit` when you want one");
    }
    Ok(())
}

const NO_RULES: &str = "policies.yml has no rules, so wadmit registers nothing; add `rules` \
    (`wadmit inspect MODULE` shows its author's), or import its manifest. failurePolicy is taken \
    to be Fail";

const MATCH_LABELS: &str = "`namespaceSelector.matchLabels` now holds. Kubewarden's controller may \
    have left it out of the registration, so check whether it covered more namespaces";

fn plugin(
    entry: &Entry,
    name: &str,
    label: &str,
    spec: &mut Fields,
    import: &mut ImportState<'_>,
) -> Result<Value, PolicyError> {
    let module = import.modules.name(&spec.require::<String>("module")?);
    let mut plugin = json!({"name": name, "module": module});
    if let Some(settings) = spec.take::<Map<String, Value>>("settings")? {
        plugin["settings"] = settings.into();
    }
    let lookups = grants::lookups(&entry.form, spec, |text| import.warn(label, text))?;
    if !lookups.is_empty() {
        plugin["lookups"] = lookups.into();
    }
    let seconds = spec.take("timeoutEvalSeconds")?.unwrap_or(DEFAULT_SECONDS);
    if seconds > MOST_SECONDS {
        import.warn(label, format!("its timeout is cut to {MOST_SECONDS}s, Kubernetes' longest"));
    }
    plugin["limits"] = json!({"timeout": format!("{}s", seconds.min(MOST_SECONDS))});
    Ok(plugin)
}

/// The group, and its members.
fn group(
    entry: &Entry,
    spec: &mut Fields,
    import: &mut ImportState<'_>,
) -> Result<(Value, Vec<Value>), PolicyError> {
    let label = &entry.label();
    let members = members(spec.require("policies")?)?;
    let text: String = spec.require("expression")?;
    let expression = GroupExpression::parse(&text, &Vec::from_iter(members.keys().map(|it| &**it)))
        .map_err(|why| PolicyError::Unsupported(format!("`expression`: {why}")))?;
    let (called, idle): (Vec<_>, Vec<_>) = members.iter().partition(|it| expression.calls(it.0));
    for (name, _) in idle {
        import.warn(label, format!("{name} is not carried over: the expression never calls it"));
    }
    // No member's name has a hyphen.
    let suffix = if members.contains_key(&entry.name) { "-group" } else { "" };
    let mut group = json!({"name": format!("{}{suffix}", entry.name), "expression": text});
    if let Some(message) = spec.take::<String>("message")?.filter(|it| !it.trim().is_empty()) {
        group["message"] = message.into();
    }
    let convert = |(name, member): (&String, &Value)| {
        let (label, mut member) = (format!("{label}/{name}"), Fields::of(member)?);
        let plugin = plugin(entry, name, &label, &mut member, import)?;
        member.leftovers().for_each(|text| import.warn(&label, text));
        Ok(plugin)
    };
    Ok((group, called.into_iter().map(convert).collect::<Result<_, PolicyError>>()?))
}

/// A map by name, or the list with a `name` in each item that policy-server's README shows.
fn members(policies: Value) -> Result<Map<String, Value>, PolicyError> {
    let invalid =
        || PolicyError::Invalid("`policies` must give each member a name of its own".into());
    let items = match policies {
        Value::Object(members) => return Ok(members),
        Value::Array(items) => items,
        _ => return Err(invalid()),
    };
    let mut members = Map::new();
    for mut item in items {
        match item.as_object_mut().and_then(|it| it.shift_remove("name")) {
            Some(Value::String(name)) if !members.contains_key(&name) => members.insert(name, item),
            _ => return Err(invalid()),
        };
    }
    Ok(members)
}
