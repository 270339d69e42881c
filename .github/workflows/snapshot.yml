name: Snapshot

on:
  schedule:
    - cron: 23 3 * * 1
  workflow_dispatch:

# Two crawls at once would double the load on every host.
concurrency: snapshot

permissions:
  contents: write

env:
  RUSTUP_TOOLCHAIN: "1.100"

jobs:
  publish:
    # Setting a contact turns the schedule on, so that no copy of this repository crawls unawares.
    if: github.event_name == 'workflow_dispatch' || vars.CRAWL_CONTACT != ''
    runs-on: ubuntu-latest
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: Swatinem/rust-cache@v2
      - run: cargo build --locked --release
      - run: target/release/mcp-census crawl --out snapshot
        env:
          MCP_CENSUS_CONTACT: ${{ vars.CRAWL_CONTACT || format('{0}/{1}/issues', github.server_url, github.repository) }}
      - name: Publish the snapshot and the binary that took it
        run: |
          tag=snapshot-$(date -u +%F-%H%M)
          scripts/pack-snapshot snapshot target/release/mcp-census dist \
            "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$tag" >notes.md
          gh release create "$tag" dist/* --target "$GITHUB_SHA" --title "$tag" --notes-file notes.md --latest=false
          cat notes.md >>"$GITHUB_STEP_SUMMARY"
        env:
          GH_TOKEN: ${{ github.token }}
