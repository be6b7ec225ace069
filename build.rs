//! Compiles the data in `grammar/`, so that a run parses next to nothing at start-up.
//!
//! Each tool becomes a small JSON text, which is parsed only if a script calls the tool. Lists and
//! weights become constants: `[risk] guard = 0.15` in `weights/blame.toml` is
//! `grammar::weights::blame::risk::GUARD`. Causes and releases become tables of structs.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let files = read("causes")?;
    let rules = files.values().filter_map(|file| file["cause"].as_array());
    let rules = Vec::from_iter(rules.flatten());
    let kinds = cause_kinds(&rules);
    let code = [
        tools()?,
        constants("lists")?,
        constants("weights")?,
        fitted()?,
        kinds,
    ]
    .concat();
    let generated = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(generated.join("grammar.rs"), code)?;
    fs::write(generated.join("causes.rs"), causes(&rules))?;
    fs::write(generated.join("manifests.rs"), manifests()?)?;
    fs::write(generated.join("packages.rs"), packages()?)?;
    fs::write(generated.join("releases.rs"), releases()?)?;
    Ok(fs::write(
        generated.join("builder_errors.rs"),
        builder_errors()?,
    )?)
}

/// The fitted factors, and the sorted names of packages that their traits go by.
fn fitted() -> Result<String> {
    let (file, packages) = (read_file("fitted")?, read("packages")?);
    let entries = |table| Value::as_object(table).into_iter().flatten();
    let factors = entries(&file).flat_map(|(table, rows)| {
        entries(rows)
            .map(move |(key, value)| (format!("{table}.{key}"), value.as_f64().unwrap_or(1.0)))
    });
    let factors = Vec::from_iter(BTreeMap::from_iter(factors));
    let rows = entries(&packages["provides"]).flat_map(|(_, table)| entries(table));
    let provided = rows
        .flat_map(|(_, row)| pairs(row))
        .flat_map(|(_, names)| names.split(' '));
    let retired = entries(&packages["renamed"]).flat_map(|(_, table)| entries(table));
    let provided = Vec::from_iter(BTreeSet::from_iter(provided));
    let retired = Vec::from_iter(BTreeSet::from_iter(retired.map(|(name, _)| name)));
    Ok(format!(
        "pub static FITTED: &[(&str, f64)] = &{factors:?};
        pub static PROVIDED_PACKAGES: &[&str] = &{provided:?};
        pub static RETIRED_PACKAGES: &[&str] = &{retired:?};"
    ))
}

fn cause_kinds(rules: &[&Value]) -> String {
    let kinds = BTreeSet::from_iter(rules.iter().filter_map(|rule| rule["kind"].as_str()));
    let kinds = Vec::from_iter(kinds);
    format!("pub static CAUSE_KINDS: &[&str] = &{kinds:?};")
}

/// Each key is written as a field, so that a misspelt key, kind or rank does not compile.
fn causes(rules: &[&Value]) -> String {
    let field = |(key, value): (&String, &Value)| {
        let value = match key.as_str() {
            "lines" | "example" => return None,
            "kind" => variant("CauseKind", value),
            "rank" => variant("Rank", value),
            "when" => format!("Some({})", variant("Fact", value)),
            "remedy" => format!("Some({})", variant("Remedy", value)),
            "failure" => format!("Some({})", variant("FailureKind", value)),
            "exit" => format!("Some({value}_i64 as i32)"),
            "values" => format!("&{:?}", pairs(value)),
            "after" => {
                let kinds = value.as_array().into_iter().flatten();
                let kinds = kinds.map(|kind| variant("CauseKind", kind) + ",");
                format!("&[{}]", String::from_iter(kinds))
            }
            _ if value.is_array() => format!("&{value}"),
            _ => value.to_string(),
        };
        Some(format!("{key}: {value},"))
    };
    let rules = rules.iter().map(|rule| {
        let fields = String::from_iter(rule.as_object().into_iter().flatten().filter_map(field));
        format!("(&{}, Rule {{ {fields} ..DEFAULT }}),\n", rule["lines"])
    });
    format!("&[{}]", String::from_iter(rules))
}

/// The keys and texts of a table, in order.
fn pairs(table: &Value) -> Vec<(&String, &str)> {
    let entries = table.as_object().into_iter().flatten();
    entries
        .filter_map(|(key, value)| Some((key, value.as_str()?)))
        .collect()
}

/// `Fact::NotRoot` for `not_root`.
fn variant(of: &str, name: &Value) -> String {
    let words = name.as_str().unwrap_or_default().split('_');
    let words = words.filter_map(|word| word.split_at_checked(1));
    let words = words.map(|(first, rest)| first.to_uppercase() + rest);
    format!("{of}::{}", String::from_iter(words))
}

fn releases() -> Result<String> {
    let file = read_file("releases")?;
    let releases = file["releases"].as_array().into_iter().flatten().map(|it| {
        let [name, codename, images, gone] =
            ["name", "codename", "images", "gone"].map(|key| &it[key]);
        let archive = it["archive"].as_str().and_then(|it| file["archives"][it].as_str());
        format!(
            "Release {{ name: {name}, codename: {codename}, images: &{images}, is_gone: {gone}, archive: {archive:?} }},"
        )
    });
    Ok(format!("&[{}]", String::from_iter(releases)))
}

