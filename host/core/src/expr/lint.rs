//! The mistakes in a match condition that can be found without Kubernetes' type checker.

use cel::{
    IdedExpr,
    common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, SelectExpr, operators::INDEX},
};

use super::env;
use crate::validate::nearest;

const VARIABLES: &str = "object oldObject request authorizer namespaceObject";

/// Types, and the first parts of qualified types' names.
const TYPES: &str =
    "bool bytes double int list map null_type optional_type string type uint google kubernetes net";

/// All that Kubernetes declares, up to 1.37. wadmit itself evaluates only some of them.
const FUNCTIONS: &str = "\
    bool bytes contains double duration dyn endsWith int matches size startsWith string timestamp \
    type uint getDate getDayOfMonth getDayOfWeek getDayOfYear getFullYear getHours getMilliseconds \
    getMinutes getMonth getSeconds \
    optional.none optional.of optional.ofNonZeroValue optional.unwrap first hasValue last or \
    orValue unwrapOpt value \
    charAt format indexOf join lastIndexOf lowerAscii replace split strings.quote substring trim \
    upperAscii find findAll \
    distinct flatten includes isSorted lists.range max min reverse slice sort sum \
    sets.contains sets.equivalent sets.intersects \
    url isURL getEscapedPath getHost getHostname getPort getQuery getScheme \
    quantity isQuantity add asApproximateFloat asInteger compareTo isGreaterThan isInteger \
    isLessThan sign sub semver isSemver major minor patch \
    ip isIP ip.isCanonical family isGlobalUnicast isLinkLocalMulticast isLinkLocalUnicast \
    isLoopback isUnspecified cidr isCIDR containsCIDR containsIP masked prefixLength \
    format.byte format.date format.datetime format.dns1035Label format.dns1035LabelPrefix \
    format.dns1123Label format.dns1123LabelPrefix format.dns1123Subdomain \
    format.dns1123SubdomainPrefix format.labelValue format.named format.qualifiedName format.uri \
    format.uuid validate \
    allowed check error errored fieldSelector group labelSelector name namespace path reason \
    resource serviceAccount subresource";

/// The macros that bind two variables, which the parser here leaves as calls.
const LOOPS: &str = "all exists exists_one existsOne transformList transformMap transformMapEntry";

/// `request` has a type, unlike the objects.
const FIELDS: [(&str, &str); 6] = [
    (
        "request",
        "dryRun kind name namespace __namespace__ operation options requestKind requestResource \
         requestSubResource resource subResource userInfo",
    ),
    ("request.userInfo", "extra groups uid username"),
    ("request.kind", "group kind version"),
    ("request.requestKind", "group kind version"),
    ("request.resource", "group resource version"),
    ("request.requestResource", "group resource version"),
];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Mistake {
    #[error("does not parse, at line {line} and column {column} of the expression: {message}")]
    Syntax { line: isize, column: isize, message: String },
    #[error("has the unknown {what} `{name}`{}", .meant.map(|it| format!("; did you mean `{it}`?")).unwrap_or_default())]
    Unknown { what: &'static str, name: String, meant: Option<&'static str> },
    #[error("must be of type bool; if it reads a field that is, add `== true`")]
    NotBoolean,
}

/// The first reason found for which the API server would refuse this match condition.
pub fn mistake_in_condition(source: &str) -> Option<Mistake> {
    let find = || match env::compile(source)? {
        Ok(program) => {
            let root = program.expression();
            let untyped = || is_not_boolean(root).then_some(Mistake::NotBoolean);
            visit(root, &[]).err().or_else(untyped)
        }
        Err(errors) => errors.errors.into_iter().next().map(|error| {
            let (line, column) = error.pos;
            Mistake::Syntax { line, column, message: error.msg }
        }),
    };
    env::isolated(find)?
}

