# Copy this file to your project. Without an xtask, install crd-check and write `cargo crd-check` instead.
name: CRDs

on:
  pull_request:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  crd-check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          # The last release is a tag behind HEAD, which a shallow clone may hide.
          fetch-depth: 0
      - uses: Swatinem/rust-cache@v2
      # A pull request is held to the last release too, so a break is waived by whoever makes it.
      - name: Check the CRDs
        run: cargo xtask crd-check --release --locked --format github
      - name: Write the upgrade notes
        if: ${{ !cancelled() }}
        # Findings exit 1, and the step above has already failed on them.
        run: cargo xtask crd-check --release --locked --format markdown >> "$GITHUB_STEP_SUMMARY" || [ $? -eq 1 ]
