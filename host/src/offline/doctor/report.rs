//! Findings, grouped by cause and worst first.

use std::{collections::BTreeMap, fmt};

use serde::Serialize;

use super::{
    entry::WebhookId,
    finding::{Finding, Severity},
};

/// How many facts or names are shown as text. JSON has them all.
const SHOWN: usize = 4;

#[derive(Default, Serialize)]
pub struct Report {
    /// How many were examined.
    pub webhooks: usize,
    /// Each of these counts a finding once for each webhook that has it.
    pub dangers: usize,
    pub warnings: usize,
    pub notes: usize,
    findings: Vec<Cause>,
}

/// One finding, in the webhooks of one Service that need the same fix for it.
#[derive(Serialize)]
struct Cause {
    severity: Severity,
    check: &'static str,
    outage: &'static str,
    fix: String,
    webhooks: Vec<Affected>,
}

#[derive(Serialize)]
struct Affected {
    #[serde(flatten)]
    id: WebhookId,
    found: Vec<String>,
}

impl Report {
    pub(super) fn of(webhooks: usize) -> Self {
        Self { webhooks, ..Self::default() }
    }

    pub(super) fn add(&mut self, id: &WebhookId, finding: Finding) {
        let Finding { severity, check, facts, outage, fix } = finding;
        *match severity {
            Severity::Danger => &mut self.dangers,
            Severity::Warning => &mut self.warnings,
            Severity::Note => &mut self.notes,
        } += 1;
        let affected = Affected { id: id.clone(), found: facts };
        let same = self.findings.iter_mut().find(|it| {
            (it.severity, it.check, it.outage, &it.fix) == (severity, check, outage, &fix)
                && it.webhooks[0].id.service == id.service
        });
        if let Some(cause) = same {
            cause.webhooks.push(affected);
        } else {
            let at = self.findings.partition_point(|cause| cause.severity <= severity);
            self.findings
                .insert(at, Cause { severity, check, outage, fix, webhooks: vec![affected] });
        }
    }
}

/// Each cause, and then a line for each check that found something.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut summary = BTreeMap::<_, Vec<_>>::new();
        for cause in &self.findings {
            writeln!(f, "{cause}")?;
            let places = cause
                .webhooks
                .iter()
                .map(|it| it.id.service.as_ref().unwrap_or(&it.id.configuration));
            summary.entry((cause.severity, cause.check)).or_default().extend(places);
        }
        if !summary.is_empty() {
            writeln!(f, "Summary:")?;
        }
        for ((severity, check), places) in summary {
            writeln!(f, "  {check:<18} {severity:<8} {}", shortened(places).join(", "))?;
        }
        Ok(())
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { severity, check, outage, fix, webhooks } = self;
        writeln!(f, "{severity} {check}: {}", one_line(&webhooks[0].id.to_string()))?;
        if webhooks.len() > 1 {
            let others =
                webhooks[1..].iter().map(|it| it.id.name.as_ref().unwrap_or(&it.id.configuration));
            writeln!(f, "  also:   {}", shortened(others).join(", "))?;
        }
        for fact in shortened(webhooks.iter().flat_map(|it| &it.found)) {
            writeln!(f, "  found:  {fact}")?;
        }
        writeln!(f, "  outage: {outage}\n  fix:    {}", one_line(fix))
    }
}

/// The first few distinct texts, and how many more there are.
fn shortened<'a>(texts: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let mut distinct = Vec::new();
    for text in texts.into_iter().map(|text| one_line(text)) {
        if !distinct.contains(&text) {
            distinct.push(text);
        }
    }
    if distinct.len() > SHOWN + 1 {
        let more = distinct.drain(SHOWN..).count();
        distinct.push(format!("and {more} more"));
    }
    distinct
}

/// Names come from other people's files, and must not forge a line or drive the terminal.
fn one_line(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}
