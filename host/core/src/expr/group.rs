//! A group's expression: Boolean logic over its members' verdicts, in CEL's syntax.
//!
//! Only the parser is CEL's, because a member runs asynchronously and the interpreter cannot wait.

use cel::{
    IdedExpr,
    common::ast::{CallExpr, Expr, LiteralValue, SourceInfo, operators},
};

use super::env;
use crate::validate::nearest;

/// The parser bounds its depth, and balances long runs of `&&` and `||`, so it is safe to recurse on.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum GroupExpression {
    #[default]
    False,
    /// True if the member of this name allows.
    Call(String),
    Not(Box<Self>),
    And(Box<[Self; 2]>),
    Or(Box<[Self; 2]>),
    Equals(Box<[Self; 2]>),
}

/// Why an expression has no value, with the member that it depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Undecided<'a> {
    NotRun(&'a str),
    Failed(&'a str),
}

#[derive(Debug, thiserror::Error)]
pub enum InvalidExpression {
    #[error("must be at most 16 KiB long")]
    TooLong,
    #[error("at line {line} and column {column} of the expression: {why}")]
    At { line: usize, column: usize, why: String },
}

impl GroupExpression {
    /// It may call only these `members`.
    pub fn parse(text: &str, members: &[&str]) -> Result<Self, InvalidExpression> {
        let parse = || match env::compile(text)? {
            Ok(program) => Some(convert(program.expression(), program.source_info(), members)),
            Err(errors) => errors.errors.into_iter().next().map(|error| {
                let [line, column] = [error.pos.0, error.pos.1].map(|it| it.max(1) as usize);
                Err(InvalidExpression::At { line, column, why: error.msg })
            }),
        };
        env::isolated(parse).flatten().unwrap_or(Err(InvalidExpression::TooLong))
    }

    pub fn calls(&self, member: &str) -> bool {
        match self {
            Self::False => false,
            Self::Call(name) => name == member,
            Self::Not(inner) => inner.calls(member),
            Self::And(both) | Self::Or(both) | Self::Equals(both) => {
                both.iter().any(|it| it.calls(member))
            }
        }
    }

    /// Goes from left to right, and stops at the first member that is needed and has not run.
    ///
    /// A failure is neither true nor false. `&&` and `||` get past one only if their other side
    /// decides alone, so a value is always one that the failed member could not have changed.
    pub fn evaluate<'a>(
        &'a self,
        verdict: &impl Fn(&'a str) -> Result<bool, Undecided<'a>>,
    ) -> Result<bool, Undecided<'a>> {
        let ([left, right], decisive) = match self {
            Self::False => return Ok(false),
            Self::Call(name) => return verdict(name),
            Self::Not(inner) => return Ok(!inner.evaluate(verdict)?),
            Self::Equals(both) => {
                return Ok(both[0].evaluate(verdict)? == both[1].evaluate(verdict)?);
            }
            Self::And(both) => (&**both, false),
            Self::Or(both) => (&**both, true),
        };
        match left.evaluate(verdict) {
            Ok(value) if value != decisive => right.evaluate(verdict),
            failed @ Err(Undecided::Failed(_)) => match right.evaluate(verdict) {
                Ok(value) if value == decisive => Ok(value),
                waiting @ Err(Undecided::NotRun(_)) => waiting,
                _ => failed,
            },
            other => other,
        }
    }
}

