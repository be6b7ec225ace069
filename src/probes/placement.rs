//! Puts the code of probes in its places in a script.

use super::host::{Host, Unprobeable};
use super::recipe::Recipe;
use super::sites::Sites;
use super::stop::Stop;
use super::text::{self, CUT_OFF, PREFIX, ProbeCode};
use crate::log::{Exit, Output};
use crate::script::Script;

pub struct Probes<'a> {
    pub(super) script: &'a Script,
    /// The step, and then the files that can be probed.
    hosts: Vec<Host<'a>>,
    pub(super) sites: Sites,
    pub(super) code: ProbeCode,
}

impl<'a> Probes<'a> {
    /// `mark` should be new for each build, so that the step is never cached and no program prints it
    /// by chance.
    pub fn new(script: &'a Script, mark: u32) -> Result<Self, Unprobeable> {
        let mut hosts = vec![Host::of_step(script)?];
        for (source, _) in script.files() {
            let is_called = script.callers(source).next().is_some();
            hosts.extend(hosts[0].of_file(source).filter(|_| is_called));
        }
        let text = String::from_iter(hosts.iter().map(|host| script.text_of(host.source)));
        Ok(Self {
            script,
            sites: Sites::find(&hosts)?,
            code: ProbeCode::new(&text, mark).ok_or(Unprobeable::NoDescriptor)?,
            hosts,
        })
    }

    pub fn reach_into_files(&self) -> bool {
        self.hosts.len() > 1
    }

    /// A build that ends with the probed step or, with `stop`, in the middle of it.
    pub fn recipe(&self, stop: Option<&Stop>) -> Recipe {
        let rewritten = |host: &Host| host.rewritten(self.additions(host, stop));
        let (step, files) = (&self.hosts[0], self.hosts[1..].iter());
        let files = files.map(|host| (host, rewritten(host)));
        Recipe::new(step, rewritten(step), files, stop.is_some())
    }

    /// What the step would have printed without probes.
    pub fn strip(&self, output: &Output) -> Output {
        self.code.strip(output)
    }

    /// Whether a probe found all its descriptors taken, and ended the script.
    pub fn were_cut_off(&self, output: &Output, exit: Exit) -> bool {
        let mut statuses = output
            .lines()
            .filter_map(|line| self.code.status_in(line.text));
        exit == Exit::Code(CUT_OFF) || statuses.any(|status| status == CUT_OFF)
    }

    /// In the order in which those at one place belong.
    fn additions(&self, host: &Host, stop: Option<&Stop>) -> Vec<(usize, String)> {
        let (script, code) = (self.script, &self.code);
        let mut additions = Vec::new();
        for shell in self
            .sites
            .shells
            .iter()
            .filter(|it| it.source == host.source)
        {
            let prelude = code.prelude(shell.started_by, stop);
            additions.push((
                host.before(shell.start, &shell.layers),
                text::quoted(prelude, &shell.layers),
            ));
        }
        let sites = self.sites.commands.iter();
        let sites = sites.filter(|&(&id, _)| script.source_of(id) == host.source);
        for (&id, site) in sites.clone() {
            let (opening, closing) = code.around(script, id, stop);
            additions.extend([
                (
                    host.before(site.span.start, &site.layers),
                    text::quoted(opening, &site.layers),
                ),
                (
                    host.after(site.span.end),
                    text::quoted(closing, &site.layers),
                ),
            ]);
        }
        // A probe overwrites PIPESTATUS, so commands read the copy that it makes first.
        for (at, _) in script.text_of(host.source).match_indices(text::PIPE_STATUS) {
            if sites.clone().any(|(_, site)| site.span.contains(&at)) {
                additions.push((host.at(at), format!("{PREFIX}_")));
            }
        }
        additions
    }
}
