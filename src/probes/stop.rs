//! Stops a script just before one run of one command, and saves the shell's state in the image.

use crate::script::Script;
use crate::shell::syntax::CommandId;

/// Starts a probe's function. It keeps `$?` as `$1` and the options as `$2`, and turns off `set -a`,
/// which would export every variable that the probe sets.
pub const ENTER: &str = r#"set -- "$?" "$-" "$@"; set +a;"#;
/// Undoes [`ENTER`].
pub const RETURN: &str = r#"case $2 in *a*) set -a;; esac; return "$1";"#;
/// The state goes to the first of these that the step's user can write to.
const FOLDERS: &str = "/var/tmp /tmp \"${HOME-}\" /";
const STATE: &str = ".runblame-state";
/// Shared by all the step's processes, and not kept in the image.
const SCRATCH: &str = "/dev/shm/.runblame";

#[derive(Debug, Clone)]
pub struct Stop {
    /// The command, or all the commands of its pipeline, in order.
    pub(super) commands: Vec<CommandId>,
    /// How many of its runs go ahead first.
    pub(super) skipped: usize,
}

impl Stop {
    /// What every probe does first, and the function that stops. Once a process has stopped, each of
    /// the others leaves at its next probe, so traps do not clean up.
    pub(super) fn code(&self) -> (String, String) {
        let skipped = self.skipped;
        let leave = format!("[ ! -e {SCRATCH} ] || {{ trap - EXIT; exit 0; }}; ");
        let stop = format!(
            "__rb_stop() {{ {ENTER} __rb_count=0; \
             [ ! -e \"{SCRATCH}$3\" ] || read -r __rb_count <\"{SCRATCH}$3\"; \
             command echo \"$((__rb_count + 1))\" >|\"{SCRATCH}$3\"; \
             [ \"$__rb_count\" -ge {skipped} ] || {{ {RETURN} }}; \
             set +eu; trap - EXIT; [ \"$3\" = {last} ] || exit 0; shift 3; __rb_count=0; __rb_words=; \
             for __rb_word do __rb_count=$((__rb_count + 1)); eval \"__rb_$__rb_count=\\$__rb_word\"; \
             __rb_words=\"$__rb_words \\\"\\$__rb_$__rb_count\\\"\"; done; \
             __rb_folder=$PWD; __rb_mask=$(umask); umask 22; \
             for __rb_word in {FOLDERS}; do ( {SAVE} ) >\"$__rb_word/{STATE}\" && break; done; \
             command echo >{SCRATCH}; exit 0; }}; ",
            last = self.commands[self.commands.len() - 1].0,
        );
        (leave, stop)
    }

    pub(super) fn call(&self, id: CommandId) -> Option<String> {
        (self.commands.contains(&id)).then(|| format!("__rb_stop {} \"$@\"", id.0))
    }

    /// The command or its pipeline as it is written, with its heredocs.
    pub fn text(&self, script: &Script) -> String {
        let commands = || self.commands.iter().map(|&id| &script.syntax[id]);
        let line = commands()
            .map(|command| command.span)
            .reduce(|all, one| all.with(all.start..one.end))
            .unwrap_or_default();
        let heredocs = commands().filter_map(|command| command.heredoc());
        let bodies = heredocs.filter(|body| body.start > line.end).map(|body| {
            let rest = &script.text_of(body.source)[body.end..];
            let name = rest.lines().next().unwrap_or_default();
            format!("\n{}{name}", script.slice(body))
        });
        std::iter::once(script.slice(line).to_owned())
            .chain(bodies)
            .collect()
    }
}

/// Prints code that brings back the variables, and under bash the functions.
const SAVE: &str = "if [ -n \"${BASH_VERSION-}\" ]; then __rb_ifs=$IFS; unset IFS; \
    for __rb_name in $(compgen -v); do case $__rb_name in \
    BASH_VERSINFO|BASH_SOURCE|BASH_LINENO|BASH_ARG*|BASH_EXEC*|BASH_COMMAND|BASHPID|FUNCNAME|\
    LINENO|PIPESTATUS|*RANDOM|*SECONDS|EPOCH*|HIST*|POSIXLY_CORRECT|TERM) ;; \
    *) declare -p \"$__rb_name\";; esac; done; command echo \"IFS=\\$__rb_ifs\"; declare -f; \
    else unset RANDOM LINENO; set; export -p; fi; :";

/// What the container runs: it brings back the saved state, then hands over to the user.
/// The failing command comes in `RUNBLAME_COMMAND`.
pub fn opening_script() -> String {
    format!(
        r#"for __rb_state in {FOLDERS}; do [ ! -f "$__rb_state/{STATE}" ] || break; done
if [ -f "$__rb_state/{STATE}" ]; then
    {{ . "$__rb_state/{STATE}"; }} 2>/dev/null
    cd "$__rb_folder"
    umask "$__rb_mask"
    eval "set -- $__rb_words"
else
    echo "runblame: the script's variables could not be saved" >&2
fi
__rb() {{ return; }}
__rb_stop() {{ return; }}
alias rerun='eval "$RUNBLAME_COMMAND"'
PS1='runblame:$PWD> '
unset ENV
if [ -n "${{BASH_VERSION-}}" ]; then
    shopt -s expand_aliases
    history -s "$RUNBLAME_COMMAND"
fi
"#
    )
}
