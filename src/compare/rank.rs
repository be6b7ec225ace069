//! Orders differences by their tie to the failure. `grammar/weights/changes.toml` has the formula.

use super::blamed::Blamed;
use super::change::{Change, ChangeKind, FileEvent};
use super::difference::{Difference, InFile, MAX_CHANGES};
use super::effects::Effects;
use super::failed::Failed;
use super::maskable_span::{Censor, Quote};
use super::mentions::{Mentions, holds_term, terms};
use super::output::is_trace;
use super::versions::names_a_version;
use crate::grammar::lists::changes::errors::MISSING;
use crate::grammar::weights::changes::{mention, rank};
use crate::log::LoggedError;
use crate::text::{base_name, count, folder_of, sounds_like_error};

const MAX_ERROR_LINES: usize = 12;
const MAX_ERROR_LINE_BYTES: usize = 400;
const MAX_TERMS: usize = 100;
/// More files than this that look unrelated are one change, which names some of them.
const MAX_LOOSE_FILES: usize = 5;
const MAX_NAMED_FILES: usize = 20;

/// The failure, as far as it bears on what could have caused it.
pub struct FailureContext<'a> {
    blamed: Option<Blamed<'a>>,
    /// The failed instruction, for when no command is blamed.
    instruction: Effects,
    /// In lower case, with `-` for `_`.
    error: String,
    named_in_error: Mentions,
}

impl<'a> FailureContext<'a> {
    pub fn new(failed: &Failed, blamed: Option<Blamed<'a>>, quoted: &[String]) -> Self {
        // The context that is quoted around an error can list all that was installed.
        let is_error = |line: &&String| sounds_like_error(line) || !names_a_version(line);
        let mut lines = Vec::from_iter(quoted.iter().filter(is_error));
        if let Some(Blamed { verdict, .. }) = &blamed {
            let errors = (verdict.output.iter().rev()).filter(|line| sounds_like_error(line));
            lines.extend(errors.take(MAX_ERROR_LINES));
        } else if let LoggedError::Other(trouble) = &failed.failure.error {
            lines.push(&trouble.message);
        }
        let lines: Vec<&str> = (lines.into_iter().filter(|line| !is_trace(line)))
            .map(|line| &line[..line.floor_char_boundary(MAX_ERROR_LINE_BYTES)])
            .collect();
        Self {
            blamed,
            instruction: Effects::of_text(failed.step.map_or("", |step| &step.name.instruction)),
            error: lines.join("\n").to_lowercase().replace('_', "-"),
            named_in_error: Mentions::of(lines),
        }
    }

