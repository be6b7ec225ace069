//! Reads one line of output: whose wording it has, and what it says of how they are doing.

use std::rc::Rc;

use memchr::memmem::Finder;
use rustc_hash::FxHashMap;

use super::actor::Actor;
use super::names::{NameId, Names};
use crate::text::{Pattern, sounds_like_error, speaker, tidy};
use crate::tools::{Tool, Voice};

const BYTES_READ: usize = 1000;

/// What a line says of the command that printed it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tone {
    Plain,
    Progress,
    Complaint,
    Done,
    Fatal,
}

/// How a line points at a command.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Claim {
    /// It is the wording of a tool that the command runs.
    Child,
    /// It is the tool's own wording, or starts with its name.
    Own,
    /// It is the wording of the tool when it is called in just this way.
    Variant,
    /// The script spells it out.
    Printed,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Reading {
    pub is_error: bool,
    /// By actor.
    pub claims: Vec<(usize, Claim, Tone)>,
    /// It is the wording of a tool that the script uses, whether or not any call of it fits.
    pub is_known: bool,
    pub names: Vec<NameId>,
}

/// The actors that a clue points at.
type Owners = Rc<[(usize, Claim)]>;

struct Clue<'a> {
    pattern: &'a Pattern,
    tone: Tone,
    owners: Owners,
}

pub struct Reader<'a> {
    /// Clues that start with fixed text, by its first byte.
    anchored: Vec<Vec<Clue<'a>>>,
    floating: Vec<(Finder<'a>, Clue<'a>)>,
    speakers: FxHashMap<&'a str, Vec<(usize, Claim)>>,
    pub names: Names,
}

impl<'a> Reader<'a> {
    pub fn new(actors: &'a [Actor]) -> Self {
        let mut reader = Self {
            anchored: (0..256).map(|_| Vec::new()).collect(),
            floating: Vec::new(),
            speakers: FxHashMap::default(),
            names: Names::new(actors),
        };
        let mut tools: Vec<&Rc<Tool>> = Vec::new();
        for (index, actor) in actors.iter().enumerate() {
            let profile = &actor.profile;
            for tool in profile
                .voices
                .iter()
                .map(|voice| &voice.tool)
                .chain(&profile.children)
            {
                if !tools.iter().any(|known| Rc::ptr_eq(known, tool)) {
                    tools.push(tool);
                }
            }
            let own = profile.programs.iter().map(|program| (program, Claim::Own));
            let aliases = profile
                .voices
                .iter()
                .take(1)
                .map(|voice| &voice.tool)
                .chain(&profile.children)
                .flat_map(|tool| &tool.programs);
            for (program, claim) in own.chain(aliases.map(|program| (program, Claim::Child))) {
                reader
                    .speakers
                    .entry(program)
                    .or_default()
                    .push((index, claim));
            }
            let owners: Owners = Rc::new([(index, Claim::Printed)]);
            reader.add(&actor.prints, Tone::Done, &owners);
        }
        for tool in tools {
            for block in [None].into_iter().chain((0..tool.when.len()).map(Some)) {
                let entry = block.map_or(&**tool, |index| &tool.when[index]);
                if entry.progress.is_empty() && entry.done.is_empty() && entry.errors.is_empty() {
                    continue;
                }
                let voice = Voice {
                    tool: Rc::clone(tool),
                    block,
                };
                let claim = |actor: &Actor| match actor.profile.voices.contains(&voice) {
                    true if block.is_some() => Some(Claim::Variant),
                    true => Some(Claim::Own),
                    false => actor
                        .profile
                        .children
                        .iter()
                        .any(|child| Rc::ptr_eq(child, tool))
                        .then_some(Claim::Child),
                };
                let owners: Owners = actors
                    .iter()
                    .enumerate()
                    .filter_map(|(index, actor)| Some((index, claim(actor)?)))
                    .collect();
                reader.add(&entry.progress, Tone::Progress, &owners);
                reader.add(&entry.done, Tone::Done, &owners);
                reader.add(&entry.errors, Tone::Fatal, &owners);
            }
        }
        reader
    }

    fn add(&mut self, patterns: &'a [Pattern], tone: Tone, owners: &Owners) {
        for pattern in patterns {
            let clue = Clue {
                pattern,
                tone,
                owners: Rc::clone(owners),
            };
            match pattern.head().bytes().next() {
                Some(first) => self.anchored[usize::from(first)].push(clue),
                None => self
                    .floating
                    .push((Finder::new(pattern.longest_literal()), clue)),
            }
        }
    }

    pub fn read(&self, line: &str) -> Reading {
        // A tool that calls itself indents what the inner call prints.
        let is_nested = line.starts_with("    ");
        let line = tidy(&line[..line.floor_char_boundary(BYTES_READ)]);
        let mut reading = Reading {
            is_error: sounds_like_error(&line),
            names: self.names.in_line(&line),
            ..Reading::default()
        };
        let anchored = line
            .bytes()
            .next()
            .into_iter()
            .flat_map(|first| &self.anchored[usize::from(first)]);
        let floating = self
            .floating
            .iter()
            .filter(|(finder, _)| finder.find(line.as_bytes()).is_some())
            .map(|(_, clue)| clue);
        for clue in anchored
            .chain(floating)
            .filter(|clue| clue.pattern.matches(&line))
        {
            reading.is_known = true;
            reading.is_error |= clue.tone == Tone::Fatal;
            reading
                .claims
                .extend(clue.owners.iter().map(|&(actor, claim)| {
                    // A child's end, good or bad, is not yet its parent's.
                    let tone = match (claim, clue.tone) {
                        (Claim::Child, Tone::Fatal) => Tone::Complaint,
                        (Claim::Child, _) => Tone::Progress,
                        (_, Tone::Done) if is_nested && claim != Claim::Printed => Tone::Progress,
                        (_, tone) => tone,
                    };
                    (actor, claim, tone)
                }));
        }
        if let Some(owners) = speaker(&line).and_then(|name| self.speakers.get(name)) {
            reading.is_known = true;
            reading.claims.extend(owners.iter().map(|&(actor, claim)| {
                (
                    actor,
                    claim,
                    if reading.is_error {
                        Tone::Complaint
                    } else {
                        Tone::Plain
                    },
                )
            }));
        }
        reading
            .claims
            .sort_unstable_by(|one, other| one.0.cmp(&other.0).then(other.cmp(one)));
        reading.claims.dedup_by(|weaker, best| {
            let is_same_actor = weaker.0 == best.0;
            if is_same_actor && weaker.1 == Claim::Own && best.1 == Claim::Variant {
                best.2 = best.2.max(weaker.2);
            }
            is_same_actor
        });
        reading
    }
}

impl Reading {
    pub fn claim(&self, actor: usize) -> Option<(Claim, Tone)> {
        self.claims
            .binary_search_by_key(&actor, |claim| claim.0)
            .ok()
            .map(|index| (self.claims[index].1, self.claims[index].2))
    }
}
