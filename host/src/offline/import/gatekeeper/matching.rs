//! A constraint's `match`, as a webhook's rules, selectors and conditions.

use serde::Deserialize;
use serde_json::{Value, json};
use wadmit_core::kinds::{is_built_in, plural};

use crate::offline::import::{error::PolicyError, fields::Fields};

/// Gatekeeper goes by the kind of the request's object, so a kind also covers the subresources that
/// it is sent for. These are the ones that Gatekeeper registers: each kind, with its groups and resources.
const SUBRESOURCES: [(&str, &str, &[&str], &[&str]); 5] = [
    ("", "Pod", &[""], &["pods/ephemeralcontainers", "pods/resize"]),
    ("", "Service", &[""], &["services/status"]),
    ("", "Binding", &[""], &["pods/binding"]),
    ("policy", "Eviction", &[""], &["pods/eviction"]),
    ("autoscaling", "Scale", &["", "apps"], &["*/scale"]),
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Kinds {
    api_groups: Vec<String>,
    kinds: Vec<String>,
}

pub(super) fn register(
    mut criteria: Fields,
    excluded_everywhere: &[String],
    webhook: &mut Value,
    warn: &mut impl FnMut(String),
) -> Result<(), PolicyError> {
    if criteria.take::<String>("source")?.as_deref() == Some("Generated") {
        return Err(PolicyError::Unsupported(
            "it judges only what Gatekeeper's expansion makes".into(),
        ));
    }
    let kinds: Option<Vec<Kinds>> = criteria.take("kinds")?;
    let kinds = kinds.filter(|kinds| !kinds.is_empty()).unwrap_or(vec![Kinds::default()]);
    let mut rules = Vec::from_iter(kinds.iter().flat_map(|kinds| rules(kinds, warn)));
    if let Some(scope) = criteria.take::<String>("scope")?.filter(|scope| scope != "*") {
        rules.iter_mut().for_each(|rule| rule["scope"] = json!(scope));
    }
    webhook["rules"] = rules.into();

    let mut selector =
        criteria.take::<serde_json::Map<_, _>>("namespaceSelector")?.unwrap_or_default();
    let mut conditions = Vec::new();
    for (key, operator, not, more) in [
        ("namespaces", "In", "", &[][..]),
        ("excludedNamespaces", "NotIn", "!", excluded_everywhere),
    ] {
        let mut names: Vec<String> = criteria.take(key)?.unwrap_or_default();
        names.extend_from_slice(more);
        if names.iter().any(|name| name.contains('*')) {
            let test = matches("request.namespace", &names);
            let expression =
                format!("!has(request.namespace) || request.namespace == '' || {not}{test}");
            conditions.push(json!({"name": key, "expression": expression}));
        } else if !names.is_empty() {
            let term = json!({"key": "kubernetes.io/metadata.name", "operator": operator, "values": names});
            let mut terms = selector
                .get("matchExpressions")
                .and_then(Value::as_array)
                .cloned()
                .unwrap_or_default();
            terms.push(term);
            selector.insert("matchExpressions".into(), terms.into());
        }
    }
    if let Some(name) = criteria.take::<String>("name")?.filter(|name| !name.is_empty()) {
        let fields = if name.ends_with('*') { &["name", "generateName"][..] } else { &["name"] };
        let tests = fields.iter().map(|field| {
            let field = format!("object.metadata.{field}");
            format!("has({field}) && {}", matches(&field, std::slice::from_ref(&name)))
        });
        conditions.push(json!({"name": "name", "expression": Vec::from_iter(tests).join(" || ")}));
    }
    if !selector.is_empty() {
        webhook["namespaceSelector"] = selector.into();
    }
    if let Some(selector) = criteria.take("labelSelector")? {
        webhook["objectSelector"] = selector;
    }
    if !conditions.is_empty() {
        webhook["matchConditions"] = conditions.into();
    }
    criteria.leftovers().for_each(warn);
    Ok(())
}

fn rules(Kinds { api_groups, kinds }: &Kinds, warn: &mut impl FnMut(String)) -> Vec<Value> {
    let is_any = |list: &[String]| list.is_empty() || list.iter().any(|it| it == "*");
    let covers = |list: &[String], name| is_any(list) || list.iter().any(|it| it == name);
    let rule = |groups: Value, resources: Value| json!({"apiGroups": groups, "apiVersions": ["*"], "resources": resources, "operations": ["CREATE", "UPDATE"]});
    let groups = if is_any(api_groups) { json!(["*"]) } else { json!(api_groups) };
    let resources =
        if is_any(kinds) { vec!["*".into()] } else { kinds.iter().map(|it| plural(it)).collect() };
    for kind in kinds.iter().filter(|it| it.starts_with(char::is_lowercase)) {
        warn(format!("{kind:?} matched nothing in Gatekeeper: a kind is written as in \"Pod\""));
    }
    let is_custom = |group: &String| !is_built_in(group) && group != "extensions";
    if !is_any(kinds) && api_groups.iter().any(is_custom) {
        let (kinds, resources) = (kinds.join(", "), resources.join(", "));
        warn(format!(
            "the resources of {kinds} are taken to be {resources}; see `kubectl api-resources`"
        ));
    }
    let beneath = SUBRESOURCES.iter().filter(|it| covers(api_groups, it.0) && covers(kinds, it.1));
    let beneath = beneath.map(|(.., groups, resources)| rule(json!(groups), json!(resources)));
    [rule(groups, resources.into())].into_iter().chain(beneath).collect()
}

/// CEL that holds if `field` is one of these names, in which `*` is any text.
fn matches(field: &str, names: &[String]) -> String {
    let escape = |it: char| match it {
        '*' => ".*".to_owned(),
        _ if it.is_ascii_punctuation() && it != '-' => format!("\\x{:02x}", it as u32),
        _ => it.into(),
    };
    let patterns = names.iter().map(|name| String::from_iter(name.chars().map(escape)));
    format!("{field}.matches({})", json!(format!("^({})$", Vec::from_iter(patterns).join("|"))))
}
