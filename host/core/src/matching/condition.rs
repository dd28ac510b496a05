//! A `matchCondition`, evaluated without an API server.

use std::sync::OnceLock;

use cel::{ExecutionError, Program};
use k8s_openapi::api::admissionregistration::v1::MatchCondition;
use serde_json::Value;

use super::outcome::{Match, Mismatch, Unknown};
use crate::{
    expr::env::{self, isolated},
    review::Request,
};

pub(super) struct Condition {
    source: MatchCondition,
    /// Parsed on first use. Holds `None` if the expression cannot be parsed here.
    program: OnceLock<Option<Program>>,
}

impl Condition {
    pub fn new(source: MatchCondition) -> Self {
        Self { source, program: OnceLock::new() }
    }

    pub fn evaluate(&self, request: &Request) -> Match {
        let condition = self.source.name.clone();
        match isolated(|| self.execute(request)).flatten() {
            Some(Ok(cel::Value::Bool(true))) => Match::Yes,
            Some(Ok(cel::Value::Bool(false))) => Match::No(Mismatch::Condition(condition)),
            Some(Err(ExecutionError::NoSuchKey(key))) => {
                Unknown::MissingKey { condition, key: key.to_string() }.into()
            }
            _ => Unknown::Condition(condition).into(),
        }
    }

    fn execute(&self, request: &Request) -> Option<Result<cel::Value, ExecutionError>> {
        let program = self.program.get_or_init(|| env::parse(&self.source.expression)).as_ref()?;
        let request: Value = request.json().decode().ok()?;
        let mut context = env::context();
        context.add_variable("request", &request).ok()?;
        for name in ["object", "oldObject"] {
            context.add_variable(name, &request[name]).ok()?;
        }
        Some(program.execute(&context))
    }
}
