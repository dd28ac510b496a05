//! An audit's findings for a person to read, with one row for a workload and all that it owns.

use std::collections::BTreeMap;

use anstream::println;

use crate::{
    cli::terminal::{self, HEADING, count, paint},
    offline::audit::{AuditReport, Finding, Group},
};

const COLUMNS: [&str; 7] = ["RESULT", "KIND", "NAMESPACE", "NAME", "WEBHOOK", "PLUGIN", "DETAIL"];

pub fn show(report: &AuditReport) {
    let resolved = report.resolved.as_deref().unwrap_or_default();
    let mut rows = vec![COLUMNS.map(String::from)];
    rows.extend(Group::all(&report.findings).iter().map(|group| row(group, "")));
    rows.extend(Group::all(resolved).iter().map(|group| row(group, "no longer ")));
    if rows.len() > 1 {
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
        let widths: Vec<_> = (0..COLUMNS.len() - 1).filter_map(width).chain([0]).collect();
        for (index, row) in rows.iter().enumerate() {
            let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}"));
            let style = if index == 0 { HEADING } else { anstyle::Style::new() };
            println!("{}", paint(style, Vec::from_iter(cells).join("  ").trim_end()));
        }
        println!();
    }
    for (path, all) in &report.not_evaluated {
        all.iter().for_each(|what| {
            terminal::warn(&format!("{path}: not evaluated, and taken to match: {what}"))
        });
    }
    for plugin in &report.undecided {
        terminal::warn(&format!("{plugin}: kept its own mode, for want of a namespace's labels"));
    }
    for path in &report.idle {
        terminal::warn(&format!("{path}: no stored object reaches it as a CREATE or an UPDATE"));
    }
    let mut totals = BTreeMap::<_, usize>::new();
    for finding in &report.findings {
        *totals.entry((finding.would_make.is_some(), finding.result)).or_default() += 1;
    }
    let mut totals = Vec::from_iter(totals.iter().map(|((is_future, result), n)| {
        format!("{n} {result}{}", if *is_future { " in what workloads would make" } else { "" })
    }));
    totals.extend((!resolved.is_empty()).then(|| format!("{} no longer found", resolved.len())));
    let totals = match (totals.is_empty(), &report.resolved) {
        (false, _) => totals.join(", "),
        (true, None) => "no findings".into(),
        (true, Some(_)) => "no difference from the baseline".into(),
    };
    let skipped = match report.skipped.len() {
        0 => String::new(),
        calls => format!("; {} skipped", count(calls, "plugin call")),
    };
    println!("{} audited: {totals}{skipped}", count(report.objects, "object"));
}

fn row(group: &Group, prefix: &str) -> [String; 7] {
    let first @ Finding { namespace, webhook, plugin, .. } = group.first();
    let result = format!("{prefix}{}", terminal::with_mode(first.result, first.mode));
    let (owner, detail) = (group.owner(), group.detail());
    let namespace = if namespace.is_empty() { "-" } else { namespace };
    [&*result, &owner.kind, namespace, &owner.name, webhook, plugin, &detail]
        .map(|cell| cell.replace('\n', " "))
}
