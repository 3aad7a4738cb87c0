//! Converts the rules that mlxtend's `association_rules` returns, which have fractions instead of counts.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Schema};
use basketry_core::{Error, JaggedArray, Result, ResultExt, ensure};

use crate::columns::{build_batch, cast, count_array, list_array, read_floats};
use crate::list_text::split_list;

const MAX_TRANSACTION_COUNT: f64 = 1e9;

pub fn is_mlxtend_table(schema: &Schema) -> bool {
    ["antecedents", "consequents"].iter().all(|name| schema.index_of(name).is_ok())
}

/// The number of transactions is taken to be the least with which every support is a whole count.
pub fn convert_mlxtend_table(batch: &RecordBatch) -> Result<RecordBatch> {
    let get_column = |name: &str| {
        batch
            .column_by_name(name)
            .ok_or_else(|| Error::invalid_input(format!("mlxtend's column {name:?} is missing; save every column")))
    };
    let read_column = |name: &str| read_floats(get_column(name)?).with_prefix(|| format!("column {name}"));
    let supports = [read_column("support")?, read_column("antecedent support")?, read_column("consequent support")?];
    let total = supports.iter().flatten().try_fold(1.0, |total, &support| extend_denominator(total, support));
    let confidences = read_column("confidence")?;
    let is_exact = |row: usize| (supports[0][row] / supports[1][row] - confidences[row]).abs() < 1e-9;
    ensure!(
        total.is_some() && (0..batch.num_rows()).all(is_exact),
        "its supports are missing or rounded, so they give no counts; save mlxtend's table with all its digits"
    );
    let total = total.unwrap_or_default();
    let [both, antecedent, consequent] =
        supports.map(|column| count_array(column.iter().map(|it| (it * total).round() as u32)));
    build_batch([
        ("LHS", convert_itemsets(get_column("antecedents")?)?),
        ("RHS", convert_itemsets(get_column("consequents")?)?),
        ("COUNT", both),
        ("LHS_COUNT", antecedent),
        ("RHS_COUNT", consequent),
        ("BASKETS", count_array(std::iter::repeat_n(total as u32, batch.num_rows()))),
    ])
}

/// Returns the least multiple of `total` with which `fraction` is a whole count, by continued fractions.
fn extend_denominator(total: f64, fraction: f64) -> Option<f64> {
    let (mut remainder, mut previous, mut factor) = ((fraction * total).fract(), 0.0, 1.0);
    while (0.0..=1.0).contains(&fraction) && total * factor <= MAX_TRANSACTION_COUNT {
        let count = fraction * total * factor;
        if (count - count.round()).abs() <= count * 1e-13 {
            return Some(total * factor);
        }
        (previous, factor) = (factor, remainder.recip().floor() * factor + previous);
        remainder = remainder.recip().fract();
    }
    None
}

fn convert_itemsets(column: &ArrayRef) -> Result<ArrayRef> {
    if column.data_type().is_nested() {
        return Ok(column.clone());
    }
    let texts = cast(column, &DataType::Utf8)?;
    let lists: JaggedArray<_> =
        texts.as_string::<i32>().iter().map(|text| split_list(text.unwrap_or_default(), ',')).collect();
    Ok(list_array(lists.offsets(), Arc::new(StringArray::from_iter_values(lists.values().iter().map(|it| it.trim())))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn supports_give_back_the_transaction_count() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let total = rng.u32(2..3_000_000);
            let counts = (0..30).map(|_| rng.u32(1..=total)).chain([1]);
            let actual = counts.map(|count| f64::from(count) / f64::from(total)).try_fold(1.0, extend_denominator);
            assert_eq!(actual, Some(total.into()));
        }
    }
}
