//! Rego cannot ask for an object, so it is given all that its plugin is granted.

use serde_json::json;
use wadmit_core::{
    failure::{Cause, Failure},
    json::{Document, Node, write_string},
};

use crate::{input::Input, state::CallState};

/// The answer, its index, the sorted list and the text that is made of them.
const COPIES: usize = 6;

/// Each resource, with the answer to a list of it.
type Objects = [(String, Document)];

/// A policy would take a missing list for an empty one, so that is a failure.
pub(super) async fn list(
    state: &mut CallState,
    input: &Input,
) -> wasmtime::Result<Vec<(String, Document)>> {
    let mut all = Vec::new();
    for resource in input.lookups.resources() {
        let query = json!({"resource": resource, "selector": ""}).to_string();
        let answer = state.lookup(query.as_bytes()).await;
        state.limiter.hold(COPIES * answer.len()).await?;
        let answer = Document::parse(answer)?;
        if let Some(error) = answer.root().text("error") {
            let message = answer.root().text("message").unwrap_or_default();
            let detail = format!("cannot list {resource} for its data: {error}: {message}");
            return Err(wasmtime::Error::new(Failure::new(Cause::Error, detail)));
        }
        all.push((resource, answer));
    }
    Ok(all)
}

fn each(objects: &Objects) -> impl Iterator<Item = (&str, Node<'_>)> {
    objects.iter().flat_map(|(resource, answer)| {
        let found = answer.root().get("found").into_iter().flat_map(Node::items);
        found.map(move |object| (&**resource, object))
    })
}

fn text(object: Node<'_>, pointer: &str) -> Option<String> {
    Some(object.pointer(pointer)?.as_str()?.into_owned()).filter(|text| !text.is_empty())
}

pub(super) fn namespace<'a>(objects: &'a Objects, name: &str) -> Option<Node<'a>> {
    let namespaces = each(objects).filter(|(resource, _)| *resource == "namespaces");
    namespaces.map(|it| it.1).find(|it| text(*it, "/metadata/name").as_deref() == Some(name))
}

/// `inventory.cluster[apiVersion][kind][name]`, or the same under `inventory.namespace[namespace]`.
pub(super) fn for_gatekeeper(objects: &Objects) -> String {
    let placed = each(objects).map(|(_, object)| {
        let namespace = text(object, "/metadata/namespace");
        let scope = if namespace.is_some() { "namespace" } else { "cluster" };
        let rest = ["/apiVersion", "/kind", "/metadata/name"].map(|pointer| text(object, pointer));
        let keys =
            [Some("inventory".into()), Some(scope.into()), namespace].into_iter().chain(rest);
        (keys.flatten().collect(), object)
    });
    nested(placed.collect())
}

/// The settings, with `kubernetes[plural][namespace][name]`.
pub(super) fn for_opa(objects: &Objects, settings: &str) -> String {
    if objects.is_empty() {
        return settings.into();
    }
    let placed = each(objects).map(|(resource, object)| {
        let plural = resource.split('.').next().map(String::from);
        let keys = [plural, text(object, "/metadata/namespace"), text(object, "/metadata/name")];
        (keys.into_iter().flatten().collect(), object)
    });
    let own = settings.strip_suffix('}').unwrap_or("{");
    let comma = if own == "{" { "" } else { "," };
    format!(r#"{own}{comma}"kubernetes":{}}}"#, nested(placed.collect()))
}

/// The map that has each value at its keys.
fn nested(mut placed: Vec<(Vec<String>, Node<'_>)>) -> String {
    placed.sort_by(|a, b| a.0.cmp(&b.0));
    let (mut out, mut open) = (String::from("{"), &[][..]);
    for (keys, value) in &placed {
        let Some((_, maps)) = keys.split_last() else { continue };
        let shared = maps.iter().zip(open).take_while(|(a, b)| a == b).count();
        out += &"}".repeat(open.len() - shared);
        let mut before = if out.len() == 1 { "" } else { "," };
        for key in &keys[shared..] {
            out.push_str(std::mem::replace(&mut before, "{"));
            write_string(&mut out, key);
            out.push(':');
        }
        out.push_str(value.raw());
        open = maps;
    }
    out + &"}".repeat(open.len() + 1)
}
