#!/usr/bin/env bash
# The steps of action.yml. They are here so that a test can run them without GitHub.
set -euo pipefail

# The runner unpacks the ref that the workflow named. It has no git history, and a branch can move, so the
# version is a hash of the source.
identify() {
  local version
  cd "$GITHUB_ACTION_PATH"
  version=$(find Cargo.toml Cargo.lock harness/Cargo.toml harness/src -type f | LC_ALL=C sort |
    git hash-object --no-filters --stdin-paths | git hash-object --stdin)
  # A binary needs the C library of the image that built it.
  echo "key=crd-check-$RUNNER_OS-$RUNNER_ARCH-${ImageOS:-self-hosted}-$version" >> "$GITHUB_OUTPUT"
  echo "root=$RUNNER_TEMP/crd-check-$version" >> "$GITHUB_OUTPUT"
}

install() {
  if [ ! -x "$CRD_CHECK_ROOT/bin/cargo-crd-check" ]; then
    # From here, the project's rust-toolchain.toml and .cargo/config.toml do not apply to our build.
    cd "$GITHUB_ACTION_PATH"
    cargo install --locked --path harness --root "$CRD_CHECK_ROOT" --target-dir "$RUNNER_TEMP/crd-check-build"
  fi
}

check() {
  # The arguments are split into words, and never expanded.
  set -o noglob
  # shellcheck disable=SC2086
  "$CRD_CHECK_ROOT/bin/cargo-crd-check" $CRD_CHECK_ARGS --format github --summary "$GITHUB_STEP_SUMMARY"
}

"$1"
