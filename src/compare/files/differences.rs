//! Turns the fates of files into differences, each with its ways to the failure.

use super::content::{self, Linked, Versions};
use super::fates::{Fate, Fates};
use super::readers::{Readers, Reading};
use super::today::{Taken, Today};
use crate::compare::baselines::GoodRun;
use crate::compare::change::{BaselineSource, ChangeKind, FileEvent};
use crate::compare::dependencies::Dependencies;
use crate::compare::difference::{Difference, InFile};
use crate::compare::maskable_span::Quote;
use crate::grammar::weights::changes::{file, read};
use crate::image::{FileKind, Snapshot, is_document};
use crate::text::folder_of;

/// Past these, a file is only said to be edited, and only the error can tie it to the failure.
const MAX_OPENED: usize = 16;
const MAX_WITH_READERS: usize = 2000;
const MAX_TEXT_BYTES: usize = 256 << 10;

#[derive(Default)]
pub struct FileDifferences {
    /// Inside files.
    pub edits: Vec<Difference>,
    /// Of files as a whole.
    pub events: Vec<Difference>,
    pub versions: Vec<Versions>,
    pub coverage: Coverage,
    /// Each script that the step runs is unchanged, or its edits are known.
    pub knows_scripts: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Coverage {
    #[default]
    None,
    Part,
    Whole,
}

struct Changed {
    path: String,
    name: String,
    fate: Fate,
    reading: Reading,
    base_score: f64,
}

struct Sides<'a> {
    then: &'a dyn Snapshot,
    now: &'a Taken<'a>,
}

impl FileDifferences {
    /// `is_alone` says that nothing else of the project's own has changed.
    pub fn new(
        today: &Today,
        good: &GoodRun,
        dependencies: Option<&Dependencies>,
        is_alone: bool,
    ) -> Option<Self> {
        let (then, now) = (good.files.as_deref()?, today.taken()?);
        let listing = then.listing(&now.intake.clone().with_rules(|path| then.text(path)))?;
        let fates = Fates::between(&listing, today, now);
        // A build on someone's machine can have used edits that its commit lacks.
        let stands_in = listing.is_commit && good.source != BaselineSource::Git;
        let is_whole = fates.is_whole && now.intake.is_whole && !stands_in;
        let mut found = Self {
            coverage: if is_whole {
                Coverage::Whole
            } else {
                Coverage::Part
            },
            knows_scripts: true,
            ..Self::default()
        };
        let (sides, mut openings) = (Sides { then, now }, 0..MAX_OPENED);
        for file in weighed(fates.changed, today, now, is_alone) {
            let source = today.sources().find(|(_, name)| *name == file.name);
            let linked = source.zip(today.failed.linked).zip(dependencies);
            let linked = linked.map(|(((source, _), script), it)| (script, source, it));
            let kind = FileKind::of(&file.path, linked.is_some());
            let kind = kind.filter(|_| file.fate == Fate::Edited && openings.next().is_some());
            if kind
                .and_then(|kind| found.open(&file, kind, linked, &sides))
                .is_none()
            {
                found.knows_scripts &= linked.is_none() || file.fate != Fate::Edited;
                found.events.push(event(&file, today));
            }
        }
        found.drop_locked_twins();
        Some(found)
    }