fn convert(
    it: &IdedExpr,
    source: &SourceInfo,
    members: &[&str],
) -> Result<GroupExpression, InvalidExpression> {
    use GroupExpression::{And, Call, Equals, False, Not, Or};
    // A call's place is that of its parenthesis, so its name starts `back` from there.
    let invalid = |back: usize, why: String| {
        let at = source.offset_for(it.id).map_or(0, |(start, _)| start as usize);
        let before = source.source.get(..at.saturating_sub(back)).unwrap_or_default();
        let (line, last) = (before.split('\n').count(), before.rsplit('\n').next());
        InvalidExpression::At { line, column: last.map_or(0, |it| it.chars().count()) + 1, why }
    };
    let unsupported = || {
        let why = "only calls such as a(), true, false, !, &&, ||, == and != are allowed";
        invalid(0, why.into())
    };
    let (name, args) = match &it.expr {
        Expr::Literal(LiteralValue::Boolean(value)) => {
            return Ok(if **value { Not(False.into()) } else { False });
        }
        Expr::Ident(name) if members.contains(&&**name) => {
            return Err(invalid(0, format!("a member is called with parentheses: {name}()")));
        }
        Expr::Call(CallExpr { func_name, target: None, args }) => (&**func_name, &args[..]),
        _ => return Err(unsupported()),
    };
    let inner = |it| convert(it, source, members);
    let both = |left, right| Ok(Box::new([inner(left)?, inner(right)?]));
    match (name, args) {
        (operators::LOGICAL_NOT, [only]) => Ok(Not(inner(only)?.into())),
        (operators::LOGICAL_AND, [left, right]) => both(left, right).map(And),
        (operators::LOGICAL_OR, [left, right]) => both(left, right).map(Or),
        (operators::EQUALS, [left, right]) => both(left, right).map(Equals),
        (operators::NOT_EQUALS, [left, right]) => Ok(Not(Equals(both(left, right)?).into())),
        (_, []) if members.contains(&name) => Ok(Call(name.into())),
        (_, []) => {
            let hint = match nearest(name, members.iter().copied()) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => format!("the members are [{}]", members.join(", ")),
            };
            Err(invalid(name.len(), format!("no member is named `{name}`; {hint}")))
        }
        _ => Err(unsupported()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The value, and the members in the order in which they ran. `t` and `u` allow, `f` denies,
    /// and `x` and `y` fail.
    fn run(text: &str) -> (String, String) {
        let expression = GroupExpression::parse(text, &["t", "u", "f", "x", "y"]).unwrap();
        let mut ran = String::new();
        loop {
            let value = expression.evaluate(&|name| match name {
                _ if !ran.contains(name) => Err(Undecided::NotRun(name)),
                "x" | "y" => Err(Undecided::Failed(name)),
                _ => Ok(name != "f"),
            });
            match value {
                Err(Undecided::NotRun(name)) => ran += name,
                Err(Undecided::Failed(name)) => return (name.into(), ran),
                Ok(value) => return (value.to_string(), ran),
            }
        }
    }

    #[test]
    fn members_run_from_the_left_once_and_only_while_they_matter() {
        for (text, value, ran) in [
            ("t() || f()", "true", "t"),
            ("f() && t()", "false", "f"),
            ("f() || t() && u()", "true", "ftu"),
            ("t() || u() && f()", "true", "t"),
            ("(t() || u()) && f()", "false", "tf"),
            ("f() || (!f() && t())", "true", "ft"),
            ("!!t() // why\n && !!!f()", "true", "tf"),
            ("t() == u() && t() != f()", "true", "tuf"),
            ("true || f()", "true", ""),
            ("f() == false", "true", "f"),
        ] {
            assert_eq!(run(text), (value.into(), ran.into()), "{text}");
        }
    }

    #[test]
    fn a_failure_is_passed_over_only_where_it_could_not_have_changed_the_value() {
        for (text, value) in [
            ("!x()", "x"),
            ("x() == false", "x"),
            ("x() != y()", "x"),
            ("x() || f()", "x"),
            ("t() && !x()", "x"),
            ("!(x() && t())", "x"),
            ("(x() || t()) && y()", "y"),
            ("x() || t()", "true"),
            ("x() || y() || t()", "true"),
            ("x() && f()", "false"),
        ] {
            assert_eq!(run(text).0, value, "{text}");
        }
    }

    #[test]
    fn a_long_expression_is_evaluated_and_a_deep_one_refused() {
        assert_eq!(run(&("f()||".repeat(3000) + "t()")).0, "true");
        let refusal = |text: String| GroupExpression::parse(&(text + "t()"), &["t"]).unwrap_err();
        assert!(refusal("t()==".repeat(3000)).to_string().contains("Recursion limit"));
        assert_eq!(refusal("t()||".repeat(4000)).to_string(), "must be at most 16 KiB long");
    }
}
