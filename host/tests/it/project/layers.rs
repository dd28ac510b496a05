//! Dependencies run one way, as `docs/architecture.md` draws them.

use std::collections::BTreeSet;

use super::files;
use crate::support::repo;

/// A module may use those in later layers, and no others.
const LAYERS: [&[&str]; 7] = [
    &["cli"],
    &["server", "offline", "project", "import"],
    &["cluster"],
    &["webhook"],
    &["sandbox", "guard", "lookup"],
    &["config", "review", "schema", "condition"],
    &["shape", "selector"],
];

/// The same for the leaves, each of which is a layer of its own.
const LEAVES: [&str; 6] = ["yaml", "json", "names", "files", "crypto", "limits"];

/// Text that only these modules may hold.
const CONFINED: [(&str, &[&str]); 4] = [
    ("wasmtime", &["sandbox"]),
    ("axum::", &["server"]),
    (" Api<", &["lookup", "cluster"]),
    (" Api::", &["lookup", "cluster"]),
];

const IMPURE: [&str; 6] = ["async ", "tokio", "std::fs", "std::io", "std::net", "tracing::"];

fn layer(module: &str) -> usize {
    let leaf = LEAVES.iter().position(|leaf| *leaf == module).map(|index| LAYERS.len() + index);
    let inner = LAYERS.iter().position(|layer| layer.contains(&module));
    inner.or(leaf).unwrap_or_else(|| panic!("`{module}` has no place in the architecture"))
}

/// The modules that follow `crate::`, alone or as the heads of a braced list.
fn used(code: &str) -> BTreeSet<&str> {
    fn word(text: &str) -> &str {
        text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
    }
    let mut modules = BTreeSet::new();
    for rest in code.split("crate::").skip(1) {
        modules.insert(word(rest));
        let mut depth = 0;
        for (at, c) in rest.char_indices() {
            depth += i32::from(c == '{') - i32::from(c == '}');
            match (depth, c) {
                (0, _) => break,
                (1, '{' | ',') => drop(modules.insert(word(&rest[at + 1..]))),
                _ => {}
            }
        }
    }
    modules.remove("");
    modules
}

/// Each source file's module, path and code. Comments and unit tests may mention anything.
fn sources() -> Vec<(String, String, String)> {
    let described = files("host/src", "rs").into_iter().map(|(path, text)| {
        let path =
            path.strip_prefix(repo("host/src")).unwrap().with_extension("").display().to_string();
        let lines = text.lines().take_while(|line| *line != "mod tests {");
        let code: Vec<_> = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
        (path.split('/').next().unwrap().to_owned(), path, code.join("\n"))
    });
    described
        .filter(|(module, path, _)| {
            !["lib", "main"].contains(&&**module) && !path.contains("tests")
        })
        .collect()
}

#[test]
fn imports_are_found_however_they_are_written() {
    let code = "use crate::{a::{B, c}, d,\n e::F,\n}; fn f(x: crate::g::H, y: i::J) {}";
    assert_eq!(Vec::from_iter(used(code)), ["a", "d", "e", "g"]);
}

#[test]
fn modules_use_only_the_layers_below_them() {
    for (module, path, code) in sources() {
        for other in used(&code) {
            assert!(other == module || layer(other) > layer(&module), "{path} uses {other}");
        }
    }
}

#[test]
fn each_outside_world_has_one_door_and_the_guard_has_none() {
    let sources = sources();
    for (text, owners) in CONFINED {
        let users: Vec<_> = sources.iter().filter(|(_, _, code)| code.contains(text)).collect();
        assert!(!users.is_empty(), "nothing uses {text}");
        for (module, path, _) in users {
            assert!(owners.contains(&&**module), "{path} uses {text}");
        }
    }
    for (_, path, code) in sources.iter().filter(|(module, _, _)| module == "guard") {
        assert_eq!(IMPURE.iter().find(|text| code.contains(**text)), None, "in {path}");
    }
}
