//! Lets the tests on public data sets show as skipped where those are absent.

// Only its features matter: see Cargo.toml.
use syn as _;

fn main() {
    println!("cargo::rerun-if-env-changed=BASKETRY_DATASETS");
    println!("cargo::rustc-check-cfg=cfg(datasets)");
    if std::env::var_os("BASKETRY_DATASETS").is_some_and(|directory| !directory.is_empty()) {
        println!("cargo::rustc-cfg=datasets");
    }
}
