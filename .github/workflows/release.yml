name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: write

env:
  RUSTUP_TOOLCHAIN: "1.100"
  GH_REPO: ${{ github.repository }}

defaults:
  run:
    shell: bash

jobs:
  # The release stays a draft until every system's archive is in it.
  draft:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Check that the tag names this version
        run: |
          id=$(cargo pkgid mcp-census)
          if [[ $GITHUB_REF_NAME != "v${id##*[#@]}" ]]; then
            echo "error: tag this commit v${id##*[#@]}, or change the version in Cargo.toml" >&2
            exit 1
          fi
      - run: gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}

  archive:
    needs: draft
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      # Windows would otherwise embed the rulesets and templates with CRLF.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --locked --release
      - run: target/release/mcp-census rules check
      - run: scripts/dist target/release/mcp-census dist
      - run: gh release upload "$GITHUB_REF_NAME" dist/* --clobber
        env:
          GH_TOKEN: ${{ github.token }}

  publish:
    needs: archive
    runs-on: ubuntu-latest
    steps:
      - run: |
          gh release download "$GITHUB_REF_NAME" --pattern '*.tar.gz'
          sha256sum -- *.tar.gz >SHA256SUMS
          gh release upload "$GITHUB_REF_NAME" SHA256SUMS --clobber
          gh release edit "$GITHUB_REF_NAME" --draft=false --latest
        env:
          GH_TOKEN: ${{ github.token }}
