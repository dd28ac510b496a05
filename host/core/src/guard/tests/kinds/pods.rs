//! The rules across a pod's spec, and where a template's differ.

use super::super::*;

/// Each row is the `spec` and `metadata` that a plugin merges in, then why a Pod and why a template
/// is refused, or `""`. Without the last, a template fares as a Pod does.
#[track_caller]
fn judge(minor: u32, container: Value, rows: Value) {
    let mut app = json!({"name": "app", "image": "i"});
    json_patch::merge(&mut app, &container);
    let as_pod = pod(json!({"containers": [app]}));
    let as_template =
        creating(json!({"apiVersion": "v1", "kind": "PodTemplate", "template": as_pod.object}));
    for row in rows.as_array().unwrap() {
        let mut changed = as_pod.object.clone();
        json_patch::merge(&mut changed, &row[0]);
        for (trial, at, because) in
            [(&as_pod, "", &row[1]), (&as_template, "/template", row.get(2).unwrap_or(&row[1]))]
        {
            let trial = Trial { minor: Some(minor), ..trial.clone() };
            let ops =
                ["metadata", "spec"].map(|key| add(&format!("{at}/{key}"), changed[key].clone()));
            match because.as_str().unwrap() {
                "" => trial.has_own_effect(&ops),
                because => trial.fails(&ops, because),
            }
        }
    }
}

#[test]
fn the_specs_own_fields_are_valid() {
    judge(
        34,
        json!({}),
        json!([
            [{"spec": {"restartPolicy": "", "terminationGracePeriodSeconds": -1}}, ""],
            [{"spec": {"restartPolicy": "never"}}, "one of Always"],
            [{"spec": {"activeDeadlineSeconds": 0}}, "from 1 to"],
            [{"spec": {"serviceAccount": "A_b"}}, "DNS name"],
            [{"spec": {"serviceAccount": "A_b", "serviceAccountName": "a"}}, ""],
            [{"spec": {"runtimeClassName": ""}}, "cannot be empty"],
            [{"spec": {"readinessGates": [{}]}}, "it is required"],
            [{"spec": {"resourceClaims": [{"name": "gpu"}]}}, "it needs one of"],
            [{"spec": {"ephemeralContainers": [{"name": "e", "image": "i"}]}}, "subresource"],
            [{"spec": {"initContainers": [{"name": "init", "image": " "}]}}, "white space", ""],
            [{"spec": {"securityContext": {"seLinuxChangePolicy": "MountOption"}}}, "one of Recursive"],
        ]),
    );
}

#[test]
fn a_plain_value_is_held_to_the_unchanged_containers() {
    let ports = json!({"ports": [{"containerPort": 80}, {"containerPort": 80}]});
    judge(34, ports, json!([[{"spec": {"hostNetwork": true}}, "this host port", ""]]));
    let ports = json!({"ports": [{"containerPort": 80, "hostPort": 81}]});
    judge(34, ports, json!([[{"spec": {"hostNetwork": true}}, "must equal containerPort"]]));
    judge(
        34,
        json!({"lifecycle": {"preStop": {"sleep": {"seconds": 1}}}}),
        json!([
            [{"spec": {"terminationGracePeriodSeconds": 0}}, "cannot exceed"],
            [{"spec": {"terminationGracePeriodSeconds": -1}}, "", "cannot exceed"],
        ]),
    );
    let policy =
        json!({"resizePolicy": [{"resourceName": "cpu", "restartPolicy": "RestartContainer"}]});
    judge(34, policy, json!([[{"spec": {"restartPolicy": "Never"}}, "never restarts"]]));
}

