name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 5 * * 1" # Weekly, as libraries release while our code stands still.
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        targets: [lint test demo, test-newest test-optuna, test-oldest]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/huggingface
            ~/.cache/dementia-lightning/models
          key: models-${{ matrix.targets }}-${{ hashFiles('constraints.txt') }}
      - name: Allow the namespaces that tests use, which Ubuntu restricts
        run: |
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          unshare -rnm ip link set lo up
      - run: sudo apt-get update -qq && sudo apt-get install -y --no-install-recommends texlive-latex-recommended
      - run: make ${{ matrix.targets }}
