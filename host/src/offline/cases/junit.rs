//! Results as the JUnit XML that CI systems read.

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::runner::Suite;

pub fn junit(suites: &[Suite]) -> Result<String> {
    let mut report = Report::new("wadmit");
    for Suite { file, results, .. } in suites {
        let file = file.display().to_string();
        let mut suite = TestSuite::new(&file);
        for result in results {
            let mut status = TestCaseStatus::success();
            if let Some(first) = result.failures.first() {
                status = TestCaseStatus::non_success(NonSuccessKind::Failure);
                status.set_message(first.lines().next().unwrap_or_default());
                status.set_description(result.failures.join("\n"));
            }
            let mut case = TestCase::new(&result.name, status);
            case.set_classname(&file).set_time(result.time);
            if !result.logs.is_empty() {
                case.set_system_out(result.logs.join("\n"));
            }
            suite.add_test_case(case);
        }
        report.add_test_suite(suite);
    }
    Ok(report.to_string()?)
}
