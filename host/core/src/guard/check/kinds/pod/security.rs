//! Security contexts, and the namespaces that a pod shares with its node.

use super::{
    os::WINDOWS_OPTIONS,
    visit::{containers, is_true},
};
use crate::guard::check::{
    formats::{Format, RELATIVE_PATH},
    place::Place,
    rule::{self, Rule, Rule::*, Rules},
};

pub const POD: Rules = &[
    SHARED,
    Fields(&[
        ("fsGroup", ID),
        ("fsGroupChangePolicy", &[NotEmpty, OneOf(&["OnRootMismatch", "Always"])]),
        ("supplementalGroups", &[Each(ID)]),
        ("supplementalGroupsPolicy", &[Since(33, &[NotEmpty, OneOf(&["Merge", "Strict"])])]),
        // `MountOption` needs the gate `SELinuxMount`.
        ("seLinuxChangePolicy", &[Since(33, &[NotEmpty, OneOf(&["Recursive"])])]),
        ("sysctls", &[Each(&[SYSCTL]), Unique("name")]),
    ]),
];

pub const CONTAINER: Rules = &[
    SHARED,
    Fields(&[
        ("privileged", &[Bool]),
        ("allowPrivilegeEscalation", &[Bool]),
        ("readOnlyRootFilesystem", &[Bool]),
        ("capabilities", &[Fields(&[("add", &[Each(&[Text])]), ("drop", &[Each(&[Text])])])]),
        ("procMount", &[Text, Since(33, &[NotEmpty, OneOf(&["Default", "Unmasked"])])]),
    ]),
    Check(no_escalation),
];

const SHARED: Rule = Fields(&[
    ("runAsUser", ID),
    ("runAsGroup", ID),
    ("runAsNonRoot", &[Bool]),
    ("seLinuxOptions", &[SELINUX]),
    ("seccompProfile", &[All(PROFILE), Fields(&[("localhostProfile", &[Is(&RELATIVE_PATH)])])]),
    ("appArmorProfile", &[All(PROFILE), Fields(&[("localhostProfile", APP_ARMOR_NAME)])]),
    ("windowsOptions", &[WINDOWS_OPTIONS]),
]);

const ID: Rules = &[Range(0, i32::MAX as i64)];

const SELINUX: Rule =
    Fields(&[("user", &[Text]), ("role", &[Text]), ("type", &[Text]), ("level", &[Text])]);

const PROFILE: Rules = &[
    Fields(&[("type", &[Required, OneOf(&["Localhost", "RuntimeDefault", "Unconfined"])])]),
    Check(|profile| {
        let name = profile.get("localhostProfile");
        match &*profile.get("type").text() {
            "Localhost" => name.require(name.is_set(), "the type Localhost requires it"),
            _ => name.require(!name.is_set(), "only the type Localhost can have it"),
        }
    }),
];

const APP_ARMOR_NAME: Rules = &[
    NotEmpty,
    Is(&Format {
        is_valid: is_app_armor_name,
        rule: "it must be up to 4095 bytes, with no white space around them",
    }),
];

const SYSCTL: Rule = Fields(&[("name", &[Required, Is(&SYSCTL_NAME)]), ("value", &[Text])]);

const SYSCTL_NAME: Format = Format {
    is_valid: |name| {
        let allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
        let is_part = |part: &str| {
            !part.is_empty() && part.bytes().all(allowed) && part.trim_matches(['-', '_']) == part
        };
        name.len() <= 253 && name.split(['.', '/']).all(is_part)
    },
    rule: "a sysctl's name is up to 253 characters: lower-case words joined by `.` or `/`",
};

#[rustfmt::skip]
const IPC_SYSCTLS: &[&str] = &[
    "msg", "msgmax", "msgmnb", "msgmni", "sem", "shm", "shm_rmid_forced", "shmall", "shmmax", "shmmni",
];

pub const HOST_NAMESPACES: Rule = Across(
    &[
        "hostNetwork",
        "hostPID",
        "hostIPC",
        "hostUsers",
        "shareProcessNamespace",
        "sysctls",
        "procMount",
    ],
    host_namespaces,
);

pub fn is_app_armor_name(name: &str) -> bool {
    (1..=4095).contains(&name.len()) && name.trim() == name
}

fn no_escalation(context: Place<'_>) {
    let escalation = context.get("allowPrivilegeEscalation");
    if escalation.bool() == Some(false) {
        let is_admin =
            context.find("capabilities/add").items().any(|it| it.text() == "CAP_SYS_ADMIN");
        escalation.require(!is_admin, "it cannot be false with CAP_SYS_ADMIN");
        let is_privileged = is_true(context.get("privileged"));
        escalation.require(!is_privileged, "it cannot be false in a privileged container");
    }
}

fn host_namespaces(spec: Place<'_>) {
    let [network, pid, ipc, shared] =
        ["hostNetwork", "hostPID", "hostIPC", "shareProcessNamespace"].map(|key| spec.get(key));
    shared.require(!(is_true(shared) && is_true(pid)), "it cannot be combined with hostPID");

    for name in spec.find("securityContext/sysctls").items().map(|sysctl| sysctl.get("name")) {
        // The first separator is the one that counts.
        let text = name.text();
        let separator = text.matches(['.', '/']).next().unwrap_or(".");
        let host = match Vec::from_iter(text.splitn(3, separator))[..] {
            ["net", _, ..] => network,
            ["fs", "mqueue", _] => ipc,
            ["kernel", setting] if IPC_SYSCTLS.contains(&setting) => ipc,
            _ => continue,
        };
        name.require(!is_true(host), "the pod shares this sysctl's namespace with its node");
    }
    rule::apply(spec, &[Since(33, &[Relaxable(&[Check(user_namespace)])])]);
}

fn user_namespace(spec: Place<'_>) {
    const WHY: &str = "it cannot be combined with hostUsers: false";
    if spec.get("hostUsers").bool() != Some(false) {
        for mount in containers(spec).map(|it| it.find("securityContext/procMount")) {
            mount.require(mount.text() != "Unmasked", "Unmasked needs hostUsers: false");
        }
        return;
    }
    for flag in ["hostNetwork", "hostPID", "hostIPC"].map(|key| spec.get(key)) {
        flag.require(!is_true(flag), WHY);
    }
    for devices in containers(spec).map(|container| container.get("volumeDevices")) {
        devices.require(devices.is_blank() || spec.minor() < 34, WHY);
    }
}
