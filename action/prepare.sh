#!/usr/bin/env bash
# Names the folders, cache keys and release that the other steps use.
# shellcheck source=action/common.sh
source "$GITHUB_ACTION_PATH/action/common.sh"

# The workflow's path without the ref, so that a pull request finds its base branch's history.
identity=$(printf '%s\0' "${GITHUB_WORKFLOW_REF%%@*}" "$GITHUB_JOB" "$RUNNER_OS" "$RUNNER_ARCH" "$INPUT_KEY" | sha256)
prefix=runblame-history-$GITHUB_JOB-${identity:0:16}-
output history "$RUNBLAME_HISTORY"
output history-prefix "$prefix"
# A tag cannot read another tag's cache, so it makes do with any that the default branch has.
[[ ${GITHUB_REF_TYPE:-} == tag ]] && fallback=runblame-history- || fallback=$prefix
output history-fallback "$fallback"
# A cache entry never changes, so each save needs a new key.
output history-key "$prefix$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT-$RANDOM"

has runblame && exit

sources() {
  cd "$GITHUB_ACTION_PATH"
  find Cargo.toml Cargo.lock build.rs grammar src -type f | LC_ALL=C sort | tr '\n' '\0' | xargs -0 cat
  # A binary that is built here links against this system's C library.
  [[ ! -r /etc/os-release ]] || cat /etc/os-release
}
output needs-binary true
output binaries "$home/bin"
binary=runblame-binary-$RUNNER_OS-$RUNNER_ARCH-$(sources | sha256)-
output binary-prefix "$binary"
# The legs of a matrix save at once, and would warn over one key.
output binary-key "$binary$GITHUB_RUN_ID-$RANDOM"

version=v$(manifest version)
if [[ -n $ACTION_REPOSITORY ]]; then
  output release-url "$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/$version"
fi
