//! Converts between lists of Python objects and Arrow arrays, for callers without pyarrow and columns of mixed types.

use std::sync::Arc;

use basketry::arrow::array::{
    Array, ArrayRef, AsArray, Float64Array, Int64Array, LargeListBuilder, LargeStringBuilder,
};
use basketry::arrow::datatypes::{DataType, Float64Type, Int32Type, Int64Type};
use basketry::arrow::util::display::array_value_to_string;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString};

/// Numbers stay numbers if the column has nothing else. Other cells become their text.
pub fn convert_to_array(cells: &Bound<PyList>) -> PyResult<ArrayRef> {
    let present =
        || cells.iter().filter(|cell| !cell.is_none() && !cell.cast::<PyFloat>().is_ok_and(|it| it.value().is_nan()));
    if present().all(|cell| cell.is_exact_instance_of::<PyInt>() && cell.extract::<i64>().is_ok()) {
        return Ok(Arc::new(Int64Array::from_iter(cells.iter().map(|cell| cell.extract::<i64>().ok()))));
    } else if present().all(|cell| cell.is_instance_of::<PyFloat>()) {
        return Ok(Arc::new(Float64Array::from_iter(cells.iter().map(|cell| cell.extract::<f64>().ok()))));
    } else if !present().any(|cell| is_collection(&cell)) {
        let mut texts = LargeStringBuilder::new();
        cells.iter().try_for_each(|cell| append_text(&mut texts, &cell))?;
        return Ok(Arc::new(texts.finish()));
    }
    let mut lists = LargeListBuilder::new(LargeStringBuilder::new());
    for cell in cells {
        match is_collection(&cell) {
            true => cell.try_iter()?.try_for_each(|element| append_text(lists.values(), &element?))?,
            false => append_text(lists.values(), &cell)?,
        }
        lists.append(true);
    }
    Ok(Arc::new(lists.finish()))
}

fn is_collection(cell: &Bound<PyAny>) -> bool {
    let is_scalar =
        cell.is_instance_of::<PyString>() || cell.is_instance_of::<PyInt>() || cell.is_instance_of::<PyFloat>();
    !is_scalar && !cell.is_instance_of::<PyBytes>() && !cell.is_instance_of::<PyDict>() && cell.len().is_ok()
}

fn append_text(texts: &mut LargeStringBuilder, cell: &Bound<PyAny>) -> PyResult<()> {
    if let Ok(text) = cell.cast::<PyString>() {
        texts.append_value(text.to_cow()?);
    } else if let Ok(number) = cell.cast::<PyFloat>() {
        // pandas turns integers into floats beside a missing value, and Rust writes these without `.0`.
        texts.append_option((!number.value().is_nan()).then(|| number.value().to_string()));
    } else if let Ok(flag) = cell.cast::<PyBool>() {
        texts.append_value(flag.is_true().to_string());
    } else {
        let is_missing = cell.is_none() || matches!(&*cell.get_type().name()?.to_cow()?, "NAType" | "NaTType");
        texts.append_option((!is_missing).then(|| cell.str()?.extract::<String>()).transpose()?);
    }
    Ok(())
}

pub fn convert_to_object<'py>(py: Python<'py>, array: &dyn Array, row: usize) -> PyResult<Bound<'py, PyAny>> {
    match array.data_type() {
        _ if array.is_null(row) => py.None().into_bound_py_any(py),
        DataType::Int32 => array.as_primitive::<Int32Type>().value(row).into_bound_py_any(py),
        DataType::Int64 => array.as_primitive::<Int64Type>().value(row).into_bound_py_any(py),
        DataType::Float64 => array.as_primitive::<Float64Type>().value(row).into_bound_py_any(py),
        DataType::List(_) => {
            let list = array.as_list::<i32>().value(row);
            (0..list.len())
                .map(|index| convert_to_object(py, &list, index))
                .collect::<PyResult<Vec<_>>>()?
                .into_bound_py_any(py)
        }
        _ => array_value_to_string(array, row)
            .map_err(|error| PyValueError::new_err(error.to_string()))?
            .into_bound_py_any(py),
    }
}
