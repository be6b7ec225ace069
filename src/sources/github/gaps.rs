//! What could not be fetched, with one line for all the jobs that share a cause.

use super::api::Job;

const MAX_NAMED: usize = 3;

#[derive(Default)]
pub struct Gaps(Vec<Gap>);

struct Gap {
    /// The words before the jobs' names.
    what: &'static str,
    reason: String,
    jobs: Vec<String>,
}

impl Gaps {
    pub fn add(&mut self, what: &'static str, job: &Job, reason: impl ToString) {
        let reason = reason.to_string();
        let mut gaps = self.0.iter_mut();
        match gaps.find(|gap| gap.what == what && gap.reason == reason) {
            Some(gap) if gap.jobs.contains(&job.name) => {}
            Some(gap) => gap.jobs.push(job.name.clone()),
            None => self.0.push(Gap {
                what,
                reason,
                jobs: vec![job.name.clone()],
            }),
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let line = |gap: &Gap| format!("{} {}: {}", gap.what, name_jobs(&gap.jobs), gap.reason);
        self.0.iter().map(line).collect()
    }
}

/// "job `a`", "jobs `a`, `b`, `c` and 2 more".
pub fn name_jobs(names: &[String]) -> String {
    let listed = names[..names.len().min(MAX_NAMED)].join("`, `");
    match names.len() {
        1 => format!("job `{listed}`"),
        ..=MAX_NAMED => format!("jobs `{listed}`"),
        count => format!("jobs `{listed}` and {} more", count - MAX_NAMED),
    }
}
