//! Decides what the masker learns from a build. Whatever quotes or stores a build calls
//! [`Masker::learn_build`] first, and then learns each step whose output it uses.

use std::rc::Rc;

use super::Masker;
use super::disclosed::Disclosed;
use super::trace::Trace;
use crate::blame::{self, Case, Story, Suspect, Verdict};
use crate::dockerfile::{Dockerfile, Keyword, from_step_name};
use crate::log::{Build, Step};
use crate::script::Script;
use crate::shell::xtrace::TraceLine;
use crate::tools::Knowledge;

impl Masker {
    /// Learns from a build's arguments, its Dockerfiles and the names of its steps.
    pub fn learn_build(&mut self, build: &Build, dockerfiles: &[Rc<Dockerfile>]) {
        self.learn_build_parts(&build.steps, &build.arguments, dockerfiles);
    }

    /// The same, for a run that is not held as a [`Build`].
    pub fn learn_build_parts(
        &mut self,
        steps: &[Step],
        arguments: &[(String, String)],
        dockerfiles: &[Rc<Dockerfile>],
    ) {
        let disclosed = Disclosed::of(steps, dockerfiles);
        for (name, value) in arguments {
            self.learn_argument(name, value, &disclosed);
        }
        for dockerfile in dockerfiles {
            self.learn_dockerfile(dockerfile);
        }
        for step in steps {
            self.learn(&step.name.instruction);
            let is_written = |file: &Rc<Dockerfile>| file.instruction_of(&step.name).is_some();
            if step.name.keyword() == Keyword::Run && !dockerfiles.iter().any(is_written) {
                for dockerfile in dockerfiles {
                    self.learn_cut_name(dockerfile, step);
                }
            }
        }
    }

    /// Learns from a step that passed: its output, its variables, and what its trace shows of its
    /// variables and secret mounts.
    pub fn learn_step(&mut self, step: &Step, script: Option<&Script>, knowledge: &Knowledge) {
        let mut lines = step.output.lines();
        let is_traced = lines.any(|line| TraceLine::parse(line.text).is_some());
        let story = script.filter(|_| is_traced).map(|script| {
            blame::replay(&Case {
                script,
                output: Some(&step.output),
                exit: None,
                base_images: &[],
                knowledge,
                suspicions: &[],
            })
        });
        self.learn_execution(Some(step), script, story.as_ref(), &[]);
    }

    /// The same, for a step that failed.
    pub fn learn_failed_step(
        &mut self,
        step: Option<&Step>,
        script: Option<&Script>,
        verdict: Option<&Verdict>,
    ) {
        let suspects = verdict.map_or(&[][..], |verdict| &verdict.suspects);
        let story = verdict.map(|verdict| &verdict.story);
        self.learn_execution(step, script, story, suspects);
    }

    fn learn_argument(&mut self, name: &str, value: &str, disclosed: &Disclosed) {
        self.learn_variable(name, value);
        if disclosed.allows(name, value) {
            self.withheld.allow(value);
        } else if !disclosed.shows(value) && self.withheld.insert(value) {
            self.learn_secret(value);
        }
    }

    pub fn learn_dockerfile(&mut self, dockerfile: &Dockerfile) {
        self.learn(&dockerfile.source.text);
        let instructions = dockerfile.instructions.iter();
        for (name, value) in instructions.flat_map(|instruction| instruction.declarations()) {
            self.learn_variable(&name, &value.unwrap_or_default());
        }
    }

    /// A value with a line break cuts a step's name short, so that it fits no instruction to its end.
    pub fn learn_cut_name(&mut self, dockerfile: &Dockerfile, step: &Step) {
        let instructions = dockerfile.instructions.iter();
        for run in instructions.filter(|instruction| instruction.keyword == Keyword::Run) {
            for (name, value) in from_step_name(&run.heading(), &step.name.instruction) {
                self.learn_variable(&name, &value);
            }
        }
    }

    /// A report quotes the records of `suspects`, which the story need not hold.
    fn learn_execution(
        &mut self,
        step: Option<&Step>,
        script: Option<&Script>,
        story: Option<&Story>,
        suspects: &[Suspect],
    ) {
        if let Some(step) = step {
            self.learn(&step.name.instruction);
            step.output.lines().for_each(|line| self.learn(line.text));
        }
        for (name, value) in script.iter().flat_map(|script| &script.variables) {
            self.learn_variable(name, value);
        }
        // Only the step's name has the variables in a mount's target filled in.
        let origin = script.and_then(|script| script.origin());
        let written = origin.iter().flat_map(|origin| &origin.instruction().flags);
        let flags = written.chain(step.map(|step| &step.name.instruction));
        let flags = flags.map(String::as_str).collect::<Vec<_>>().join(" ");

        let trace = script.zip(story).map(|(script, story)| {
            let told = story.records.iter();
            let told = told.map(|(id, record)| (*id, record.as_str()));
            let quoted = suspects
                .iter()
                .filter_map(|suspect| Some((suspect.command, suspect.record.as_deref()?)));
            Trace {
                script,
                records: quoted.chain(told).collect(),
                values: &story.values,
            }
        });
        self.learn_trace(&flags, step.map(|step| &step.output), trace.as_ref());
    }
}
