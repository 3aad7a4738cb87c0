//! A caller's Arrow data: a stream, which can be replayed if its batches are retained, or a table.

use std::iter::Fuse;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::datatypes::SchemaRef;
use basketry_core::{Result, ResultExt, check_cancelled};

/// A table in another library's memory, such as a data frame.
pub trait TableProvider: Send + Sync {
    /// Returns the columns. Of their types, it matters only which are lists and which are nested otherwise.
    fn get_schema(&self) -> SchemaRef;

    /// Converts the columns at these indices. It may stop after `max_row_count` rows, and may be called several times.
    fn read_columns(&self, indices: &[usize], max_row_count: Option<usize>) -> Result<Vec<RecordBatch>>;
}

#[derive(Clone)]
pub enum ArrowSource {
    Stream(Arc<ArrowStream>),
    Table(Arc<dyn TableProvider>),
}

pub struct ArrowStream {
    pub schema: SchemaRef,
    state: Mutex<StreamState>,
}

struct StreamState {
    reader: Fuse<Box<dyn RecordBatchReader + Send>>,
    retained_batches: Vec<RecordBatch>,
    is_retaining: bool,
}

impl ArrowStream {
    pub fn new(reader: Box<dyn RecordBatchReader + Send>) -> Self {
        let schema = reader.schema();
        let state = StreamState { reader: reader.fuse(), retained_batches: Vec::new(), is_retaining: false };
        Self { schema, state: Mutex::new(state) }
    }

    fn lock(&self) -> MutexGuard<'_, StreamState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set_retaining(&self, is_retaining: bool) {
        self.lock().is_retaining = is_retaining;
    }

    /// Returns the retained batches, then the unread ones.
    pub fn iterate_batches(&self) -> impl Iterator<Item = Result<RecordBatch>> + Send {
        let retained_batches = self.lock().retained_batches.clone();
        retained_batches.into_iter().map(Ok).chain(std::iter::from_fn(|| {
            check_cancelled();
            let mut state = self.lock();
            let batch = state.reader.next()?;
            let retained_batch = batch.as_ref().ok().filter(|_| state.is_retaining).cloned();
            state.retained_batches.extend(retained_batch);
            Some(batch.convert_error())
        }))
    }
}
