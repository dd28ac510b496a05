//! The critical requests that a webhook blocks while it is down.

use wadmit_core::matching::{Match, Unknown};

use super::{
    critical_requests::{self, CriticalRequests},
    entry::WebhookEntry,
    finding::{
        Finding,
        Severity::{self, Danger, Warning},
    },
    own_requests::Backend,
    snapshot::Snapshot,
};

/// How long the control plane gives one renewal of a leader's lease.
const LEASE_CALL_SECONDS: i32 = 5;

const SPARE_FINALIZERS: &str = "skip objects that are being deleted, with the matchCondition \
    `oldObject == null || !has(oldObject.metadata.deletionTimestamp)`; in wadmit, leave checkFinalizerRemoval off";

struct Check {
    name: &'static str,
    severity: Severity,
    requests: CriticalRequests,
    outage: &'static str,
    fix: String,
}

pub(super) fn check(hook: &WebhookEntry, snapshot: &Snapshot) -> Vec<Finding> {
    let checks =
        if hook.fails_closed { when_failing(hook, snapshot) } else { when_slow(hook, snapshot) };
    let mut findings = Vec::<Finding>::new();
    for finding in checks.into_iter().filter_map(|check| check.run(hook)) {
        // What the fix of a worse finding would also clear has the same cause.
        let is_cause =
            |it: &&mut Finding| it.severity <= finding.severity && it.fix.starts_with(&finding.fix);
        match findings.iter_mut().find(is_cause) {
            Some(cause) => cause.facts.extend(finding.facts),
            None => findings.push(finding),
        }
    }
    findings
}

fn when_failing(hook: &WebhookEntry, snapshot: &Snapshot) -> Vec<Check> {
    // A webhook outside the cluster can come back without the cluster's help.
    let circular = if hook.service.is_some() { Danger } else { Warning };
    let own = hook.service.iter().flat_map(|service| {
        let backend = Backend::of(service, snapshot);
        let check = |severity, requests, outage| Check {
            name: "self-dependency",
            severity,
            requests,
            outage,
            fix: format!("{}, or set failurePolicy: Ignore", leave_out(&service.namespace)),
        };
        [
            check(
                Danger,
                backend.startup(),
                "once no replica is up, as on a first install, none can ever start",
            ),
            check(
                Danger,
                backend.repair(),
                "once a bad image or setting has taken it down, the fix is refused too",
            ),
            check(
                Warning,
                backend.maintenance(),
                "while it is down, these ways of bringing it back are refused",
            ),
        ]
    });
    let others = [
        Check {
            name: "node-lockout",
            severity: circular,
            requests: critical_requests::nodes(snapshot),
            outage: "while it is down no new node becomes Ready, so after a scale from zero it has nowhere to run",
            fix: "a namespaceSelector does not filter these; add the matchCondition \
                `!request.userInfo.groups.exists(g, g in ['system:nodes', 'system:bootstrappers', \
                'system:serviceaccounts:kube-system'])`, with your network plugin's and node \
                autoscaler's namespaces too"
                .into(),
        },
        Check {
            name: "network-lockout",
            severity: circular,
            requests: critical_requests::network_plugin(snapshot),
            outage: "while it is down the network plugin and kube-proxy cannot start or be mended, and its pods need them",
            fix: leave_out("kube-system") + ", with your network plugin's namespace too",
        },
        Check {
            name: "lease-lockout",
            severity: circular,
            requests: critical_requests::leases(snapshot),
            outage: "while it is down nodes turn NotReady, and the scheduler and controllers stop for want of a leader",
            fix: leave_out("kube-system, kube-node-lease"),
        },
        Check {
            name: "blocked-deletion",
            severity: Danger,
            requests: critical_requests::pod_deletion(),
            outage: "while it is down pods stay Terminating, so Jobs do not finish and nodes do not drain",
            fix: SPARE_FINALIZERS.into(),
        },
        Check {
            name: "blocked-deletion",
            severity: Warning,
            requests: critical_requests::other_deletion(hook),
            outage: "while it is down these objects, and their namespaces, stay Terminating",
            fix: SPARE_FINALIZERS.into(),
        },
        Check {
            name: "startup-lockout",
            severity: Warning,
            requests: critical_requests::control_plane(snapshot),
            outage: "while it is down an upgraded API server may not start, and volumes, endpoints or logins stall",
            fix: "add the matchCondition `request.userInfo.username != 'system:apiserver' && \
                !('system:serviceaccounts:kube-system' in request.userInfo.groups)` for these resources"
                .into(),
        },
        Check {
            name: "startup-lockout",
            severity: Warning,
            requests: critical_requests::node_secrets(snapshot),
            outage: "while it is down no node can join, if the cluster adds nodes by way of a Secret",
            fix: leave_out("kube-system"),
        },
    ];
    own.chain(others).collect()
}

/// `Ignore` does not help a caller whose own deadline passes first.
fn when_slow(hook: &WebhookEntry, snapshot: &Snapshot) -> Vec<Check> {
    let check = Check {
        name: "lease-lockout",
        severity: Warning,
        requests: critical_requests::leases(snapshot),
        outage: "if it hangs, lease renewals time out before failurePolicy: Ignore admits them",
        fix: format!("{}, or set timeoutSeconds: 2", leave_out("kube-system, kube-node-lease")),
    };
    if hook.timeout_seconds >= LEASE_CALL_SECONDS { vec![check] } else { Vec::new() }
}

pub(super) fn leave_out(namespaces: &str) -> String {
    format!(
        "add to its namespaceSelector {{key: kubernetes.io/metadata.name, operator: NotIn, values: [{namespaces}]}}"
    )
}

impl Check {
    fn run(self, hook: &WebhookEntry) -> Option<Finding> {
        let (mut facts, mut severity) = (Vec::new(), Warning);
        for (what, scenario) in &self.requests {
            let is_opt_in = || matches!(hook.matches(&scenario.clone().ordinary()), Match::No(_));
            // Someone would have to label the Namespace, which the files do not do.
            let needs_label =
                || matches!(hook.matches(&scenario.clone().in_plain_namespace()), Match::No(_));
            match hook.matches(scenario) {
                Match::Yes if is_opt_in() => {
                    facts.push(format!("it is called for {what}, where its selectors opt in"));
                }
                Match::Yes => {
                    facts.push(format!("it is called for {what}"));
                    severity = self.severity;
                }
                Match::Maybe(_) if needs_label() => {}
                Match::Maybe(unknowns) => {
                    let unknown = describe(&unknowns[0]);
                    facts.push(format!("it may be called for {what}; that depends on {unknown}"));
                }
                Match::No(_) => {}
            }
        }
        let Self { name, outage, fix, .. } = self;
        (!facts.is_empty()).then_some(Finding { severity, check: name, facts, outage, fix })
    }
}

fn describe(unknown: &Unknown) -> String {
    match unknown {
        Unknown::Conversion => "the version that its rules name".into(),
        Unknown::NamespaceLabels(name) => {
            format!("the labels of the Namespace {name}, which was not given")
        }
        Unknown::ObjectLabels => {
            "the labels of the webhook's pods, whose workload was not given".into()
        }
        Unknown::MissingKey { condition, .. } | Unknown::Condition(condition) => {
            format!("the matchCondition {condition}, which cannot be decided offline")
        }
    }
}
