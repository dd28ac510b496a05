//! One of a CRD's `x-kubernetes-validations`.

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

struct Variables<'a> {
    rule: &'a Rule,
    new: &'a dyn Val,
    old: Option<&'a dyn Val>,
}

impl VariableResolver for Variables<'_> {
    fn resolve<'b>(&'b self, name: &str) -> Option<CowVal<'b, 'b>> {
        match name {
            "self" => Some(CowVal::Borrowed(self.new)),
            "oldSelf" => self.old.map(CowVal::Borrowed),
            _ => {
                let (_, pattern) = self.rule.patterns.iter().find(|(known, _)| known == name)?;
                Some(CowVal::owned(Scalar::Pattern(pattern.clone())))
            }
        }
    }
}

impl Rule {
    /// `None` if it cannot be parsed, or could not be evaluated here as the API server does.
    pub fn compile(source: &str) -> Option<Self> {
        env::isolated(|| {
            let mut expression = env::parse(source)?.expression().clone();
            let mut instrumenter = Instrumenter::default();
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
    pub fn holds(&self, new: &dyn Val, old: Option<&dyn Val>, budget: &Budget) -> Option<bool> {
        budget.spend(self.steps)?;
        let evaluate = || {
            let variables = Variables { rule: self, new, old };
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
