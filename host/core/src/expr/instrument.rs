//! Rewriting a rule so that it pays for its work before doing it.
//!
//! The interpreter has no cost limit. So each value that is read or made is charged by its size,
//! which pays for the operation that takes it, and each loop is charged on entry for its length
//! times its body. A function whose cost or behaviour is not known here rules the expression out.

use std::sync::Arc;

use cel::{
    IdedExpr,
    common::{
        ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue, operators::*},
        types::{CelBool, CelInt},
        value::CowVal,
    },
};

use super::{
    budget::BYTES_PER_STEP,
    collections::{equal, items, weight},
    library::{self, Function, Function::Global, Outcome, boolean, is_in, string, text},
    meter,
    pattern::Pattern,
    scalar::{Scalar, undecided},
};

/// Of an expression as it is written. Evaluation recurses a few times for each level.
const DEPTH: usize = 48;

/// The interpreter's functions that take time in line with their operands.
#[rustfmt::skip]
const LINEAR: &[&str] = &[
    ADD, SUBSTRACT, MULTIPLY, DIVIDE, MODULO, NEGATE, LOGICAL_NOT, LESS, LESS_EQUALS, GREATER,
    GREATER_EQUALS, "bool", "bytes", "charAt", "contains", "double", "dyn", "endsWith", "hasValue",
    "int", "lowerAscii", "optional.none", "optional.of", "or", "orValue", "size", "startsWith",
    "substring", "trim", "type", "uint", "upperAscii", "value",
];

/// Those that can take the product of their operands, or give far more than they take.
const QUADRATIC: &[&str] = &["indexOf", "join", "lastIndexOf", "replace", "split"];

const TYPES: &[&str] = &["bool", "bytes", "double", "int", "list", "null_type", "string", "uint"];

/// Where a macro gathers its value. The interpreter extends it in place if it is left as it is.
const ACCUMULATOR: &str = "@result";

/// No expression can spell these names.
pub const FUNCTIONS: &[Function] = &[
    Global("@read", 1, |it| pay(it, |value| weight(&**value))),
    Global("@square", 1, |it| pay(it, |value| weight(&**value)?.checked_pow(2)?.checked_mul(8))),
    Global("@loop", 2, |it| {
        let body = it[1].downcast_ref::<CelInt>().map_or(0, |steps| **steps as usize);
        pay(it, |range| {
            let mut items = range.as_iterable()?.iter();
            std::iter::from_fn(|| items.next()).map(|item| Some(weight(item)? + body)).sum()
        })
    }),
    Global("@open", 1, |mut it| {
        meter::open_call();
        Ok(it.swap_remove(0))
    }),
    Global("@close", 1, |it| {
        meter::close_call();
        pay(it, |value| weight(&**value))
    }),
    Global("@last", 2, |mut it| Ok(it.swap_remove(1))),
    Global("@equal", 2, |it| boolean(equal(&*it[0], &*it[1]))),
    Global("@differ", 2, |it| boolean(equal(&*it[0], &*it[1]).map(|equal| !equal))),
    Global("@within", 2, |it| match items(&*it[1]) {
        Some(list) => boolean(is_in(&*it[0], list)),
        None => boolean(it[1].as_container().and_then(|map| map.contains(&*it[0]).ok())),
    }),
    Global("@matches", 2, |it| boolean(is_match(&it))),
    // Go writes doubles and times in its own way.
    Global("@string", 1, |it| {
        let integer = || it[0].downcast_ref::<CelInt>().map(|it| it.inner().to_string());
        let boolean = || it[0].downcast_ref::<CelBool>().map(|it| it.inner().to_string());
        string(text(&it[0]).map(String::from).or_else(integer).or_else(boolean))
    }),
];

/// Passes the first operand on.
fn pay<'b, 'v>(
    mut operands: Vec<CowVal<'b, 'v>>,
    steps: impl FnOnce(&CowVal<'b, 'v>) -> Option<usize>,
) -> Outcome<'b, 'v> {
    let value = operands.swap_remove(0);
    meter::charge(|budget| budget.spend(steps(&value)?)).map(|()| value).ok_or_else(undecided)
}

fn is_match(operands: &[CowVal<'_, '_>]) -> Option<bool> {
    let Scalar::Pattern(pattern) = operands[1].downcast_ref()? else { return None };
    meter::charge(|budget| pattern.is_match(text(&operands[0])?, budget))
}

#[derive(Default)]
pub struct Instrumenter {
    /// The variables that the expression is given.
    pub variables: &'static [&'static str],
    /// The variables of the enclosing loops.
    pub bound: Vec<String>,
    /// Each under the name of the variable that stands for it.
    pub patterns: Vec<(String, Arc<Pattern>)>,
    pub reads_old: bool,
    /// What the expression costs if each loop runs once.
    pub steps: usize,
}

fn node(expr: Expr) -> IdedExpr {
    IdedExpr { id: 0, expr }
}

fn wrap<const N: usize>(name: &str, args: [IdedExpr; N]) -> IdedExpr {
    node(Expr::Call(CallExpr { func_name: name.into(), target: None, args: args.into() }))
}

fn wrap_in_place(name: &str, expr: &mut IdedExpr) {
    *expr = wrap(name, [std::mem::take(expr)]);
}

fn integer(value: usize) -> IdedExpr {
    node(Expr::Literal(LiteralValue::Int((value as i64).into())))
}

