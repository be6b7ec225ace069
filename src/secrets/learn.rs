//! Decides what the masker learns from a build. Whatever quotes or stores a build calls
//! [`Masker::learn_build`] first, and then learns each step whose output it uses.

use std::hash::BuildHasher;
use std::rc::Rc;

use rustc_hash::FxBuildHasher;

use super::disclosed::Disclosed;
use super::disclosed::is_plainly_harmless;
use super::flow::SecretFlow;
use super::masker::Masker;
use super::names::is_secret_name;
use super::sourced_files::OutputWalk;
use super::trace::TracedScript;
use super::values::{is_harmless, is_key_fingerprint};
use crate::blame::{self, BlameInput, Verdict};
use crate::dockerfile::{Dockerfile, Keyword, Mount, from_step_name};
use crate::grammar::lists::secrets::names::SECRET_ADDRESSES;
use crate::log::{Build, Step};
use crate::script::Script;
use crate::shell::references;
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
        let names = Vec::from_iter(steps.iter().map(|step| &step.name.instruction));
        let texts = Vec::from_iter(dockerfiles.iter().map(|file| &file.source.text));
        let hash = FxBuildHasher.hash_one((names, arguments, texts));
        if !self.builds.insert(hash) {
            return;
        }
        let disclosed = Disclosed::of(steps, dockerfiles);
        for (name, value) in arguments {
            self.learn_variable(name, value);
            if disclosed.allows(name, value) {
                self.withheld.allow(value);
            } else if !disclosed.shows(value) && self.withheld.insert(value) {
                self.learn_secret(value);
            }
        }
        for dockerfile in dockerfiles {
            self.learn_dockerfile(dockerfile);
            self.learn_filled_in(dockerfile, steps);
            for (index, instruction) in dockerfile.instructions.iter().enumerate() {
                let text = &dockerfile.source.text[instruction.span.clone()];
                let script = || Script::from_instruction(dockerfile, index, arguments);
                self.learn_copies(text, instruction.mounts(), script);
            }
        }
        for step in steps {
            let name = &step.name.instruction;
            self.learn(name);
            self.learn_copies(name, mounts_of(step), || Script::from_step_name(&step.name));
        }
    }

    /// Learns from a step that passed: its output, its variables, and what its trace shows of its
    /// variables and secret mounts.
    pub fn learn_step(&mut self, step: &Step, script: Option<&Script>, knowledge: &Knowledge) {
        self.learn_script_files(script);
        let mut lines = step.output.lines();
        let is_traced = lines.any(|line| TraceLine::parse(line.text).is_some());
        let execution = script.filter(|_| is_traced).map(|script| {
            blame::replay(&BlameInput {
                script,
                output: Some(&step.output),
                exit: None,
                base_images: &[],
                knowledge,
                suspicions: &[],
                within: None,
            })
        });
        let trace = script.map(|script| TracedScript::new(script, execution.as_ref()));
        self.learn_execution(Some(step), trace.as_ref());
    }

    /// The same, for a step that failed.
    pub fn learn_failed_step(
        &mut self,
        step: Option<&Step>,
        script: Option<&Script>,
        verdict: Option<&Verdict>,
    ) {
        self.learn_script_files(script);
        let execution = verdict.map(|verdict| &verdict.execution);
        let mut trace = script.map(|script| TracedScript::new(script, execution));
        if let Some(trace) = &mut trace {
            self.learn_dummies(trace.script.text());
            // A report quotes the suspects' records, which the likeliest run need not hold.
            let suspects = verdict.iter().flat_map(|verdict| &verdict.suspects);
            let quoted = suspects.filter_map(|it| Some((it.command, it.record.as_deref()?)));
            trace.records.splice(..0, quoted);
        }
        self.learn_execution(step, trace.as_ref());
    }

    /// Learns from one of the project's files, as its author wrote it.
    pub fn learn_file(&mut self, text: &str) {
        self.learn(text);
        self.learn_dummies(text);
    }

    /// The same for a file that no log has shown, so that a name such as `SIGNING_KEY` is enough.
    pub fn learn_unshown_file(&mut self, text: &str) {
        self.learn_file(text);
        self.learn_assigned(text, |name| {
            is_secret_name(name)
                || SECRET_ADDRESSES
                    .iter()
                    .any(|it| name.to_ascii_lowercase().contains(it))
        });
    }

    fn learn_script_files(&mut self, script: Option<&Script>) {
        let files = script.into_iter().flat_map(Script::texts).skip(1);
        files.for_each(|text| self.learn_file(text));
        let lookups = script.and_then(|it| it.lookups.as_ref());
        for text in lookups.into_iter().flat_map(|it| &it.secret_texts) {
            self.learn(text);
            self.learn_assigned(text, |_| true);
        }
    }

    /// The values of lines such as `export NAME=value`, unless they are plainly harmless.
    fn learn_assigned(&mut self, text: &str, is_suspect: impl Fn(&str) -> bool) {
        for (start, value) in text.lines().filter_map(|line| line.split_once('=')) {
            let name = start.rsplit([' ', '\t']).next().unwrap_or(start);
            let value = value
                .split(" #")
                .next()
                .unwrap_or(value)
                .trim()
                .trim_matches(['"', '\'']);
            let is_literal = !value.contains(['$', '`', ' '])
                && (value.contains("://") || !is_harmless(value.as_bytes()));
            if is_literal
                && is_suspect(name)
                && !is_plainly_harmless(value)
                && !is_key_fingerprint(value.as_bytes())
            {
                self.learn_secret(value);
            }
        }
    }

    fn learn_dockerfile(&mut self, dockerfile: &Dockerfile) {
        self.learn_file(&dockerfile.source.text);
        let instructions = dockerfile.instructions.iter();
        for (name, value) in instructions.flat_map(|instruction| instruction.declarations()) {
            self.learn_variable(&name, &value.unwrap_or_default());
        }
    }

    /// BuildKit fills variables into a step's name. A value with a line break cuts the name short,
    /// so a name that fits no instruction to its end is tried against each.
    fn learn_filled_in(&mut self, dockerfile: &Dockerfile, steps: &[Step]) {
        for (index, instruction) in dockerfile.instructions.iter().enumerate() {
            let heading = instruction.heading();
            let names_secret = || references::names(&heading).any(is_secret_name);
            if instruction.keyword != Keyword::Run || !names_secret() {
                continue;
            }
            for step in steps {
                let values = from_step_name(&heading, &step.name.instruction);
                let fitted = || dockerfile.instruction_of(&step.name);
                if !values.is_empty() && fitted().is_none_or(|it| it == index) {
                    for (name, value) in &values {
                        self.learn_variable(name, value);
                    }
                }
            }
        }
    }

    /// A mount ends with its step, but `cp /run/secrets/npmrc ~/.npmrc` leaves a copy for later ones.
    fn learn_copies(
        &mut self,
        instruction: &str,
        mounts: impl Iterator<Item = Mount>,
        script: impl FnOnce() -> Option<Script>,
    ) {
        let mut flow = SecretFlow::from_mounts(mounts, &self.copies);
        if (flow.has_mount || flow.is_named_in(instruction))
            && let Some(script) = script()
        {
            let given = flow.files.clone();
            flow.follow(&script);
            self.copies.extend(flow.files.difference(&given).cloned());
        }
    }

    fn learn_execution(&mut self, step: Option<&Step>, trace: Option<&TracedScript>) {
        // Only the step's name has the variables in a mount's target filled in.
        let origin = trace.and_then(|trace| trace.script.origin());
        let written = origin
            .iter()
            .flat_map(|origin| origin.instruction().mounts());
        let mounts = written.chain(step.into_iter().flat_map(mounts_of));
        let mut flow = SecretFlow::from_mounts(mounts, &self.copies);
        if let Some(TracedScript { script, .. }) = trace {
            for (name, value) in &script.variables {
                self.learn_variable(name, value);
            }
            flow.follow(script);
        }
        if let Some(step) = step {
            self.learn(&step.name.instruction);
            step.output.lines().for_each(|line| self.learn(line.text));
            OutputWalk::new(self, &mut flow, trace).learn(&step.output);
        }
        if let Some(trace) = trace {
            // The output may have named more variables.
            flow.follow(trace.script);
            self.learn_expansions(trace, &flow);
        }
    }
}

fn mounts_of(step: &Step) -> impl Iterator<Item = Mount> {
    let words = step.name.instruction.split_whitespace().skip(1);
    let flags = words.take_while(|word| word.starts_with("--"));
    flags.filter_map(Mount::parse)
}
