//! What a registration leaves out, so that the cluster can come up and clean up without the host.

use k8s_openapi::{
    api::admissionregistration::v1::MatchCondition,
    apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement},
};
use serde_json::Value;

use super::{
    essentials::{
        API_SERVER, API_SERVER_RESOURCES, AUTOSCALER_GROUPS, AUTOSCALER_RESOURCES, AUTOSCALERS,
        CNI_GROUPS, STARTUP_RESOURCES, SYSTEM_GROUPS, SYSTEM_USERS, system_namespaces,
    },
    rules::{Target, lists},
    team,
};
use crate::config::{FailurePolicy, Webhook, WebhookType};

/// The API server keeps this label on every namespace, and nobody can change it.
pub(super) const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// True unless the request only takes finalizers off an object that is being deleted.
const NOT_FINALIZER_REMOVAL: &str = include_str!("not_finalizer_removal.cel");

/// The webhook's own selector, less the host's namespace and the exempt ones.
pub fn namespace_selector(webhook: &Webhook, own_namespace: Option<&str>) -> LabelSelector {
    let exempt = &webhook.exempt;
    let mut names = exempt.namespaces.clone();
    names.extend(own_namespace.map(String::from));
    if exempt.system {
        names.extend(system_namespaces().map(String::from));
    }
    names.sort();
    names.dedup();

    let requirement = |key: &str, operator: &str, values| LabelSelectorRequirement {
        key: key.into(),
        operator: operator.into(),
        values,
    };
    let mut selector = webhook.namespace_selector.clone().unwrap_or_default();
    let expressions = selector.match_expressions.get_or_insert_default();
    expressions.extend((!names.is_empty()).then(|| requirement(NAME_LABEL, "NotIn", Some(names))));
    expressions.extend(team::namespaces(webhook).map(|it| requirement(NAME_LABEL, "In", Some(it))));
    expressions.extend(exempt.label.iter().map(|key| requirement(key, "DoesNotExist", None)));
    selector
}

/// The webhook's own conditions, and one for each kind of request that must not depend on it.
pub fn match_conditions(webhook: &Webhook) -> Vec<MatchCondition> {
    registered_conditions(webhook, None)
}

/// The same for an installation with this name and namespace, whose roles are left out too.
///
/// A condition that errors fails the request under `Fail`, so these test for every optional field.
pub fn registered_conditions(webhook: &Webhook, own: Option<(&str, &str)>) -> Vec<MatchCondition> {
    let skips_finalizers = !webhook.check_finalizer_removal
        && webhook.rules.iter().any(|rule| lists(&rule.operations, "UPDATE"));
    let mut ours = vec![
        ("exempt", sent_by(&webhook.exempt.users, &webhook.exempt.groups).map(unless)),
        ("finalizer-removal", skips_finalizers.then(|| NOT_FINALIZER_REMOVAL.trim().into())),
    ];
    if webhook.failure_policy == FailurePolicy::Fail {
        // These share a condition, since a config may use all but five of the 64 that are allowed.
        let own_roles = own.and_then(|(name, namespace)| own_roles(webhook, name, namespace));
        let startup = any_of([cluster_startup(webhook), autoscalers(webhook), own_roles]);
        ours.extend([
            ("cluster-startup", startup.map(unless)),
            ("api-server", api_server(webhook).map(unless)),
            ("kubelet-pods", kubelet_pods(webhook).map(unless)),
        ]);
    }
    let ours = ours.into_iter().filter_map(|(name, expression)| {
        Some(MatchCondition { name: format!("wadmit.dev/{name}"), expression: expression? })
    });
    team::conditions(webhook).into_iter().chain(ours).collect()
}

/// System accounts, on the resources that bring a cluster up. Not on others: the pods that
/// controllers make for tenants are sent by these same accounts.
fn cluster_startup(webhook: &Webhook) -> Option<String> {
    let accounts = system_namespaces().map(|name| format!("system:serviceaccounts:{name}"));
    let groups: Vec<_> = SYSTEM_GROUPS.map(String::from).into_iter().chain(accounts).collect();
    writes(webhook, &STARTUP_RESOURCES, &CNI_GROUPS, &sent_by(&SYSTEM_USERS, &groups)?)
}

/// With no node to run on, the host waits for an autoscaler to finish one.
fn autoscalers(webhook: &Webhook) -> Option<String> {
    writes(webhook, &AUTOSCALER_RESOURCES, &AUTOSCALER_GROUPS, &sent_by(&AUTOSCALERS, &[])?)
}

