//! The wire: review versions, request shapes, and what is refused.

use serde_json::json;

use super::plain_host;
use crate::support::*;

#[tokio::test]
async fn every_recorded_review_is_answered_in_its_own_version_over_both_protocols() {
    let host = plain_host().await;
    let files = std::fs::read_dir(repo("host/tests/data/reviews")).unwrap();
    let names: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    assert!(names.len() >= 14);
    for (http, version) in [(Http::V1, http::Version::HTTP_11), (Http::V2, http::Version::HTTP_2)] {
        let client = host.client(http);
        for name in &names {
            let review = Review::recorded(name.file_stem().unwrap().to_str().unwrap());
            let reply = host.admit_with(&client, "/p?timeout=10s", &review).await;
            let expected = json!({
                "apiVersion": review.0["apiVersion"], "kind": "AdmissionReview",
                "response": {"uid": review.0["request"]["uid"], "allowed": true},
            });
            assert_eq!((reply.json(), reply.version), (expected, version), "{name:?}");
            assert_eq!(reply.headers["content-type"], "application/json");
        }
    }
}

#[tokio::test]
async fn what_is_not_a_review_gets_a_4xx_that_names_the_cause() {
    let host = plain_host().await;
    let good = Review::create(pod("web"));
    let altered = |changes| merged(good.0.clone(), changes).to_string().into_bytes();
    for (path, body, status, cause) in [
        ("/other", altered(json!({})), 404, r#"path "/other""#),
        ("/p", Vec::new(), 400, "invalid JSON at byte 0"),
        ("/p", br#"{"kind":"hunter2"#.to_vec(), 400, "a closing quote"),
        ("/p", b"\"\xff\"".to_vec(), 400, "UTF-8"),
        ("/p", b"[]".to_vec(), 400, "`kind`"),
        ("/p", altered(json!({"apiVersion": "admission.k8s.io/v2"})), 400, "`apiVersion`"),
        ("/p", altered(json!({"request": null})), 400, "`request`"),
        ("/p", altered(json!({"request": {"uid": 7}})), 400, "`request.uid`"),
        ("/p", altered(json!({"request": {"operation": "PATCH"}})), 400, "`request.operation`"),
        ("/p", altered(json!({"request": {"object": "hunter2"}})), 400, "`request.object`"),
    ] {
        let reply = host.post(path, body).await;
        assert!(reply.status == status && reply.text.contains(cause), "{cause}: {reply:?}");
        assert!(!reply.text.contains("hunter2"));
    }
    let get = Reply::read(host.client(Http::V1).get(host.url("/p")).send().await.unwrap()).await;
    assert_eq!((get.status, get.headers["allow"].to_str().unwrap()), (405, "POST"));

    let metrics = host.metrics().await;
    let refused = |reason| metrics.sum("wadmit_refused_requests_total", &[("reason", reason)]);
    assert_eq!(["unknown_path", "malformed", "method"].map(refused), [1.0, 9.0, 1.0]);
    for odd in ["/p/", "/p?timeout=soon", "/p?timeout=0s", "/p?timeout=18446744073709551615s1000ms"]
    {
        assert_eq!(host.admit(odd, &good).await.warnings(), [""; 0], "{odd}");
    }
}

#[tokio::test]
async fn the_host_builds_the_envelope_whatever_the_plugin_says() {
    let host = plain_host().await;
    let answering = async |answer| {
        let review = Review::create(with_script(pod("web"), json!({"answer": answer})));
        let review = review.with(json!({"uid": "a\"b"}));
        host.admit("/p", &review).await.response()
    };
    for (code, sent) in
        [(json!(422), 422), (json!(200), 403), (json!(1000), 403), (json!("x"), 403)]
    {
        let response =
            answering(json!({"allowed": false, "code": code, "uid": "x", "patch": [1]})).await;
        let status = json!({"code": sent, "message": "denied by plugin scripted"});
        assert_eq!(response, json!({"uid": "a\"b", "allowed": false, "status": status}));
    }
    let noisy = json!({
        "allowed": true, "patch": [], "patchType": "MergePatch",
        "warnings": ["two\nlines"], "auditAnnotations": {"a/b": "c"},
    });
    let expected = json!({
        "uid": "a\"b", "allowed": true, "warnings": ["two lines"], "auditAnnotations": {"a-b": "c"},
    });
    assert_eq!(answering(noisy).await, expected);
}
