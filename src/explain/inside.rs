//! Words what was found inside a step's script files.

use super::diagnosis::Diagnosis;
use super::failure::{candidate, earlier_failure, rounded, shown_script};
use crate::blame::Level;
use crate::report::{Failure, Frame};
use crate::script::{Doubt, Provenance, Script};
use crate::secrets::Masker;
use crate::shell::SourceId;
use crate::shell::syntax::CommandId;

pub fn describe(diagnosis: &Diagnosis, masker: &Masker, failure: &mut Failure) -> Option<()> {
    let files = diagnosis.files.as_ref()?;
    if let Some(changed) = files.verdict.as_ref()?.descent.changed_file {
        let file = files.script.file(changed)?;
        let name = file.provenance.project_file().unwrap_or(&file.path);
        failure.notes.push(format!(
            "`{name}` does not fit the log, so it may have changed since this build"
        ));
    }
    let (script, deep) = diagnosis.inside()?;
    let innermost = script.source_of(deep.suspects[0].command);
    // `echo root:pw` is a secret only before `| chpasswd`, and the report holds just one whole file.
    let quoted = |command: CommandId| {
        let span = script.syntax[command].span;
        match span.source == innermost {
            true => script.slice(span).to_owned(),
            false => masker.mask(script.text_of(span.source))[span.range()].to_owned(),
        }
    };
    for level in &deep.levels()[1..] {
        let frame = frame(script, level, quoted(level.command))?;
        let name = &frame.file;
        failure.notes.extend(match script.file(script.source_of(level.command))?.doubt {
            Some(Doubt::Rewritten) => Some(format!("the build changes `{name}` before it runs, so its lines may differ from these")),
            Some(Doubt::Context) => Some(format!("`{name}` is assumed to be the script that ran; name the build's context with --context to be sure")),
            None => (frame.assumed).then(|| format!("`{name}` is assumed to be the script that ran, by its name")),
        });
        failure.inside.push(frame);
    }
    let last = failure.inside.last_mut()?;
    last.script = Some(shown_script(script, innermost, Some(deep)));
    for suspect in &deep.suspects {
        last.candidates
            .push(candidate(script, suspect, quoted(suspect.command)));
    }
    let swallowed = deep.execution.swallowed.iter();
    for swallowed in swallowed.filter(|it| script.source_of(it.command) != SourceId::STEP) {
        failure.earlier_failures.push(earlier_failure(
            script,
            swallowed,
            quoted(swallowed.command),
        ));
    }
    failure.candidates.first_mut()?.last_traced = None;
    Some(())
}

fn frame(script: &Script, level: &Level, command: String) -> Option<Frame> {
    let span = script.syntax[level.command].span;
    let position = script.position(span);
    Some(Frame {
        file: script.file_name(span.source)?.to_owned(),
        line: position.map_or(script.line(span), |(line, _)| line),
        column: position.map(|(_, column)| column),
        command,
        certainty: level.certainty,
        basis: level.basis,
        probability: rounded(level.probability),
        assumed: matches!(script.file(span.source)?.provenance, Provenance::Assumed(_)),
        script: None,
        candidates: Vec::new(),
    })
}
