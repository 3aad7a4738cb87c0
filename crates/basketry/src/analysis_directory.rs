//! The directory that holds an analysis.

use std::fs;
use std::path::{Path, PathBuf};

use basketry_core::{Result, ensure, ensure_parameter};
use basketry_storage::{TableSource, TransactionDatabase, is_within_directory};

use crate::encode::derive_output_name;

/// The outputs of [`crate::analyze_input`].
#[derive(Clone, Debug, serde::Serialize)]
pub struct AnalysisPaths {
    /// The dmdb, which is named after the first input.
    pub database: PathBuf,
    /// `findings.parquet`
    pub findings: PathBuf,
    /// `itemsets.parquet`
    pub itemsets: PathBuf,
    /// `rules.parquet`
    pub rules: PathBuf,
    /// `report.html`
    pub report: PathBuf,
}

impl AnalysisPaths {
    pub(crate) fn new(directory: &Path, inputs: &[PathBuf]) -> Self {
        let name = inputs.first().and_then(|path| derive_output_name(path, "dmdb"));
        let [findings, itemsets, rules, report] =
            ["findings.parquet", "itemsets.parquet", "rules.parquet", "report.html"].map(|name| directory.join(name));
        Self { database: directory.join(name.unwrap_or("baskets.dmdb".into())), findings, itemsets, rules, report }
    }
}

/// Rejects an existing path, unless it is an empty directory or holds exactly the outputs of an analysis.
pub fn ensure_replaceable(directory: &Path) -> Result<()> {
    let is_current = is_within_directory(Path::new("."), directory);
    ensure_parameter!(!is_current, "out", directory.display(), "it holds the current directory; name a new directory");
    if directory.symlink_metadata().is_err() {
        return Ok(());
    }
    let reject = |cause: &str| format!("{} exists and {cause}; move it or choose another --out", directory.display());
    ensure!(directory.is_dir(), "{}", reject("is not a directory"));
    let entries = fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    let AnalysisPaths { findings, itemsets, rules, report, .. } = AnalysisPaths::new(directory, &[]);
    let tables = [findings, itemsets, rules];
    let is_database = |path: &Path| {
        path.extension().is_some_and(|it| it == "dmdb") && TransactionDatabase::ensure_replaceable(path).is_ok()
    };
    let is_output = |path: &&PathBuf| match tables.contains(path) {
        true => TableSource::Path(path.into()).read_footer().is_some(),
        false => is_database(path) || **path == report && basketry_export::is_report(path),
    };
    if let Some(other) = entries.iter().find(|path| !is_output(path)) {
        let name = other.file_name().unwrap_or_default().display();
        basketry_core::bail!("{}", reject(&format!("holds {name}, which `dmdb mine` did not write")));
    }
    let database_count =
        entries.iter().filter(|path| is_database(path) && !path.to_string_lossy().ends_with(".holdout.dmdb")).count();
    let is_analysis = database_count == 1 && tables.iter().all(|path| entries.contains(path));
    ensure!(entries.is_empty() || is_analysis, "{}", reject("was not made by `dmdb mine`"));
    Ok(())
}
