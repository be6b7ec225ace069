//! An image of the moment before a failing command, and a shell in it.

use std::io::{self, Cursor, IsTerminal, Read};
use std::process::{Child, ExitStatus, Stdio};
use std::rc::Rc;
use std::thread;
use std::time::Duration;

use super::client::{self, Client, ask};
use super::error::Error;
use super::rebuild::{Rebuild, Rebuilder, Substitutes};
use super::reproduce::FailingTarget;
use super::watch::signals;
use crate::dockerfile::{Dockerfile, Mount, MountKind, RunForm};
use crate::explain::Confirmation;
use crate::grammar::lists::docker::CONTAINER_FLAGS;
use crate::probes::{self, Probes, Recipe};
use crate::script::{Origin, Script};
use crate::shell::syntax::{CommandId, Node};
use crate::shell::{Dialect, Shell, SourceId};

const POLL: Duration = Duration::from_millis(50);
/// Attempts to remove the container after a signal, before its client is killed.
const MAX_REMOVALS: usize = 20;
/// Writes the opening script where an interactive shell will read it. bash reads `ENV` only as `sh`.
const INTERACTIVE: &str = r#"printf %s "$1" >/dev/shm/runblame; export ENV=/dev/shm/runblame
case $0 in *bash) exec "$0" --rcfile "$ENV" -i ;; *) exec "$0" -i ;; esac"#;
const SECRET_CAVEAT: &str = "none of the step's variables or files are saved, because they could carry its secrets into the builder's cache";

/// A temporary image, which is removed when this is dropped.
pub struct Stopped {
    client: Client,
    /// The container has this name too.
    image: String,
    flags: Vec<String>,
    shell: String,
    command: String,
    /// It stops at a command of the step, and not before the whole instruction.
    pub is_inside: bool,
    /// What differs from the build, one sentence each.
    pub caveats: Vec<String>,
}

impl Rebuilder {
    /// Stops where the confirmation says, or else before the instruction. A step that is lent a secret is never stopped
    /// part way, since any of its variables or files may hold the secret until it has cleaned up.
    pub fn stop(
        &self,
        failing: &FailingTarget,
        script: &Script,
        confirmation: &Confirmation,
    ) -> Result<Stopped, Error> {
        let script = failing.probed.as_ref().map_or(script, |it| &it.script);
        let origin = script.origin().ok_or(Error::NotLocal)?;
        let mut mounts = origin.instruction().mounts();
        let has_secret = mounts.any(|mount| mount.may_lend_secret());
        let probes = Probes::new(script, fastrand::u32(..)).ok();
        let inside = probes
            .zip(confirmation.stop.as_ref())
            .filter(|_| !has_secret);
        let is_inside = inside.is_some();
        let shell = confirmation
            .shell
            .as_ref()
            .filter(|_| is_inside)
            .or(script.shell());
        let mut caveats = caveats(script, origin, shell.filter(|_| is_inside));
        caveats.extend(has_secret.then(|| SECRET_CAVEAT.to_owned()));
        let (recipe, command) = match inside {
            Some((probes, stop)) => (Some(probes.recipe(Some(stop))), stop.text(script)),
            None => (before_instruction(origin), whole_command(script, origin)),
        };
        let mut recipe = recipe.ok_or(Error::NotReached)?;
        recipe
            .dockerfile
            .extend(origin.instruction().mounts().filter_map(as_copy));
        let stopped = Stopped {
            client: self.command.client.clone(),
            image: format!("runblame-shell-{:016x}", fastrand::u64(..)),
            flags: self.container_flags(failing, origin),
            shell: shell_program(shell).to_owned(),
            command,
            is_inside,
            caveats,
        };
        let log = self.build(&Rebuild {
            target: failing.target,
            recipe: &recipe,
            is_probed: true,
            platforms: failing.platforms().get(..1).unwrap_or_default(),
            image: Some(&stopped.image),
            substitutes: Substitutes::default(),
        })?;
        match log.failures().next() {
            Some(_) => Err(Error::NotReached),
            None => Ok(stopped),
        }
    }

    fn container_flags(&self, failing: &FailingTarget, origin: &Origin) -> Vec<String> {
        let mut flags = self.command.flags.only(CONTAINER_FLAGS);
        let target = failing.target;
        if let Some((name, definition)) = target.in_bake() {
            flags.extend(definition.container_flags(name));
        }
        let platform = failing.platforms().first();
        flags.extend(platform.map(|name| format!("--platform={name}")));
        let mut written = origin.instruction().flags.iter();
        let network = written.find_map(|flag| flag.strip_prefix("--network="));
        let network = network.filter(|&name| name != "default");
        let network = network.or(target.network.as_deref());
        flags.extend(network.map(|name| format!("--network={name}")));
        flags
    }
}