impl Instrumenter {
    pub fn rewrite(&mut self, it: &mut IdedExpr, depth: usize) -> Option<()> {
        let depth = (depth < DEPTH).then_some(depth + 1)?;
        self.steps += 2;
        match &mut it.expr {
            Expr::Literal(LiteralValue::String(text)) => self.steps += text.len() / BYTES_PER_STEP,
            Expr::Literal(LiteralValue::Bytes(bytes)) => self.steps += bytes.len() / BYTES_PER_STEP,
            Expr::Literal(_) => {}
            Expr::Ident(name) if name == ACCUMULATOR => {}
            Expr::Ident(name) => {
                let is_known = self.variables.contains(&&**name) || TYPES.contains(&&**name);
                (is_known || self.bound.contains(name)).then_some(())?;
                self.reads_old |= name == "oldSelf" && !self.bound.contains(name);
                wrap_in_place("@read", it);
            }
            Expr::Select(select) => {
                self.steps += select.field.len() / BYTES_PER_STEP;
                self.rewrite(&mut select.operand, depth)?;
                wrap_in_place("@read", it);
            }
            Expr::List(list) => {
                list.elements.iter_mut().try_for_each(|item| self.rewrite(item, depth))?;
            }
            Expr::Map(map) => {
                for entry in &mut map.entries {
                    let EntryExpr::MapEntry(entry) = &mut entry.expr else { return None };
                    self.rewrite(&mut entry.key, depth)?;
                    self.rewrite(&mut entry.value, depth)?;
                }
            }
            Expr::Comprehension(each) => self.comprehension(each, depth)?,
            Expr::Call(call) => *it = self.call(std::mem::take(call), depth)?,
            Expr::Struct(_) | Expr::Unspecified => return None,
        }
        Some(())
    }

    fn comprehension(&mut self, each: &mut ComprehensionExpr, depth: usize) -> Option<()> {
        self.rewrite(&mut each.iter_range, depth)?;
        self.rewrite(&mut each.accu_init, depth)?;
        let (outer, before) = (self.bound.len(), self.steps);
        self.bound.extend([each.iter_var.clone(), each.accu_var.clone()]);
        for part in [&mut each.loop_cond, &mut each.loop_step, &mut each.result] {
            self.rewrite(part, depth)?;
        }
        self.bound.truncate(outer);
        let range = std::mem::take(&mut each.iter_range);
        each.iter_range = wrap("@loop", [range, integer(self.steps - before)]);
        Some(())
    }

    fn call(&mut self, mut call: CallExpr, depth: usize) -> Option<IdedExpr> {
        let pattern = self.rename(&mut call)?;
        let gathers =
            |arg: &IdedExpr| matches!(&arg.expr, Expr::Ident(name) if name == ACCUMULATOR);
        let is_macros = call.args.first().is_some_and(gathers);
        let name = call.func_name.clone();
        // In the order of evaluation.
        let mut operands = Vec::from_iter(call.args.iter_mut().chain(call.target.as_deref_mut()));
        for operand in &mut operands {
            self.rewrite(operand, depth)?;
            if QUADRATIC.contains(&&*name) {
                wrap_in_place("@square", operand);
            }
        }
        let is_ours = |function: &Function| function.name() == name;
        let is_known = [LINEAR, QUADRATIC].iter().any(|names| names.contains(&&*name))
            || library::FUNCTIONS.iter().chain(FUNCTIONS).any(is_ours);
        match (&*name, operands.pop()) {
            (LOGICAL_AND | LOGICAL_OR | CONDITIONAL | NOT_STRICTLY_FALSE, _) => {
                return Some(node(Expr::Call(call)));
            }
            _ if is_macros => return Some(node(Expr::Call(call))),
            (INDEX | OPT_INDEX | OPT_SELECT, _) => {
                return Some(wrap("@read", [node(Expr::Call(call))]));
            }
            _ if !is_known => return None,
            // Kubernetes evaluates the alternative only if it is needed, so it must not fail here.
            ("or" | "orValue", _) | (_, None) => {
                let opened = wrap("@last", [wrap("@open", [integer(0)]), node(Expr::Call(call))]);
                return Some(wrap("@close", [opened]));
            }
            (_, Some(last)) => wrap_in_place("@open", last),
        }
        call.args.extend(pattern);
        Some(wrap("@close", [node(Expr::Call(call))]))
    }

    /// Puts our functions in place of the interpreter's, and gives the last operand if that is a
    /// pattern, which is compiled now.
    fn rename(&mut self, call: &mut CallExpr) -> Option<Option<IdedExpr>> {
        if let Some(Expr::Ident(space)) = call.target.as_ref().map(|target| &target.expr)
            && matches!(&**space, "sets" | "optional")
        {
            call.func_name = format!("{space}.{}", call.func_name);
            call.target = None;
        }
        let mut pattern = None;
        call.func_name = match &*call.func_name {
            EQUALS => "@equal".into(),
            NOT_EQUALS => "@differ".into(),
            IN => "@within".into(),
            "string" => "@string".into(),
            "matches" => {
                let Expr::Literal(LiteralValue::String(source)) = call.args.pop()?.expr else {
                    return None;
                };
                let variable = format!("@{}", self.patterns.len());
                self.patterns.push((variable.clone(), Arc::new(Pattern::new(&source)?)));
                pattern = Some(node(Expr::Ident(variable)));
                call.args.extend(call.target.take().map(|target| *target));
                "@matches".into()
            }
            name => name.into(),
        };
        Some(pattern)
    }
}
