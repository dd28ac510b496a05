//! `kubernetes/can_i`.

use super::*;

const REVIEWS: &str = "subjectaccessreviews.authorization.k8s.io";

#[tokio::test]
async fn the_api_server_answers_within_the_grant_and_under_the_printed_roles() {
    let cluster = Cluster::shared().await;
    let ns = cluster.namespace().await;
    let (here, user) = (&ns.name, unique("user"));
    let team =
        json!({"name": "t", "files": "t.yaml", "namespaces": ["own", here], "lookups": [REVIEWS]});
    let team = merged(team, json!({"limits": {"timeout": "30s"}}));
    let webhooks = [
        context("/all", json!({"lookups": [REVIEWS]})),
        context("/here", json!({"lookups": [{"resource": REVIEWS, "namespaces": [here]}]})),
        context("/none", json!({})),
    ];
    let site = Site::new(merged(config(webhooks), json!({"include": [team]})));
    site.write(
        "t.yaml",
        json!({"webhooks": [context("/p", json!({"lookups": [REVIEWS]}))]}).to_string(),
    );
    let roles = site.wadmit([
        "manifests",
        "-c",
        "config.yaml",
        "--only",
        "rbac",
        "-n",
        here,
        "--name",
        here,
    ]);
    let roles = roles.await.ok().stdout;
    ns.kubectl(["create", "serviceaccount", here]).await.ok();
    let kubeconfig = cluster.kubeconfig_of(here, here).await;
    let host = Host::at(site).kubeconfig(&kubeconfig).start_slowly().await;
    let becomes = async |call, question: &str, want: &str| {
        eventually(want, async || {
            let answer = ask(&host, "/all", call, question).await;
            if answer.contains(want) { Ok(()) } else { Err(answer) }
        })
        .await
    };
    let question = format!("{user} get secrets {here}");
    becomes("can-i", &question, "cannot create resource \"subjectaccessreviews\"").await;
    cluster.apply(roles).await.ok();
    becomes("can-i", &question, "false").await;

    ns.kubectl(["create", "role", "r", "--verb=get", "--resource=secrets"]).await.ok();
    let binding = ["create", "rolebinding", "r", "--role=r", "--group=readers", "--user", &user];
    ns.kubectl(binding).await.ok();
    becomes("can-i-now", &question, "true").await;
    for (path, question, want) in [
        ("/all", format!("{user} delete secrets {here}"), "false"),
        ("/all", format!("{user} get secrets"), "false"),
        ("/all", format!("other get secrets {here} readers"), "true"),
        ("/here", question.clone(), "true"),
        ("/here", format!("{user} get secrets default"), "k8s.io in default"),
        ("/here", format!("{user} get secrets"), "k8s.io outside namespaces"),
        ("/t/p", question.clone(), "true"),
        ("/t/p", format!("{user} get secrets default"), "k8s.io in default"),
        ("/t/p", format!("{user} get nodes"), "k8s.io outside namespaces"),
        ("/none", question.clone(), &format!("lookups do not grant {REVIEWS}")),
    ] {
        let answer = ask(&host, path, "can-i", &question).await;
        assert!(answer.ends_with(want), "{path}: {question}: {answer}");
    }
    ns.kubectl(["delete", "rolebinding", "r"]).await.ok();
    becomes("can-i", &question, "false").await;
}

#[test]
fn with_no_cluster_the_reviews_among_the_objects_answer() {
    let site = Site::new(config([context("/p", json!({"lookups": [REVIEWS]}))]));
    let review = |spec, allowed| json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec, "status": {"allowed": allowed}});
    let reading = json!({"user": "ann", "resourceAttributes": {"verb": "get"}});
    let objects = [review(reading, true), review(json!({"user": "ann"}), false)];
    let cases = [
        ("ann get pods a", "true"),
        ("ann delete pods", "false"),
        ("bob get pods", "there is no cluster to ask"),
    ];
    let cases = cases.map(|(question, message)| {
        json!({"name": question, "object": asking("can-i", question), "expect": {"verdict": "denied", "message": message}})
    });
    site.write(
        "cases.yaml",
        json!({"config": "config.yaml", "objects": objects, "cases": cases}).to_string(),
    );
    site.wadmit(["test", "cases.yaml"]).run().ok().says("3 passed");

    site.write_config(config([context(
        "/p",
        json!({"lookups": [{"resource": REVIEWS, "names": ["a"]}]}),
    )]));
    site.wadmit(["check", "-c", "config.yaml"]).run().exits(2).says("take only `namespaces`");
}
