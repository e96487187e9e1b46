name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 4 * * *"
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          fetch-depth: 0 # apidiff needs the last release
      - uses: actions/setup-go@v6
        with:
          go-version: "~1.26.5"
          check-latest: true
      - run: make lint apidiff test-unit

  test:
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: test, target: test, race: 0}
          - {name: race, target: test, race: 1}
          - {name: slow, target: test-slow, race: 0}
          - {name: browser, target: test-browser, race: 0}
    env:
      TARGET: ${{ matrix.target }}
      RACE: ${{ matrix.race }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "~1.26.5"
          check-latest: true
      - name: Cache the servers
        if: matrix.target != 'test-browser'
        uses: actions/cache@v5
        with:
          path: ~/.cache/watchmatrix/bin
          key: servers-${{ matrix.target }}-${{ hashFiles('e2e/binaries/pins/*') }}
      - name: Test
        shell: bash
        run: make "$TARGET" 2>&1 | tee "$RUNNER_TEMP/test.log"
      - name: Keep the log
        if: failure()
        uses: actions/upload-artifact@v7
        with:
          name: log-${{ matrix.name }}
          path: ${{ runner.temp }}/test.log
          retention-days: 14
          overwrite: true

  action:
    name: composite action
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/run
        with:
          kubernetes: "1.36"
          etcd: "3.6"
          backend: process
