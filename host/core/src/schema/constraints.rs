//! What a schema asks of a value beyond its type.

use std::{collections::HashMap, ops::RangeInclusive, sync::Arc};

use crate::{
    expr::{Pattern, Rule},
    json::{Document, Node},
};

/// Of one kind's patterns and rules. Any past this are left out, and so pass.
const COMPILED_BYTES: usize = 4 << 20;

/// How much of a pattern, a rule or an enum a violation quotes.
const QUOTED_CHARS: usize = 200;

#[derive(Debug, Default)]
pub(crate) struct Constraints {
    pub required: Box<[Box<str>]>,
    /// The `enum`, and how to quote it.
    pub choices: Option<(Document, String)>,
    pub pattern: Option<(Arc<Pattern>, String)>,
    /// Without dashes, as the API server looks it up.
    pub format: Box<str>,
    pub minimum: Option<Bound>,
    pub maximum: Option<Bound>,
    pub multiple_of: Option<f64>,
    pub characters: Option<RangeInclusive<usize>>,
    pub items: Option<RangeInclusive<usize>>,
    pub properties: Option<RangeInclusive<usize>>,
    pub list_type: ListType,
    /// The indices of other types. They say nothing of defaults.
    pub all_of: Box<[u32]>,
    pub any_of: Box<[u32]>,
    pub one_of: Box<[u32]>,
    pub not: Option<u32>,
    pub validations: Box<[Validation]>,
    /// It has a pattern that could not be compiled.
    pub is_partial: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Bound {
    pub limit: f64,
    pub is_exclusive: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ListType {
    #[default]
    Atomic,
    Set,
    Map,
}

#[derive(Debug)]
pub(crate) struct Validation {
    pub rule: Arc<Rule>,
    pub is_old_optional: bool,
    /// What a violation says. A `messageExpression` could show the object's values, so it is unused.
    pub text: String,
}

/// Generated CRDs repeat their patterns and rules many times, and each is compiled once.
#[derive(Default)]
pub(super) struct Programs {
    patterns: HashMap<String, Option<Arc<Pattern>>>,
    rules: HashMap<String, Option<Arc<Rule>>>,
    pub bytes: usize,
}

impl Programs {
    fn pattern(&mut self, source: &str) -> Option<Arc<Pattern>> {
        let compile = || {
            let pattern = (self.bytes < COMPILED_BYTES).then(|| Pattern::new(source))??;
            self.bytes += pattern.bytes();
            Some(Arc::new(pattern))
        };
        self.patterns.entry(source.into()).or_insert_with(compile).clone()
    }

    fn validation(&mut self, node: Node<'_>) -> Option<Validation> {
        let source = node.text("rule")?;
        let compile = || {
            let rule = (self.bytes < COMPILED_BYTES).then(|| Rule::compile(&source))??;
            self.bytes += rule.bytes();
            Some(Arc::new(rule))
        };
        let rule = self.rules.entry(source.to_string()).or_insert_with(compile).clone()?;
        let message = node.text("message").map(|message| format!(" ({})", quote(&message)));
        let text = format!("the schema requires {}{}", quote(&source), message.unwrap_or_default());
        Some(Validation { rule, is_old_optional: is_set(node, "optionalOldSelf"), text })
    }
}

impl Constraints {
    /// What is published for a built-in kind, which its own code validates.
    pub(super) fn built_in(node: Node<'_>) -> Self {
        let required = list(node, "required").filter_map(Node::as_str).map(Into::into).collect();
        let choices = node.get("enum").filter(|it| it.items().next().is_some()).and_then(|it| {
            let spelled = it.items().map(|choice| choice.as_str().unwrap_or(choice.raw().into()));
            Some((Document::parse(it.raw()).ok()?, quote(&Vec::from_iter(spelled).join(", "))))
        });
        Self { required, choices, ..Self::default() }
    }

    pub(super) fn custom<'a>(
        node: Node<'a>,
        programs: &mut Programs,
        mut index: impl FnMut(Node<'a>) -> u32,
    ) -> Self {
        let number = |key| node.get(key)?.raw().parse::<f64>().ok();
        let bound =
            |key, flag| Some(Bound { limit: number(key)?, is_exclusive: is_set(node, flag) });
        let count = |least, most| match (number(least), number(most)) {
            (None, None) => None,
            (least, most) => {
                Some(least.unwrap_or(0.0) as usize..=most.unwrap_or(f64::MAX) as usize)
            }
        };
        let source = node.text("pattern");
        let pattern = source.as_ref().and_then(|it| Some((programs.pattern(it)?, quote(it))));
        let rules = list(node, "x-kubernetes-validations");
        Self {
            is_partial: source.is_some() && pattern.is_none(),
            pattern,
            format: node.text("format").unwrap_or_default().replace('-', "").into(),
            minimum: bound("minimum", "exclusiveMinimum"),
            maximum: bound("maximum", "exclusiveMaximum"),
            multiple_of: number("multipleOf"),
            characters: count("minLength", "maxLength"),
            items: count("minItems", "maxItems"),
            properties: count("minProperties", "maxProperties"),
            list_type: match node.text("x-kubernetes-list-type").as_deref() {
                Some("set") => ListType::Set,
                Some("map") => ListType::Map,
                _ => ListType::Atomic,
            },
            all_of: list(node, "allOf").map(&mut index).collect(),
            any_of: list(node, "anyOf").map(&mut index).collect(),
            one_of: list(node, "oneOf").map(&mut index).collect(),
            not: node.get("not").and_then(Node::non_null).map(index),
            validations: rules.filter_map(|rule| programs.validation(rule)).collect(),
            ..Self::built_in(node)
        }
    }

    /// Whether it asks nothing, as for most fields.
    pub(super) fn is_empty(&self) -> bool {
        [&self.all_of, &self.any_of, &self.one_of].iter().all(|types| types.is_empty())
            && [&self.characters, &self.items, &self.properties].iter().all(|it| it.is_none())
            && self.minimum.or(self.maximum).is_none()
            && (self.multiple_of, self.not, self.list_type) == (None, None, ListType::Atomic)
            && self.required.is_empty()
            && self.choices.is_none()
            && self.pattern.is_none()
            && self.format.is_empty()
            && self.validations.is_empty()
            && !self.is_partial
    }

    /// Without its patterns and rules, which are shared.
    pub(super) fn bytes(&self) -> usize {
        let required = self.required.iter().map(|name| size_of_val(name) + name.len());
        let rules = self.validations.iter().map(|rule| size_of_val(rule) + rule.text.len());
        let choices = self.choices.iter().map(|(list, quoted)| document_bytes(list) + quoted.len());
        let pattern = self.pattern.iter().map(|(_, quoted)| quoted.len());
        size_of::<Self>() + required.chain(rules).chain(choices).chain(pattern).sum::<usize>()
    }
}

pub(super) fn document_bytes(document: &Document) -> usize {
    size_of::<Document>() + document.root().raw().len() + document.index_bytes()
}

pub(super) fn is_set(node: Node<'_>, flag: &str) -> bool {
    node.get(flag).and_then(Node::as_bool) == Some(true)
}

pub(super) fn list<'a>(node: Node<'a>, key: &str) -> impl Iterator<Item = Node<'a>> + use<'a> {
    node.get(key).into_iter().flat_map(Node::items)
}

/// On one line, and short.
fn quote(text: &str) -> String {
    let words = text.split(|char: char| char.is_whitespace() || char.is_control());
    let line = Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ");
    match line.char_indices().nth(QUOTED_CHARS) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line,
    }
}
