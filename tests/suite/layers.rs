//! Holds the shape of the source: one order of layers, no cycles, and a core without side effects.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// `["blame", "graph"]`.
type Module = Vec<String>;

/// The layers that may touch the world.
const EDGE: [&str; 2] = ["sources", "cli"];
const SIDE_EFFECTS: [&str; 10] = [
    "tempfile",
    "std::fs",
    "std::env",
    "std::process",
    "std::net",
    "fs::",
    "Instant",
    "SystemTime",
    "::now(",
    "fastrand",
];

/// Every module's code, without its comments.
fn modules() -> BTreeMap<Module, String> {
    fn collect(folder: &Path, parent: &Module, found: &mut BTreeMap<Module, String>) {
        for entry in std::fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            let name = path.file_stem().unwrap().to_str().unwrap();
            let mut module = parent.clone();
            module.extend((!["mod", "lib"].contains(&name)).then(|| name.to_owned()));
            if path.is_dir() {
                collect(&path, &module, found);
            } else if module != ["main"] {
                let text = std::fs::read_to_string(&path).unwrap();
                let code = text.lines().filter(|line| !line.trim().starts_with("//"));
                found.insert(module, code.collect::<Vec<_>>().join("\n"));
            }
        }
    }
    let mut found = BTreeMap::new();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    collect(&source, &Vec::new(), &mut found);
    found
}

/// The paths in some code. `a::{b, c}` gives `a::b` and `a::c`.
fn paths(code: &str) -> Vec<Vec<&str>> {
    let in_path = |c: char| c.is_alphanumeric() || matches!(c, '_' | ':');
    let (mut paths, mut rest) = (Vec::new(), code);
    while let Some(start) = rest.find(in_path) {
        let length = rest[start..].find(|c| !in_path(c));
        let (path, after) = rest[start..].split_at(length.unwrap_or(rest.len() - start));
        let group = after.strip_prefix('{').filter(|_| path.ends_with("::"));
        let segments: Vec<&str> = path.split("::").filter(|part| !part.is_empty()).collect();
        match group.and_then(|group| group.split_once('}')) {
            Some((items, after)) => {
                let items = self::paths(items).into_iter();
                paths.extend(items.map(|item| [segments.clone(), item].concat()));
                rest = after;
            }
            None => {
                paths.extend(path.contains("::").then_some(segments.clone()));
                paths.extend((!path.contains("::") && !code.contains(';')).then_some(segments));
                rest = after;
            }
        }
    }
    paths
}

/// The modules that each module names.
fn imports() -> BTreeMap<Module, BTreeSet<Module>> {
    let modules = modules();
    let resolve = |from: &Module, path: Vec<&str>| {
        let mut target = from.clone();
        for segment in path {
            match segment {
                "crate" => target.clear(),
                "super" => drop(target.pop()),
                "self" => {}
                name => target.push(name.to_owned()),
            }
        }
        while !modules.contains_key(&target) {
            target.pop();
        }
        Some(target).filter(|target| target != from)
    };
    let named = modules.iter().map(|(module, code)| {
        let paths = paths(code).into_iter();
        let targets = paths.filter_map(|path| resolve(module, path));
        (module.clone(), targets.collect())
    });
    named.collect()
}

#[test]
fn each_layer_imports_only_earlier_ones() {
    let library = modules().remove(&Vec::new()).unwrap();
    let layers: Vec<&str> = library
        .lines()
        .filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod "))
        .filter_map(|line| line.strip_suffix(';'))
        .collect();
    let rank = |module: &Module| {
        let layer = module.first().map(String::as_str);
        let position = layers.iter().position(|&name| Some(name) == layer);
        position.unwrap_or(layers.len())
    };
    let mut upward = Vec::new();
    for (module, targets) in imports() {
        let later = targets.iter().filter(|target| rank(target) > rank(&module));
        upward.extend(later.map(|target| format!("{} -> {}", module.join("/"), target.join("/"))));
    }
    assert!(layers.len() > 10, "{layers:?}");
    assert!(upward.is_empty(), "\n{}", upward.join("\n"));
}

/// A type that siblings share belongs in a file of its own, not in the `mod.rs` that calls them.
#[test]
fn no_module_imports_itself_through_others() {
    let imports = imports();
    let cycle_through = |start: &Module| {
        let (mut seen, mut ways) = (BTreeSet::new(), vec![vec![start]]);
        while !ways.is_empty() {
            let way = ways.remove(0);
            for next in &imports[*way.last().unwrap()] {
                if next == start {
                    let names: Vec<String> = way.iter().map(|module| module.join("/")).collect();
                    return Some(names.join(" -> "));
                }
                ways.extend(seen.insert(next).then(|| [&way[..], &[next]].concat()));
            }
        }
        None
    };
    let cycles: Vec<String> = imports.keys().filter_map(cycle_through).collect();
    assert!(cycles.is_empty(), "\n{}", cycles.join("\n"));
}

#[test]
fn only_the_edge_touches_the_disk_the_clock_or_other_programs() {
    let mut found = Vec::new();
    for (module, code) in modules() {
        if module
            .first()
            .is_some_and(|layer| !EDGE.contains(&layer.as_str()))
        {
            let effects = SIDE_EFFECTS.iter().filter(|effect| code.contains(**effect));
            found.extend(effects.map(|effect| format!("{}: {effect}", module.join("/"))));
        }
    }
    // An archive must be seekable, and a pipe is not.
    assert_eq!(found, ["log/input/archive: tempfile"]);
}
