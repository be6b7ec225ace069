//! Adds the script files that a step calls to its script.

use super::graph;
use crate::image::ScriptFinder;
use crate::script::{Extent, Lookups, Script};

/// A file can call others, or set the variable that names them, so each round can reach further.
const MAX_ROUNDS: usize = 16;

/// `None` when the step calls no file that can be found.
pub fn with_files(step: &Script, finder: &ScriptFinder) -> Option<Script> {
    let mut script = (step.extent == Extent::Whole).then(|| finder.start(step))?;
    let mut affordable = None;
    for _ in 0..MAX_ROUNDS {
        let graph = graph::build(&script);
        if graph.is_flat {
            break;
        }
        let callers = graph.entries.iter().map(|&(id, source)| (source, id));
        script.lookups.get_or_insert_default().callers = callers.collect();
        affordable = (!graph.entries.is_empty()).then(|| script.clone());
        let mut lookups = script.lookups.take().unwrap_or_default();
        let has_grown = look_up(&graph, &mut script, &mut lookups, finder);
        script.lookups = Some(lookups);
        if !has_grown {
            break;
        }
    }
    affordable
}

/// A name alone is tried last, since a file that is still to be read may tell the whole path.
fn look_up(
    graph: &graph::Graph,
    script: &mut Script,
    lookups: &mut Lookups,
    finder: &ScriptFinder,
) -> bool {
    let mut has_grown = false;
    for pattern in &graph.globs {
        lookups.globs.entry(pattern.clone()).or_insert_with(|| {
            has_grown = true;
            finder.files_matching(pattern)
        });
    }
    for find in [ScriptFinder::placed, ScriptFinder::assumed] {
        for (at, reached) in graph.reached.iter().enumerate() {
            if !lookups.calls.contains_key(&reached.call)
                && let Some(entry) = find(finder, script, &graph.reached[..=at])
            {
                lookups.calls.insert(reached.call.clone(), entry);
                has_grown = true;
            }
        }
        if has_grown {
            break;
        }
    }
    has_grown
}
