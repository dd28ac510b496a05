//! A pod's volumes.

mod files;
mod storage;

use super::visit::claim_template_names;
use crate::guard::{
    check::{
        formats::DNS_LABEL,
        kinds::claim,
        place::Place,
        rule::{self, Rule::*, Rules},
    },
    tree::Set,
    view::View,
};

pub const SPEC: Rules = &[Fields(&[("volumes", &[Each(&[]), Check(volumes)])])];

/// For a whole Pod, and not for a template.
pub const POD: Rules = &[
    Across(&["name", "claimName"], ephemeral_claim_names),
    OnCreate(&[Across(ACCOUNT, tokens_have_account)]),
];

const ACCOUNT: &[&str] = &["serviceAccountName", "serviceAccount"];

/// A volume with none of these becomes an `emptyDir`.
const SOURCES: &[(&str, Rules)] = &[
    ("awsElasticBlockStore", storage::AWS_DISK),
    ("azureDisk", storage::AZURE_DISK),
    ("azureFile", storage::AZURE_FILE),
    ("cephfs", storage::CEPH_FS),
    ("cinder", storage::CINDER),
    ("configMap", files::CONFIG_MAP),
    ("csi", storage::CSI),
    ("downwardAPI", files::DOWNWARD_API),
    ("emptyDir", &[Fields(&[("medium", &[Text]), ("sizeLimit", &[Amount])])]),
    ("ephemeral", &[Fields(&[("volumeClaimTemplate", &[Required, All(claim::TEMPLATE)])])]),
    ("fc", storage::FIBRE_CHANNEL),
    ("flexVolume", storage::FLEX),
    ("flocker", storage::FLOCKER),
    ("gcePersistentDisk", storage::GCE_DISK),
    ("gitRepo", files::GIT_REPO),
    ("glusterfs", storage::GLUSTER_FS),
    ("hostPath", files::HOST_PATH),
    ("image", &[Since(35, IMAGE)]),
    ("iscsi", storage::ISCSI),
    ("nfs", storage::NFS),
    (
        "persistentVolumeClaim",
        &[Fields(&[("claimName", &[Required, Text]), ("readOnly", &[Bool])])],
    ),
    ("photonPersistentDisk", storage::PHOTON),
    ("portworxVolume", storage::PORTWORX),
    ("projected", files::PROJECTED),
    ("quobyte", storage::QUOBYTE),
    ("rbd", storage::RBD),
    ("scaleIO", storage::SCALE_IO),
    ("secret", files::SECRET),
    ("storageos", storage::STORAGE_OS),
    ("vsphereVolume", storage::VSPHERE),
];

const VOLUME: Rules = &[
    Fields(&[("name", &[Required, Is(&DNS_LABEL)])]),
    Fields(SOURCES),
    Check(one_source),
    Check(storage::iscsi_interface_name),
];

const IMAGE: Rules = &[Fields(&[
    ("reference", &[Text, Check(image_reference)]),
    ("pullPolicy", &[OneOf(&["Always", "IfNotPresent", "Never"])]),
])];

/// While the gate `ImageVolume` is off, the API server drops such a volume whole.
fn is_dropped(volume: Place<'_>) -> bool {
    (31..35).contains(&volume.minor()) && volume.get("image").is_set()
}

fn volumes(list: Place<'_>) {
    let replaced = Set::from_iter(claim_template_names(list));
    let is_kept = |it: &Place<'_>| !is_dropped(*it) && !replaced.contains(&*it.get("name").text());
    list.each_changed_item(|it| rule::apply(it, if is_kept(&it) { VOLUME } else { &[] }));
    let names = list.items().filter(is_kept).map(|volume| volume.get("name"));
    rule::unique(names, "another volume has this name");
}

fn one_source(volume: Place<'_>) {
    let known = SOURCES.iter().filter(|(key, _)| *key != "image" || volume.minor() >= 31);
    for other in known.map(|(key, _)| volume.get(key)).filter(|source| source.is_set()).skip(1) {
        other.refuse("a volume can have only one source");
    }
}

/// A template may leave it to whatever makes the pod.
fn image_reference(reference: Place<'_>) {
    let is_in_template = reference.is_under(5, &["template"]);
    reference.require(is_in_template || !reference.is_blank(), "it is required");
}

/// An ephemeral volume's claim is named after the pod and the volume.
fn ephemeral_claim_names(pod: Place<'_>) {
    let (pod_name, volumes) = (pod.find("metadata/name").text(), pod.find("spec/volumes"));
    let mut ephemeral = Set::default();
    for volume in volumes.items().filter(|volume| volume.get("ephemeral").is_set()) {
        let name = volume.get("name");
        let fits = pod_name.len() + name.text().len() < 253;
        name.require(
            fits,
            "with the pod's name it must make a claim's name of up to 253 characters",
        );
        ephemeral.insert(name.text());
    }
    if pod_name.is_empty() || ephemeral.is_empty() {
        return;
    }
    for claim in volumes.items().map(|volume| volume.find("persistentVolumeClaim/claimName")) {
        let text = claim.text();
        let volume = text.strip_prefix(&*pod_name).and_then(|rest| rest.strip_prefix('-'));
        let is_taken = volume.is_some_and(|volume| ephemeral.contains(volume));
        claim.require(!is_taken, "it cannot be the claim of one of the pod's ephemeral volumes");
    }
}

/// Built-in admission names an account if the pod does not. It can be turned off, and then a
/// request has the priority that admission also sets, but no account.
fn tokens_have_account(pod: Place<'_>) {
    let spec = pod.get("spec");
    let Some(requested) = spec.requested().map(View::Given) else { return };
    let has_account =
        |spec: View<'_>| ACCOUNT.iter().any(|key| spec.get(key).is_some_and(|it| !it.is_empty()));
    if requested.get("priority").is_none()
        || spec.value.into_iter().chain([requested]).any(has_account)
    {
        return;
    }
    for source in spec.get("volumes").items().flat_map(|it| it.find("projected/sources").items()) {
        let token = source.get("serviceAccountToken");
        token.require(!token.is_set(), "it needs the pod to have a serviceAccountName");
    }
}