    /// `None` when the edit cannot be shown.
    fn open(
        &mut self,
        file: &Changed,
        kind: FileKind,
        linked: Option<Linked>,
        sides: &Sides,
    ) -> Option<()> {
        let (path, both) = (&file.path, [sides.then, sides.now.snapshot]);
        let packages = || {
            Some(content::packages(
                &both[0].packages(path)?,
                &both[1].packages(path)?,
            ))
        };
        if matches!(kind, FileKind::Manifest(format) if format.is_lock) {
            let mut edits = packages().filter(|it| !it.is_empty())?;
            edits
                .iter_mut()
                .for_each(|it| it.weight *= file::LOCKED_WEIGHT);
            self.edits
                .extend(edits.into_iter().map(|it| read_from(it, file)));
            return Some(());
        }
        let [old, new] = both.map(|it| {
            it.text(path)
                .filter(|it| it.len() <= MAX_TEXT_BYTES && !it.contains('\0'))
        });
        let (name, old, new) = (file.name.clone(), Quote::of(&old?), Quote::of(&new?));
        let versions = Versions { name, old, new };
        let mut edits = match kind {
            FileKind::Script => versions.commands(linked),
            FileKind::Manifest(_) => packages().unwrap_or_default(),
            FileKind::Settings => Vec::new(),
        };
        if !matches!(kind, FileKind::Script) {
            for file in edits.iter_mut().filter_map(|it| it.file.as_mut()) {
                file.line = file
                    .package
                    .as_ref()
                    .and_then(|name| versions.line_of(name));
            }
            edits.extend(versions.lines(&edits));
        }
        let line_ends = versions.line_ends().map(|mut it| {
            let breaks = matches!(kind, FileKind::Script) && it.after() == "CRLF" && file.is_used();
            (it.base_score, it.share) = if breaks {
                (file::BREAKS_SCRIPTS, 1.0)
            } else {
                (0.0, read::AMONG_MANY)
            };
            read_from(it, file)
        });
        if edits.is_empty() && line_ends.is_none() {
            let mut difference = of_file(file, FileEvent::Edited, None, None);
            (difference.weight, difference.commands) = (file::DOCUMENT, Vec::new());
            difference.remark = Some("only comments, spacing or a masked secret".to_owned());
            self.events.push(difference);
        }
        self.events.extend(line_ends);
        self.edits.extend(edits.into_iter().map(|edit| match kind {
            FileKind::Script if linked.is_some() && edit.kind != ChangeKind::File => {
                within(edit, file)
            }
            FileKind::Script if !file.is_used() => read_from(
                Difference {
                    base_score: 0.0,
                    products: Vec::new(),
                    ..edit
                },
                file,
            ),
            _ => read_from(edit, file),
        }));
        self.versions.push(versions);
        Some(())
    }

    /// A manifest shows the same change as the lock file beside it.
    fn drop_locked_twins(&mut self) {
        let is_locked = |it: &Difference| {
            let mut paths = it.file.iter().flat_map(|file| &file.paths);
            paths.any(|path| matches!(FileKind::of(path, false), Some(FileKind::Manifest(it)) if it.is_lock))
        };
        let place = |it: &Difference| {
            let folder = folder_of(it.file.as_ref()?.paths.first()?);
            Some((folder.to_owned(), it.package()?.to_owned()))
        };
        let listed = Vec::from_iter(
            self.edits
                .iter()
                .filter(|it| !is_locked(it))
                .filter_map(place),
        );
        (self.edits)
            .retain(|it| !is_locked(it) || place(it).is_none_or(|it| !listed.contains(&it)));
    }
}

impl Changed {
    fn is_used(&self) -> bool {
        !self.reading.commands.is_empty() || self.reading.earlier_line.is_some()
    }
}

