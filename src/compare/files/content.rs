//! What differs inside one file: by command, by package or by line.

use similar::TextDiff;

use crate::compare::align::same;
use crate::compare::change::{ChangeKind, FileEvent};
use crate::compare::dependencies::Dependencies;
use crate::compare::difference::{Difference, InFile, MAX_CHANGES};
use crate::compare::edits::{Edit, ScriptDiff};
use crate::compare::effects::Effects;
use crate::compare::maskable_span::{self, Censor, Quote};
use crate::compare::mentions::holds_term;
use crate::compare::packages::major;
use crate::compare::script;
use crate::grammar::weights::changes::script::STRICTNESS;
use crate::grammar::weights::changes::{file, instruction, read};
use crate::manifests::Packages;
use crate::script::Script;
use crate::shell::SourceId;

/// Longer than this, a hunk of lines is shown by its first.
const MAX_HUNK_BYTES: usize = 400;

/// One file's text, then and now.
pub struct Versions {
    pub name: String,
    pub old: Quote,
    pub new: Quote,
}

/// The failed step's script, and the source in it that a file is.
pub type Linked<'a> = (&'a Script, SourceId, &'a Dependencies);

impl Versions {
    pub fn line_ends(&self) -> Option<Difference> {
        let [before, after] = [&self.old, &self.new].map(|it| {
            if it.text().contains("\r\n") {
                "CRLF"
            } else {
                "LF"
            }
        });
        let mut difference = Difference::between(ChangeKind::File, before, after, 0.0);
        difference.file.get_or_insert_default().event = Some(FileEvent::LineEnds);
        (before != after).then_some(difference)
    }

    pub fn commands(&self, linked: Option<Linked>) -> Vec<Difference> {
        let old = Script::of_text(&self.old.text().replace("\r\n", "\n"));
        let is_as_listed = |(script, source, _): &Linked| !script.text_of(*source).contains('\r');
        let linked = linked.filter(is_as_listed);
        let alone = linked
            .is_none()
            .then(|| Script::of_text(&self.new.text().replace("\r\n", "\n")));
        let (new, source) = linked.map_or(
            (alone.as_ref().unwrap_or(&old), SourceId::STEP),
            |(it, source, _)| (it, source),
        );
        let mut diff = ScriptDiff::of_sources((&old, SourceId::STEP), (new, source));
        diff.edits.truncate(MAX_CHANGES);
        let of_earlier_step = |edit: &Edit| {
            let mut difference = script::of_edit(edit, &old, new);
            difference.base_score *= instruction::EARLIER_SCRIPT;
            difference
        };
        let mut found = match linked {
            Some((_, _, dependencies)) => script::differences(&diff, &old, new, dependencies),
            None => diff.edits.iter().map(of_earlier_step).collect(),
        };
        for (difference, edit) in found.iter_mut().zip(&diff.edits) {
            let file = difference.file.get_or_insert_default();
            file.line = edit
                .new
                .or(edit.next)
                .map(|id| new.line(new.syntax[id].span));
        }
        found.extend(self.interpreter());
        found
    }

    fn interpreter(&self) -> Option<Difference> {
        let first = |text: &Quote| {
            Some(
                text.part(
                    text.text()
                        .lines()
                        .next()
                        .filter(|it| it.starts_with("#!"))?,
                ),
            )
        };
        let mut difference = Difference::new(
            ChangeKind::File,
            first(&self.old),
            first(&self.new),
            STRICTNESS,
        );
        difference.file.get_or_insert_default().line = Some(1);
        (!same(difference.before(), difference.after())).then_some(difference)
    }

    /// Less those that are about one of `packages`.
    pub fn lines(&self, packages: &[Difference]) -> Vec<Difference> {
        let is_telling = |line: &&str| {
            let (line, mut names) = (
                line.trim().to_lowercase(),
                packages.iter().filter_map(Difference::package),
            );
            line.contains(char::is_alphanumeric)
                && !["# ", "// ", "--hash"]
                    .iter()
                    .any(|it| line.starts_with(it))
                && !names.any(|name| holds_term(&line, name))
        };
        let [olds, news] = [&self.old, &self.new].map(|text| {
            let lines = text.text().lines().filter(is_telling);
            Vec::from_iter(lines.map(|line| text.part(line.trim().trim_end_matches(','))))
        });
        let shortened = |hunk: Quote| match hunk.text().lines().next() {
            Some(first) if hunk.text().len() > MAX_HUNK_BYTES => hunk.part(first),
            _ => hunk,
        };
        let hunks = maskable_span::differences(&olds, &news)
            .into_iter()
            .take(MAX_CHANGES);
        let differences = hunks.map(|(before, after)| {
            let mut difference = Difference::new(
                ChangeKind::File,
                before.map(shortened),
                after.map(shortened),
                0.0,
            );
            difference.file.get_or_insert_default().line =
                difference.after.as_ref().map(Quote::line);
            difference.weight = file::LINE_WEIGHT;
            difference
        });
        differences.collect()
    }

    /// The line that lists a package.
    pub fn line_of(&self, package: &str) -> Option<u32> {
        let mut lines = (1..).zip(self.new.text().lines());
        let is_it = |line: &str| {
            !line.trim_start().starts_with('#') && holds_term(&line.to_lowercase(), package)
        };
        lines
            .find(|(_, line)| is_it(line))
            .map(|(number, _)| number)
    }

    /// A secret can be masked on one side only, so lines that differ only there count as the same.
    pub fn unified(&self, censor: &mut Censor) -> String {
        let [old, new] = [&self.old, &self.new].map(|text| censor.lines(text));
        let old = String::from_iter(old.iter().map(|line| {
            let twin = line
                .contains('*')
                .then(|| new.iter().find(|it| same(line, it)))
                .flatten();
            format!("{}\n", twin.unwrap_or(line))
        }));
        let new = String::from_iter(new.iter().map(|line| format!("{line}\n")));
        let (diff, name) = (TextDiff::from_lines(&old, &new), &self.name);
        (diff.unified_diff().context_radius(1))
            .header(&format!("good/{name}"), &format!("failed/{name}"))
            .to_string()
    }
}

pub fn packages(old: &Packages, new: &Packages) -> Vec<Difference> {
    let gone = old.keys().filter(|name| !new.contains_key(*name));
    let changed = new.keys().chain(gone).filter_map(|name| {
        let (before, after) = (old.get(name), new.get(name));
        let quote = |version: &String| Quote::of(format!("{name} {version}").trim_end());
        let number = |version: &str| {
            major(version.trim_start_matches(|it: char| !it.is_ascii_digit())).to_owned()
        };
        let weight = match (before, after) {
            (Some(before), Some(after)) if same(before, after) => return None,
            (Some(before), Some(after)) if number(before) == number(after) => file::MINOR_WEIGHT,
            _ => 1.0,
        };
        Some(Difference {
            weight,
            products: vec![Effects::of_text(name)],
            file: Some(InFile {
                package: Some(name.clone()),
                ..InFile::default()
            }),
            ..Difference::new(ChangeKind::File, before.map(quote), after.map(quote), 0.0)
        })
    });
    let mut changed = Vec::from_iter(changed);
    if changed.len() as f64 > file::FEW {
        changed
            .iter_mut()
            .for_each(|it| it.share = read::AMONG_MANY);
    }
    changed
}
