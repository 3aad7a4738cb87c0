//! Exchanges record batches through Arrow's PyCapsule interface.

use basketry::arrow::array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use basketry::arrow::datatypes::SchemaRef;
use basketry::arrow::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use basketry::{Error, Result, TableProvider};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::runner::convert_error;

const CAPSULE_NAME: &std::ffi::CStr = c"arrow_array_stream";

#[expect(unsafe_code)]
pub fn import_stream(source: &Bound<PyAny>) -> PyResult<RecordBatchStreamReader> {
    let capsule = source.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let pointer = capsule.pointer_checked(Some(CAPSULE_NAME))?.cast().as_ptr();
    // SAFETY: a capsule of this name holds an `ArrowArrayStream`, which `from_raw` moves out and marks as released.
    unsafe { RecordBatchStreamReader::from_raw(pointer) }
        .map_err(|error| convert_error(source.py(), Error::invalid_input(error)))
}

pub fn read_batches(source: &Bound<PyAny>) -> PyResult<(SchemaRef, Vec<RecordBatch>)> {
    let (py, reader) = (source.py(), import_stream(source)?);
    let schema = reader.schema();
    Ok((
        schema,
        py.detach(|| reader.collect::<Result<_, _>>())
            .map_err(|error| convert_error(py, Error::invalid_input(error)))?,
    ))
}

/// There must be at least one batch.
pub fn export_stream(py: Python, batches: Vec<RecordBatch>) -> PyResult<Bound<PyCapsule>> {
    let schema = batches[0].schema();
    let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(batches.into_iter().map(Ok), schema)));
    PyCapsule::new_with_value(py, stream, CAPSULE_NAME)
}

/// An object of `basketry._inputs` that converts the columns of a data frame on demand.
pub struct FrameProvider {
    frame: Py<PyAny>,
    schema: SchemaRef,
}

impl FrameProvider {
    pub fn new(frame: &Bound<PyAny>) -> PyResult<Self> {
        Ok(Self {
            schema: import_stream(&frame.call_method0("describe_columns")?)?.schema(),
            frame: frame.clone().unbind(),
        })
    }
}

impl TableProvider for FrameProvider {
    fn get_schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn read_columns(&self, indices: &[usize], max_row_count: Option<usize>) -> Result<Vec<RecordBatch>> {
        Python::attach(|py| {
            let columns = self.frame.bind(py).call_method1("read_columns", (indices, max_row_count));
            columns.and_then(|columns| read_batches(&columns)).map(|(_, batches)| batches).map_err(Error::invalid_input)
        })
    }
}