#[test]
fn namespaces_shared_with_the_node_exclude_others() {
    let sysctl = |name| json!({"sysctls": [{"name": name}]});
    let in_both = json!({"spec": {"hostUsers": false, "hostNetwork": true}});
    judge(
        34,
        json!({}),
        json!([
            [{"spec": {"hostPID": true, "shareProcessNamespace": true}}, "with hostPID"],
            [{"spec": {"hostNetwork": true, "securityContext": sysctl("net/core/somaxconn")}}, "namespace"],
            [{"spec": {"hostNetwork": true, "securityContext": sysctl("kernel.sem")}}, ""],
            [{"spec": {"hostIPC": true, "securityContext": sysctl("kernel.sem")}}, "namespace"],
            [{"spec": {"securityContext": sysctl("net..core")}}, "a sysctl's name"],
            [in_both, "with hostUsers: false"],
        ]),
    );
    for minor in [32, 35] {
        judge(minor, json!({}), json!([[in_both, ""]]));
    }
}

#[test]
fn fields_fit_the_operating_system() {
    let host_process = json!({"windowsOptions": {"hostProcess": true}});
    let init = json!([{"name": "init", "image": "i", "securityContext": host_process}]);
    judge(
        34,
        json!({"securityContext": {"privileged": false}}),
        json!([
            [{"spec": {"os": {"name": "linux"}}}, ""],
            [{"spec": {"os": {"name": "windows"}}}, "privileged: a Windows pod cannot"],
            [{"spec": {"os": {"name": "linux"}, "securityContext": {"windowsOptions": {}}}}, "a Linux pod"],
            [{"spec": {"securityContext": host_process}}, "needs hostNetwork"],
            [{"spec": {"securityContext": host_process, "hostNetwork": true}}, ""],
            [{"spec": {"initContainers": init, "hostNetwork": true}}, "must agree"],
        ]),
    );
}

#[test]
fn a_pods_resources_cover_its_containers() {
    let init = |policy| {
        let resources = json!({"requests": {"cpu": 2}});
        json!([{"name": "init", "image": "i", "restartPolicy": policy, "resources": resources}])
    };
    let (two, app) =
        (json!({"requests": {"cpu": 2}}), json!({"resources": {"limits": {"cpu": 2}}}));
    let too_little = json!({"spec": {"resources": {"requests": {"cpu": 1}}}});
    judge(
        34,
        app.clone(),
        json!([
            [too_little, "together request more", ""],
            [{"spec": {"resources": two, "initContainers": init("")}}, ""],
            [{"spec": {"resources": two, "initContainers": init("Always")}}, "together request more", ""],
            [{"spec": {"resources": {"limits": {"cpu": 1}}}}, "together request more", "above the pod's limit"],
            [{"spec": {"resources": {"limits": {"hugepages-2Mi": "2Mi"}}}}, "", "need cpu or memory"],
            [{"spec": {"resources": {"limits": {"ephemeral-storage": 1}}}}, "a pod's own resources"],
            [{"spec": {"resources": {"claims": []}}}, "only a container"],
        ]),
    );
    judge(33, app, json!([[too_little, ""]]));
}

#[test]
fn annotations_are_valid_and_agree_with_the_spec() {
    const APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/app";
    const SECCOMP: &str = "container.seccomp.security.alpha.kubernetes.io/app";
    let with = |key: &str, value| json!({"metadata": {"annotations": {key: value}}});
    let default = json!({"type": "RuntimeDefault"});
    let mut overriding = with(APP_ARMOR, "unconfined");
    overriding["spec"] = json!({"securityContext": {"appArmorProfile": default}});
    judge(
        34,
        json!({"securityContext": {"seccompProfile": default}}),
        json!([
            [with("controller.kubernetes.io/pod-deletion-cost", "-5"), ""],
            [with("controller.kubernetes.io/pod-deletion-cost", "+5"), "32-bit integer"],
            [with("kubernetes.io/config.mirror", ""), "needs a nodeName"],
            [with("scheduler.alpha.kubernetes.io/tolerations", "all"), "a JSON list"],
            [with(SECCOMP, "docker/default"), ""],
            [with(SECCOMP, "localhost/../p"), "it must be runtime/default"],
            [with(SECCOMP, "unconfined"), "the profile that the security context does"],
            [with(APP_ARMOR, "docker/default"), "it must be runtime/default"],
            [with(&format!("{APP_ARMOR}2"), "unconfined"), "no container has the name"],
            [overriding, "", "the profile that the security context does"],
        ]),
    );
}
