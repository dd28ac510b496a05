//! Findings by owner, so that a workload and all that it owns are reported once.

use std::collections::{BTreeMap, HashMap};

use super::findings::{Finding, Reference};

/// One plugin's findings of one result under one owner. Never empty.
pub struct Group<'a>(Vec<&'a Finding>);

impl<'a> Group<'a> {
    /// In the order of each one's first finding.
    pub fn all(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Self> {
        let (mut groups, mut places) = (Vec::new(), HashMap::new());
        for it in findings {
            let owner = it.owner.as_ref().unwrap_or(&it.object);
            let key = (
                &it.namespace,
                &owner.kind,
                &owner.name,
                &it.webhook,
                &it.plugin,
                it.result,
                it.mode.as_str(),
            );
            let at = *places.entry(key).or_insert_with(|| {
                groups.push(Self(Vec::new()));
                groups.len() - 1
            });
            groups[at].0.push(it);
        }
        groups
    }

    pub fn first(&self) -> &'a Finding {
        self.0[0]
    }

    pub fn owner(&self) -> &'a Reference {
        self.first().owner.as_ref().unwrap_or(&self.first().object)
    }

    /// Such as `no host network (in 3 Pods, new Pods)`.
    pub fn detail(&self) -> String {
        let mut detail = self.first().detail();
        if self.0.iter().any(|it| it.detail() != detail) {
            detail += ", and others";
        }
        if self.0.iter().all(|it| it.owner.is_none() && it.would_make.is_none()) {
            return detail;
        }
        let mut counts = BTreeMap::<_, usize>::new();
        for it in &self.0 {
            *counts.entry((it.would_make.as_ref(), &it.object.kind)).or_default() += 1;
        }
        let members = counts.into_iter().map(|member| match member {
            ((Some(made), _), _) => format!("new {made}s"),
            ((None, kind), 1) => format!("1 {kind}"),
            ((None, kind), count) => format!("{count} {kind}s"),
        });
        format!("{detail} (in {})", Vec::from_iter(members).join(", "))
    }
}
