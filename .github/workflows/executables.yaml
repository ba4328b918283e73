name: Executables

on:
  pull_request:
    paths: [.github/workflows/executables.yaml, "scripts/**", package-lock.json]
  workflow_call:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    # The runner's own Node goes into the executable, so each is built where it runs.
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - name: Build
        run: npm run build:executable
      - name: Try it
        run: npx tsx scripts/executable/main.ts smoke
      - name: Pack it
        run: npx tsx scripts/executable/main.ts archive
      - uses: actions/upload-artifact@v4
        with:
          name: executable-${{ matrix.runner }}
          path: build/landfall-*.tar.gz
          if-no-files-found: error
