//! Admits a pod only into a namespace with a `team` label.
//!
//! A pod with the annotation `ask` is instead denied with the answer to the host call that it
//! names, as the SDK's types decode it. The annotation `about` is the call's subject.

use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Node, Secret};
use kubewarden_policy_sdk::{
    Error, accept_request,
    host_capabilities::{
        SigstoreVerificationInputV1, SigstoreVerificationInputV2,
        kubernetes::{
            CanIRequest, GetResourceRequest, ListAllResourcesRequest,
            ListResourcesByNamespaceRequest, ResourceAttributes, SubjectAccessReview, can_i,
            get_resource, list_all_resources, list_resources_by_namespace,
        },
        net,
        oci::{self, OciManifestResponse},
        verification::VerificationResponse,
    },
    reject_request,
    request::ValidationRequest,
    settings::Validatable,
    wapc_guest::{CallResult, host_call},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

exports::policy!();

#[derive(Default, Deserialize)]
struct Settings {}

impl Validatable for Settings {
    fn validate(&self) -> Result<(), String> {
        Ok(())
    }
}

fn validate(payload: &[u8]) -> CallResult {
    let request = ValidationRequest::<Settings>::new(payload)?.request;
    let deny = |message| reject_request(Some(message), None, None, None);
    let annotation = |key| request.object["metadata"]["annotations"][key].as_str();
    if let Some(call) = annotation("ask") {
        let answer = ask(call, annotation("about").unwrap_or(""), &request.namespace);
        return deny(answer.unwrap_or_else(|error| error.to_string()));
    }
    let namespace: Namespace = get("Namespace", &request.namespace, None)?;
    if namespace.metadata.labels.unwrap_or_default().contains_key("team") {
        return accept_request();
    }
    deny(format!("namespace {} has no team", request.namespace))
}

fn get<T: DeserializeOwned + Clone>(
    kind: &str,
    name: &str,
    namespace: Option<&str>,
) -> Result<T, Error> {
    get_resource(&GetResourceRequest {
        api_version: "v1".into(),
        kind: kind.into(),
        name: name.into(),
        namespace: namespace.map(Into::into),
        disable_cache: false,
        field_masks: None,
    })
}

fn describe(map: ConfigMap) -> String {
    let (name, labels) = (map.metadata.name, map.metadata.labels.unwrap_or_default());
    format!("{} {labels:?} {:?}", name.unwrap_or_default(), map.data.unwrap_or_default())
}

fn ask(call: &str, about: &str, namespace: &str) -> Result<String, Error> {
    let join =
        |maps: Vec<_>| format!("[{}]", Vec::from_iter(maps.into_iter().map(describe)).join("; "));
    Ok(match call {
        "get" => describe(get("ConfigMap", about, Some(namespace))?),
        "list" => {
            let request = ListResourcesByNamespaceRequest {
                api_version: "v1".into(),
                kind: "ConfigMap".into(),
                namespace: namespace.into(),
                label_selector: Some(about.into()),
                field_selector: None,
                field_masks: Some(["data.size".into()].into()),
            };
            join(list_resources_by_namespace(&request)?.items)
        }
        "list-all" => {
            let request = ListAllResourcesRequest {
                api_version: "v1".into(),
                kind: "ConfigMap".into(),
                label_selector: None,
                field_selector: Some(about.into()),
                field_masks: None,
            };
            join(list_all_resources(&request)?.items)
        }
        "node" => {
            let status = get::<Node>("Node", about, None)?.status.unwrap_or_default();
            status.node_info.unwrap_or_default().architecture
        }
        "secret" => {
            let data = get::<Secret>("Secret", about, Some(namespace))?.data.unwrap_or_default();
            data.into_keys().collect()
        }
        "digest" => oci::get_manifest_digest(about)?.digest,
        "manifest" => match oci::get_manifest(about)? {
            OciManifestResponse::Image(image) => format!("{} layers", image.layers().len()),
            OciManifestResponse::ImageIndex(index) => format!("{} images", index.manifests().len()),
        },
        "config" => {
            let image = oci::get_manifest_and_config(about)?;
            let user = image.config.config().as_ref().and_then(|config| config.user().clone());
            format!("{} runs as {}", image.digest, user.unwrap_or_default())
        }
        "can-i" | "can-i-now" => {
            let mut words = about.split(' ').map(String::from);
            let [user, verb, resource, namespace, group] = std::array::from_fn(|_| words.next());
            let subject_access_review = SubjectAccessReview {
                user: user.unwrap_or_default(),
                groups: group.map(|group| vec![group]),
                resource_attributes: ResourceAttributes {
                    verb: verb.unwrap_or_default(),
                    resource: resource.unwrap_or_default(),
                    namespace,
                    ..ResourceAttributes::default()
                },
            };
            let disable_cache = call == "can-i-now";
            can_i(CanIRequest { subject_access_review, disable_cache })?.allowed.to_string()
        }
        "v1/verify" => verify::<SigstoreVerificationInputV1>(call, about),
        "v2/verify" => verify::<SigstoreVerificationInputV2>(call, about),
        "dns" => net::lookup_host(about)?.ips.join(" "),
        _ => panic!("no call is named {call}"),
    })
}

/// `about` is the payload, which is sent as the SDK's type `T` writes it.
fn verify<T: DeserializeOwned + Serialize>(operation: &str, about: &str) -> String {
    let payload = serde_json::to_vec(&serde_json::from_str::<T>(about).unwrap()).unwrap();
    match host_call("kubewarden", "oci", operation, &payload) {
        Ok(answer) => {
            let answer: VerificationResponse = serde_json::from_slice(&answer).unwrap();
            format!("{} {}", answer.is_trusted, answer.digest)
        }
        Err(error) => error.to_string(),
    }
}
