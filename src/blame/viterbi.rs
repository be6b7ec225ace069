//! Finds, for each way in which a script can end, the run that explains the observations best.
//!
//! This is the Viterbi algorithm. A hidden state is a site and the [`Phase`] that its command is in,
//! and a [`Scorer`] says what each observation and each departure costs.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::graph::{Completion, Destination, Edge, Graph, SiteId};
use crate::shell::syntax::CommandId;

/// Runs this much worse than the best are dropped.
const BEAM: f64 = 1e-24;
const NONE: u32 = u32::MAX;

/// What has been seen of a command so far. `curl -f URL` under `set -x` might go:
///
/// ```text
/// Untraced --"+ curl -f URL"--> Silent --"% Total ..."--> Talking --"curl: (22) ..."--> Fatal
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Its trace record is still to come.
    Untraced,
    /// It started where the log has a gap.
    Unseen,
    /// It has started, and printed nothing.
    Silent,
    /// It has printed lines that say nothing of how it ends.
    Talking,
    /// It has printed trace records of its own.
    Tracing,
    /// It has printed records that could just as well be the script's.
    AmbiguousTrace,
    /// It has printed its line of success.
    Finished,
    /// It has printed something that sounds like an error.
    Complained,
    /// It has printed one of its own known errors.
    Fatal,
    /// The shell has said that it failed.
    Reported,
    /// The shell has said something that it does not survive.
    Aborted,
}

const PHASES: [Phase; 11] = {
    use Phase::*;
    [
        Untraced,
        Unseen,
        Silent,
        Talking,
        Tracing,
        AmbiguousTrace,
        Finished,
        Complained,
        Fatal,
        Reported,
        Aborted,
    ]
};

/// How an observation bears on the command that takes it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LineRole {
    None,
    /// It is the command's trace record.
    Record,
    /// It is a line that the command printed.
    Output,
    /// It says that the command failed.
    Error,
}

/// The weights of the phases that a command can start in.
pub struct EntryWeights {
    pub awaiting_record: f64,
    pub running: f64,
}

/// A command that is running.
#[derive(Debug, Clone, Copy)]
pub struct Running {
    pub site: SiteId,
    pub phase: Phase,
    /// The first observation since it was reached.
    pub since: usize,
}

pub trait Scorer {
    fn observations(&self) -> usize;
    /// If lines can be missing before this observation (or before the end), how likely that is.
    fn gap(&self, observation: usize) -> Option<f64>;
    /// How likely a command in this phase is to go on unseen.
    fn goes_on_unseen(&self, _: Phase) -> f64 {
        1.0
    }
    fn enter(&self, site: SiteId) -> EntryWeights;
    fn observe(&self, observation: usize, running: Running, step: impl FnMut(Phase, f64, LineRole));
    fn leave(&self, site: SiteId, phase: Phase, edge: &Edge) -> f64;
}

/// One command's part in a run. The numbers are observations.
#[derive(Debug, Clone, Copy)]
pub struct Visit {
    pub site: SiteId,
    pub phase: Phase,
    pub completion: Completion,
    marks: Marks,
    /// The first observation after it.
    pub until: usize,
}

#[derive(Debug, Clone, Copy)]
struct Marks {
    previous: u32,
    since: u32,
    record: u32,
    error: u32,
    spoke: bool,
}

impl Visit {
    pub fn failed(&self) -> bool {
        self.completion != Completion::Success
    }

    pub fn since(&self) -> usize {
        self.marks.since as usize
    }

    pub fn record(&self) -> Option<usize> {
        (self.marks.record != NONE).then_some(self.marks.record as usize)
    }

    pub fn error(&self) -> Option<usize> {
        (self.marks.error != NONE).then_some(self.marks.error as usize)
    }

    pub fn spoke(&self) -> bool {
        self.marks.spoke
    }
}

pub struct BestRuns {
    visits: Vec<Visit>,
    /// For each of the graph's endings: its weight, and its run's last visit.
    endings: Vec<(f64, u32)>,
    /// What the weights were divided by along the way, to keep them within range.
    scale: f64,
}

