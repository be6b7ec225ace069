//! Older names for the methods in `secrets::learn`.
#![allow(dead_code)]

use crate::dockerfile::Dockerfile;
use crate::log::Step;
use crate::script::Script;
use crate::secrets::Masker;
use crate::tools::Knowledge;

pub fn learn_dockerfile(masker: &mut Masker, dockerfile: &Dockerfile) {
    masker.learn_dockerfile(dockerfile);
}

pub fn learn_step_name(masker: &mut Masker, dockerfile: &Dockerfile, step: &Step) {
    masker.learn_filled_in(dockerfile, std::slice::from_ref(step));
}

pub fn learn_run_step(
    masker: &mut Masker,
    step: &Step,
    script: Option<&Script>,
    knowledge: &Knowledge,
) {
    masker.learn_step(step, script, knowledge);
}
