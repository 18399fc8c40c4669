# A tag such as v0.2.0 makes a draft release. Started by hand, this only builds the files.
# Untried: it passes actionlint and has never run.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  package:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Compile on Debian 12, whose C library is the oldest that the package supports
        run: |
          mkdir target
          docker run --rm --volume "$PWD:/source" --workdir /source "rust:$RUSTUP_TOOLCHAIN-bookworm" \
            cargo build --locked --profile shipped --package equitri
      - name: Hold the tag to the version
        if: github.ref_type == 'tag'
        run: test "$(target/shipped/equitri --version)" = "equitri ${GITHUB_REF_NAME#v}"
      - run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends certbot lintian pebble
      - run: infra/package target/shipped/equitri
      - run: lintian --profile debian --fail-on error target/dist/*.deb
      - run: tests/installed archive target/shipped/equitri
      - run: sudo tests/installed package target/shipped/equitri
      - uses: actions/upload-artifact@v4
        with:
          name: package-${{ runner.arch }}
          path: target/dist
          if-no-files-found: error

  lambda:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, options: "" }
          - { runner: ubuntu-24.04-arm, options: --arm64 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: pip install cargo-lambda==1.9.2
      - run: infra/build.py infra/config ${{ matrix.options }}
      - run: infra/bundle.py
      - uses: actions/upload-artifact@v4
        with:
          name: lambda-${{ runner.arch }}
          path: target/dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: [package, lambda]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum --check ./*.sha256
      - run: gh release create "$GITHUB_REF_NAME" ./equitri* --draft --verify-tag --notes "CHANGELOG.md has the steps of an upgrade."
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