/// The roles that an upgrade which mends the host must be able to change.
///
/// A tenant can give a role of its own such a name. So the sender must be able to unregister the
/// webhook anyway. A GitOps controller is, so the object must also be like the chart's.
fn own_roles(webhook: &Webhook, name: &str, namespace: &str) -> Option<String> {
    let roles = ["clusterroles", "clusterrolebindings", "roles", "rolebindings"];
    let [own, lookups, namespace] = [name, &format!("{name}-lookups"), namespace].map(Value::from);
    let kind = if webhook.kind == WebhookType::Mutating { "mutating" } else { "validating" };
    let test = format!(
        "has(request.name) && (request.name == {lookups} \
           || request.name == {own} && request.resource.resource.startsWith('cluster')) \
         && (request.operation == 'DELETE' \
           || has(object.subjects) && object.roleRef.name == request.name \
             && object.subjects.all(s, s.kind == 'ServiceAccount' && has(s.namespace) \
               && s.namespace == {namespace}) \
           || has(object.rules) && object.rules != null && !has(object.aggregationRule) \
             && !(has(object.metadata.labels) \
               && object.metadata.labels.exists(k, k.contains('aggregate-to'))) \
             && object.rules.all(r, r.verbs.all(v, v in ['get', 'list', 'watch']) \
               || request.name == {own} && has(r.resourceNames) && r.resourceNames == [{own}] \
                 && has(r.apiGroups) && r.apiGroups == ['admissionregistration.k8s.io'])) \
         && authorizer.group('admissionregistration.k8s.io')\
           .resource('{kind}webhookconfigurations').name({own}).check('update').allowed()"
    );
    writes(webhook, &roles.map(|resource| ("rbac.authorization.k8s.io", resource)), &[], &test)
}

/// Writes that pass `test`, to whichever of these resources and whole API groups the rules touch.
fn writes(
    webhook: &Webhook,
    resources: &[(&str, &str)],
    api_groups: &[&str],
    test: &str,
) -> Option<String> {
    let resources = resources.iter().filter(|(group, name)| touches(webhook, group, name));
    let resources: Vec<_> = resources.map(|(group, name)| format!("{group}/{name}")).collect();
    let in_rules = |group: &&str| webhook.rules.iter().any(|rule| lists(&rule.api_groups, group));
    let api_groups: Vec<_> = api_groups.iter().copied().filter(in_rules).collect();
    let resource = any_of([
        is_in("(request.resource.group + '/' + request.resource.resource)", &resources),
        is_in("request.resource.group", &api_groups),
    ])?;
    Some(format!("request.operation != 'CONNECT' && ({resource}) && ({test})"))
}

/// The API server is not ready until it has written its built-in objects.
fn api_server(webhook: &Webhook) -> Option<String> {
    let touched = API_SERVER_RESOURCES.iter().any(|(group, name)| touches(webhook, group, name));
    sent_by(&[API_SERVER], &[]).filter(|_| touched)
}

/// A pod is gone only once its kubelet has reported it stopped and deleted it.
fn kubelet_pods(webhook: &Webhook) -> Option<String> {
    let covers = |subresource, operation| {
        let pods =
            Target { group: "", version: None, resource: "pods", subresource, namespaced: true };
        pods.is_covered_by(&webhook.rules, operation)
    };
    let kubelet = sent_by(&[] as &[&str], &["system:nodes".into()])?;
    (covers("status", "UPDATE") || covers("", "DELETE")).then(|| {
        "request.resource.group == '' && request.resource.resource == 'pods' \
         && request.operation in ['UPDATE', 'DELETE'] && "
            .to_owned()
            + &kubelet
    })
}

/// Whether any rule selects anything at all of this resource or its subresources.
fn touches(webhook: &Webhook, group: &str, resource: &str) -> bool {
    let names_it = |pattern: &String| {
        pattern.split('/').next().is_some_and(|main| main == "*" || main == resource)
    };
    let mut in_group = webhook.rules.iter().filter(|rule| lists(&rule.api_groups, group));
    in_group.any(|rule| rule.resources.iter().flatten().any(names_it))
}

fn sent_by(users: &[impl AsRef<str>], groups: &[String]) -> Option<String> {
    let user = is_in("request.userInfo.username", users);
    let group = is_in("g", groups);
    any_of([
        user.map(|test| format!("has(request.userInfo.username) && {test}")),
        group.map(|test| {
            format!("has(request.userInfo.groups) && request.userInfo.groups.exists(g, {test})")
        }),
    ])
}

/// A list of JSON strings is also a CEL literal, so no name can become code.
fn is_in(subject: &str, names: &[impl AsRef<str>]) -> Option<String> {
    let literals: Vec<_> =
        names.iter().map(|name| Value::from(name.as_ref()).to_string()).collect();
    (!names.is_empty()).then(|| format!("{subject} in [{}]", literals.join(", ")))
}

fn any_of<const N: usize>(tests: [Option<String>; N]) -> Option<String> {
    tests.into_iter().flatten().reduce(|first, second| format!("{first} || {second}"))
}

fn unless(test: String) -> String {
    format!("!({test})")
}
