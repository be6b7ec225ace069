//! Puts what probes saw in the order of the script, in which a `$(...)` comes before its command and
//! the members of a pipeline come one after the other.

use rustc_hash::FxHashMap;

use super::probe_log::{ProbeLog, ProbedRun};
use super::sites::{Member, Owner};
use crate::shell::syntax::CommandId;

struct Order<'a, F> {
    probe_log: &'a ProbeLog<'a>,
    /// The runs directly inside each run.
    parts: Vec<Vec<usize>>,
    is_entered: F,
    runs: Vec<&'a ProbedRun>,
}

impl<'a> ProbeLog<'a> {
    /// Leaves out what ran inside a call unless `is_entered` says that the call is followed.
    pub fn in_script_order(&'a self, is_entered: impl Fn(CommandId) -> bool) -> Vec<&'a ProbedRun> {
        let (mut parts, mut top) = (vec![Vec::new(); self.runs.len()], Vec::new());
        for (index, run) in self.runs.iter().enumerate() {
            run.parent
                .map_or(&mut top, |parent| &mut parts[parent])
                .push(index);
        }
        let mut order = Order {
            probe_log: self,
            parts,
            is_entered,
            runs: Vec::new(),
        };
        order.list(&top, 0);
        order.runs
    }
}

impl<F: Fn(CommandId) -> bool> Order<'_, F> {
    fn member(&self, run: usize, depth: usize) -> Option<Member> {
        self.probe_log
            .site(&self.probe_log.runs[run])
            .pipelines
            .get(depth)
            .copied()
    }

    /// `depth` is the number of pipelines around these runs that are already sorted out.
    fn list(&mut self, mut runs: &[usize], depth: usize) {
        while let Some((&first, later)) = runs.split_first() {
            if self.member(first, depth).is_none() {
                self.add(first);
                runs = later;
                continue;
            }
            let pipeline;
            (pipeline, runs) = runs.split_at(self.pipeline_length(runs, depth));
            let place = |run: &usize| self.member(*run, depth).map(|member| member.index);
            let mut members = pipeline.to_vec();
            members.sort_by_key(place);
            let members: Vec<&[usize]> = members
                .chunk_by(|one, next| place(one) == place(next))
                .collect();
            members
                .into_iter()
                .for_each(|member| self.list(member, depth + 1));
        }
    }

    /// How many of these runs belong to one start of the pipeline that the first is in. In a loop,
    /// the next start shows when a command runs again, and began at the last moment with nothing running.
    fn pipeline_length(&self, runs: &[usize], depth: usize) -> usize {
        let pipeline = self.member(runs[0], depth).map(|member| member.pipeline);
        let (mut first_runs, mut busy_until, mut last_idle) = (FxHashMap::default(), 0, 0);
        for (at, &index) in runs.iter().enumerate() {
            let Some(member) = self
                .member(index, depth)
                .filter(|member| Some(member.pipeline) == pipeline)
            else {
                return at;
            };
            let run = &self.probe_log.runs[index];
            if run.start.order >= busy_until {
                last_idle = at;
            }
            busy_until = busy_until.max(run.end.map_or(0, |(end, _)| end.order));
            match first_runs
                .insert(run.command, at)
                .filter(|_| !member.in_loop)
            {
                Some(first) if last_idle > first => return last_idle,
                Some(_) => return at,
                None => {}
            }
        }
        runs.len()
    }

    fn add(&mut self, index: usize) {
        let (probe_log, parts) = (self.probe_log, std::mem::take(&mut self.parts[index]));
        let owner = |part: &usize| probe_log.site(&probe_log.runs[*part]).owner;
        let (before, mut after): (Vec<usize>, Vec<usize>) = parts
            .into_iter()
            .partition(|part| owner(part) == Owner::Substitution);
        let run = &probe_log.runs[index];
        after.retain(|part| owner(part) == Owner::Trap || (self.is_entered)(run.command));
        self.list(&before, 0);
        // A call whose start was clipped lies in the gap, with the first of its commands.
        if run.status_before.is_some() || after.iter().all(|part| owner(part) == Owner::Trap) {
            self.runs.push(run);
        }
        self.list(&after, 0);
    }
}