impl BestRuns {
    /// Against the other endings.
    pub fn weight(&self, ending: usize) -> f64 {
        let (weight, _) = self.endings[ending];
        weight
    }

    /// The product of every weight along the run.
    pub fn absolute_weight(&self, ending: usize) -> f64 {
        self.weight(ending) * self.scale
    }

    /// The run's visits, last first.
    pub fn back(&self, ending: usize) -> impl Iterator<Item = Visit> {
        let (visit, (_, last)) = (
            |index: u32| self.visits.get(index as usize).copied(),
            self.endings[ending],
        );
        std::iter::successors(visit(last), move |later| visit(later.marks.previous))
    }

    pub fn run(&self, ending: usize) -> Vec<Visit> {
        let mut run: Vec<Visit> = self.back(ending).collect();
        run.reverse();
        run
    }
}

/// Where in a run a command last failed or, if it never did, last ran.
pub fn last_visit(graph: &Graph, run: &[Visit], command: CommandId) -> Option<usize> {
    let is_it = |visit: &Visit| graph.site(visit.site).command == command;
    let failed = run.iter().rposition(|visit| is_it(visit) && visit.failed());
    failed.or_else(|| {
        run.iter()
            .rposition(|visit| is_it(visit) && graph.site(visit.site).is_command())
    })
}

#[derive(Clone, Copy)]
struct Cell {
    weight: f64,
    marks: Marks,
}

type PhaseCells = [Cell; PHASES.len()];

const EMPTY: PhaseCells = [Cell {
    weight: 0.0,
    marks: Marks {
        previous: NONE,
        since: 0,
        record: NONE,
        error: NONE,
        spoke: false,
    },
}; PHASES.len()];

struct Search<'a, M> {
    graph: &'a Graph,
    scorer: &'a M,
    rows: Vec<PhaseCells>,
    active: Vec<SiteId>,
    is_active: Vec<bool>,
    /// Lowest first, since most edges lead to later sites.
    queue: BinaryHeap<Reverse<SiteId>>,
    runs: BestRuns,
    now: usize,
}

pub fn search(graph: &Graph, scorer: &impl Scorer) -> BestRuns {
    let runs = BestRuns {
        visits: Vec::new(),
        endings: vec![(0.0, NONE); graph.endings.len()],
        scale: 1.0,
    };
    let sites = graph.sites.len();
    let mut search = Search {
        graph,
        scorer,
        rows: vec![EMPTY; sites],
        active: Vec::new(),
        is_active: vec![false; sites],
        queue: BinaryHeap::new(),
        runs,
        now: 0,
    };
    for edge in &graph.starts {
        search.arrive(edge.to, 1.0, false, NONE);
    }
    for now in 0..=scorer.observations() {
        search.now = now;
        if let Some(weight) = scorer.gap(now) {
            search.open_gap(weight);
        }
        search.spread();
        if now < scorer.observations() {
            search.observe();
        }
    }
    search.runs
}

