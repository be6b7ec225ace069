//! Puts what probes prove in the place of what was inferred.

use crate::blame::{self, Verdict};
use crate::explain::diagnosis::{Diagnosis, Files};
use crate::log::Exit;
use crate::probes::ProbeLog;

/// Returns the proof. Without one, the inference gains the failures that probes saw.
pub fn take_in(probe_log: &ProbeLog, exit: Exit, diagnosis: &mut Diagnosis) -> Option<Verdict> {
    let (script, outer) = (probe_log.script(), &mut diagnosis.verdict);
    if !script.has_files() {
        let proof = blame::blame_by_probes(probe_log, exit, outer.as_ref());
        match (&proof, outer) {
            (None, Some(inferred)) => blame::add_probed_failures(probe_log, exit, inferred),
            (proof, verdict) => verdict.clone_from(proof),
        }
        return proof;
    }
    // A file can have been edited while the build ran.
    let files = diagnosis.files.take();
    let files = files.filter(|it| it.script.texts().eq(script.texts()));
    diagnosis.comparison.take_if(|_| files.is_none());
    let mut deep = files.and_then(|it| it.verdict);
    let proof = blame::blame_by_probes(probe_log, exit, deep.as_ref());
    if let Some((proof, outer)) = proof.as_ref().zip(outer.as_mut()) {
        outer.learn_from(proof, script);
    }
    match (&proof, &mut deep) {
        (None, Some(inferred)) => blame::add_probed_failures(probe_log, exit, inferred),
        // The probes end at the call of a file that has none, and the inference goes on into it.
        (Some(proof), Some(inferred)) if leads_below(inferred, proof) => {
            inferred.descent.proven_calls = proof.suspects[0].way.len();
        }
        (proof, verdict) => verdict.clone_from(proof),
    }
    diagnosis.files = Some(Files {
        script: script.clone(),
        verdict: deep,
    });
    proof
}

fn leads_below(inferred: &Verdict, proof: &Verdict) -> bool {
    let rest = inferred.suspects[0]
        .way
        .strip_prefix(&*proof.suspects[0].way);
    rest.is_some_and(|rest| !rest.is_empty())
}
