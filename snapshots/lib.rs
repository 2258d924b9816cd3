//! The CRD snapshots, as a package that cargo-insta can find.
