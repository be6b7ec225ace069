//! Cuts `grammar/tools` into one small JSON text per tool, so that a run parses only the tools that
//! its script calls.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;
use std::{env, fs};

use serde_json::Value;

const TOOLS: &str = "grammar/tools";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={TOOLS}");
    let (mut tools, mut programs) = (BTreeMap::new(), BTreeMap::new());
    for entry in fs::read_dir(TOOLS)? {
        let path = entry?.path();
        if path.extension().is_none_or(|extension| extension != "toml") {
            continue;
        }
        let file: Value = toml::from_str(&fs::read_to_string(&path)?)
            .map_err(|error| format!("{}: {error}", path.display()))?;
        for tool in file["tool"].as_array().into_iter().flatten() {
            let id = tool["id"]
                .as_str()
                .ok_or_else(|| format!("{}: a tool has no id", path.display()))?;
            for program in tool["programs"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
            {
                if programs.insert(program.to_owned(), id.to_owned()).is_some() {
                    return Err(format!("two tools list the program {program}").into());
                }
            }
            if tools.insert(id.to_owned(), tool.to_string()).is_some() {
                return Err(format!("two tools have the id {id}").into());
            }
        }
    }
    let (tools, programs) = (Vec::from_iter(tools), Vec::from_iter(programs));
    let code = format!(
        "static TOOLS: &[(&str, &str)] = &{tools:?};\nstatic PROGRAMS: &[(&str, &str)] = &{programs:?};\n"
    );
    Ok(fs::write(
        Path::new(&env::var("OUT_DIR")?).join("tools.rs"),
        code,
    )?)
}
