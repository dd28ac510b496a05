//! Volumes that a storage driver attaches.

use std::sync::LazyLock;

use regex::Regex;

use crate::{
    guard::check::{
        formats::{ANY_KEY, DNS_LABEL, DNS_SUBDOMAIN, Format},
        place::Place,
        rule::{self, Rule::*, Rules},
    },
    names::is_subdomain,
};

type Field = (&'static str, Rules);

const FS_TYPE: Field = ("fsType", &[Text]);
const READ_ONLY: Field = ("readOnly", &[Bool]);
const PARTITION: Field = ("partition", &[Range(0, 255)]);
const MONITORS: Field = ("monitors", &[Required, Each(&[Text])]);
const SECRET_REF: Field = ("secretRef", &[Fields(&[("name", &[Text])])]);
const NAMED_SECRET_REF: Field = ("secretRef", &[Fields(&[("name", NEEDED)])]);
const NEEDED: Rules = &[Required, Text];

pub const CSI: Rules = &[Fields(&[
    ("driver", &[Required, Is(&CSI_DRIVER)]),
    ("nodePublishSecretRef", &[Fields(&[("name", &[Required, Is(&DNS_SUBDOMAIN)])])]),
    ("volumeAttributes", &[Entries(&ANY_KEY, &[Text])]),
    FS_TYPE,
    READ_ONLY,
])];

pub const NFS: Rules =
    &[Fields(&[("server", NEEDED), ("path", &[Required, Is(&ABSOLUTE_PATH)]), READ_ONLY])];

pub const ISCSI: Rules = &[
    Fields(&[
        ("targetPortal", NEEDED),
        ("portals", &[Each(&[Text])]),
        ("iqn", &[Required, Is(&ISCSI_NAME)]),
        ("initiatorName", &[NotEmpty, Is(&ISCSI_NAME)]),
        ("iscsiInterface", &[Text]),
        ("lun", &[Range(0, 255)]),
        ("chapAuthDiscovery", &[Bool]),
        ("chapAuthSession", &[Bool]),
        SECRET_REF,
        FS_TYPE,
        READ_ONLY,
    ]),
    Check(chap_secret),
];

pub const FIBRE_CHANNEL: Rules = &[
    Fields(&[
        ("targetWWNs", &[Each(&[Text])]),
        ("wwids", &[Each(&[Text])]),
        ("lun", &[Range(i32::MIN as i64, i32::MAX as i64)]),
        FS_TYPE,
        READ_ONLY,
    ]),
    ExactlyOne(&["targetWWNs", "wwids"]),
    Check(target_lun),
];

pub const FLEX: Rules = &[Fields(&[
    ("driver", NEEDED),
    ("options", &[Entries(&FLEX_OPTION, &[Text])]),
    SECRET_REF,
    FS_TYPE,
    READ_ONLY,
])];

pub const AWS_DISK: Rules = &[Fields(&[("volumeID", NEEDED), PARTITION, FS_TYPE, READ_ONLY])];
pub const GCE_DISK: Rules = &[Fields(&[("pdName", NEEDED), PARTITION, FS_TYPE, READ_ONLY])];
pub const AZURE_FILE: Rules =
    &[Fields(&[("secretName", NEEDED), ("shareName", NEEDED), READ_ONLY])];
pub const CINDER: Rules = &[Fields(&[("volumeID", NEEDED), NAMED_SECRET_REF, FS_TYPE, READ_ONLY])];
pub const GLUSTER_FS: Rules = &[Fields(&[("endpoints", NEEDED), ("path", NEEDED), READ_ONLY])];
pub const PHOTON: Rules = &[Fields(&[("pdID", NEEDED), FS_TYPE])];
pub const PORTWORX: Rules = &[Fields(&[("volumeID", NEEDED), FS_TYPE, READ_ONLY])];

pub const AZURE_DISK: Rules = &[
    Fields(&[
        ("diskName", NEEDED),
        ("diskURI", NEEDED),
        ("cachingMode", &[NotEmpty, OneOf(&["None", "ReadOnly", "ReadWrite"])]),
        ("kind", &[NotEmpty, OneOf(&["Shared", "Dedicated", "Managed"])]),
        FS_TYPE,
        READ_ONLY,
    ]),
    Check(azure_disk_uri),
];

pub const CEPH_FS: Rules = &[Fields(&[
    MONITORS,
    ("path", &[Text]),
    ("user", &[Text]),
    ("secretFile", &[Text]),
    SECRET_REF,
    READ_ONLY,
])];

pub const RBD: Rules = &[Fields(&[
    MONITORS,
    ("image", NEEDED),
    ("pool", &[Text]),
    ("user", &[Text]),
    ("keyring", &[Text]),
    SECRET_REF,
    FS_TYPE,
    READ_ONLY,
])];

pub const FLOCKER: Rules = &[
    Fields(&[("datasetName", &[Is(&DATASET)]), ("datasetUUID", &[Text])]),
    ExactlyOne(&["datasetName", "datasetUUID"]),
];

pub const QUOBYTE: Rules = &[Fields(&[
    ("registry", &[Required, Is(&REGISTRY)]),
    ("volume", NEEDED),
    ("tenant", &[Is(&TENANT)]),
    ("user", &[Text]),
    ("group", &[Text]),
    READ_ONLY,
])];

pub const SCALE_IO: Rules = &[Fields(&[
    ("gateway", NEEDED),
    ("system", NEEDED),
    ("volumeName", NEEDED),
    ("protectionDomain", &[Text]),
    ("storageMode", &[Text]),
    ("storagePool", &[Text]),
    ("sslEnabled", &[Bool]),
    SECRET_REF,
    FS_TYPE,
    READ_ONLY,
])];

pub const STORAGE_OS: Rules = &[Fields(&[
    ("volumeName", &[Required, Is(&DNS_LABEL)]),
    ("volumeNamespace", &[Is(&DNS_LABEL)]),
    NAMED_SECRET_REF,
    FS_TYPE,
    READ_ONLY,
])];

pub const VSPHERE: Rules = &[Fields(&[
    ("volumePath", NEEDED),
    ("storagePolicyID", &[Text]),
    ("storagePolicyName", &[Text]),
    FS_TYPE,
])];

const ABSOLUTE_PATH: Format =
    Format { is_valid: |path| path.starts_with('/'), rule: "it must be an absolute path" };

const CSI_DRIVER: Format = Format {
    is_valid: |name| name.len() <= 63 && is_subdomain(&name.to_lowercase()),
    rule: "it must be a DNS name of up to 63 characters",
};

const ISCSI_NAME: Format = Format {
    is_valid: |name| {
        static FORMS: LazyLock<Regex> = LazyLock::new(|| {
            let iqn = r"iqn\.[0-9]{4}-[0-9]{2}\.[[:alnum:].-]+:[^,;*&$|\t\n\f\r ]+";
            let forms =
                format!("^(((?s)iqn.*)?{iqn}|eui.[[:alnum:]]{{16}}|naa.[[:alnum:]]{{32}})$");
            Regex::new(&forms).expect("the pattern is valid")
        });
        FORMS.is_match(name)
    },
    rule: "it must be an iSCSI name, such as iqn.2001-04.com.example:disk, or in eui or naa form",
};

const FLEX_OPTION: Format = Format {
    is_valid: |key| {
        let domain = key.split_once('/').map_or(key, |(domain, _)| domain);
        let domain = format!(".{}", domain.to_lowercase());
        !domain.ends_with(".kubernetes.io") && !domain.ends_with(".k8s.io")
    },
    rule: "options under kubernetes.io and k8s.io are reserved",
};

const DATASET: Format = Format { is_valid: |name| !name.contains('/'), rule: "it cannot hold `/`" };

const TENANT: Format =
    Format { is_valid: |name| name.len() <= 64, rule: "it can have at most 64 characters" };

const REGISTRY: Format = Format {
    is_valid: |list| {
        let is_host = |host: &str| host.starts_with('[') || !host.contains([':', '[', ']']);
        list.split(',').all(|pair| pair.rsplit_once(':').is_some_and(|(host, _)| is_host(host)))
    },
    rule: "it must be host:port, or several of those with commas between them",
};

/// With an initiator, the kubelet names an interface after the volume and the portal.
pub fn iscsi_interface_name(volume: Place<'_>) {
    let (name, iscsi) = (volume.get("name"), volume.get("iscsi"));
    let fits = name.text().len() + iscsi.get("targetPortal").text().len() < 64;
    name.require(
        fits || !iscsi.get("initiatorName").is_set(),
        "with an initiatorName, the name and the targetPortal can total at most 63 characters",
    );
}

fn chap_secret(iscsi: Place<'_>) {
    let is_on = |key| iscsi.get(key).bool() == Some(true);
    let secret = iscsi.get("secretRef");
    let uses_chap = is_on("chapAuthDiscovery") || is_on("chapAuthSession");
    secret.require(secret.is_set() || !uses_chap, "CHAP authentication needs it");
}

fn target_lun(channel: Place<'_>) {
    if !channel.get("targetWWNs").is_blank() {
        rule::apply(channel.get("lun"), &[Required, Range(0, 255)]);
    }
}

fn azure_disk_uri(disk: Place<'_>) {
    let start = if disk.get("kind").text() == "Managed" { "/subscriptions/" } else { "https://" };
    let uri = disk.get("diskURI");
    uri.require(
        uri.is_blank() || uri.text().starts_with(start),
        format_args!("for this kind it starts with {start}"),
    );
}
