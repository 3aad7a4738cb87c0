//! Reads Weka's ARFF, dense and sparse. The `arff` crate reads neither sparse rows nor a stream.

use basketry_core::Result;

use super::line_records::{LineFormat, read_line_records};
use super::text::TextReader;
use crate::cell::Cell;
use crate::cell_batch::{CellBatch, CellSpan};
use crate::header::Header;
use crate::load::FileLoader;
use crate::load::chunk::LoadedFile;

#[derive(Default)]
struct Arff {
    names: Vec<String>,
    /// What each attribute is where a sparse row omits it.
    defaults: Vec<String>,
    is_in_data: bool,
}

pub fn is_arff(name: &str, head: &[u8]) -> bool {
    let mut lines = head.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii);
    let first_line = lines.find(|line| !line.is_empty() && !line.starts_with(b"%"));
    first_line.map_or(name.to_lowercase().contains(".arff"), |line| line.to_ascii_lowercase().starts_with(b"@relation"))
}

pub fn read_arff(text: TextReader, loader: &FileLoader) -> Result<LoadedFile> {
    read_line_records(text, Arff::default(), loader)
}

impl LineFormat for Arff {
    fn parse_declaration(&mut self, line: &str) -> Result<bool, String> {
        let (keyword, mut rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        match keyword.to_lowercase().as_str() {
            _ if self.is_in_data => return Ok(false),
            "@data" => self.is_in_data = true,
            "@attribute" => {
                self.names.push(take_value(&mut rest, &[' ', '\t', '{'])?.unwrap_or_default());
                let default = match rest.trim_start().strip_prefix('{') {
                    // The only value of an attribute marks an item's presence.
                    Some(mut values) => take_value(&mut values, &[',', '}'])?.filter(|_| values.starts_with(',')),
                    None => ["numeric", "real", "integer"]
                        .iter()
                        .any(|it| rest.to_lowercase().contains(it))
                        .then(|| "0".into()),
                };
                self.defaults.push(default.unwrap_or_default());
            }
            keyword if keyword == "@relation" || keyword.starts_with('%') => {}
            _ => return Err("expected @relation, @attribute or @data".into()),
        }
        Ok(true)
    }

    fn create_header(&self) -> Header {
        Header::from_names(self.names.iter().cloned())
    }

    fn parse_record(&mut self, line: &str, batch: &mut CellBatch) -> Result<(), String> {
        if line.starts_with('%') {
            return Ok(());
        }
        let (first_cell, width) = (batch.cells.len(), self.names.len());
        let store = |batch: &mut CellBatch, value: Option<&str>| {
            value.map_or(CellSpan::default(), |it| batch.store(Cell::Text(it)))
        };
        if let Some(mut rest) = line.strip_prefix('{') {
            for default in &self.defaults {
                let span = store(batch, Some(default));
                batch.cells.push(span);
            }
            while !rest.trim_start().starts_with('}') {
                let index = take_value(&mut rest, &[' ', '\t'])?.and_then(|index| index.parse::<usize>().ok());
                let index = index.filter(|&index| index < width);
                let index = index.ok_or_else(|| format!("expected an attribute's index below {width}, or }}"))?;
                batch.cells[first_cell + index] = store(batch, take_value(&mut rest, &[',', '}'])?.as_deref());
                rest = rest.strip_prefix(',').unwrap_or(rest);
            }
        } else {
            let mut remaining = Some(line);
            // A weight in braces may follow the values.
            while let Some(mut rest) = remaining.filter(|rest| !rest.trim_start().starts_with('{')) {
                let span = store(batch, take_value(&mut rest, &[',', '\t', '%'])?.as_deref());
                batch.cells.push(span);
                remaining = rest.strip_prefix([',', '\t']);
            }
            let value_count = batch.cells.len() - first_cell;
            if value_count != width {
                return Err(format!("{value_count} values for {width} attributes; separate them with commas"));
            }
        }
        batch.end_row(first_cell, batch.line_count);
        Ok(())
    }
}

/// Removes a quoted value, or a bare one up to a delimiter, from the start of `rest`. A bare `?` is missing.
fn take_value(rest: &mut &str, delimiters: &[char]) -> Result<Option<String>, String> {
    let text = rest.trim_start();
    let mut characters = text.chars();
    let Some(quote @ ('\'' | '"')) = characters.next() else {
        let value;
        (value, *rest) = text.split_at(text.find(delimiters).unwrap_or(text.len()));
        return Ok(Some(value.trim_end()).filter(|&value| value != "?").map(String::from));
    };
    let mut value = String::new();
    loop {
        match characters.next().ok_or("a quote opens a value and is not closed")? {
            character if character == quote => break,
            '\\' => value.extend(characters.next()),
            character => value.push(character),
        }
    }
    *rest = characters.as_str().trim_start_matches(' ');
    Ok(Some(value))
}
