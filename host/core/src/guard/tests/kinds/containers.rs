//! What is within one container.

use super::super::*;

/// Each row is some fields of a second container, and why they are refused or `""`.
#[track_caller]
fn judge(minor: u32, list: &str, rows: Value) {
    let spec = json!({
        "containers": [{"name": "app", "image": "i", "ports": [{"containerPort": 80, "hostPort": 80}]}],
        "initContainers": [],
        "volumes": [
            {"name": "v", "emptyDir": {}},
            {"name": "disk", "persistentVolumeClaim": {"claimName": "c"}},
            {"name": "oci", "image": {"reference": "i"}},
        ],
        "resourceClaims": [{"name": "gpu", "resourceClaimName": "c"}],
    });
    let trial = Trial { minor: Some(minor), ..pod(spec) };
    for row in rows.as_array().unwrap() {
        let mut container = json!({"name": "new", "image": "i"});
        json_patch::merge(&mut container, &row[0]);
        trial.judges([(&format!("/spec/{list}/-"), container, row[1].as_str().unwrap())]);
    }
}

/// The same for values of one field.
#[track_caller]
fn judge_field(minor: u32, key: &str, rows: Value) {
    let rows = rows.as_array().unwrap().iter().map(|row| json!([{key: row[0]}, row[1]]));
    judge(minor, "containers", rows.collect());
}

#[test]
fn a_container_needs_a_name_an_image_and_known_policies() {
    judge(
        34,
        "containers",
        json!([
            [{"imagePullPolicy": "", "terminationMessagePolicy": ""}, ""],
            [{"name": "log_agent"}, "name: it must be up to 63"],
            [{"image": null}, "image: it is required"],
            [{"image": "i "}, "white space"],
            [{"imagePullPolicy": "always"}, "one of Always"],
            [{"args": [1]}, "must be a string"],
            [{"resizePolicy": [{"resourceName": "cpu", "restartPolicy": "NotRequired"}]}, ""],
            [{"resizePolicy": [{"resourceName": "cpu"}]}, "restartPolicy: it is required"],
            [{"restartPolicy": "Always"}, ""],
        ]),
    );
    judge(
        30,
        "containers",
        json!([
            [{"resizePolicy": [{"resourceName": "cpu"}]}, ""],
            [{"restartPolicy": "Always"}, "only an init container"],
        ]),
    );
    judge(35, "containers", json!([[{"imagePullPolicy": "Sometimes"}, ""]]));
}

#[test]
fn of_init_containers_only_a_sidecar_has_probes_and_hooks() {
    let probe = json!({"tcpSocket": {"port": 1}});
    judge(
        34,
        "initContainers",
        json!([
            [{"restartPolicy": "Always", "readinessProbe": probe, "lifecycle": {}}, ""],
            [{"restartPolicy": "Never"}, ""],
            [{"restartPolicy": "Never", "startupProbe": probe}, "needs restartPolicy Always"],
            [{"lifecycle": {}}, "needs restartPolicy Always"],
            [{"lifecycle": {"stopSignal": "SIGINT"}}, ""],
            [{"ports": [{"containerPort": 80, "hostPort": 80}]}, ""],
        ]),
    );
    judge(30, "initContainers", json!([[{"restartPolicy": "Never"}, "one of Always"]]));
}

#[test]
fn ports_are_valid_and_distinct() {
    judge_field(
        34,
        "ports",
        json!([
            [[{"containerPort": 80, "hostPort": 0}, {"containerPort": 80}], ""],
            [[{"name": "http"}], "containerPort: it is required"],
            [[{"containerPort": 65536}], "from 1 to 65535"],
            [[{"name": "prometheus-metrics", "containerPort": 1}], "a port's name"],
            [[{"name": "a", "containerPort": 1}, {"name": "a", "containerPort": 2}], "has this name"],
            [[{"containerPort": 1, "hostPort": 80, "protocol": "TCP"}], "this host port"],
            [[{"containerPort": 1, "hostPort": 80, "protocol": "UDP"}], ""],
            [[{"containerPort": 1, "hostPort": 80, "hostIP": "127.0.0.1"}], ""],
        ]),
    );
}

#[test]
fn a_variable_has_a_name_and_one_source() {
    let from = |source: Value| json!([{"name": "A", "valueFrom": source}]);
    let field = |path| from(json!({"fieldRef": {"fieldPath": path}}));
    let amount = |resource, divisor| {
        from(json!({"resourceFieldRef": {"resource": resource, "divisor": divisor}}))
    };
    judge_field(
        34,
        "env",
        json!([
            [[{"name": "1 b"}, {"name": "1 b"}], ""],
            [[{"name": "B=2"}], "other than `=`"],
            [[{"name": "A", "value": "1", "valueFrom": {"fieldRef": {"fieldPath": "spec.host"}}}], "only one"],
            [from(json!({"fileKeyRef": {}})), "it needs one of"],
            [from(json!({"secretKeyRef": {"name": "s", "key": "a/b"}})), "a key is"],
            [field("metadata.annotations['Example.com/a']"), ""],
            [field("metadata.labels['Example.com/a']"), "one label"],
            [field("metadata.labels"), "one label"],
            [amount("limits.memory", "1024Ki"), ""],
            [amount("limits.memory", "1024"), "one unit"],
            [amount("limits.cpu", "1k"), "1m or 1"],
            [amount("cpu", "0"), "`limits.` or"],
        ]),
    );
    judge_field(31, "env", json!([[[{"name": "a.b-c"}], ""], [[{"name": "1b"}], "with a digit"]]));
    judge_field(
        34,
        "envFrom",
        json!([
            [[{"prefix": "A_", "secretRef": {"name": "s-"}}], ""],
            [[{"secretRef": {"name": "S_1"}}], "DNS name"],
            [[{"prefix": "A_"}], "it needs one of"],
        ]),
    );
}

