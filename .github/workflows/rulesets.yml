name: Rulesets

on:
  pull_request:
    paths: [rulesets/v*.toml]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.100"

jobs:
  changed:
    runs-on: ubuntu-latest
    outputs:
      rulesets: ${{ steps.list.outputs.rulesets }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - id: list
        shell: bash
        run: |
          rulesets=$(git diff --name-only --diff-filter=d "$BASE" HEAD -- 'rulesets/v*.toml' | jq -Rnc '[inputs]')
          echo "rulesets=$rulesets" >>"$GITHUB_OUTPUT"
        env:
          BASE: ${{ github.event.pull_request.base.sha }}

  gate:
    needs: changed
    if: needs.changed.outputs.rulesets != '[]'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write
    strategy:
      fail-fast: false
      matrix:
        ruleset: ${{ fromJSON(needs.changed.outputs.rulesets) }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: Swatinem/rust-cache@v2
      - run: cargo build --locked --no-default-features
      - uses: ./
        with:
          ruleset: ${{ matrix.ruleset }}
          snapshot: data/sample/servers.jsonl
          attacks: data/sample/attacks.jsonl
          labels: data/sample/labels.csv
          binary: target/debug/mcp-census
