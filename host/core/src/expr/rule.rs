//! An expression of bounded cost: one of a CRD's `x-kubernetes-validations`, or a match condition.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use cel::{
    ExecutionError, IdedExpr,
    common::{
        types::{CelBool, CelOptional},
        value::{CowVal, Val},
    },
    context::VariableResolver,
};

use super::{
    budget::Budget, env, instrument::Instrumenter, meter, pattern::Pattern, scalar::Scalar,
};

pub type Value = Box<dyn Val>;

#[derive(Debug)]
pub struct Rule {
    expression: IdedExpr,
    patterns: Vec<(String, Arc<Pattern>)>,
    steps: usize,
    /// Whether it is a transition rule, which reads `oldSelf`.
    pub reads_old: bool,
}

/// Gives a variable's value by its name.
type Read<'r, 'a> = &'r (dyn Fn(&str) -> Option<&'a (dyn Val + 'a)> + Sync);

struct Variables<'r, 'a> {
    rule: &'r Rule,
    read: Read<'r, 'a>,
}

impl VariableResolver for Variables<'_, '_> {
    fn resolve<'b>(&'b self, name: &str) -> Option<CowVal<'b, 'b>> {
        match (self.read)(name) {
            Some(value) => Some(CowVal::Borrowed(value)),
            None => {
                let (_, pattern) = self.rule.patterns.iter().find(|(known, _)| known == name)?;
                Some(CowVal::owned(Scalar::Pattern(pattern.clone())))
            }
        }
    }
}

impl Rule {
    /// `None` if it cannot be parsed, or could not be evaluated here as the API server does.
    pub fn compile(source: &str) -> Option<Self> {
        Self::compile_with(source, &["self", "oldSelf"])
    }

    /// The same for an expression with other variables.
    pub fn compile_with(source: &str, variables: &'static [&'static str]) -> Option<Self> {
        env::isolated(|| {
            let mut expression = env::parse(source)?.expression().clone();
            let mut instrumenter = Instrumenter { variables, ..Instrumenter::default() };
            instrumenter.rewrite(&mut expression, 0)?;
            let Instrumenter { patterns, steps, reads_old, .. } = instrumenter;
            Some(Self { expression, patterns, steps, reads_old })
        })?
    }

    /// `oldSelf` for a rule with `optionalOldSelf`.
    pub fn optional(old: Option<Value>) -> Value {
        Box::new(CelOptional::from(old))
    }

    /// The API server also refuses an object for which a rule fails, as by reading an absent field.
    pub fn holds<'a>(
        &self,
        new: &'a dyn Val,
        old: Option<&'a dyn Val>,
        budget: &Budget,
    ) -> Option<bool> {
        let read = |name: &str| match name {
            "self" => Some(new),
            "oldSelf" => old,
            _ => None,
        };
        self.holds_with(&read, budget)
    }

    /// The same for an expression with other variables.
    pub fn holds_with(&self, read: Read<'_, '_>, budget: &Budget) -> Option<bool> {
        budget.spend(self.steps)?;
        let evaluate = || {
            let variables = Variables { rule: self, read };
            let mut context = env::context();
            context.set_variable_resolver(&variables);
            match cel::Value::resolve_val(&self.expression, &context) {
                Ok(value) => value.downcast_ref::<CelBool>().map(|holds| **holds),
                Err(
                    ExecutionError::NoSuchKey(_)
                    | ExecutionError::IndexOutOfBounds(_)
                    | ExecutionError::FunctionError { .. },
                ) => Some(false),
                Err(_) => None,
            }
        };
        meter::measure(budget, || catch_unwind(AssertUnwindSafe(evaluate)).ok()?)
    }

    /// About the memory that it takes.
    pub fn bytes(&self) -> usize {
        let patterns = self.patterns.iter().map(|(_, pattern)| pattern.bytes());
        2 * self.steps * size_of::<IdedExpr>() + patterns.sum::<usize>()
    }
}
