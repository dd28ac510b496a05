//! Generated patches, with the API server as the judge of what the guard lets through.

use std::collections::BTreeMap;

use futures_util::{StreamExt, stream};

use super::{
    mischief::patch_for,
    oracle::survives,
    subjects::{pod, *},
    *,
};

const PATCHES: u64 = 2_000;

const UNCHANGED: &str = "admitted, nothing to send";
const CHANGED: &str = "admitted, changed";
const FAILED: &str = "admitted, the patch was a plugin failure";

/// Whether the guard promises to catch this cause of a 422.
fn is_promised(cause: &Value, all: &[Value]) -> bool {
    let [field, message] = ["field", "message"].map(|key| cause[key].as_str().unwrap_or_default());
    let (parent, leaf) = field.rsplit_once('.').unwrap_or(("", field));
    let list = parent.rsplit('.').next().unwrap().split('[').next().unwrap();
    let says = |text| message.contains(text);
    // A volume that is invalid for any reason also counts as missing.
    let bad_volume = all
        .iter()
        .any(|cause| cause["field"].as_str().is_some_and(|f| f.starts_with("spec.volumes")));
    field.starts_with("metadata")
        || (leaf == "name" && matches!(list, "containers" | "initContainers" | "volumes") && says("Duplicate"))
        || (leaf == "mountPath" && says("unique"))
        || (list == "volumeMounts" && says("Not found") && !bad_volume)
        || (field.contains("resources") && says("must be less than or equal to"))
        || (field == "spec" && says("Forbidden"))
        || ["immutable", "must be of type", "may not be modified", "previous value", "only additions"].into_iter().any(says)
        // Two sides of a one-of: no generated operation sets both, so that would be a blend.
        || ["more than 1", "more than one", "may not be specified when"].into_iter().any(says)
}

/// What became of one patch, or how the guard let the user down.
fn judge(response: &Response, unpatched: &Value) -> Result<String, String> {
    let body = &response.body;
    if response.is_admitted() {
        let visible = |object: &Value| {
            let mut object = object.clone();
            object["metadata"]["annotations"]
                .as_object_mut()
                .unwrap()
                .remove("test.wadmit.dev/script");
            let changing = json!({"managedFields": null, "uid": null, "creationTimestamp": null, "generation": null});
            merged(object, json!({"metadata": changing, "status": null}))
        };
        let (before, after) = (visible(unpatched), visible(body));
        let failed = response.patch_was_refused();
        return match (before == after, failed) {
            _ if !survives(&before, &after) => Err(format!("a field was lost: {after}")),
            _ if response.warnings.contains("failed (") && !failed => {
                Err(response.warnings.clone())
            }
            (false, true) => Err(format!("a failed plugin changed the object: {after}")),
            (true, true) => Ok(FAILED.into()),
            (true, false) => Ok(UNCHANGED.into()),
            (false, false) => Ok(CHANGED.into()),
        };
    }
    let causes = body["details"]["causes"].as_array().map_or(&[][..], Vec::as_slice);
    match response.status {
        // Built-in admission, on a priority or a service account that the plugin chose.
        403 if !body["message"].to_string().contains("webhook") => Ok("refused, 403".into()),
        422 if !causes.iter().any(|cause| is_promised(cause, causes)) => {
            Ok(format!("refused, 422 {}", causes[0]["reason"].as_str().unwrap()))
        }
        status => Err(format!("{status} {}", body["message"])),
    }
}

#[tokio::test]
async fn no_patch_loses_a_field_or_is_refused_for_a_reason_that_the_guard_knows() {
    let group = format!("{}.example.com", unique("differential"));
    Cluster::shared().await.install_crd(&widget_crd(&group, "integer")).await;
    let stage = Stage::new(&["", &group]).await;
    stage.wait_for_schemas("v1").await;
    stage.wait_for_schemas(&format!("{group}/v1")).await;

    let (new_pod, new_widget) = (pod("new", json!({})), widget(&group, "new"));
    let stored_pod = stage.store(&pod("stored", json!({}))).await;
    let stored_widget = stage.store(&widget(&group, "stored")).await;
    let mut subjects = Vec::new();
    for object in [new_pod.clone(), new_pod, stored_pod, new_widget, stored_widget] {
        // With its defaults, and so as the plugin will see it.
        let unpatched = stage.try_patched(&object, "", &[]).await;
        assert!(unpatched.is_admitted(), "{unpatched:?}");
        subjects.push((object, unpatched.body));
    }

    let trial = async |seed: u64| {
        let (object, unpatched) = &subjects[seed as usize % subjects.len()];
        let ops = patch_for(&mut fastrand::Rng::with_seed(seed), unpatched);
        let response = stage.try_patched(object, "", &ops).await;
        let verdict = judge(&response, unpatched)
            .map_err(|why| format!("seed {seed}: {why}\n  {}", json!(ops)));
        (verdict, response.warnings.contains("dropped removals"))
    };
    let results: Vec<_> = stream::iter(0..PATCHES).map(trial).buffer_unordered(4).collect().await;

    let dropped = results.iter().filter(|(_, dropped)| *dropped).count();
    let (mut tally, mut wrong) = (BTreeMap::<String, u64>::new(), Vec::new());
    for (verdict, _) in results {
        match verdict {
            Ok(outcome) => *tally.entry(outcome).or_default() += 1,
            Err(why) => wrong.push(why),
        }
    }
    println!("{tally:#?}\n{dropped} had removals dropped");
    assert!(wrong.is_empty(), "{} went wrong:\n{}", wrong.len(), wrong.join("\n"));
    // A guard that failed or emptied every patch would pass all of the above.
    assert!([UNCHANGED, CHANGED, FAILED].iter().all(|outcome| tally[*outcome] > PATCHES / 10));
    assert!(dropped as u64 > PATCHES / 5);
}
