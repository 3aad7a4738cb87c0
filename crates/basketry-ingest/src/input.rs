//! The data that a caller passes in.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatchReader;
use basketry_core::{Result, ensure_parameter};

use crate::source::InputSource;
use crate::source::arrow_stream::{ArrowSource, ArrowStream, TableProvider};

/// The rows to encode: files, a stream of Arrow record batches, or a table that converts its columns on demand.
pub struct Input {
    paths: Vec<PathBuf>,
    /// Listed once, so that encoding continues a pipe from which inference has read.
    sources: OnceLock<Vec<InputSource>>,
}

impl Input {
    /// A file in any supported format, or a directory of files. The path `-` is standard input.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        Self::paths([path])
    }

    /// Files or directories that make one table. Their columns are matched by name.
    pub fn paths(paths: impl IntoIterator<Item: Into<PathBuf>>) -> Self {
        Self { paths: paths.into_iter().map(Into::into).collect(), sources: OnceLock::new() }
    }

    /// Record batches of any size. Columns may have any flat type or be lists of one, in any Arrow encoding.
    ///
    /// The stream is read once. Its batches are retained during the call only if the detection of
    /// [`basket_columns`](crate::EncodeOptions::basket_columns) may need a second pass.
    pub fn arrow(reader: impl RecordBatchReader + Send + 'static) -> Self {
        Self::from_source(ArrowSource::Stream(Arc::new(ArrowStream::new(Box::new(reader)))))
    }

    /// A table of which only the columns in use are converted to Arrow.
    pub fn table(provider: impl TableProvider + 'static) -> Self {
        Self::from_source(ArrowSource::Table(Arc::new(provider)))
    }

    fn from_source(source: ArrowSource) -> Self {
        Self { paths: Vec::new(), sources: vec![InputSource::from_arrow(source)].into() }
    }

    /// Returns the paths, of which Arrow input has none.
    pub fn as_paths(&self) -> &[PathBuf] {
        &self.paths
    }

    pub(crate) fn list_sources(&self) -> Result<&[InputSource]> {
        if self.sources.get().is_none() {
            ensure_parameter!(!self.paths.is_empty(), "files", "", "expected at least one path");
            let _ = self.sources.set(InputSource::list(&self.paths)?);
        }
        Ok(self.sources.wait())
    }

    /// Keeps what is read from a pipe or a stream, so that [`Self::is_replayable`] may hold afterwards.
    #[doc(hidden)]
    pub fn enable_replay(&self) -> Result<()> {
        self.list_sources().map(|sources| sources.iter().for_each(InputSource::enable_replay))
    }

    /// Returns true if the input can be encoded again.
    #[doc(hidden)]
    pub fn is_replayable(&self) -> bool {
        self.sources.get().is_none_or(|sources| sources.iter().all(InputSource::is_replayable))
    }
}
