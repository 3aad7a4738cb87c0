//! The dependencies that Cargo resolves follow the layers in `docs/architecture.md`.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::Value;

/// Each workspace package, and the workspace packages and restricted libraries that it may depend on.
const ALLOWED_DEPENDENCIES: [(&str, &str); 9] = [
    ("basketry-core", ""),
    ("basketry-mining", "basketry-core"),
    ("basketry-rules", "basketry-core basketry-mining"),
    ("basketry-storage", "basketry-core arrow parquet"),
    ("basketry-ingest", "basketry-core basketry-storage arrow parquet polars"),
    ("basketry-export", "basketry-core basketry-rules basketry-storage arrow"),
    ("basketry", "basketry-core basketry-mining basketry-rules basketry-storage basketry-ingest basketry-export arrow"),
    ("basketry-cli", "basketry clap indicatif"),
    ("basketry-python", "basketry basketry-cli"),
];

/// Each also stands for its subcrates, such as `polars-core` and `clap_complete`.
const RESTRICTED_LIBRARIES: [&str; 5] = ["arrow", "clap", "indicatif", "parquet", "polars"];

fn run_cargo(arguments: &str) -> String {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(arguments.split(' ')).arg("--frozen").current_dir(env!("CARGO_MANIFEST_DIR"));
    let output = cargo.output().unwrap();
    assert!(output.status.success(), "cargo {arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Returns the name by which `ALLOWED_DEPENDENCIES` lists `package`, or `None` if any crate may use it.
fn get_restricted_name(package: &str) -> Option<&str> {
    let prefix = package.split(['-', '_']).next().unwrap();
    if prefix == "basketry" { Some(package) } else { RESTRICTED_LIBRARIES.contains(&prefix).then_some(prefix) }
}

#[test]
fn each_package_depends_only_on_lower_layers() {
    let metadata: Value = serde_json::from_str(&run_cargo("metadata --no-deps --format-version 1")).unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    assert_eq!(packages.len(), ALLOWED_DEPENDENCIES.len(), "ALLOWED_DEPENDENCIES must list every package");
    for (name, allowed) in ALLOWED_DEPENDENCIES {
        let package = packages.iter().find(|package| package["name"] == name).expect(name);
        let dependencies = package["dependencies"].as_array().unwrap().iter().filter(|entry| entry["kind"] != "dev");
        for dependency in dependencies.filter_map(|entry| get_restricted_name(entry["name"].as_str().unwrap())) {
            assert!(allowed.split(' ').any(|allowed| allowed == dependency), "{name} must not depend on {dependency}");
        }
    }
}

/// `cargo metadata` unifies features over the workspace, so this resolves the one package with `cargo tree`.
#[test]
fn library_without_default_features_builds_no_ingest_export_or_polars() {
    let tree = run_cargo("tree --package basketry --no-default-features --edges no-dev --prefix none");
    let names = BTreeSet::from_iter(tree.lines().filter_map(|line| get_restricted_name(line.split(' ').next()?)));
    let expected =
        ["arrow", "basketry", "basketry-core", "basketry-mining", "basketry-rules", "basketry-storage", "parquet"];
    assert_eq!(Vec::from_iter(names), expected);
}
