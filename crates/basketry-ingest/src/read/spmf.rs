//! Reads SPMF's transactions with `@ITEM` names, or with utilities as in `1 2:30:10 20`.

use basketry_core::Result;
use hashbrown::HashMap;

use super::line_records::{LineFormat, read_line_records};
use super::text::TextReader;
use crate::cell::Cell;
use crate::cell_batch::CellBatch;
use crate::header::Header;
use crate::load::FileLoader;
use crate::load::chunk::LoadedFile;
use crate::options::{CUSTOMER, Layout, PRODUCT};

const COMMENT_MARKS: [char; 3] = ['#', '%', '@'];

#[derive(Default)]
struct Spmf {
    names_by_code: HashMap<String, String>,
    has_utilities: bool,
    /// Whether a row lists a transaction's items. Otherwise it has one item, with its transaction's number.
    is_wide: bool,
    transaction_count: i64,
}

pub fn is_spmf(head: &[u8]) -> bool {
    let head = String::from_utf8_lossy(head);
    let lines = head.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
    let is_declaration = |line: &str| ["@CONVERTED_FROM_", "@ITEM="].iter().any(|prefix| line.starts_with(prefix));
    let mut records = lines.clone().filter(|line| !line.starts_with(COMMENT_MARKS));
    let has_utilities = |line: &str| {
        line.bytes().all(|byte| b"0123456789 :.-".contains(&byte))
            && matches!(Vec::from_iter(line.split(':').map(|part| part.split_whitespace().count()))[..], [_, 1, _, ..])
    };
    lines.clone().take_while(|line| line.starts_with(COMMENT_MARKS)).any(is_declaration)
        || records.clone().take(10).all(has_utilities)
            && records.any(|line| line.rsplit(':').next().is_some_and(|it| it.trim().contains(' ')))
}

pub fn read_spmf(text: TextReader, loader: &FileLoader) -> Result<LoadedFile> {
    let is_wide = loader.request.layout == Layout::Baskets && loader.sampler.is_none();
    read_line_records(text, Spmf { is_wide, ..Spmf::default() }, loader)
}

impl LineFormat for Spmf {
    fn parse_declaration(&mut self, line: &str) -> Result<bool, String> {
        let declaration = line.strip_prefix("@ITEM=").and_then(|rest| rest.split_once('='));
        self.names_by_code.extend(declaration.map(|(code, name)| (code.trim().to_owned(), name.to_owned())));
        self.has_utilities = line.contains(':');
        Ok(line.starts_with(COMMENT_MARKS))
    }

    fn create_header(&self) -> Header {
        let column_count = if self.is_wide { 0 } else { 2 + usize::from(self.has_utilities) };
        Header::from_names([CUSTOMER, PRODUCT, "utility"].into_iter().take(column_count).map(String::from))
    }

    fn parse_record(&mut self, line: &str, batch: &mut CellBatch) -> Result<(), String> {
        if line.starts_with("@ITEM=") {
            return Err("an @ITEM line follows a transaction; move it above the first".into());
        } else if line.starts_with(COMMENT_MARKS) {
            return Ok(());
        }
        let mut parts = line.split(':').map(str::split_whitespace);
        let (codes, mut utilities) = (parts.next().into_iter().flatten(), parts.nth(1).into_iter().flatten());
        let (item_count, utility_count) = (codes.clone().count(), utilities.clone().count());
        if utility_count != if self.has_utilities { item_count } else { 0 } {
            return Err(format!("{item_count} items have {utility_count} utilities; write every line as the first"));
        }
        self.transaction_count += 1;
        let mut first_cell = batch.cells.len();
        // Negative numbers delimit the elements of a sequence.
        for code in codes.filter(|code| !code.starts_with('-')) {
            let name = Cell::Text(self.names_by_code.get(code).map_or(code, String::as_str));
            let cells = [Cell::Int(self.transaction_count), name, utilities.next().map_or(Cell::Missing, Cell::Text)];
            for &cell in if self.is_wide { &cells[1..2] } else { &cells[..2 + usize::from(self.has_utilities)] } {
                let span = batch.store(cell);
                batch.cells.push(span);
            }
            if !self.is_wide {
                batch.end_row(std::mem::replace(&mut first_cell, batch.cells.len()), batch.line_count);
            }
        }
        if self.is_wide {
            batch.end_row(first_cell, batch.line_count);
        }
        Ok(())
    }
}
