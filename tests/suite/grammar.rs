//! The data in `grammar/`, which a run parses only when it needs it.

use std::path::{Path, PathBuf};

use toml::{Table, Value};

use crate::common::{Sandbox, failed_step};

fn files(folder: &str) -> Vec<(PathBuf, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("grammar")
        .join(folder);
    let paths = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|end| end == "toml"));
    let files = Vec::from_iter(paths.map(|path| {
        let text = std::fs::read_to_string(&path).unwrap();
        (path, text)
    }));
    assert!(!files.is_empty());
    files
}

fn items<'a>(table: &'a Value, key: &str) -> &'a [Value] {
    table
        .get(key)
        .and_then(Value::as_array)
        .map_or(&[], Vec::as_slice)
}

#[test]
fn every_built_in_tool_file_is_a_valid_tool_file() {
    for (path, _) in files("tools") {
        let arguments = ["--tools", path.to_str().unwrap()];
        let report = Sandbox::new().json(&arguments, failed_step("/bin/sh -c false", "", 1));
        assert_eq!(report["failures"][0]["candidates"][0]["command"], "false");
    }
}

#[test]
fn built_in_tools_run_only_known_tools() {
    let parse = |(_, text): (_, String)| Value::Table(text.parse::<Table>().unwrap());
    let files = Vec::from_iter(files("tools").into_iter().map(parse));
    let tools = Vec::from_iter(files.iter().flat_map(|file| items(file, "tool")));
    for tool in &tools {
        let entries = items(tool, "when").iter().chain([*tool]);
        for child in entries.flat_map(|entry| items(entry, "runs")) {
            let is_known = tools.iter().any(|other| other["id"] == *child);
            assert!(is_known, "{:?} runs the unknown {child:?}", tool["id"]);
        }
    }
}

#[test]
fn every_weight_says_what_it_means() {
    for (path, text) in files("weights") {
        let lines = Vec::from_iter(text.lines());
        for (above, line) in lines.iter().zip(&lines[1..]) {
            let is_explained = above.starts_with('#') || line.contains('#');
            assert!(
                !line.contains(" = ") || is_explained,
                "{}: {line}",
                path.display()
            );
        }
    }
}

#[test]
fn patterns_have_wildcards_digits_and_escapes() {
    for (pattern, line, matches) in [
        ("Get:# *", "Get:12   http://example.org", true),
        ("Get:# *", "Get:x y", false),
        (
            r"make*: \*\*\* * Error #",
            "make[1]: *** [all] Error 1 Error 22",
            true,
        ),
        (r"a\*", "ab", false),
        ("* Error #", "a Error 2 later", false),
        ("a**b", "ab", true),
        ("a*a", "a", false),
    ] {
        let sandbox = Sandbox::new();
        let tool = "[[tool]]\nid = 'own'\nprograms = ['own']\n[[tool.hint]]\ntext = 'matched'";
        sandbox.write(".runblame.toml", format!("{tool}\noutput = ['{pattern}']"));
        let report = sandbox.json(&[], failed_step("/bin/sh -c own", line, 1));
        let is_hinted = report["failures"][0]["hints"][0] == "matched";
        assert_eq!(is_hinted, matches, "{pattern} on {line}");
    }
}
