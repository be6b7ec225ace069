name: Release

on:
  push:
    tags: ["v*.*.*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.100"

defaults:
  run:
    shell: bash

jobs:
  check:
    uses: ./.github/workflows/ci.yml

  build:
    strategy:
      matrix:
        # action/install.sh knows these targets and the archives' layout.
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET" --no-self-update
      - name: Install a C compiler for musl, which the TLS library needs
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes musl-tools
          echo CC=musl-gcc >>"$GITHUB_ENV"
      - run: cargo build --release --locked --target "$TARGET"
      - name: Check the binary
        run: |
          binary=target/$TARGET/release/runblame
          test "$("$binary" --version)" = "runblame ${GITHUB_REF_NAME#v}"
          "$binary" fixtures/formats/plain/input.log
          if [[ $RUNNER_OS == Linux ]]; then file "$binary" | grep -E 'static(ally|-pie) linked'; fi
      - run: .github/workflows/archive.sh "target/$TARGET/release/runblame" "$TARGET" dist
      - uses: actions/upload-artifact@v6
        with:
          name: runblame-${{ matrix.target }}
          path: dist/*.tar.gz
          if-no-files-found: error

  publish:
    needs: [check, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          pattern: runblame-*
          merge-multiple: true
      - run: sha256sum runblame-*.tar.gz >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes runblame-*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
