name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.100"

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile default --no-self-update
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      # The engine tests make their base image with debootstrap, which takes root.
      - run: sudo --preserve-env env "PATH=$PATH" .ci/run

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - run: cargo run --locked -- fixtures/formats/plain/input.log

  action:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Build an image that fails
        run: |
          mkdir broken
          printf '%s\n' 'FROM busybox' 'RUN mkdir /out && cp /missing /out' >broken/Dockerfile
          docker build broken || true
      - id: runblame
        uses: ./
        if: always()
        with:
          working-directory: broken
      - name: Check the action's outputs
        run: test "$FOUND" = 'broken/Dockerfile:2 cp /missing /out'
        env:
          FOUND: ${{ steps.runblame.outputs.file }}:${{ steps.runblame.outputs.line }} ${{ steps.runblame.outputs.command }}