/// Kubernetes does not take a value whose type is known only when it is read.
fn is_not_boolean(it: &IdedExpr) -> bool {
    fn is_untyped(it: &IdedExpr) -> bool {
        match &it.expr {
            Expr::Ident(name) => name == "object" || name == "oldObject",
            Expr::Select(select) => !select.test && is_untyped(&select.operand),
            Expr::Call(call) => call.func_name == INDEX && is_untyped(&call.args[0]),
            _ => false,
        }
    }
    match &it.expr {
        Expr::Literal(literal) => !matches!(literal, LiteralValue::Boolean(_)),
        Expr::List(_) | Expr::Map(_) => true,
        _ => is_untyped(it),
    }
}

/// `bound` holds the variables of the enclosing loops.
fn visit<'a>(it: &'a IdedExpr, bound: &[&'a str]) -> Result<(), Mistake> {
    match &it.expr {
        Expr::Ident(name) if bound.contains(&&**name) || lists(TYPES, name) => Ok(()),
        Expr::Ident(name) => require("variable", name, VARIABLES),
        Expr::Select(SelectExpr { operand, field, .. }) => {
            let owner = dotted(operand).filter(|_| !bound.contains(&"request"));
            match FIELDS.iter().find(|(name, _)| Some(*name) == owner.as_deref()) {
                Some((_, fields)) => require("field", field, fields),
                None => visit(operand, bound),
            }
        }
        Expr::Call(call) => visit_call(call, bound),
        Expr::Comprehension(each) => {
            let inner = [bound, &[&each.iter_var, &each.accu_var]].concat();
            [&each.iter_range, &each.accu_init].iter().try_for_each(|it| visit(it, bound))?;
            [&each.loop_cond, &each.loop_step, &each.result]
                .iter()
                .try_for_each(|it| visit(it, &inner))
        }
        Expr::List(list) => list.elements.iter().try_for_each(|it| visit(it, bound)),
        Expr::Map(map) => map.entries.iter().try_for_each(|entry| match &entry.expr {
            EntryExpr::MapEntry(entry) => visit(&entry.key, bound).and(visit(&entry.value, bound)),
            EntryExpr::StructField(_) => Ok(()),
        }),
        Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => Ok(()),
    }
}

fn visit_call<'a>(call: &'a CallExpr, bound: &[&'a str]) -> Result<(), Mistake> {
    let (name, mut inner) = (&call.func_name, bound.to_vec());
    let library = call.target.as_deref().and_then(dotted).filter(|target| {
        let is_its = |function: &str| function.split_once('.').is_some_and(|(it, _)| it == target);
        !bound.contains(&&**target) && FUNCTIONS.split(' ').any(is_its)
    });
    if let Some(library) = library {
        require("function", &format!("{library}.{name}"), FUNCTIONS)?;
    } else {
        call.target.iter().try_for_each(|target| visit(target, bound))?;
        if lists(LOOPS, name) && call.args.len() > 2 {
            inner.extend(call.args[..2].iter().filter_map(|it| match &it.expr {
                Expr::Ident(name) => Some(&**name),
                _ => None,
            }));
        } else if name.starts_with(char::is_alphabetic) {
            // The others are operators, and what macros expand to.
            require("function", name, FUNCTIONS)?;
        }
    }
    call.args.iter().try_for_each(|it| visit(it, &inner))
}

/// `a.b.c`, if that is all that the expression is.
fn dotted(it: &IdedExpr) -> Option<String> {
    match &it.expr {
        Expr::Ident(name) => Some(name.clone()),
        Expr::Select(select) => Some(format!("{}.{}", dotted(&select.operand)?, select.field)),
        _ => None,
    }
}

fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|it| it == name)
}

fn require(what: &'static str, name: &str, known: &'static str) -> Result<(), Mistake> {
    if lists(known, name) {
        return Ok(());
    }
    Err(Mistake::Unknown { what, name: name.into(), meant: nearest(name, known.split(' ')) })
}
