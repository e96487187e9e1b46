# The make targets that take too long for a pull request.
name: Scheduled

on:
  schedule:
    - cron: "17 4 * * *"
    - cron: "47 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  nightly:
    name: ${{ matrix.target }}
    if: github.event.schedule != '47 4 * * 1'
    runs-on: ubuntu-24.04
    timeout-minutes: 280
    strategy:
      fail-fast: false
      matrix:
        include:
          - {target: newest, minutes: 55}
          - {target: robustness, minutes: 90}
          - {target: controllers, minutes: 55}
          - {target: api-services, minutes: 55}
          - {target: stacks, minutes: 55}
          - {target: test-nightly, minutes: 270}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "~1.26.5"
          check-latest: true
      - name: Install the proxies
        if: matrix.target == 'stacks' || matrix.target == 'test-nightly'
        run: sudo apt-get update && sudo apt-get install -y --no-install-recommends nginx haproxy apache2-bin
      - name: Run the target
        timeout-minutes: ${{ matrix.minutes }}
        env:
          TARGET: ${{ matrix.target }}
        run: make "$TARGET"
      - name: Keep the results and logs
        if: always() && matrix.target != 'test-nightly'
        uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: _artifacts
          retention-days: 14
          overwrite: true

  weekly:
    name: ${{ matrix.target }}
    if: github.event.schedule != '17 4 * * *'
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        target: [clients, client-releases]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "~1.26.5"
          check-latest: true
      - uses: mamba-org/setup-micromamba@v2
      - name: Install the clients and run them
        timeout-minutes: 85
        env:
          TARGET: ${{ matrix.target }}
        run: make "$TARGET"
      - name: Check that the table in the docs is the one just made
        run: git diff --exit-code docs/real-clients.md
      - name: Keep the results and logs
        if: always()
        uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: _artifacts
          retention-days: 14
          overwrite: true
