//! The readers. Each turns one format into a header and cell batches, which `load` encodes.

mod arff;
mod arrow_cells;
mod code_page;
mod decoder;
mod delimited;
mod flat_json;
pub mod header_detection;
mod json;
mod line_records;
mod merged_cells;
mod parquet;
mod record_batches;
mod row_validation;
mod sas;
mod sheet;
mod spmf;
mod structural_index;
mod text;
mod tokenizer;
mod workbook;

use basketry_core::wording::quote_for_shell;
use basketry_core::{Error, Result};

use crate::header::SAMPLE_LINES;
use crate::load::FileLoader;
use crate::load::chunk::LoadedFile;
use crate::source::{InputSource, Stream};
use text::TextReader;

/// Reads a source. The format of a file is detected from its first bytes.
pub fn read_source(loader: &FileLoader) -> Result<LoadedFile> {
    match &loader.source.arrow {
        Some(source) => record_batches::read_arrow(source, loader),
        None => loader.source.read_stream(loader.progress, &loader.dictionaries.expansion, |it| read_file(it, loader)),
    }
}

fn read_file(stream: Stream, loader: &FileLoader) -> Result<LoadedFile> {
    let (source, prefix) = (loader.source, stream.prefix());
    let is_sas = prefix.get(12..).is_some_and(|rest| rest.starts_with(sas::MAGIC));
    match prefix {
        [] => Err(Error::invalid_input("it is empty")),
        [b'P', b'A', b'R', b'1', ..=0x1F, ..] => parquet::read_parquet(stream, loader),
        [b'P', b'K', 3, 4, ..] | [0xD0, 0xCF, 0x11, 0xE0, ..] => workbook::read_workbook(&stream.into_bytes()?, loader),
        _ if is_sas => sas::read_sas(stream, loader),
        _ if prefix.starts_with(b"SQLite format 3\0") => Err(reject_database(source, "SQLite", "sqlite3 -header")),
        // A checksum, the signature, and a 64-bit version number whose zero bytes rule out text.
        [_, _, _, _, _, _, _, _, b'D', b'U', b'C', b'K', _, _, _, _, 0, 0, ..] => {
            Err(reject_database(source, "DuckDB", "duckdb"))
        }
        _ => {
            let mut text = TextReader::new(stream, loader.request.encoding);
            if json::is_json(&source.name(), text.peek_lines(2)?) {
                json::read_json_lines(text, loader)
            } else if arff::is_arff(&source.name(), text.peek_lines(SAMPLE_LINES)?) {
                arff::read_arff(text, loader)
            } else if spmf::is_spmf(text.peek_lines(SAMPLE_LINES)?) {
                spmf::read_spmf(text, loader)
            } else {
                delimited::read_delimited(text, loader)
            }
        }
    }
}

fn reject_database(source: &InputSource, format: &str, client: &str) -> Error {
    let path = if source.byte_count().is_some() { quote_for_shell(&source.name()).into_owned() } else { "FILE".into() };
    Error::invalid_input(format!(
        "this is a {format} database; export a table through a pipe: \
         {client} -readonly -csv {path} 'SELECT * FROM sales' | dmdb - --out sales.dmdb"
    ))
}
