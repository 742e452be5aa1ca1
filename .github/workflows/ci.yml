name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

# Nothing built is cached: a build is tuned to its CPU, and the runners' CPUs differ.
jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      CHROMIUM: /usr/bin/google-chrome
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  macos:
    runs-on: macos-14
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: scripts/test --no-fail-fast

  # Most tests need signals or /proc, so this job builds, and runs the main job.
  windows:
    runs-on: windows-2022
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: cargo build --locked -p lariat-cli -p lariat-c
      - run: cargo test --locked -p lariat-core -p lariat-media
      - run: target/debug/lariat run --temperature 0 "What is the capital of France?" </dev/null | grep Paris
      - run: python crates/lariat-c/examples/chat.py target/debug/lariat_c.dll "What is the capital of France?"

  cross:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/cross check
      - run: scripts/cross arm

  ports:
    strategy:
      fail-fast: false
      matrix:
        platform: [web, windows]
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      CHROMIUM: /usr/bin/google-chrome
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/cross ${{ matrix.platform }}

  crates:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: cargo package --workspace --exclude=lariat-{fixtures,manual,node,testing,web} --locked
      - run: scripts/test --features lariat-cli/rpc --test rpc

  # This publishes nothing. Only Linux on x86-64 has been built, and not by this workflow.
  release:
    if: startsWith(github.ref, 'refs/tags/')
    needs: [linux, macos]
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm, macos-14, windows-2022]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - if: matrix.system == 'ubuntu-24.04'
        run: scripts/cross web build
      - run: scripts/release
      - if: runner.os != 'Windows'
        run: scripts/bindings test-dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: target/dist/lariat*
