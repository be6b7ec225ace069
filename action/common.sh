#!/usr/bin/env bash
# What every step starts with. Whatever goes wrong in a step becomes a warning, and it exits 0.
set -euo pipefail

# A step sets this to what its failure would mean. It never holds an input or text from a log.
trouble="the action failed"
trap '[[ $? == 0 ]] || echo "::warning title=runblame::$trouble; the job is not affected"; exit 0' EXIT

home=$RUNNER_TEMP/runblame
export RUNBLAME_HISTORY=$home/history
mkdir -p "$home/bin"
# Git for Windows names folders with a colon, which PATH cannot hold.
PATH=$PATH:$(cd "$home/bin" && pwd)

output() { echo "$1=$2" >>"$GITHUB_OUTPUT"; }

has() { command -v "$1" >/dev/null; }

# A composite action's step has no time limit of its own, and a hang would use up the job's.
within() { # DURATION COMMAND...
  if has timeout; then timeout "$@"; else "${@:2}"; fi
}

sha256() {
  if has sha256sum; then sha256sum; else shasum -a 256; fi | cut -c 1-64
}

# A value from the [package] table.
manifest() { sed -n "s/^$1 = \"\(.*\)\".*/\1/p" "$GITHUB_ACTION_PATH/Cargo.toml" | head -n 1; }
