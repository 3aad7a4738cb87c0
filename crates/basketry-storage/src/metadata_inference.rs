//! Infers the metadata of a table without a footer from its rows.

use std::collections::BTreeSet;

use arrow::array::Array;
use basketry_core::{Catalog, Item, MAX_ITEMSET_SIZE, NameOrder, Result, bail, ensure};
use hashbrown::HashMap;
use rayon::prelude::*;

use crate::columns::{as_lists, read_lists};
use crate::footer::FileKind;
use crate::metadata::{Coverage, ResultMetadata, SegmentMetadata};
use crate::name_index::{NameColumn, is_rule_separator};
use crate::table_reader::TableReader;

#[derive(Default)]
struct RowGroupSummary {
    code_by_name: HashMap<String, String>,
    segments: Vec<String>,
    max_items: usize,
}

pub fn infer_metadata(reader: &TableReader, expected_kind: FileKind) -> Result<ResultMetadata> {
    let item_column_count = reader.list_item_columns().len();
    let is_rules = ["RULE", "LHS", "CONF"].iter().any(|name| reader.has_column(name));
    let kind = match (reader.has_column("NITEMS") || reader.has_column("STEPS"), is_rules) {
        _ if crate::model_file::has_model_columns(reader) => FileKind::Model,
        (true, _) if expected_kind == FileKind::Sequences || reader.is_list_column("STEPS") => FileKind::Sequences,
        (true, _) => bail!("it holds chains, which are read back only from Parquet with their STEPS column"),
        _ if !reader.has_itemset_lists() && (item_column_count == 0 || !reader.has_column("COUNT")) => {
            bail!(
                "it is not a table of itemsets or rules, as it lacks ITEM1 or COUNT; a sales file goes to `dmdb` first"
            )
        }
        (_, true) => FileKind::Rules,
        (_, false) => FileKind::Itemsets,
    };
    kind.ensure_matches(expected_kind)?;

    let summaries =
        (0..reader.row_group_count()).into_par_iter().map(|index| summarize_row_group(reader, index, is_rules));
    let summaries: Vec<_> = summaries.collect::<Result<_>>()?;
    let column_capacity = item_column_count.saturating_sub(is_rules.into());
    let max_items = summaries.iter().map(|summary| summary.max_items).fold(column_capacity, usize::max);
    ensure!(max_items <= MAX_ITEMSET_SIZE, "it has itemsets of {max_items} items, more than {MAX_ITEMSET_SIZE}");

    let names = BTreeSet::from_iter(summaries.iter().flat_map(|summary| &summary.segments).cloned().map(Some));
    let mut segments = Vec::from_iter(names.into_iter().map(|name| SegmentMetadata { name, ..Default::default() }));
    segments.resize_with(segments.len().max(1), Default::default);
    let codes: HashMap<_, _> = summaries.into_iter().flat_map(|summary| summary.code_by_name).collect();
    let mut items = Vec::from_iter(codes.into_iter().map(|(name, code)| Item { name, code, ..Item::default() }));
    let order = infer_order(reader)?;
    items.sort_unstable_by(|first, second| order.compare(&first.name, &second.name));
    let catalog = Catalog { items, order, ..Catalog::default() };
    Ok(ResultMetadata { catalog, segments, steps: Vec::new(), coverage: Coverage { max_items, ..Coverage::default() } })
}

fn summarize_row_group(reader: &TableReader, row_group: usize, is_rules: bool) -> Result<RowGroupSummary> {
    let mut summary = RowGroupSummary::default();
    let read_names = |column: &str| reader.read_column(row_group, column, NameColumn::new);
    let use_name_as_code = |name: &str| (name.to_owned(), name.to_owned());
    if reader.has_column("SEGMENT") {
        summary.segments.extend(read_names("SEGMENT")?.distinct().map(str::to_owned));
    }
    if crate::model_file::has_model_columns(reader) {
        for (name_column, code_column) in [("CART_ITEM", "CART_CODE"), ("ITEM", "CODE")] {
            let (names, codes) = (
                read_names(name_column)?,
                read_names(if reader.has_column(code_column) { code_column } else { name_column })?,
            );
            let pairs: HashMap<_, _> =
                names.iter().zip(codes.iter()).filter_map(|(name, code)| name.zip(code)).collect();
            summary.code_by_name.extend(pairs.into_iter().map(|(name, code)| (name.to_owned(), code.to_owned())));
        }
        return Ok(summary);
    }
    if reader.has_column("STEPS") {
        let read_leaves = |array: &dyn Array| NameColumn::new(as_lists(as_lists(array)?.values())?.values());
        summary
            .code_by_name
            .extend(reader.read_column(row_group, "STEPS", read_leaves)?.distinct().map(use_name_as_code));
        summary.max_items = reader.read_counts(row_group, "NITEMS")?.into_iter().max().unwrap_or(0) as usize;
        return Ok(summary);
    }
    if !reader.has_itemset_lists() {
        for column in reader.list_item_columns() {
            let names = read_names(&column)?;
            let names = names.distinct().filter(|name| !(is_rules && is_rule_separator(name)));
            summary.code_by_name.extend(names.map(use_name_as_code));
        }
        return Ok(summary);
    }
    let read_itemsets = |array: &dyn Array| {
        Ok((read_lists(array, |elements| Ok(vec![(); elements.len()]))?, NameColumn::new(as_lists(array)?.values())?))
    };
    let mut sizes = vec![0; reader.count_rows(row_group)];
    for (name_column, code_column) in [("LHS", "LHS_CODES"), ("RHS", "RHS_CODES")] {
        let (itemsets, names) = reader.read_column(row_group, name_column, read_itemsets)?;
        sizes.iter_mut().zip(itemsets.iter()).for_each(|(size, itemset)| *size += itemset.len());
        summary.code_by_name.extend(names.distinct().map(use_name_as_code));
        if reader.is_list_column(code_column) {
            let (_, codes) = reader.read_column(row_group, code_column, read_itemsets)?;
            let pairs: HashMap<_, _> =
                names.iter().zip(codes.iter()).filter_map(|(name, code)| name.zip(code)).collect();
            summary.code_by_name.extend(pairs.into_iter().map(|(name, code)| (name.to_owned(), code.to_owned())));
        }
    }
    // A singleton row has empty lists, and its item is in ITEM1.
    if sizes.contains(&0) {
        for (name, code) in read_names("ITEM1")?.distinct().map(use_name_as_code) {
            summary.code_by_name.entry(name).or_insert(code);
        }
    }
    Ok(RowGroupSummary { max_items: sizes.into_iter().max().unwrap_or(0), ..summary })
}

/// The order is descending if ITEM1 always follows ITEM2, as after SAS's `class product(desc)`.
fn infer_order(reader: &TableReader) -> Result<NameOrder> {
    if reader.row_group_count() == 0 || reader.list_item_columns().len() < 2 {
        return Ok(NameOrder::Asc);
    }
    let (firsts, seconds) =
        (reader.read_column(0, "ITEM1", NameColumn::new)?, reader.read_column(0, "ITEM2", NameColumn::new)?);
    let pairs = firsts.iter().zip(seconds.iter()).filter_map(|(first, second)| first.zip(second));
    let mut pairs = pairs.filter(|(_, second)| !is_rule_separator(second)).peekable();
    Ok(if pairs.peek().is_some() && pairs.all(|(first, second)| first > second) {
        NameOrder::Desc
    } else {
        NameOrder::Asc
    })
}