    /// The likeliest cause first.
    pub fn rank<'d>(
        &self,
        differences: impl Iterator<Item = &'d Difference>,
        censor: &mut Censor,
    ) -> Vec<Change> {
        let mut ranked = Vec::from_iter(differences.map(|it| (it, self.weigh(it))));
        ranked.sort_by(|(_, (one, _)), (_, (other, _))| other.total_cmp(one));
        let is_loose_file = |(it, (score, _)): &(&Difference, (f64, _))| {
            it.file.is_some() && *score < rank::RELATED
        };
        let mut loose = Vec::from_iter(
            ranked
                .iter()
                .filter(|it| is_loose_file(it))
                .filter_map(|(it, _)| it.subject.as_deref()),
        );
        loose.sort_unstable();
        loose.dedup();
        let is_listed = |name: &&str| {
            ranked
                .iter()
                .take_while(|(_, (score, _))| *score >= rank::RELATED)
                .any(|(it, _)| it.subject.as_deref() == Some(name))
        };
        loose.retain(|name| !is_listed(name));
        let several = (loose.len() > MAX_LOOSE_FILES).then(|| several_files(&loose));
        ranked.retain(|it| several.is_none() || !is_loose_file(it));
        let mut show = |quote: &Option<Quote>| Some(censor.show(quote.as_ref()?));
        let ranked = ranked.into_iter().take(MAX_CHANGES);
        let changes = ranked.map(|(difference, (score, connection))| Change {
            kind: difference.kind,
            subject: difference.subject.clone(),
            before: show(&difference.before),
            after: show(&difference.after),
            connection,
            related: score >= rank::RELATED,
            dockerfile_line: difference.line,
            context: show(&difference.context),
            line: difference.file.as_ref().and_then(|it| it.line),
            event: difference.file.as_ref().and_then(|it| it.event),
            commit: None,
        });
        changes.chain(several).collect()
    }

    /// Its score, and its tie to the failure in words.
    fn weigh(&self, difference: &Difference) -> (f64, Option<String>) {
        let (blamed, remark) = (self.blamed.as_ref(), difference.remark.clone());
        let (tie, link) = match blamed {
            Some(blamed) => blamed.tie(difference),
            None => (difference.feeds(&self.instruction), None),
        };
        let mention = self.mention(difference);
        let doubt = (1.0 - rank::TIE * tie.max(difference.base_score)) * (1.0 - mention);
        let mut score = difference.weight * (1.0 - doubt);
        match difference.varies {
            true if score > rank::STRONG => score *= rank::VARIES_STRONG,
            true => score *= rank::VARIES_WEAK,
            false => {}
        }
        let is_noise = difference.is_stamp
            && !terms(difference.after()).any(|it| holds_term(&self.error, &it));
        if is_noise {
            score *= rank::STAMP;
        }
        let ran = blamed.is_none_or(|blamed| blamed.came_before(difference));
        if !ran {
            score *= rank::NEVER_RAN;
        }
        let is_inherited = difference.is_inherited && blamed.is_some_and(Blamed::reads_environment);
        let connection = match difference.kind {
            _ if is_inherited && !difference.varies && score < rank::INHERITED => {
                score = rank::INHERITED;
                Some("in the environment of the failing command".to_owned())
            }
            _ if is_noise && !difference.varies => {
                Some("an id or a time, which builds seldom share".to_owned())
            }
            _ if !ran => Some("comes after the failure".to_owned()),
            _ if difference.varies && score < rank::RELATED => {
                Some("differs among good runs too".into())
            }
            ChangeKind::Branch if remark.is_some() => remark,
            _ if tie > rank::DIRECT_TIE && link.is_some() => link,
            ChangeKind::File
                if let Some(used) = blamed.and_then(|it| it.use_of_setting(difference)) =>
            {
                Some(used)
            }
            _ if mention >= rank::WORDED_MENTION => Some("named in the error".to_owned()),
            _ if remark.is_some() => remark,
            _ if tie >= rank::WORDED_TIE || difference.file.is_some() && tie >= rank::CLOSE => link,
            ChangeKind::Argument | ChangeKind::Environment => {
                blamed.and_then(|it| it.first_use(difference))
            }
            _ => None,
        };
        (score, connection)
    }

    /// How plainly the error speaks of what changed, from 0 to 1.
    fn mention(&self, difference: &Difference) -> f64 {
        use ChangeKind::*;
        let (before, after) = (difference.before(), difference.after());
        let is_named = |own: &str, other: &str| {
            let others: Vec<String> = terms(other).take(MAX_TERMS).collect();
            let mut terms = terms(own).take(MAX_TERMS);
            terms.any(|term| !others.contains(&term) && holds_term(&self.error, &term))
        };
        let subject = difference
            .package()
            .or(difference.subject.as_deref())
            .unwrap_or_default();
        let is_whole =
            difference.context.is_none() && matches!(difference.kind, Script | Instruction | File);
        let affinity = |texts| Mentions::of(texts).affinity(&self.named_in_error);
        let is_package = difference.package().is_some();
        let of_file = difference
            .file
            .as_ref()
            .map_or(0.0, |it| self.file_mention(it));
        let of_words = match difference.kind {
            Output | Cache => 0.0,
            File if difference
                .file
                .as_ref()
                .is_some_and(|it| it.event.is_some()) =>
            {
                0.0
            }
            _ if is_package && holds_term(&self.error, &subject.replace('_', "-")) => {
                mention::PACKAGE
            }
            Version if is_named(subject, "") => mention::PACKAGE,
            _ if is_package && is_named(after, &format!("{before} {subject}")) => mention::VERSION,
            _ if is_package => mention::NEAR_PACKAGE * affinity([subject, ""]),
            File if is_whole
                && !before.is_empty()
                && !after.is_empty()
                && (is_named(after, before) || is_named(before, after)) =>
            {
                mention::WORD
            }
            Argument | Environment if is_named(subject, "") => mention::VARIABLE,
            Image if MISSING.iter().any(|it| self.error.contains(it)) => {
                mention::MISSING_FROM_IMAGE
            }
            _ if is_whole && after.is_empty() => mention::NEAR_REMOVED * affinity([before, after]),
            kind if is_whole || kind == Branch => mention::NEAR_COMMAND * affinity([before, after]),
            _ if is_named(after, before) || is_named(before, after) => mention::WORD,
            _ => mention::NEAR_WORD * affinity([before, after]),
        };
        1.0 - (1.0 - of_words) * (1.0 - of_file)
    }

    fn file_mention(&self, file: &InFile) -> f64 {
        use FileEvent::{Excluded, Removed, Renamed};
        let of_path = |path: &String| {
            let path = path.to_lowercase().replace('_', "-");
            let (name, folder) = (base_name(&path), base_name(folder_of(&path)));
            let stem = name
                .split('.')
                .next()
                .filter(|it| terms(it).next().is_some());
            let is_gone = matches!(file.event, Some(Removed | Renamed | Excluded));
            if !holds_term(&self.error, name) {
                let names_module = is_gone && stem.is_some_and(|it| holds_term(&self.error, it));
                return if names_module {
                    mention::MISSING_MODULE
                } else {
                    0.0
                };
            }
            // `COPY` can give the top folders other names.
            let is_other = path.matches('/').count() > 2
                && self.error.contains(&format!("/{name}"))
                && !self.error.contains(&format!("{folder}/{name}"));
            if is_other {
                mention::NAMESAKE
            } else {
                mention::FILE
            }
        };
        let best = file.paths.iter().map(of_path).fold(0.0, f64::max);
        match file {
            InFile { event: Some(_), .. } => best,
            // A shell names its script whichever line of it fails.
            InFile { is_read: false, .. } => 0.0,
            _ => best * mention::INSIDE_FILE,
        }
    }
}

fn several_files(names: &[&str]) -> Change {
    Change {
        kind: ChangeKind::File,
        subject: Some(count(names.len(), "file")),
        before: None,
        after: Some(names[..names.len().min(MAX_NAMED_FILES)].join(", ")),
        connection: None,
        related: false,
        dockerfile_line: None,
        context: None,
        line: None,
        event: Some(FileEvent::Several),
        commit: None,
    }
}
