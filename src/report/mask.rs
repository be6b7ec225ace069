//! Masks a whole report, in which a secret may stand apart from the text that marks it as one.

use std::borrow::Cow;

use super::strings::Strings;
use super::{Candidate, Change, ChangeKind, Failure, Report};
use crate::secrets::{Masker, is_secret_variable};

impl Masker {
    /// Learns from every string in the report, then masks every one.
    pub fn mask_report(&mut self, report: &mut Report) {
        for change in report.failures.iter().flat_map(|failure| &failure.changes) {
            self.learn_change(change);
        }
        report.each_string(&mut |text| self.learn(text));
        for failure in &mut report.failures {
            let instruction = failure.instruction.iter_mut();
            self.mask_lines(instruction.map(|line| &mut line.text).collect());
            self.mask_output(failure);
            // With a secret starred out, the edit would write stars into the file.
            let is_secret = |text: &str| matches!(self.mask(text), Cow::Owned(_));
            if failure
                .edits
                .iter()
                .any(|it| is_secret(&it.old) || is_secret(&it.new))
            {
                failure.edits.clear();
                failure
                    .notes
                    .push("the edit is left out, since its line holds a secret".to_owned());
            }
            self.mask_quotations(failure);
            for change in &mut failure.changes {
                self.mask_change(change);
            }
        }
        report.each_string(&mut |text| {
            if let Cow::Owned(masked) = self.mask(text) {
                *text = masked;
            }
        });
    }

    /// The cause and the advice repeat pieces of the output, without the words that mark a secret.
    fn mask_output(&mut self, failure: &mut Failure) {
        let plain = failure.output.join("\n");
        self.mask_lines(failure.output.iter_mut().collect());
        let masked = failure.output.join("\n");
        let words = plain
            .split_ascii_whitespace()
            .zip(masked.split_ascii_whitespace());
        let hidden = Vec::from_iter(words.flat_map(|(plain, masked)| starred_parts(plain, masked)));
        let mut mask = |text: &mut String| {
            for part in &hidden {
                *text = text.replace(part, &"*".repeat(part.len()));
            }
        };
        if let Some(cause) = &mut failure.cause {
            (cause.line.iter_mut()).for_each(|line| copy_mask(line, &plain, &masked));
            (cause.subject.iter_mut()).for_each(|subject| copy_mask(subject, &plain, &masked));
            cause.summary.each_string(&mut mask);
        }
        failure.hints.each_string(&mut mask);
    }

    /// Masks lines as one text, since a command may go on over several.
    fn mask_lines(&mut self, lines: Vec<&mut String>) {
        let joined = Vec::from_iter(lines.iter().map(|line| line.as_str())).join("\n");
        self.learn(&joined);
        let masked = self.mask(&joined);
        let mut start = 0;
        for line in lines {
            *line = masked[start..start + line.len()].to_owned();
            start += line.len() + 1;
        }
    }

    /// `echo root:pw` holds a secret only because the script pipes it to `chpasswd`.
    fn mask_quotations(&self, failure: &mut Failure) {
        let step = (&failure.script, &mut failure.candidates, None);
        let frames = failure.inside.iter_mut();
        let files = frames.map(|it| (&it.script, &mut it.candidates, Some(&mut it.command)));
        for (script, candidates, command) in files.chain([step]) {
            let Some(script) = script.as_ref().map(|script| &script.text) else {
                continue;
            };
            let Cow::Owned(masked) = self.mask(script) else {
                continue;
            };
            for candidate in candidates {
                self.mask_candidate(candidate, script, &masked);
            }
            let earlier = failure.earlier_failures.iter_mut();
            for command in earlier.map(|it| &mut it.command).chain(command) {
                copy_mask(command, script, &masked);
            }
        }
    }

    fn mask_candidate(&self, candidate: &mut Candidate, script: &str, masked: &str) {
        let span = candidate.offset..candidate.offset + candidate.command.len();
        if script.get(span.clone()) != Some(&candidate.command) {
            return;
        }
        let feeds_secret = masked[span.end..].trim_start().starts_with('|');
        if let Some(expanded) = candidate.expanded.as_mut().filter(|_| feeds_secret) {
            let readers = script[span.end..].lines().next().unwrap_or_default();
            let pipeline = format!("{expanded}{readers}");
            *expanded = self.mask(&pipeline)[..expanded.len()].to_owned();
        }
        candidate.command = masked[span].to_owned();
    }

    fn learn_change(&mut self, change: &Change) {
        for value in [&change.before, &change.after].into_iter().flatten() {
            self.learn_variable(variable(change), value);
        }
        if let Some(old_context) = old_context(change) {
            self.learn(&old_context);
        }
    }

    /// A changed value stands apart from the name or the command that shows it to be a secret.
    fn mask_change(&self, change: &mut Change) {
        let name = variable(change).to_owned();
        let contexts = [old_context(change), change.context.clone()];
        let values = [&mut change.before, &mut change.after];
        for (value, context) in values.into_iter().zip(contexts) {
            let Some(value) = value else { continue };
            if is_secret_variable(&name, value) {
                *value = "*".repeat(value.len());
            } else if let Some(context) = context {
                copy_mask(value, &context, &self.mask(&context));
            }
            *value = self.mask_value(value).into_owned();
        }
    }
}

/// The name of the variable whose value changed, or else the empty text.
fn variable(change: &Change) -> &str {
    use ChangeKind::{Argument, Environment, Value};
    match (change.kind, &change.subject) {
        (Argument | Environment | Value, Some(name)) if !name.contains(' ') => name,
        _ => "",
    }
}

/// The edited command as it read before.
fn old_context(change: &Change) -> Option<String> {
    let after = change.after.as_deref().filter(|after| !after.is_empty())?;
    let (context, before) = (change.context.as_ref()?, change.before.as_ref()?);
    Some(context.replace(after, before))
}

/// The pieces of a word that its masked form hides.
fn starred_parts<'a>(plain: &'a str, masked: &str) -> Vec<&'a str> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for run in masked
        .as_bytes()
        .chunk_by(|one, other| (*one == b'*') == (*other == b'*'))
    {
        parts.extend(
            plain
                .get(start..start + run.len())
                .filter(|it| it.as_bytes() != run && run[0] == b'*'),
        );
        start += run.len();
    }
    parts
}

/// Masks `part` as it is masked inside `whole`.
fn copy_mask(part: &mut String, whole: &str, masked: &str) {
    let starts = whole.match_indices(part.as_str());
    let mut copies = starts.map(|(start, _)| &masked[start..start + part.len()]);
    if let Some(copy) = copies.find(|copy| copy != part) {
        *part = copy.to_owned();
    }
}
