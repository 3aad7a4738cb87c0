//! What `basketry.mlxtend` needs of mlxtend's representation, in which an itemset is a frozenset.

use basketry::arrow::array::{Array, AsArray};
use basketry::arrow::datatypes::{Int32Type, Int64Type};
use hashbrown::HashMap;
use pyo3::exceptions::{PyKeyError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyFrozenSet, PyList};

use crate::values::Table;

/// Returns the counts, as 64-bit integers, and the itemsets of a table in memory whose items are indices in `names`.
#[pyfunction]
pub fn create_frozensets<'py>(
    py: Python<'py>,
    table: &Table,
    names: Vec<Bound<'py, PyAny>>,
) -> PyResult<(Bound<'py, PyBytes>, Bound<'py, PyList>)> {
    let (mut counts, itemsets, mut objects) = (Vec::new(), PyList::empty(py), Vec::new());
    for batch in table.0.get_stored_batches() {
        py.check_signals()?;
        let columns = Vec::from_iter(batch.columns().iter().filter_map(|array| array.as_dictionary_opt::<Int32Type>()));
        if let Some(column) = columns.first().filter(|_| objects.is_empty()) {
            let find_name = |index: Option<&str>| names.get(index?.parse::<usize>().ok()?);
            objects = Vec::from_iter(column.values().as_string::<i32>().iter().map(find_name));
        }
        let supports = batch.column_by_name("COUNT").expect("itemsets have counts").as_primitive::<Int64Type>();
        for row in (0..batch.num_rows()).filter(|&row| columns[0].is_valid(row)) {
            let items = columns.iter().map_while(|column| objects[column.key(row)?]);
            itemsets.append(PyFrozenSet::new(py, items)?)?;
            counts.extend(supports.value(row).to_ne_bytes());
        }
    }
    Ok((PyBytes::new(py, &counts), itemsets))
}

/// Returns, as 32-bit integers, the indices of the itemset, the antecedent and the consequent of each rule whose confidence
/// is about `min_confidence` or more.
///
/// The supports are floats of any origin, so the library's generator, which compares counts, does not apply.
#[pyfunction]
pub fn list_splits<'py>(
    py: Python<'py>,
    itemsets: Vec<Bound<'py, PyAny>>,
    supports: Vec<f64>,
    min_confidence: f64,
    max_count: usize,
) -> PyResult<Option<Bound<'py, PyBytes>>> {
    let ids_by_item = PyDict::new(py);
    let find_id = |item: Bound<'py, PyAny>| match ids_by_item.get_item(&item)? {
        Some(id) => id.extract::<u32>(),
        None => ids_by_item.set_item(item, ids_by_item.len()).map(|()| ids_by_item.len() as u32 - 1),
    };
    let convert_itemset = |itemset: &Bound<'py, PyAny>| {
        let mut ids = itemset.try_iter()?.map(|item| find_id(item?)).collect::<PyResult<Vec<u32>>>()?;
        ids.sort_unstable();
        if ids.len() <= basketry::MAX_ITEMSET_SIZE {
            Ok(ids)
        } else {
            Err(PyValueError::new_err("an itemset has more than 32 items"))
        }
    };
    let id_lists = itemsets.iter().map(convert_itemset).collect::<PyResult<Vec<_>>>()?;
    let indices: HashMap<&[u32], u32> = id_lists.iter().map(Vec::as_slice).zip(0..).collect();
    let (mut splits, mut subset, mut subset_indices) = (Vec::new(), Vec::new(), Vec::new());
    for (ids, index) in id_lists.iter().zip(0..).filter(|(ids, index)| ids.len() > 1 && indices[&ids[..]] == *index) {
        py.check_signals()?;
        subset_indices.clear();
        for mask in 1..(1u64 << ids.len()) - 1 {
            subset.clear();
            subset.extend(ids.iter().enumerate().filter(|(bit, _)| mask >> bit & 1 == 1).map(|(_, id)| id));
            let describe_missing = || {
                PyKeyError::new_err(format!(
                    "a subset of {} has no row in df; use support_only=True",
                    itemsets[index as usize]
                ))
            };
            subset_indices.push(*indices.get(&subset[..]).ok_or_else(describe_missing)?);
        }
        for (&antecedent, &consequent) in subset_indices.iter().zip(subset_indices.iter().rev()) {
            if supports[index as usize] >= min_confidence * supports[antecedent as usize] * (1.0 - 1e-9) {
                splits.extend([index, antecedent, consequent].into_iter().flat_map(u32::to_ne_bytes));
            }
        }
        if splits.len() / 12 > max_count {
            return Ok(None);
        }
    }
    Ok(Some(PyBytes::new(py, &splits)))
}
