- id: crd-check
  name: crd-check
  description: Compare the CRDs with their snapshots and manifests. It runs the installed `cargo crd-check`.
  language: system
  entry: cargo crd-check --quiet
  pass_filenames: false
  files: \.(rs|snap|ya?ml|json)$|(^|/)(Cargo\.(toml|lock)|crd-check\.toml)$