/// The likeliest to matter first.
fn weighed(fates: Vec<(String, Fate)>, today: &Today, now: &Taken, is_alone: bool) -> Vec<Changed> {
    if fates.is_empty() {
        return Vec::new();
    }
    let (readers, sources) = (Readers::new(today), Vec::from_iter(now.intake.sources()));
    let is_few = fates.iter().filter(|(path, _)| !is_document(path)).count() as f64 <= file::FEW;
    let weigh = |(at, (path, fate)): (usize, (String, Fate))| {
        let known_as = match &fate {
            Fate::Renamed { from } => from,
            _ => &path,
        };
        let is_weighed = at < MAX_WITH_READERS || FileKind::of(&path, false).is_some();
        let reading = if is_weighed {
            readers.of(known_as)
        } else {
            Default::default()
        };
        let base_score = match fate {
            Fate::RunBit { is_set: true } => file::DOCUMENT,
            Fate::RunBit { .. } if reading.share >= read::INCLUDED => file::BREAKS_SCRIPTS,
            _ if is_document(&path) => file::DOCUMENT,
            _ if is_few && is_alone => file::ALONE,
            _ if sources.contains(known_as) || reading.earlier_line.is_some() => file::SINGLED_OUT,
            Fate::Excluded(_) if is_few => file::EXCLUDED,
            _ => file::AMONG_OTHERS,
        };
        let name = today.name_of(&path);
        Changed {
            path,
            name,
            fate,
            reading,
            base_score,
        }
    };
    let mut files = Vec::from_iter(fates.into_iter().enumerate().map(weigh));
    let is_loose =
        |it: &&mut Changed| it.reading.share > 0.0 && it.reading.share < read::BY_CONVENTION;
    let loose = Vec::from_iter(files.iter_mut().filter(is_loose));
    if loose.len() as f64 > file::FEW {
        loose
            .into_iter()
            .for_each(|it| it.reading.share *= read::AMONG_MANY);
    }
    let promise = |it: &Changed| it.reading.share + it.base_score;
    files.sort_by(|one, other| promise(other).total_cmp(&promise(one)));
    files
}

fn event(file: &Changed, today: &Today) -> Difference {
    let (event, before, after) = match &file.fate {
        Fate::Edited => (FileEvent::Edited, None, None),
        Fate::Added => (FileEvent::Added, None, None),
        Fate::Removed => (FileEvent::Removed, None, None),
        Fate::Renamed { from } => (
            FileEvent::Renamed,
            Some(today.name_of(from)),
            Some(file.name.clone()),
        ),
        Fate::Excluded(rule) => {
            let (name, line, pattern) = (today.name_of(&rule.file), rule.line, &rule.pattern);
            (
                FileEvent::Excluded,
                None,
                Some(format!("{name}:{line} ({pattern})")),
            )
        }
        Fate::RunBit { is_set } => {
            let [before, after] =
                [!is_set, *is_set].map(|it| if it { "executable" } else { "not executable" });
            (
                FileEvent::RunBit,
                Some(before.to_owned()),
                Some(after.to_owned()),
            )
        }
    };
    let mut difference = of_file(file, event, before, after);
    match (&file.fate, &mut difference.file) {
        (Fate::Renamed { from }, Some(in_file)) => in_file.paths.push(from.clone()),
        (Fate::Edited, _) => difference.weight *= file::UNSEEN_WEIGHT,
        (Fate::Added, _) => difference.weight = file::ADDED_WEIGHT,
        (Fate::RunBit { is_set: true }, _) => difference.weight = file::DOCUMENT,
        _ => {}
    }
    difference
}

fn of_file(
    file: &Changed,
    event: FileEvent,
    before: Option<String>,
    after: Option<String>,
) -> Difference {
    let [before, after] = [before, after].map(|it| it.as_deref().map(Quote::of));
    let mut difference = Difference::new(ChangeKind::File, before, after, 0.0);
    difference.file.get_or_insert_default().event = Some(event);
    read_from(difference, file)
}

/// A difference that reaches the failure through the commands that read its file.
fn read_from(mut difference: Difference, file: &Changed) -> Difference {
    if difference.base_score == 0.0 {
        difference.base_score = file.base_score * difference.share;
    }
    difference.share *= file.reading.share;
    difference.commands.clone_from(&file.reading.commands);
    let earlier = file
        .reading
        .earlier_line
        .filter(|_| difference.commands.is_empty());
    difference.remark = earlier.map(|line| format!("read by the step on line {line}"));
    difference.file.get_or_insert_default().is_read = true;
    // Its rules show as what they exclude.
    if file.path.ends_with(".dockerignore") {
        difference.weight = file::DOCUMENT;
    }
    within(difference, file)
}

fn within(mut difference: Difference, file: &Changed) -> Difference {
    let in_file: &mut InFile = difference.file.get_or_insert_default();
    in_file.paths.push(file.path.clone());
    (difference.kind, difference.subject, difference.line) =
        (ChangeKind::File, Some(file.name.clone()), None);
    difference
}
