name: crd-check
description: Checks the CRDs that a Rust workspace generates, annotates the pull request, and writes the job's summary.

inputs:
  args:
    description: The arguments of `cargo crd-check`, separated by white space.
    default: --release --locked
  working-directory:
    description: A folder of the workspace.
    default: .

runs:
  using: composite
  steps:
    - name: Identify this version of crd-check
      id: version
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/.github/action/run.sh" identify
    # The two halves of the cache are apart, so that a check that fails still saves the binary.
    - uses: actions/cache/restore@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
      id: cache
      with:
        path: ${{ steps.version.outputs.root }}
        key: ${{ steps.version.outputs.key }}
    - name: Install crd-check
      shell: bash
      env:
        CRD_CHECK_ROOT: ${{ steps.version.outputs.root }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/run.sh" install
    - uses: actions/cache/save@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
      if: steps.cache.outputs.cache-hit != 'true'
      with:
        path: ${{ steps.version.outputs.root }}
        key: ${{ steps.version.outputs.key }}
    - name: Check the CRDs
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        CRD_CHECK_ROOT: ${{ steps.version.outputs.root }}
        CRD_CHECK_ARGS: ${{ inputs.args }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/run.sh" check
