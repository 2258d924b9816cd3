#!/usr/bin/env bash
# The steps of action.yml. They are here so that a test can run them without GitHub.
set -euo pipefail

# The runner unpacks the ref that the workflow named. It has no git history, and a branch can move, so the
# version is a hash of the source.
identify() {
  local version
  cd "$GITHUB_ACTION_PATH"
  # As arguments, the paths start here even if the action is vendored in a folder of another repository.
  version=$(find Cargo.toml Cargo.lock harness/Cargo.toml harness/src -type f | LC_ALL=C sort | tr '\n' '\0' |
    xargs -0 git hash-object --no-filters -- | git hash-object --stdin)
  # A binary needs the C library of the image that built it.
  echo "key=crd-check-$RUNNER_OS-$RUNNER_ARCH-${ImageOS:-self-hosted}-$version" >> "$GITHUB_OUTPUT"
  echo "root=$RUNNER_TEMP/crd-check-$version" >> "$GITHUB_OUTPUT"
}

install() {
  if [ ! -x "$CRD_CHECK_ROOT/bin/cargo-crd-check" ]; then
    local needed present cargo=(cargo)
    # From here, the project's rust-toolchain.toml does not apply to our build.
    cd "$RUNNER_TEMP"
    needed=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$GITHUB_ACTION_PATH/harness/Cargo.toml")
    present=$(rustc --version | cut -d . -f 2)
    # The job's own Rust stays the default, since it builds the project.
    if [ "$present" -lt "${needed#1.}" ]; then
      rustup toolchain install "$needed" --profile minimal --no-self-update
      cargo=(rustup run "$needed" cargo)
    fi
    # The job's flags and target are for the project. This variable overrides every other source of flags,
    # and keeps a lint of a newer Rust from failing our build.
    export CARGO_ENCODED_RUSTFLAGS=--cap-lints=allow
    "${cargo[@]}" install --locked --path "$GITHUB_ACTION_PATH/harness" --root "$CRD_CHECK_ROOT" \
      --target host-tuple --target-dir "$RUNNER_TEMP/crd-check-build"
  fi
}

check() {
  # The arguments are split into words, and never expanded.
  set -o noglob
  # shellcheck disable=SC2086
  "$CRD_CHECK_ROOT/bin/cargo-crd-check" $CRD_CHECK_ARGS --format github --summary "$GITHUB_STEP_SUMMARY"
}

"$1"
