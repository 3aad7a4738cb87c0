//! Reads the input into one long table that has every requested column.

use basketry_core::{Result, fold_case};

use crate::basket_columns;
use crate::expression::ColumnExpression;
use crate::header::find_name;
use crate::lookup::LookupTable;
use crate::options::{Layout, PRODUCT};
use crate::raw_table::RawTable;
use crate::request::{Parameter, ReadRequest};
use crate::settings::Settings;
use crate::source::InputSource;
use crate::statistics::RowStatistics;
use crate::table::Table;
use crate::unpivot::unpivot_items;
use crate::warning::EncodeWarning;

/// Returns the table and the bin edges.
pub fn read_long_table(
    settings: &Settings,
    statistics: &mut RowStatistics,
    warnings: &mut Vec<EncodeWarning>,
) -> Result<(Table, serde_json::Value)> {
    let lookup = settings.lookup.as_ref().map(|lookup| LookupTable::read(lookup, settings)).transpose()?;
    let request = create_request(settings, lookup.as_ref());
    if settings.layout == Layout::Long && basket_columns::may_reread_input(settings) {
        request.sources.iter().for_each(InputSource::enable_replay);
    }
    let (mut raw_table, items) = RawTable::read(&request)?;
    let mut bins = serde_json::Value::Null;
    if settings.layout == Layout::Long {
        if settings.options.fills_keys_down {
            basket_columns::fill_keys_down(&mut raw_table.table, settings);
        }
        let columns = basket_columns::fill_basket_columns(&mut raw_table, &request, settings)?;
        raw_table.warnings.extend((!columns.is_empty()).then_some(EncodeWarning::BasketColumns { columns }));
    } else {
        let list = request.list_column.as_deref().filter(|list| find_name(&raw_table.column_names, list).is_some());
        let item_column;
        (item_column, bins) = unpivot_items(&mut raw_table, items, settings)?;
        let is_item_column =
            |name: &String| is_product(name) || list.is_some_and(|list| fold_case(list) == fold_case(name));
        let names = settings.list_requested_columns().into_iter().map(|column| column.name).filter(is_item_column);
        raw_table.table.columns.extend(names.map(|name| (name, item_column.clone())));
    }
    statistics.record_count = raw_table.row_counts.iter().sum();
    warnings.extend(raw_table.warnings);
    let mut table = raw_table.table;
    if settings.layout == Layout::Onehot {
        let filter_columns = request.columns.iter().filter(|column| column.parameter == Parameter::Where);
        let columns = Vec::from_iter(filter_columns.filter_map(|column| Some(table.get(&column.name)?.name.clone())));
        warnings.extend((!columns.is_empty()).then_some(EncodeWarning::FilterColumns { columns }));
    }
    if let Some(lookup) = lookup {
        lookup.join(&mut table, settings, warnings)?;
    }
    Ok((table, bins))
}

fn create_request(settings: &Settings, lookup: Option<&LookupTable>) -> ReadRequest {
    let is_in_lookup = |name: &str| lookup.is_some_and(|lookup| lookup.has_column(name));
    let mut columns = settings.list_requested_columns();
    columns.retain(|column| settings.layout == Layout::Long || !is_product(&column.name));
    for column in &mut columns {
        column.is_required &= !is_in_lookup(&column.name) && !column.is_shadowed(is_in_lookup);
    }
    let operands = settings.target.as_ref().and_then(ColumnExpression::list_columns).unwrap_or_default();
    let reads_items = operands.iter().any(|name| is_product(name) || is_in_lookup(name));
    ReadRequest {
        columns,
        list_column: settings.options.target.clone().filter(|_| settings.layout == Layout::Baskets),
        list_ignores_items: !operands.is_empty() && !reads_items && !is_in_lookup(settings.options.target_text()),
        lookup_columns_text: lookup.map(LookupTable::format_columns).unwrap_or_default(),
        ..settings.request.clone()
    }
}

fn is_product(name: &str) -> bool {
    name.eq_ignore_ascii_case(PRODUCT)
}