#[test]
fn mounts_and_devices_fit_their_volumes() {
    let mount = |key: &str, value| json!([{"name": "v", "mountPath": "/v", key: value}]);
    judge_field(
        34,
        "volumeMounts",
        json!([
            [[{"name": "v"}], "mountPath: it is required"],
            [[{"name": "oci", "subPath": "/dropped"}], ""],
            [mount("subPath", "a..b"), ""],
            [mount("subPathExpr", "a/../b"), "relative path"],
            [mount("mountPropagation", ""), "cannot be empty"],
            [mount("mountPropagation", "Bidirectional"), "privileged"],
            [mount("recursiveReadOnly", "Enabled"), "needs readOnly"],
        ]),
    );
    judge_field(30, "volumeMounts", json!([[mount("recursiveReadOnly", "Enabled"), ""]]));
    let devices = json!([{"name": "disk", "devicePath": "/d"}]);
    judge(
        34,
        "containers",
        json!([
            [{"volumeDevices": devices}, ""],
            [{"volumeDevices": [{"name": "v", "devicePath": "/d"}]}, "a device needs"],
            [{"volumeDevices": devices, "volumeMounts": mount("mountPath", "/d")}, "a device has this path"],
            [{"volumeDevices": devices, "volumeMounts": mount("name", "disk")}, "a device uses"],
        ]),
    );
}

#[test]
fn probes_and_hooks_have_one_valid_action() {
    let get = json!({"port": "http"});
    judge_field(
        34,
        "livenessProbe",
        json!([
            [{"httpGet": get, "periodSeconds": 0, "successThreshold": 0}, ""],
            [{"httpGet": get, "successThreshold": 2}, "from 0 to 1"],
            [{"httpGet": get, "grpc": {"port": 1}}, "only one"],
            [{"sleep": {"seconds": 1}}, "it needs one of"],
            [{"httpGet": {"port": "8080"}}, "a port's name"],
            [{"httpGet": {"port": 1, "httpHeaders": [{"name": "a b"}]}}, "a header's name"],
            [{"tcpSocket": {"port": 0}}, "from 1 to 65535"],
            [{"exec": {}}, "command: it is required"],
        ]),
    );
    judge_field(
        34,
        "readinessProbe",
        json!([
            [{"httpGet": get, "successThreshold": 2}, ""],
            [{"httpGet": get, "terminationGracePeriodSeconds": 1}, "a readiness probe cannot"],
        ]),
    );
    let sleep = |seconds| json!({"preStop": {"sleep": {"seconds": seconds}}});
    judge_field(
        34,
        "lifecycle",
        json!([[sleep(0), ""], [sleep(30), ""], [sleep(31), "cannot exceed"]]),
    );
    judge_field(32, "lifecycle", json!([[sleep(0), "at least 1"]]));
}

#[test]
fn resources_fit_their_kind() {
    judge_field(
        34,
        "resources",
        json!([
            [{"limits": {"a.io/gpu": 1}, "requests": {"a.io/gpu": "1000m", "kubernetes.io/x": "1m"}}, ""],
            [{"requests": {"a.io/gpu": 1}}, "needs a limit equal"],
            [{"limits": {"a.io/gpu": "500m"}}, "whole units"],
            [{"limits": {"gpu": 1}}, "has a domain"],
            [{"limits": {"requests.a.io/gpu": 1}}, "has a domain"],
            [{"limits": {"cpu": "-1"}}, "negative"],
            [{"limits": {"hugepages-2Mi": "4Mi"}, "requests": {"cpu": 1}}, ""],
            [{"limits": {"hugepages-2Mi": "3Mi", "cpu": 1}}, "a multiple"],
            [{"limits": {"hugepages-2Mi": "4Mi"}}, "need cpu or memory"],
            [{"claims": [{"name": "gpu", "request": "a"}, {"name": "gpu", "request": "b"}]}, ""],
            [{"claims": [{"name": "gpu", "request": "a"}, {"name": "gpu"}]}, "covers this claim"],
            [{"claims": [{"name": "tpu"}]}, "none of the pod's"],
        ]),
    );
    judge_field(33, "resources", json!([[{"claims": [{"name": "tpu"}]}, ""]]));
}

#[test]
fn a_security_context_does_not_contradict_itself() {
    let user = |name| json!({"windowsOptions": {"runAsUserName": name}});
    judge_field(
        34,
        "securityContext",
        json!([
            [{"runAsUser": -1}, "from 0 to"],
            [{"allowPrivilegeEscalation": false, "privileged": true}, "in a privileged container"],
            [{"allowPrivilegeEscalation": false, "capabilities": {"add": ["SYS_ADMIN"]}}, ""],
            [{"allowPrivilegeEscalation": false, "capabilities": {"add": ["CAP_SYS_ADMIN"]}}, "with CAP"],
            [{"seccompProfile": {"type": "Localhost", "localhostProfile": ""}}, ""],
            [{"seccompProfile": {"type": "Localhost"}}, "Localhost requires it"],
            [{"appArmorProfile": {"type": "Localhost", "localhostProfile": ""}}, "cannot be empty"],
            [{"appArmorProfile": {"type": "Unconfined", "localhostProfile": "p"}}, "only the type"],
            [{"procMount": "Unmasked"}, "needs hostUsers: false"],
            [user("NT AUTHORITY\\SYSTEM"), ""],
            [user("a\\b\\c"), "a Windows user"],
        ]),
    );
    judge_field(32, "securityContext", json!([[{"procMount": "Unmasked"}, ""]]));
}
