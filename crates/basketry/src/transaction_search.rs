//! Finds the transactions behind a rule.

use arrow::array::{ArrayRef, StringArray, UInt64Array};
use basketry_core::{Context, Result, ResultExt, ensure_parameter, track_progress};
use basketry_storage::columns::build_batch;
use basketry_storage::{FileKind, Footer, MemoryTable, TableSource};
use rayon::prelude::*;

use crate::database::Database;
use crate::filters::find_segment;
use crate::result_table::ResultTable;

/// What [`find_transactions`] looks for. An item is given by name or code.
#[derive(Clone, Debug, Default)]
pub struct TransactionQuery {
    /// A transaction holds all of these.
    pub antecedent: Vec<String>,
    /// It also holds all of these, unless `misses_consequent` is set.
    pub consequent: Vec<String>,
    /// Find the transactions that hold the antecedent, but not the whole consequent.
    pub misses_consequent: bool,
    /// Only this segment.
    pub segment: Option<String>,
}

/// Returns the keys of the transactions that hold a rule or just miss it, with their segments and users.
///
/// ```
#[doc = include_str!("doc_setup.txt")]
/// let query = basketry::TransactionQuery { antecedent: vec!["gin".into()], ..Default::default() };
/// assert!(basketry::find_transactions(&context, &database, &query)?.count_rows(&context)? > 0);
/// # Ok::<(), basketry::Error>(())
/// ```
pub fn find_transactions(context: &Context, database: &Database, query: &TransactionQuery) -> Result<ResultTable> {
    ensure_parameter!(!query.antecedent.is_empty(), "lhs", "", "expected at least one item");
    ensure_parameter!(
        !query.misses_consequent || !query.consequent.is_empty(),
        "missed",
        "",
        "it needs the items of --rhs"
    );
    context.run(|| {
        let database = database.load(true)?;
        let (catalog, segments) = (&database.catalog, database.segments.as_ref());
        let find_ids = |parameter, names: &[String]| -> Result<Vec<u32>> {
            let find_id = |name: &String| {
                let matches = catalog.find(name);
                ensure_parameter!(
                    !matches.is_empty(),
                    parameter,
                    name,
                    "it matches no name or code{}",
                    catalog.format_suggestion(name)
                );
                Ok(*matches.iter().find(|&&item| catalog.name(item) == name).unwrap_or(&matches[0]))
            };
            names.iter().map(find_id).collect()
        };
        let (antecedent, consequent) = (find_ids("lhs", &query.antecedent)?, find_ids("rhs", &query.consequent)?);
        let segment = query
            .segment
            .as_ref()
            .map(|name| find_segment(segments.iter().flat_map(|it| &it.names), name))
            .transpose()?;
        let is_match = |&index: &usize| {
            let holds =
                |items: &[u32]| items.iter().all(|item| database.transactions.items[index].binary_search(item).is_ok());
            holds(&antecedent)
                && holds(&consequent) != query.misses_consequent
                && segments.zip(segment).is_none_or(|(segments, segment)| segments.indices[index] == segment)
        };
        let chunks = track_progress((0..database.transactions.len()).into_par_iter().chunks(1 << 16));
        let matches: Vec<usize> = chunks.flat_map_iter(|chunk| chunk.into_iter().filter(is_match)).collect();
        let indices = UInt64Array::from_iter_values(matches.iter().map(|&index| index as u64));
        let arrays = database
            .keys
            .iter()
            .map(|(name, keys)| (name.as_str(), keys))
            .chain(database.user_names.iter().map(|users| ("USER", users)));
        let mut columns: Vec<(&str, ArrayRef)> = arrays
            .map(|(name, array)| Ok((name, arrow::compute::take(array, &indices, None).convert_error()?)))
            .collect::<Result<_>>()?;
        if let Some(segments) = segments {
            let names = matches.iter().map(|&index| &segments.names[segments.indices[index] as usize]);
            columns.push(("SEGMENT", std::sync::Arc::new(StringArray::from_iter_values(names))));
        }
        let (batch, footer) = (build_batch(columns)?, Footer::new(FileKind::Keys, vec![database.step.clone()]));
        Ok(ResultTable(Some(TableSource::Memory(MemoryTable::new(batch.schema(), vec![batch], Some(footer)).into()))))
    })
}
