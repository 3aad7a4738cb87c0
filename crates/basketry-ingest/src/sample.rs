//! The first rows of a table, as every reader delivers them for inference.

use std::borrow::Cow;
use std::sync::{Mutex, MutexGuard, PoisonError};

use basketry_core::JaggedArray;
use indexmap::IndexSet;

use crate::cell::Cell;
use crate::cell_batch::CellBatch;
use crate::dictionary::MISSING;
use crate::header::{Header, SAMPLE_LINES};
use crate::request::ReadRequest;

/// Returns how many rows a sample of this width has at most.
pub fn get_max_row_count(width: usize) -> usize {
    (40_000 / width.max(1)).clamp(50, 10_000)
}

/// Rows of cell IDs. Equal cells have one ID in all columns.
#[derive(Default)]
pub struct Sample {
    pub rows: JaggedArray,
    cells: IndexSet<Box<[u8]>, hashbrown::DefaultHashBuilder>,
    /// Whether the format names its columns. The names are then the first row.
    pub has_schema: bool,
    /// The separator of delimited text.
    pub separator: Option<u8>,
    pub sheet: Option<String>,
    /// Whether the table has more rows.
    pub is_truncated: bool,
    /// Whether a leading row names every required column.
    pub has_required_columns: bool,
    max_width: usize,
}

impl Sample {
    pub fn id_count(&self) -> usize {
        self.cells.len()
    }

    pub fn get_bytes(&self, id: u32) -> &[u8] {
        &self.cells[id as usize]
    }

    pub fn get_cell(&self, id: u32) -> Cell<'_> {
        Cell::decode(self.get_bytes(id))
    }

    /// Returns a row without its trailing empty cells.
    pub fn get_row(&self, index: usize) -> &[u32] {
        let row = &self.rows[index];
        &row[..row.iter().rposition(|&id| id != MISSING).map_or(0, |last| last + 1)]
    }

    pub fn get_texts(&self, index: usize) -> Vec<Cow<'_, str>> {
        self.get_row(index).iter().map(|&id| self.get_cell(id).to_text()).collect()
    }

    fn add_row<'a>(&mut self, cells: impl ExactSizeIterator<Item = &'a [u8]>, request: &ReadRequest) {
        self.max_width = self.max_width.max(cells.len());
        self.rows.push(cells.map(|cell| {
            let cell = if request.missing.contains(cell) { &[] } else { cell };
            self.cells.get_index_of(cell).unwrap_or_else(|| self.cells.insert_full(cell.into()).0) as u32
        }));
        let (row_count, required_count) = (self.rows.len(), request.list_required().count());
        if row_count <= if self.has_schema { 1 } else { SAMPLE_LINES } && required_count > 0 {
            self.has_required_columns |= request.count_matches(&self.get_texts(row_count - 1)) == required_count;
        }
    }
}

/// Collects a sample of each table of one source. It stops at a header with the request's required columns.
pub struct Sampler {
    request: ReadRequest,
    samples: Mutex<Vec<Sample>>,
}

impl Sampler {
    pub fn new(request: ReadRequest) -> Self {
        Self { request, samples: Mutex::default() }
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Sample>> {
        self.samples.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `columns` are empty unless the format has a schema.
    pub fn start_table(&self, header: &Header, columns: &[usize]) {
        let mut sample = Sample { has_schema: !columns.is_empty(), ..Sample::default() };
        sample.cells.insert([].into());
        if sample.has_schema {
            sample.add_row(columns.iter().map(|&column| header.names[column].as_bytes()), &self.request);
            // The long layout cannot read a column of lists, whatever its name.
            let list_names = Vec::from_iter(header.list_columns.iter().map(|&column| &header.names[column]));
            sample.has_required_columns &= self.request.count_matches(&list_names) == 0;
        }
        self.lock().push(sample);
    }

    pub fn update_table<T>(&self, update: impl FnOnce(&mut Sample) -> T) -> T {
        update(self.lock().last_mut().expect("a table was started"))
    }

    pub fn add_batch(&self, batch: &CellBatch) {
        self.update_table(|sample| {
            for &row in &batch.rows {
                sample.is_truncated = sample.rows.len() > get_max_row_count(sample.max_width);
                if sample.is_truncated || sample.has_required_columns {
                    break;
                }
                sample.add_row(batch.get_spans(row).iter().map(|&span| batch.get_trimmed(span)), &self.request);
            }
        });
    }

    pub fn is_full(&self) -> bool {
        self.update_table(|sample| sample.is_truncated || sample.has_required_columns)
    }

    pub fn into_samples(self) -> Vec<Sample> {
        self.samples.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}
