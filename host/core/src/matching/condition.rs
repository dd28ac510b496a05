//! A `matchCondition`, evaluated without an API server.

use std::{collections::HashMap, sync::OnceLock};

use cel::{ExecutionError, Program};
use k8s_openapi::api::admissionregistration::v1::MatchCondition;

use super::outcome::{Match, Mismatch, Unknown};
use crate::{
    expr::env::{self, isolated},
    json::{Kind, Node},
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

    pub fn name(&self) -> &str {
        &self.source.name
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
        let mut context = env::context();
        context.add_variable_from_value("request", value(request.json()));
        context.add_variable_from_value("object", request.object().map(value));
        context.add_variable_from_value("oldObject", request.old_object().map(value));
        Some(program.execute(&context))
    }
}

/// A whole number is an `int`, as in Kubernetes. Through serde it would be a `uint`.
fn value(node: Node<'_>) -> cel::Value {
    match node.kind() {
        Kind::Null => cel::Value::Null,
        Kind::Bool => node.as_bool().into(),
        Kind::Number => node.as_i64().map_or_else(|| node.decode::<f64>().ok().into(), Into::into),
        Kind::String => node.as_str().as_deref().into(),
        Kind::List => Vec::from_iter(node.items().map(value)).into(),
        Kind::Map => {
            let entries = node.entries().map(|(key, node)| (key.into_owned(), value(node)));
            entries.collect::<HashMap<_, _>>().into()
        }
    }
}
