name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  GH_REPO: ${{ github.repository }}

jobs:
  draft:
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}

  binaries:
    needs: draft
    strategy:
      fail-fast: false
      matrix:
        # An older Linux image, so that the binary runs with an older C library.
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    permissions:
      contents: write
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - run: cargo install --locked --path harness --root dist
      - name: Attach the binary to the draft
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          # cargo-binstall looks for PACKAGE-TARGET-vVERSION, both as the archive and as the folder in it.
          name="crd-harness-$(rustc --print host-tuple)-$GITHUB_REF_NAME"
          mkdir "$name"
          cp dist/bin/* CHANGELOG.md LICENSE "$name"
          tar -czf "$name.tar.gz" "$name"
          gh release upload "$GITHUB_REF_NAME" "$name.tar.gz"
