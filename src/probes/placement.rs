//! Puts the code of probes in its places in a script.

use super::host::{Host, Unprobeable};
use super::sites::Sites;
use super::stop::Stop;
use super::text::{self, CUT_OFF, PREFIX, ProbeCode};
use crate::log::{Exit, Output};
use crate::script::Script;
use crate::shell::Feed;

pub struct Probes<'a> {
    pub(super) script: &'a Script,
    pub(super) host: Host<'a>,
    pub(super) sites: Sites,
    pub(super) code: ProbeCode,
}

impl<'a> Probes<'a> {
    /// `mark` should be new for each build, so that the step is never cached and no program prints it
    /// by chance.
    pub fn new(script: &'a Script, mark: u32) -> Result<Self, Unprobeable> {
        let host = Host::of(script)?;
        let sites = Sites::find(&host)?;
        Ok(Self {
            script,
            host,
            sites,
            code: ProbeCode::new(script, mark).ok_or(Unprobeable::NoDescriptor)?,
        })
    }

    /// The Dockerfile up to the probed step, so that nothing after it is built.
    pub fn dockerfile(&self) -> String {
        self.host.rewritten(self.additions(None))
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
    pub(super) fn additions(&self, stop: Option<&Stop>) -> Vec<(usize, String)> {
        let (host, code) = (&self.host, &self.code);
        let mut additions = Vec::new();
        for shell in &self.sites.shells {
            let is_file = self.script.shell().map(|shell| shell.feed) == Some(Feed::File);
            let start = match shell.started_by {
                None if is_file => self.script.text().find('\n').map_or(0, |end| end + 1),
                _ => shell.start,
            };
            let prelude = code.prelude(shell.started_by, stop);
            additions.push((
                host.before(start, &shell.layers),
                text::quoted(prelude, &shell.layers),
            ));
        }
        for (&id, site) in &self.sites.commands {
            let (opening, closing) = code.around(self.script, id, stop);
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
        for (at, _) in self.script.text().match_indices(text::PIPE_STATUS) {
            if self
                .sites
                .commands
                .values()
                .any(|site| site.span.contains(&at))
            {
                additions.push((host.at(at), format!("{PREFIX}_")));
            }
        }
        additions
    }
}
