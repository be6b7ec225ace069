//! Hands a diagnosis to the masker.

use super::Diagnosis;
use crate::secrets::Masker;

pub(super) fn learn_failure(masker: &mut Masker, diagnosis: &Diagnosis) {
    masker.learn_build(diagnosis.build, diagnosis.dockerfile.as_slice());
    let (script, verdict) = (diagnosis.script.as_ref(), diagnosis.verdict.as_ref());
    masker.learn_failed_step(diagnosis.step(), script, verdict);
}
