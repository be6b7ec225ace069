#!/usr/bin/env bash
# Provides runblame, unless it is on PATH or came from the cache: the release, or else a build.
# shellcheck source=action/common.sh
source "$GITHUB_ACTION_PATH/action/common.sh"
trouble="runblame could not be installed"

target() {
  case $RUNNER_OS-$RUNNER_ARCH in
    Linux-X64) echo x86_64-unknown-linux-musl ;;
    Linux-ARM64) echo aarch64-unknown-linux-musl ;;
    macOS-X64) echo x86_64-apple-darwin ;;
    macOS-ARM64) echo aarch64-apple-darwin ;;
    Windows-X64) echo x86_64-pc-windows-msvc ;;
    *) return 1 ;;
  esac
}

fetch() { curl --fail --silent --show-error --location --max-time 60 --remote-name "$RELEASE_URL/$1"; }

download() {
  local name
  name=runblame-$(target) &&
    fetch "$name.tar.gz" && fetch SHA256SUMS &&
    grep -qxF "$(sha256 <"$name.tar.gz")  $name.tar.gz" SHA256SUMS &&
    tar -xzf "$name.tar.gz" &&
    mv "$name"/runblame* "$home/bin/"
}

# A runner's own Rust may be too old. Another goes in a folder of ours, where the job will not meet it.
choose_rust() {
  local oldest found
  oldest=$(manifest rust-version)
  found=$(rustc --version | cut -d ' ' -f 2) || found=0
  printf '%s\n' "$oldest" "$found" | sort --check=quiet --version-sort && return
  export RUSTUP_HOME=$PWD/rustup RUSTUP_TOOLCHAIN=$oldest
  within 5m rustup toolchain install "$oldest" --profile minimal --no-self-update
}

build() {
  # These are set for the job's own code.
  unset RUSTFLAGS CARGO_ENCODED_RUSTFLAGS CARGO_BUILD_TARGET RUSTC_WRAPPER
  choose_rust
  # The job waits for this. Optimising would cost minutes, and save seconds at most on one log.
  CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG_ASSERTIONS=false CARGO_PROFILE_DEV_OVERFLOW_CHECKS=false \
    within 15m cargo install --quiet --debug --locked --no-track \
    --path "$GITHUB_ACTION_PATH" --root "$home" --target-dir target
}

if ! has runblame; then
  # Away from the checkout, whose rust-toolchain.toml and .cargo are not meant for runblame.
  cd "$(mktemp -d "$home/install.XXXXXX")"
  if [[ -z $RELEASE_URL ]] || ! download; then
    [[ $JOB_STATUS != cancelled ]] || exit 0
    echo "Building runblame from the action's checkout. Later runs take it from the cache."
    build
  fi
  runblame --version
  output installed true
fi
output ready true
