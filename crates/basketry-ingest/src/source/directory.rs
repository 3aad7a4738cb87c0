//! Lists the data files of a directory, and rejects one whose files are not exactly one table.

use std::ffi::OsStr;
use std::fs;
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use basketry_core::wording::quote_for_shell;
use basketry_core::{Result, ResultExt, check_cancelled};
use hashbrown::HashMap;

const COMPRESSION_EXTENSIONS: [&str; 3] = ["gz", "zst", "zstd"];
const DATA_EXTENSIONS: [&str; 12] =
    ["arff", "csv", "dat", "jsonl", "ndjson", "ods", "parquet", "sas7bdat", "tsv", "xls", "xlsb", "xlsx"];

/// A file's path, and the column and the value of each partition that contains it.
pub type ListedFile = (PathBuf, Vec<(String, String)>);
/// The same for all links to one file or directory.
type FileIdentity = cfg_select! { unix => (u64, u64), _ => PathBuf };

/// Returns the files under `directory` in name order.
pub fn list_files(directory: &Path) -> Result<Vec<ListedFile>> {
    // A partition, or Iceberg's `data`, holds removed files just as the whole table does.
    let canonical = directory.canonicalize().in_source(directory.display())?;
    let is_table_part = |path: &&Path| path.ends_with("data") || get_file_name(path).contains('=');
    canonical.ancestors().take_while(is_table_part).filter_map(Path::parent).try_for_each(reject_table_format)?;

    let mut files = Vec::new();
    collect_files(directory, &[], &mut files, &mut HashMap::new())?;
    reject_stray_files(directory, &Vec::from_iter(files.iter().map(|(path, _)| path.as_path())))?;
    Ok(files)
}

fn collect_files(
    directory: &Path,
    partitions: &[(String, String)],
    files: &mut Vec<ListedFile>,
    visited: &mut HashMap<FileIdentity, PathBuf>,
) -> Result<()> {
    reject_table_format(directory)?;
    for path in list_entries(directory).in_source(directory.display())? {
        check_cancelled();
        let (name, is_directory) = (get_file_name(&path), path.is_dir());
        let partition = name.split_once('=').filter(|_| is_directory);
        // Spark and Hive write marker and checksum files beside the data files.
        if name.starts_with('.') || name.starts_with('_') && partition.is_none() {
            continue;
        }
        if let Some(other) = get_file_identity(&path).and_then(|identity| visited.insert(identity, path.clone())) {
            return reject_path(&path, format!("a link makes it the same file as {}; remove either", other.display()));
        }
        let mut partitions = partitions.to_vec();
        partitions.extend(partition.map(|(column, value)| (decode_partition(column), decode_partition(value))));
        if is_directory {
            collect_files(&path, &partitions, files, visited)?;
        } else {
            files.push((path, partitions));
        }
    }
    Ok(())
}

fn list_entries(directory: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut paths: Vec<PathBuf> =
        fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>()?;
    paths.sort();
    Ok(paths)
}

fn get_file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// These formats keep removed and superseded files, and only their log says which files are current.
fn reject_table_format(directory: &Path) -> Result<()> {
    let name = directory.display().to_string();
    let export_with_duckdb = |scan| {
        let sql = format!("COPY (FROM {scan}('{}')) TO 'sales.parquet'", name.replace('\'', "''"));
        format!("duckdb -c {}", quote_for_shell(&sql))
    };
    let metadata_files = list_entries(&directory.join("metadata")).unwrap_or_default();
    let (format, export) = if directory.join("_delta_log").is_dir() {
        ("a Delta Lake", export_with_duckdb("delta_scan"))
    } else if metadata_files.iter().any(|path| get_file_name(path).contains(".metadata.json")) {
        ("an Iceberg", export_with_duckdb("iceberg_scan"))
    } else if directory.join(".hoodie").is_dir() {
        // A JSON string is also a Python string.
        ("a Hudi", format!("spark.read.format('hudi').load({}).write.parquet('sales')", serde_json::json!(name)))
    } else {
        return Ok(());
    };
    let cause = format!("this is {format} table, whose files also hold removed rows");
    reject_path(directory, format!("{cause}; export its current rows first: {export}"))
}

fn reject_path(path: &Path, message: String) -> Result<()> {
    Err(message).in_source(path.display())
}

fn get_file_identity(path: &Path) -> Option<FileIdentity> {
    cfg_select! {
        unix => fs::metadata(path).ok().map(|it| (MetadataExt::dev(&it), MetadataExt::ino(&it))),
        _ => path.canonicalize().ok(),
    }
}

/// A backup or a compressed copy of a part would add its rows twice.
fn reject_stray_files(directory: &Path, paths: &[&Path]) -> Result<()> {
    let extensions = Vec::from_iter(paths.iter().map(|path| get_format_extension(path)));
    let mut file_counts: HashMap<&str, usize> = HashMap::new();
    extensions.iter().for_each(|extension| *file_counts.entry(extension).or_default() += 1);
    let get_rank = |&index: &usize| (DATA_EXTENSIONS.contains(&&*extensions[index]), file_counts[&*extensions[index]]);
    let Some(typical) = (0..paths.len()).rev().max_by_key(get_rank) else {
        return reject_path(directory, "the directory contains no files".into());
    };
    let hint = format!("move it out of {}, or name the files to read", directory.display());
    let mut by_uncompressed_path = HashMap::new();
    for (path, extension) in paths.iter().zip(&extensions) {
        if *extension != extensions[typical] {
            return reject_path(
                path,
                format!("its extension differs from that of {}; {hint}", paths[typical].display()),
            );
        }
        if let Some(original) = by_uncompressed_path.insert(strip_compression_extension(path), path) {
            return reject_path(path, format!("it is named as a compressed copy of {}; {hint}", original.display()));
        }
    }
    Ok(())
}

fn strip_compression_extension(path: &Path) -> PathBuf {
    let is_compression = |extension: &OsStr| COMPRESSION_EXTENSIONS.iter().any(|it| extension.eq_ignore_ascii_case(it));
    if path.extension().is_some_and(is_compression) { path.with_extension("") } else { path.to_owned() }
}

/// Returns the lowercase extension, which is empty for part numbers such as `.001`.
fn get_format_extension(path: &Path) -> String {
    let extension = strip_compression_extension(path).extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if extension.bytes().all(|byte| byte.is_ascii_digit()) { String::new() } else { extension }
}

/// Decodes a Hive partition name or value: percent-encoded, with a marker for a missing value.
fn decode_partition(name: &str) -> String {
    let name = name.strip_prefix("__HIVE_DEFAULT_PARTITION__").unwrap_or(name);
    percent_encoding::percent_decode_str(name).decode_utf8_lossy().into_owned()
}