impl<M: Scorer> Search<'_, M> {
    fn open_gap(&mut self, weight: f64) {
        for &site in &self.active {
            let row = &mut self.rows[site as usize];
            let cells = row.iter().zip(PHASES).map(|(&cell, phase)| Cell {
                weight: cell.weight * self.scorer.goes_on_unseen(phase),
                ..cell
            });
            let best = cells.fold(EMPTY[0], |best, cell| {
                if cell.weight > best.weight {
                    cell
                } else {
                    best
                }
            });
            row[Phase::Unseen as usize] = Cell {
                weight: best.weight * weight,
                ..best
            };
        }
    }

    /// Moves on through every command that can run without another observation.
    fn spread(&mut self) {
        self.queue.extend(self.active.iter().copied().map(Reverse));
        let at_end = self.now == self.scorer.observations();
        while let Some(Reverse(site)) = self.queue.pop() {
            while self.queue.peek() == Some(&Reverse(site)) {
                self.queue.pop();
            }
            for edge in &self.graph.site(site).edges {
                if !at_end && matches!(edge.to, Destination::Ending(_)) {
                    continue;
                }
                let (mut seen, mut unseen) = ((0.0, Phase::Silent), (0.0, Phase::Unseen));
                for (cell, phase) in self.rows[site as usize]
                    .iter()
                    .zip(PHASES)
                    .filter(|(cell, _)| cell.weight > 0.0)
                {
                    let weight = cell.weight * self.scorer.leave(site, phase, edge);
                    let best = if phase == Phase::Unseen {
                        &mut unseen
                    } else {
                        &mut seen
                    };
                    if weight > best.0 {
                        *best = (weight, phase);
                    }
                }
                for (weight, phase) in [seen, unseen]
                    .into_iter()
                    .filter(|&(weight, _)| weight > BEAM || at_end && weight > 0.0)
                {
                    if self.arrive(
                        edge.to,
                        weight,
                        phase == Phase::Unseen,
                        self.runs.visits.len() as u32,
                    ) {
                        let marks = self.rows[site as usize][phase as usize].marks;
                        self.runs.visits.push(Visit {
                            site,
                            phase,
                            completion: edge.on,
                            marks,
                            until: self.now,
                        });
                    }
                }
            }
        }
    }

    /// Returns whether this is the best way there so far.
    fn arrive(&mut self, target: Destination, weight: f64, in_gap: bool, previous: u32) -> bool {
        let site = match target {
            Destination::Site(site) => site,
            Destination::Ending(index) => {
                let ending = &mut self.runs.endings[index as usize];
                let better = weight > ending.0;
                if better {
                    *ending = (weight, previous);
                }
                return better;
            }
        };
        let entry = self.scorer.enter(site);
        let starts = [
            (Phase::Untraced, entry.awaiting_record),
            (Phase::Silent, entry.running),
            (Phase::Unseen, f64::from(u8::from(in_gap))),
        ];
        let mut better = false;
        for (phase, factor) in starts {
            let cell = &mut self.rows[site as usize][phase as usize];
            // The margin keeps a loop that costs nothing from going round on rounding errors.
            if weight * factor > cell.weight * 1.000_001 {
                *cell = Cell {
                    weight: weight * factor,
                    marks: Marks {
                        previous,
                        since: self.now as u32,
                        ..EMPTY[0].marks
                    },
                };
                better = true;
            }
        }
        if better {
            self.queue.push(Reverse(site));
            if !std::mem::replace(&mut self.is_active[site as usize], true) {
                self.active.push(site);
            }
        }
        better
    }

    fn observe(&mut self) {
        let (now, mut best) = (self.now, 0.0_f64);
        for &site in &self.active {
            let before = std::mem::replace(&mut self.rows[site as usize], EMPTY);
            let row = &mut self.rows[site as usize];
            for (cell, phase) in before
                .iter()
                .zip(PHASES)
                .filter(|(cell, _)| cell.weight > 0.0)
            {
                // A command that started in a gap was traced there too, unless its record follows.
                let phase = if phase == Phase::Unseen {
                    Phase::Talking
                } else {
                    phase
                };
                let since = cell.marks.since as usize;
                self.scorer
                    .observe(now, Running { site, phase, since }, |next, factor, role| {
                        let weight = cell.weight * factor;
                        if weight > row[next as usize].weight {
                            let mut marks = cell.marks;
                            match role {
                                LineRole::None => {}
                                LineRole::Record => marks.record = now as u32,
                                LineRole::Output => marks.spoke = true,
                                LineRole::Error => (marks.error, marks.spoke) = (now as u32, true),
                            }
                            row[next as usize] = Cell { weight, marks };
                            best = best.max(weight);
                        }
                    });
            }
        }
        self.runs.scale *= best;
        let (rows, is_active) = (&mut self.rows, &mut self.is_active);
        self.active.retain(|&site| {
            for cell in &mut rows[site as usize] {
                cell.weight = if cell.weight > best * BEAM {
                    cell.weight / best
                } else {
                    0.0
                };
            }
            is_active[site as usize] = rows[site as usize].iter().any(|cell| cell.weight > 0.0);
            is_active[site as usize]
        });
    }
}
