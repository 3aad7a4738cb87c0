//! A database's transactions in the item IDs of rules that came from other data.

use std::sync::Arc;

use basketry_core::{Catalog, Error, JaggedArray, Result, ResultExt, ensure, ensure_parameter};
use basketry_rules::RuleSource;
use basketry_storage::{Command, ResultMetadata, TransactionDatabase};

use crate::database::Database;
use crate::filters::{RuleFilters, find_segment};
use crate::rule_reader::SegmentRules;

pub struct MatchedDatabase {
    pub database: Arc<TransactionDatabase>,
    /// For each of the database's items, the rules' item of the same code.
    rule_item_ids: Vec<Option<u32>>,
}

impl MatchedDatabase {
    /// `metadata` is the operation's own copy. If the rules have lost their footer, it gets the database's hierarchy.
    pub fn load(
        input: &Database,
        with_keys: bool,
        metadata: &mut ResultMetadata,
        filters: &RuleFilters,
    ) -> Result<Self> {
        let database = input.load(with_keys)?;
        let catalog = &database.catalog;
        let rule_item_ids = match_items(metadata, catalog).in_source(input)?;
        if !metadata.has_command(Command::Dmdb) {
            metadata.catalog.levels.clone_from(&catalog.levels);
            for (item, id) in catalog.items.iter().zip(&rule_item_ids).filter_map(|(item, &id)| Some((item, id?))) {
                let rule_item = &mut metadata.catalog.items[id as usize];
                (rule_item.level, rule_item.parent) =
                    (item.level, item.parent.and_then(|parent| rule_item_ids[parent as usize]));
            }
        }
        let levels = &metadata.catalog.levels;
        if !levels.iter().all(|level| catalog.levels.contains(level))
            && !metadata.has_command(Command::AssocFit)
            && filters.selects_categories(&metadata.catalog)? != Some(false)
        {
            let hint = format!("encode it with --hierarchy {}, or give --level product", levels.join(","));
            return Err(
                Error::invalid_input(format!("the rules have categories that it lacks; {hint}")).in_source(input)
            );
        }
        Ok(Self { database, rule_item_ids })
    }

    /// Returns the rule segments to apply, and the transactions that each applies to.
    ///
    /// Unsegmented rules apply to all, or to the selected segment. One segment's rules apply to a whole unsegmented database.
    pub fn assign_transactions(
        &self,
        metadata: &ResultMetadata,
        filters: &RuleFilters,
    ) -> Result<(Vec<u32>, JaggedArray<usize>)> {
        let segments = if metadata.is_segmented() { filters.select_segments(metadata)? } else { vec![0] };
        let (transactions, selected_name) = (0..self.database.transactions.len(), filters.segment.as_deref());
        let Some(own) = self.database.segments.as_ref().filter(|_| metadata.is_segmented() || selected_name.is_some())
        else {
            let hint =
                "the rules have segments and the baskets none; pick one with --segment, or encode with `dmdb --by`";
            ensure_parameter!(segments.len() <= 1, "segment", "", "{hint}");
            selected_name.filter(|_| !metadata.is_segmented()).map(|name| find_segment([], name)).transpose()?;
            return Ok((segments, JaggedArray::from_iter([transactions])));
        };
        let mut indices = vec![None; own.names.len()];
        for (index, &segment) in segments.iter().enumerate() {
            let own_index = match (&metadata.segments[segment as usize].name, selected_name) {
                (None, Some(name)) => Some(find_segment(&own.names, name)? as usize),
                (name, _) => name.as_ref().and_then(|name| own.names.binary_search(name).ok()),
            };
            own_index.into_iter().for_each(|own_index| indices[own_index] = Some(index));
        }
        let entries =
            transactions.filter_map(|transaction| Some((indices[own.indices[transaction] as usize]?, transaction)));
        let transactions = JaggedArray::from_entries(segments.len(), entries);
        Ok((segments, transactions))
    }

    pub fn to_rule_item(&self, item: u32) -> Option<u32> {
        self.rule_item_ids[item as usize]
    }

    /// Replaces `rule_items` with those of the database's `items` that the rules know, ascending.
    pub fn translate_items(&self, items: impl Iterator<Item = u32>, rule_items: &mut Vec<u32>) {
        rule_items.clear();
        rule_items.extend(items.filter_map(|item| self.to_rule_item(item)));
        rule_items.sort_unstable();
        rule_items.dedup();
    }

    /// Returns a transaction's items without their categories.
    pub fn iterate_products(&self, transaction: usize) -> impl Iterator<Item = u32> + Clone {
        let catalog = &self.database.catalog;
        let is_product = |&item: &u32| catalog.levels.is_empty() || catalog.items[item as usize].level == 0;
        self.database.transactions.items[transaction].iter().copied().filter(is_product)
    }
}

pub fn match_items(metadata: &ResultMetadata, catalog: &Catalog) -> Result<Vec<Option<u32>>> {
    const NOT_EXACT: &str = "the rules tell apart items that differ in letter case; encode it with `dmdb --exact` too";
    // A table without a footer does not say how its items were told apart, and may have only names.
    let (rule_catalog, has_footer) = (&metadata.catalog, metadata.has_command(Command::Dmdb));
    let is_exact = if has_footer { rule_catalog.has_exact_codes } else { catalog.has_exact_codes };
    ensure!(catalog.has_exact_codes || !is_exact, "{NOT_EXACT}");
    let count_matches = |ids: &Vec<Option<u32>>| ids.iter().flatten().count();
    let by_code = rule_catalog.find_ids_by_code(catalog.items.iter().map(|item| &item.code), is_exact);
    let mut ids = by_code.ok_or_else(|| Error::invalid_input(NOT_EXACT))?;
    if !has_footer && !rule_catalog.is_labelled() {
        let by_name = rule_catalog.find_ids_by_code(catalog.items.iter().map(|item| &item.name), is_exact);
        ids = std::cmp::max_by_key(by_name.ok_or_else(|| Error::invalid_input(NOT_EXACT))?, ids, count_matches);
    }
    let [example, rule_example] = [catalog, rule_catalog].map(|it| it.items.first().map_or("", |item| &item.code));
    ensure!(
        count_matches(&ids) > 0 || rule_catalog.items.is_empty(),
        "none of its items is in the rules (it has codes like {example:?}, and they {rule_example:?}); encode it with the same --target"
    );
    Ok(ids)
}

/// Returns the most frequent products of the rules' data. Without a footer, the rules' own counts stand in.
pub fn list_popular_items(metadata: &ResultMetadata, rules: &SegmentRules) -> Vec<u32> {
    match &metadata.segments[rules.segment as usize].popular_items[..] {
        [] => {
            basketry_storage::SegmentMetadata::new(None, &metadata.catalog, rules.table.itemsets().single_items())
                .popular_items
        }
        items => items.to_vec(),
    }
}
