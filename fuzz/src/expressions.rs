//! CEL, and Go's regular expressions.

use wadmit_core::expr::{self, Budget, GroupExpression, Rule, env};

/// A metered rule and a group's expression come out as they do in the plain interpreter.
pub fn cel(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let plain = |text: &str| {
        env::isolated(|| match env::parse(text)?.execute(&env::context()) {
            Ok(cel::Value::Bool(value)) => Some(value),
            _ => None,
        })?
    };
    expr::mistake_in_condition(&text);
    if let Some(ours) = Rule::compile(&text).and_then(|it| it.holds_with(&|_| None, &Budget::new()))
    {
        assert!(plain(&text).is_none_or(|theirs| theirs == ours));
    }
    if let Ok(group) = GroupExpression::parse(&text, &["t", "f"]) {
        let ours = group.evaluate(&|member| Ok(member == "t")).unwrap();
        let theirs = plain(&text.replace("t()", "true").replace("f()", "false"));
        assert!(theirs.is_none_or(|theirs| theirs == ours));
    }
}

/// A pattern and a text, on two lines. The host and the SDK agree, though they translate for different
/// engines. In a group, the SDK's pattern takes none of its shortcuts.
pub fn pattern(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (source, subject) = text.split_once('\n').unwrap_or((&text, "docker.io/a"));
    let sdk = |source: &str| Some(source.parse::<wadmit_sdk::Pattern>().ok()?.is_match(subject));
    let plain = sdk(source);
    if let Some((plain, grouped)) = plain.zip(sdk(&format!("(?:{source})"))) {
        assert_eq!(plain, grouped);
    }
    let Some(host) = expr::Pattern::new(source) else { return };
    let Some(is_match) = host.is_match(subject, &Budget::new()) else { return };
    if let Some(found) = host.find_all(subject, usize::MAX) {
        assert_eq!(found.is_empty(), !is_match);
        assert!(found.into_iter().all(|range| subject.get(range).is_some()));
    }
    // The SDK folds the case of ASCII only.
    assert!(!text.is_ascii() || plain.is_none_or(|plain| plain == is_match));
}
