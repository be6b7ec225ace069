#!/usr/bin/env bash
# Names the folders, cache keys and release that the other steps use.
# shellcheck source=action/common.sh
source "$GITHUB_ACTION_PATH/action/common.sh"

# The workflow's path without the ref, so that a pull request finds its base branch's history.
identity=$(printf '%s\0' "${GITHUB_WORKFLOW_REF%%@*}" "$GITHUB_JOB" "$RUNNER_OS" "$RUNNER_ARCH" "$INPUT_KEY" | sha256)
prefix=runblame-history-$GITHUB_JOB-${identity:0:16}-
output history "$RUNBLAME_HISTORY"
output history-prefix "$prefix"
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
output binary-key "runblame-binary-$RUNNER_OS-$RUNNER_ARCH-$(sources | sha256)"

# Only at a version's tag is the release the same program as the checkout.
version=v$(manifest version)
if [[ -n $ACTION_REPOSITORY && $version. == "$ACTION_REF".* ]]; then
  output release-url "$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/$version"
fi
