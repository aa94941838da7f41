name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    # .ci/run installs Debian's Chromium and servers.
    container: python:3.11-bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: bash .ci/run

  plain-tests:
    # The tests that need Chromium or a real server skip here.
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -m pip install -q -e ".[test]"
      - run: python -m pytest
        env:
          PYTHONUTF8: "1"

  action:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: The corrected example passes
        uses: ./
        with:
          path: examples/fixed
          args: --root examples/fixed
          fail-on: warning
      - name: Lint the faulty example
        id: faulty
        uses: ./
        continue-on-error: true
        with:
          path: examples/faulty
          args: --root examples/faulty
      - name: The faulty example fails
        env:
          OUTCOME: ${{ steps.faulty.outcome }}
          ERRORS: ${{ steps.faulty.outputs.errors }}
        run: test "$OUTCOME" = failure && test "$ERRORS" -gt 0
