//! Finds, for each way in which a script can end, the run that explains the observations best.
//!
//! This is the Viterbi algorithm. A hidden state is a site and the [`Phase`] that its command is in,
//! and a [`Model`] says what each observation and each departure costs.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::graph::{Edge, Graph, Outcome, SiteId, Target};

/// Runs this much worse than the best are dropped.
const BEAM: f64 = 1e-24;
const NONE: u32 = u32::MAX;

/// What has been seen of a command so far.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Its trace record is still to come.
    Untraced,
    /// It started where the log has a gap.
    Unseen,
    Silent,
    Talking,
    /// It has printed trace records of its own.
    Tracing,
    /// It has printed records, but so far only ones that could be the script's.
    Mimicking,
    Finished,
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
        Untraced, Unseen, Silent, Talking, Tracing, Mimicking, Finished, Complained, Fatal,
        Reported, Aborted,
    ]
};

/// How an observation bears on the command that takes it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bearing {
    None,
    /// It is the command's trace record.
    Record,
    /// It is a line that the command printed.
    Output,
    /// It says that the command failed.
    Cue,
}

pub trait Model {
    fn observations(&self) -> usize;
    /// If lines can be missing before this observation (or before the end), how likely that is.
    fn gap(&self, observation: usize) -> Option<f64>;
    /// The weights of starting in [`Phase::Untraced`] and in [`Phase::Silent`].
    fn enter(&self, site: SiteId) -> (f64, f64);
    fn observe(
        &self,
        observation: usize,
        site: SiteId,
        phase: Phase,
        step: impl FnMut(Phase, f64, Bearing),
    );
    fn leave(&self, site: SiteId, phase: Phase, edge: &Edge) -> f64;
}

/// One command's part in a run. The numbers are observations.
#[derive(Debug, Clone, Copy)]
pub struct Visit {
    pub site: SiteId,
    pub phase: Phase,
    pub outcome: Outcome,
    marks: Marks,
    /// The first observation after it.
    pub until: usize,
}

#[derive(Debug, Clone, Copy)]
struct Marks {
    previous: u32,
    since: u32,
    record: u32,
    cue: u32,
    spoke: bool,
}

impl Visit {
    pub fn since(&self) -> usize {
        self.marks.since as usize
    }

    pub fn record(&self) -> Option<usize> {
        (self.marks.record != NONE).then_some(self.marks.record as usize)
    }

    pub fn cue(&self) -> Option<usize> {
        (self.marks.cue != NONE).then_some(self.marks.cue as usize)
    }

    pub fn spoke(&self) -> bool {
        self.marks.spoke
    }
}

pub struct Runs {
    visits: Vec<Visit>,
    /// For each of the graph's endings: its weight, and its run's last visit.
    endings: Vec<(f64, u32)>,
}

impl Runs {
    pub fn weight(&self, ending: usize) -> f64 {
        self.endings[ending].0
    }

    pub fn run(&self, ending: usize) -> Vec<Visit> {
        let visit = |index: u32| self.visits.get(index as usize).copied();
        let mut run: Vec<Visit> = std::iter::successors(visit(self.endings[ending].1), |last| {
            visit(last.marks.previous)
        })
        .collect();
        run.reverse();
        run
    }
}

#[derive(Clone, Copy)]
struct Cell {
    weight: f64,
    marks: Marks,
}

type Row = [Cell; PHASES.len()];

const EMPTY: Row = [Cell {
    weight: 0.0,
    marks: Marks {
        previous: NONE,
        since: 0,
        record: NONE,
        cue: NONE,
        spoke: false,
    },
}; PHASES.len()];

struct Search<'a, M> {
    graph: &'a Graph,
    model: &'a M,
    rows: Vec<Row>,
    active: Vec<SiteId>,
    is_active: Vec<bool>,
    /// Lowest first, since most edges lead to later sites.
    queue: BinaryHeap<Reverse<SiteId>>,
    runs: Runs,
    now: usize,
}

pub fn search(graph: &Graph, model: &impl Model) -> Runs {
    let runs = Runs {
        visits: Vec::new(),
        endings: vec![(0.0, NONE); graph.endings.len()],
    };
    let sites = graph.sites.len();
    let mut search = Search {
        graph,
        model,
        rows: vec![EMPTY; sites],
        active: Vec::new(),
        is_active: vec![false; sites],
        queue: BinaryHeap::new(),
        runs,
        now: 0,
    };
    for edge in &graph.starts {
        search.arrive(edge.to, f64::from(edge.weight), false, NONE);
    }
    for now in 0..=model.observations() {
        search.now = now;
        if let Some(weight) = model.gap(now) {
            search.open_gap(weight);
        }
        search.spread();
        if now < model.observations() {
            search.observe();
        }
    }
    search.runs
}

impl<M: Model> Search<'_, M> {
    fn open_gap(&mut self, weight: f64) {
        for &site in &self.active {
            let row = &mut self.rows[site as usize];
            let best = row.iter().copied().fold(EMPTY[0], |best, cell| {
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
        let at_end = self.now == self.model.observations();
        while let Some(Reverse(site)) = self.queue.pop() {
            while self.queue.peek() == Some(&Reverse(site)) {
                self.queue.pop();
            }
            for edge in &self.graph.site(site).edges {
                if !at_end && matches!(edge.to, Target::Ending(_)) {
                    continue;
                }
                let (mut seen, mut unseen) = ((0.0, Phase::Silent), (0.0, Phase::Unseen));
                for (cell, phase) in self.rows[site as usize]
                    .iter()
                    .zip(PHASES)
                    .filter(|(cell, _)| cell.weight > 0.0)
                {
                    let weight = cell.weight * self.model.leave(site, phase, edge);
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
                            outcome: edge.on,
                            marks,
                            until: self.now,
                        });
                    }
                }
            }
        }
    }

    /// Returns whether this is the best way there so far.
    fn arrive(&mut self, target: Target, weight: f64, in_gap: bool, previous: u32) -> bool {
        let site = match target {
            Target::Site(site) => site,
            Target::Ending(index) => {
                let ending = &mut self.runs.endings[index as usize];
                let better = weight > ending.0;
                if better {
                    *ending = (weight, previous);
                }
                return better;
            }
        };
        let (untraced, silent) = self.model.enter(site);
        let starts = [
            (Phase::Untraced, untraced),
            (Phase::Silent, silent),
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
                self.model
                    .observe(now, site, phase, |next, factor, bearing| {
                        let weight = cell.weight * factor;
                        if weight > row[next as usize].weight {
                            let mut marks = cell.marks;
                            match bearing {
                                Bearing::None => {}
                                Bearing::Record => marks.record = now as u32,
                                Bearing::Output => marks.spoke = true,
                                Bearing::Cue => (marks.cue, marks.spoke) = (now as u32, true),
                            }
                            row[next as usize] = Cell { weight, marks };
                            best = best.max(weight);
                        }
                    });
            }
        }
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
