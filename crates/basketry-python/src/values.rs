//! The library's values as Python objects. The package wraps them with their statistics.

use std::path::PathBuf;
use std::sync::Arc;

use basketry::arrow::array::{Array, ArrayRef, DictionaryArray, Int64Array, RecordBatch};
use basketry::arrow::datatypes::Int64Type;
use basketry::{Error, ResultTable};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict, PyList};

use crate::arrow_stream::{export_stream, read_batches};
use crate::objects::{convert_to_array, convert_to_object};
use crate::runner::{convert_error, run_interruptibly};

/// At least one record batch.
#[pyclass(frozen, module = "basketry._native")]
pub struct Columns(Vec<RecordBatch>);

#[pymethods]
impl Columns {
    #[staticmethod]
    fn from_lists(py: Python, columns: Vec<(String, Bound<PyList>)>) -> PyResult<Self> {
        let arrays = columns
            .iter()
            .map(|(name, cells)| Ok((name, convert_to_array(cells)?, true)))
            .collect::<PyResult<Vec<_>>>()?;
        Self::from_batch(py, RecordBatch::try_from_iter_with_nullable(arrays))
    }

    /// Makes a long table from the row and the column of each entry of a matrix, as 64-bit integers.
    #[staticmethod]
    fn from_entries(py: Python, rows: &[u8], columns: &[u8], names: Option<Bound<PyList>>) -> PyResult<Self> {
        let read_integers =
            |bytes: &[u8]| Int64Array::from_iter_values(bytes.as_chunks().0.iter().map(|&it| i64::from_ne_bytes(it)));
        let items = match names {
            Some(names) => DictionaryArray::<Int64Type>::try_new(read_integers(columns), convert_to_array(&names)?)
                .map(|it| Arc::new(it) as ArrayRef),
            None => Ok(Arc::new(read_integers(columns)) as ArrayRef),
        };
        let keys: ArrayRef = Arc::new(read_integers(rows));
        Self::from_batch(
            py,
            items.and_then(|items| RecordBatch::try_from_iter([("customer", keys), ("product", items)])),
        )
    }

    #[staticmethod]
    fn from_stream(source: &Bound<PyAny>) -> PyResult<Self> {
        let (schema, batches) = read_batches(source)?;
        Ok(Self(if batches.is_empty() { vec![RecordBatch::new_empty(schema)] } else { batches }))
    }

    fn to_lists<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let lists = PyDict::new(py);
        for (index, field) in self.0[0].schema_ref().fields().iter().enumerate() {
            let arrays = self.0.iter().map(|batch| batch.column(index));
            let cells = arrays.flat_map(|array| (0..array.len()).map(move |row| convert_to_object(py, array, row)));
            lists.set_item(field.name(), cells.collect::<PyResult<Vec<_>>>()?)?;
        }
        Ok(lists)
    }

    fn measure_bytes(&self) -> usize {
        self.0
            .iter()
            .flat_map(RecordBatch::columns)
            .map(|array| array.to_data().get_slice_memory_size().unwrap_or(0))
            .sum()
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        // The protocol lets a producer keep its own schema.
        drop(requested_schema);
        export_stream(py, self.0.clone())
    }
}

impl Columns {
    fn from_batch(py: Python, batch: Result<RecordBatch, impl std::fmt::Display>) -> PyResult<Self> {
        batch.map(|batch| Self(vec![batch])).map_err(|error| convert_error(py, Error::invalid_input(error)))
    }
}

#[pyclass(frozen, module = "basketry._native")]
pub struct Database(pub basketry::Database);

#[pymethods]
impl Database {
    #[new]
    fn new(paths: Vec<PathBuf>) -> Self {
        Self(basketry::Database::from_paths(paths))
    }

    fn get_holdout(&self) -> Option<Self> {
        self.0.holdout().cloned().map(Self)
    }

    /// Returns JSON.
    fn measure_size(&self, py: Python) -> PyResult<String> {
        run_interruptibly(py, None, None, |context| Ok(serde_json::json!(self.0.measure_size(context)?).to_string()))
    }

    fn read_items(&self, py: Python) -> PyResult<Columns> {
        run_interruptibly(py, None, None, |context| self.0.to_item_batches(context).map(Columns))
    }

    fn read_columns(&self, py: Python) -> PyResult<Columns> {
        run_interruptibly(py, None, None, |context| self.0.to_transaction_batches(context).map(Columns))
    }

    fn write(&self, py: Python, path: PathBuf) -> PyResult<()> {
        run_interruptibly(py, None, None, |context| self.0.write(context, path))
    }
}

#[pyclass(frozen, module = "basketry._native")]
pub struct Table(pub ResultTable);

#[pymethods]
impl Table {
    #[new]
    fn new(path: PathBuf) -> Self {
        Self(ResultTable::from_path(path))
    }

    #[staticmethod]
    fn from_stream(py: Python, source: &Bound<PyAny>) -> PyResult<Self> {
        let (schema, batches) = read_batches(source)?;
        run_interruptibly(py, None, None, |context| {
            ResultTable::from_record_batches(context, &schema, batches).map(Self)
        })
    }

    fn count_rows(&self, py: Python) -> PyResult<u64> {
        run_interruptibly(py, Some(1), None, |context| self.0.count_rows(context))
    }

    fn read_head(&self, py: Python, row_count: usize) -> PyResult<Columns> {
        run_interruptibly(py, Some(1), None, |context| Ok(Columns(vec![self.0.read_head(context, row_count)?])))
    }

    fn read_columns(&self, py: Python, string_type: &str) -> PyResult<Columns> {
        let string_type = string_type.parse().map_err(|error| convert_error(py, Error::invalid_input(error)))?;
        run_interruptibly(py, None, None, |context| self.0.to_batches_with_strings(context, &string_type).map(Columns))
    }

    fn write(&self, py: Python, path: PathBuf) -> PyResult<()> {
        run_interruptibly(py, None, None, |context| self.0.write(context, path))
    }
}

#[pyclass(frozen, module = "basketry._native")]
pub struct Model(pub basketry::Model);

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python, table: &Table) -> PyResult<Self> {
        run_interruptibly(py, None, None, |context| basketry::Model::load(context, &table.0).map(Self))
    }

    fn recommend(
        &self,
        py: Python,
        cart: Vec<String>,
        top: Option<usize>,
        segment: Option<&str>,
    ) -> PyResult<Vec<(&str, &str, f64, &str)>> {
        let top = top.or(basketry::RecommendOptions::default_filters().top).unwrap_or_default();
        let list = self.0.recommend(&cart, top, segment).map_err(|error| convert_error(py, error))?;
        Ok(list.into_iter().map(|it| (it.item, it.code, it.score, it.because)).collect())
    }
}