/// The instruction that leaves in the image what a bind mount lent to its step.
fn as_copy(mount: Mount) -> Option<String> {
    let from = mount
        .from
        .map(|name| format!("--from={name} "))
        .unwrap_or_default();
    let paths = serde_json::json!([mount.source.as_deref().unwrap_or("."), mount.target?]);
    (mount.kind == MountKind::Bind).then(|| format!("\nCOPY {from}{paths}\n"))
}

/// A name such as `ash` may be only a BusyBox applet, and any `sh` reads the state that it saved.
fn shell_program(shell: Option<&Shell>) -> &str {
    let is_sure = |shell: &&Shell| shell.dialect == Dialect::Bash || shell.program.starts_with('/');
    (shell.filter(is_sure)).map_or("/bin/sh", |shell| &shell.program)
}

/// `stopped` is the shell that is stopped part way, if one is.
fn caveats(script: &Script, origin: &Origin, stopped: Option<&Shell>) -> Vec<String> {
    fn defines_function(node: &Node) -> bool {
        matches!(node, Node::Function { .. }) || node.children().any(defines_function)
    }
    let flags = origin.instruction().flags.iter();
    let mut caveats: Vec<String> = flags
        .filter(|flag| {
            flag.starts_with("--device")
                || Mount::parse(flag).is_some_and(|it| as_copy(it).is_none())
        })
        .map(|flag| format!("`{flag}` cannot be reproduced, so what it provides is missing"))
        .collect();
    let mut sources = script.files().map(|(id, _)| id).chain([SourceId::STEP]);
    if stopped.is_some_and(|shell| shell.dialect != Dialect::Bash)
        && sources.any(|source| defines_function(script.root(source)))
    {
        caveats.push("only bash can save functions, so the script's may be missing".to_owned());
    }
    caveats
}

/// A step that does nothing takes the instruction's place, to save the build arguments.
fn before_instruction(origin: &Origin) -> Option<Recipe> {
    let mut source = origin.dockerfile.source.clone();
    source.text.truncate(origin.instruction().span.start);
    source.text.push_str("RUN [\"/bin/sh\", \"-c\", \":\"]\n");
    let dockerfile = Rc::new(Dockerfile::parse(source));
    let script = Script::from_instruction(&dockerfile, origin.instruction, &[])?;
    let probes = Probes::new(&script, fastrand::u32(..)).ok()?;
    Some(probes.recipe(Some(&probes.stop(CommandId(0), 0)?)))
}

fn whole_command(script: &Script, origin: &Origin) -> String {
    let quoted = |words: &[&str]| shlex::try_join(words.iter().copied()).unwrap_or_default();
    match origin.instruction().run_form() {
        Some(RunForm::Exec(words)) => quoted(&words.iter().map(String::as_str).collect::<Vec<_>>()),
        Some(RunForm::Shell(written)) => format!("(\n{}\n)", written.text),
        _ => format!(
            "{} >/tmp/runblame-script && chmod +x /tmp/runblame-script && /tmp/runblame-script",
            quoted(&["printf", "%s", script.text()])
        ),
    }
}

impl Stopped {
    /// Opens the shell on the terminal, or gives it standard input as its script.
    pub fn enter(&self) -> Result<ExitStatus, Error> {
        let is_interactive = io::stdin().is_terminal();
        let mut run = self.client.docker();
        run.args(["run", "--rm", "--interactive"]);
        run.args(["--pull=never", "--no-healthcheck"]);
        run.arg(format!("--env=RUNBLAME_COMMAND={}", self.command));
        run.args(["--name", &self.image, "--entrypoint", &self.shell])
            .args(&self.flags);
        let opening = probes::opening_script();
        if is_interactive {
            run.args(["--tty", &self.image]).stdin(Stdio::inherit());
            run.args(["-c", INTERACTIVE, &self.shell, &opening]);
        } else {
            let script = Cursor::new(opening).chain(io::stdin());
            run.args([&self.image, "-s"]).stdin(client::input(script)?);
        }
        signals::check()?;
        Ok(self.wait(client::spawn(&mut run)?)?)
    }

    /// A shell that is its container's first process ignores signals, so the container is removed
    /// instead. Its client then ends, and puts the terminal back as it was.
    fn wait(&self, mut client: Child) -> io::Result<ExitStatus> {
        let mut removals = 0;
        while client.try_wait()?.is_none() && removals < MAX_REMOVALS {
            if signals::check().is_err() {
                self.remove("container");
                removals += 1;
            }
            thread::sleep(POLL);
        }
        let _ = client.kill();
        client.wait()
    }

    fn remove(&self, kind: &str) {
        let mut remove = self.client.docker();
        // Out of reach of a second Ctrl-C, unless `sudo` may need the terminal.
        #[cfg(unix)]
        if !self.client.is_launched {
            std::os::unix::process::CommandExt::process_group(&mut remove, 0);
        }
        let _ = ask(remove.args([kind, "rm", "--force", &self.image]), "rm");
    }
}

impl Drop for Stopped {
    /// A container outlives a client that was killed.
    fn drop(&mut self) {
        self.remove("container");
        self.remove("image");
    }
}