/// Each kind is written as a variant's name, so that a misspelt one does not compile.
fn builder_errors() -> Result<String> {
    let file = read_file("builder_errors")?;
    let rules = file["rule"].as_array().into_iter().flatten().map(|rule| {
        let kind = rule["kind"].as_str().unwrap_or_default();
        format!("(&{}, {kind}),", rule["phrases"])
    });
    Ok(format!("&[{}]", String::from_iter(rules)))
}

/// Sorted by table and key, with a column for each family of distributions.
fn packages() -> Result<String> {
    const FAMILIES: [&str; 3] = ["apt", "apk", "rpm"];
    let files = read("packages")?;
    let mut provided = Vec::new();
    for (table, rows) in files["provides"].as_object().into_iter().flatten() {
        for (key, row) in rows.as_object().into_iter().flatten() {
            provided.push((
                table,
                key,
                FAMILIES.map(|it| row[it].as_str().unwrap_or_default()),
            ));
        }
    }
    provided.sort_unstable();
    let renamed = FAMILIES
        .map(|it| format!("&{:?}", pairs(&files["renamed"][it])))
        .join(",");
    let runtimes = files["runtimes"]["runtime"].as_array().into_iter().flatten().map(|it| {
        let [subject, images, versions] = ["subject", "images", "versions"].map(|key| &it[key]);
        let release_first = it["release_first"] == true;
        let (oldest, added) = (it["oldest_supported"].as_str(), pairs(&it["added"]));
        format!("Runtime {{ subject: {subject}, images: &{images}, versions: &{versions}, oldest_supported: {oldest:?}, release_first: {release_first}, added: &{added:?} }},")
    });
    let runtimes = String::from_iter(runtimes);
    Ok(format!(
        "static PROVIDED: &[(&str, &str, [&str; 3])] = &{provided:?};
        static RENAMED: [&[(&str, &str)]; 3] = [{renamed}];
        pub static RUNTIMES: &[Runtime] = &[{runtimes}];"
    ))
}

fn manifests() -> Result<String> {
    let file = read_file("manifests")?;
    let formats = file["format"].as_array().into_iter().flatten().map(|it| {
        let list = |key| it.get(key).map_or("[]".to_owned(), Value::to_string);
        let [names, tables, lines] = ["names", "tables", "lines"].map(list);
        let (is_lock, syntax) = (it["lock"] == true, variant("Syntax", &it["syntax"]));
        format!("Format {{ names: &{names}, is_lock: {is_lock}, syntax: {syntax}, tables: &{tables}, lines: &{lines} }},")
    });
    Ok(format!("&[{}]", String::from_iter(formats)))
}

fn read_file(name: &str) -> Result<Value> {
    let path = format!("grammar/{name}.toml");
    println!("cargo::rerun-if-changed={path}");
    let file = toml::from_str(&fs::read_to_string(&path)?);
    Ok(file.map_err(|error| format!("{path}: {error}"))?)
}

/// The TOML files of a folder in `grammar/`, by name.
fn read(folder: &str) -> Result<BTreeMap<String, Value>> {
    println!("cargo::rerun-if-changed=grammar/{folder}");
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(Path::new("grammar").join(folder))? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if let Some(stem) = name.strip_suffix(".toml") {
            let file = toml::from_str(&fs::read_to_string(&path)?)
                .map_err(|error| format!("{}: {error}", path.display()))?;
            files.insert(stem.to_owned(), file);
        }
    }
    Ok(files)
}

fn tools() -> Result<String> {
    let (mut tools, mut programs, mut wrappers) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    let (files, mut read_files) = (read("tools")?, BTreeSet::new());
    for (file_name, file) in &files {
        for tool in file["tool"].as_array().into_iter().flatten() {
            let id = tool["id"]
                .as_str()
                .ok_or_else(|| format!("a tool in {file_name}.toml has no id"))?;
            let names = tool["programs"].as_array().into_iter().flatten();
            for program in names.filter_map(Value::as_str) {
                if programs.insert(program, id).is_some() {
                    return Err(format!("two tools list the program {program}").into());
                }
                wrappers.extend(tool.get("wraps").map(|_| program));
            }
            read_files.extend(
                tool["reads"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(Value::as_str),
            );
            if tools.insert(id, tool.to_string()).is_some() {
                return Err(format!("two tools have the id {id}").into());
            }
        }
    }
    let (tools, programs) = (Vec::from_iter(tools), Vec::from_iter(programs));
    let read_files = Vec::from_iter(read_files);
    Ok(format!(
        "pub static TOOLS: &[(&str, &str)] = &{tools:?};
        pub static PROGRAMS: &[(&str, &str)] = &{programs:?};
        pub static WRAPPERS: &[&str] = &{wrappers:?};
        pub static READ_BY_TOOLS: &[&str] = &{read_files:?};"
    ))
}

fn constants(folder: &str) -> Result<String> {
    item(folder, &Value::Object(read(folder)?.into_iter().collect()))
}

fn item(name: &str, value: &Value) -> Result<String> {
    let constant = name.to_ascii_uppercase();
    Ok(match value {
        Value::Object(table) => {
            let items = table.iter().map(|(name, value)| item(name, value));
            format!(
                "pub mod {name} {{ {} }}",
                items.collect::<Result<String>>()?
            )
        }
        Value::Number(number) => format!("pub const {constant}: f64 = {number}_f64;\n"),
        _ => {
            let words: Vec<String> = serde_json::from_value(value.clone())
                .map_err(|_| format!("{name} is neither a number nor a list of words"))?;
            format!("pub const {constant}: &[&str] = &{words:?};\n")
        }
    })
}
