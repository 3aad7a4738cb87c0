//! Finds the label, the user, the date, the quantity and the value beside a chosen key and item.

use super::grid::Grid;
use super::keys::list_dates;
use super::names::Role;
use super::profile::{ColumnProfile, Kind, Partition};
use super::proposal::Proposal;

/// Sets those that the proposal's options leave out.
pub fn add_details(grid: &Grid, lookup: Option<&Grid>, Proposal { options, key, .. }: &mut Proposal) {
    let item = options.target.as_ref().and_then(|name| grid.find_column(name));
    let key_columns = Vec::from_iter(options.customer.iter().filter_map(|name| grid.find_column(name)));
    let is_free =
        |column: &&ColumnProfile| grid.is_nameable(column) && item.is_none_or(|item| item.index != column.index);
    let columns = Vec::from_iter(grid.columns.iter().filter(is_free));
    let get_name = |column: &ColumnProfile| column.name.clone();
    let is_of_basket = |column: &ColumnProfile| key.as_ref().is_none_or(|key| key.determines(&column.partition));

    let user = find_user(&columns, &key_columns, key.as_ref()).filter(|column| is_of_basket(column));
    options.user = options.user.take().or(user.map(get_name));
    let date = list_dates(grid).into_iter().find(|date| date.partition.missing_fraction() < 0.9 && is_of_basket(date));
    options.visit = options.visit.take().or(date.map(get_name));
    options.ignore.retain(|name| ![&options.user, &options.visit].contains(&&Some(name.clone())));
    let Some(key) = key else { return };

    let is_of_row =
        |column: &&ColumnProfile| column.kind.is_number() && key_columns.iter().all(|it| it.index != column.index);
    let numbers = Vec::from_iter(columns.iter().copied().filter(is_of_row));
    let quantity = match &options.quantity {
        Some(name) => grid.find_column(name).or_else(|| find_quantity(&numbers, key)),
        None => find_quantity(&numbers, key),
    };
    options.quantity = options.quantity.take().or(quantity.map(get_name));
    options.value = options.value.take().or_else(|| find_value(&numbers, key, item, quantity));
    let label = item.and_then(|item| find_label(&columns, item, lookup));
    options.label = options.label.take().or(label);
}

fn find_user<'a>(
    columns: &[&'a ColumnProfile<'a>],
    key_columns: &[&'a ColumnProfile<'a>],
    key: Option<&Partition>,
) -> Option<&'a ColumnProfile<'a>> {
    if let [customer, date] = key_columns
        && date.kind == Kind::Date
        && customer.role != Role::Order
    {
        return Some(customer);
    }
    let basket_count = key.map_or(usize::MAX, |key| key.group_count);
    let is_user = |column: &&ColumnProfile| {
        // A few values, as of a customer's type, are no users.
        let is_varied = column.partition.group_count >= 20.min(basket_count.min(column.partition.ids.len()) / 4).max(2);
        let is_other = key_columns.iter().all(|part| part.index != column.index);
        column.role == Role::Customer
            && is_varied
            && is_other
            && matches!(column.kind, Kind::Integer | Kind::Code | Kind::Words)
    };
    columns
        .iter()
        .copied()
        .filter(is_user)
        .min_by_key(|column| (column.partition.missing_fraction() > 0.5, column.kind == Kind::Words))
}

/// Without a telling name, a quantity is mostly 1 to 12, and either often 1 and never 0, or sometimes negative.
fn find_quantity<'a>(numbers: &[&'a ColumnProfile<'a>], key: &Partition) -> Option<&'a ColumnProfile<'a>> {
    let measure_rows = |column: &ColumnProfile, range: std::ops::RangeInclusive<f64>| {
        (0..key.ids.len()).filter(|&row| range.contains(&column.get_number(row))).count() as f64 / key.ids.len() as f64
    };
    let is_count = |column: &ColumnProfile| {
        column.kind == Kind::Integer && measure_rows(column, 1.0..=12.0) >= 0.7 && !column.is_line_number(key)
    };
    let is_named = |column: &&ColumnProfile| {
        column.role == Role::Quantity && measure_rows(column, f64::MIN_POSITIVE..=f64::MAX) >= 0.5
    };
    let has_shape = |column: &&ColumnProfile| match column.role {
        Role::Amount => is_count(column) && measure_rows(column, 1.0..=1.0) >= 0.4,
        Role::Unknown if is_count(column) && !key.determines(&column.partition) => {
            let is_mostly_one = measure_rows(column, 1.0..=1.0) >= 0.4 && measure_rows(column, 0.0..=0.0) == 0.0;
            measure_rows(column, f64::MIN..=-1.0) > 0.0 || is_mostly_one && column.partition.group_count > 2
        }
        _ => false,
    };
    numbers.iter().copied().find(is_named).or_else(|| numbers.iter().copied().find(has_shape))
}

/// Returns a row's total, or its quantity times its price.
fn find_value(
    numbers: &[&ColumnProfile],
    key: &Partition,
    item: Option<&ColumnProfile>,
    quantity: Option<&ColumnProfile>,
) -> Option<String> {
    // An order's total is on each of its rows, or on the first alone.
    let is_of_row = |column: &&ColumnProfile| {
        let is_of_order = key.determines(&column.partition)
            && !item.is_some_and(|item| {
                item.partition.determines(&column.partition) && column.partition.missing_fraction() == 0.0
            });
        !is_of_order && quantity.is_none_or(|it| it.index != column.index)
    };
    let columns = Vec::from_iter(numbers.iter().copied().filter(is_of_row));
    let find_role = |role| columns.iter().copied().find(|column| column.role == role);
    let decimals = Vec::from_iter(columns.iter().copied().filter(|column| column.kind == Kind::Decimal));
    let find_unnamed = || {
        let [column] = decimals[..] else { return None };
        (column.role == Role::Unknown && quantity.is_some()).then_some(column)
    };
    let money = find_role(Role::Amount).or_else(|| find_role(Role::Price)).or_else(find_unnamed)?;
    let is_unit_price = |quantity: &&ColumnProfile| {
        item.and_then(|item| is_per_unit(money, quantity, item)).unwrap_or(money.role != Role::Amount)
    };
    Some(match quantity.filter(is_unit_price) {
        Some(quantity) => format!("{} * {}", quote_identifier(&quantity.name), quote_identifier(&money.name)),
        None => money.name.clone(),
    })
}

/// Returns whether an item's money stays the same more often than it changes in proportion to its quantity.
fn is_per_unit(money: &ColumnProfile, quantity: &ColumnProfile, item: &ColumnProfile) -> Option<bool> {
    let mut balance = 0;
    for &[first, second] in item.partition.iterate_groups().flat_map(<[u32]>::array_windows) {
        let [(first_money, first_quantity), (second_money, second_quantity)] =
            [first, second].map(|row| (money.get_number(row as usize), quantity.get_number(row as usize)));
        if first_quantity != second_quantity && first_money > 0.0 {
            let is_proportional = (first_money / first_quantity / (second_money / second_quantity) - 1.0).abs() < 0.01;
            balance += i32::from(first_money == second_money) - i32::from(is_proportional);
        }
    }
    (balance != 0).then_some(balance > 0)
}

fn quote_identifier(name: &str) -> String {
    let is_plain = name.starts_with(|it: char| it.is_ascii_alphabetic())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    if is_plain { name.into() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

/// A label is words that follow the code, and that few codes share.
fn find_label(columns: &[&ColumnProfile], item: &ColumnProfile, lookup: Option<&Grid>) -> Option<String> {
    let is_name = |column: &&ColumnProfile, code_count: usize| {
        let is_named = matches!(column.role, Role::Item | Role::Name);
        column.kind == Kind::Words
            && (is_named || column.role == Role::Unknown)
            && column.partition.group_count * 10 >= code_count * if is_named { 5 } else { 8 }
    };
    let follows_item = |column: &&ColumnProfile| {
        is_name(column, item.partition.group_count)
            && (item.partition.determines(&column.partition)
                || item.partition.repeat_count() == 0 && column.role != Role::Unknown)
    };
    let looked_up =
        lookup.into_iter().flat_map(|grid| grid.columns.iter().filter(|column| is_name(column, grid.rows.len())));
    let labels = columns.iter().copied().filter(follows_item).chain(looked_up).filter(|_| item.kind != Kind::Words);
    labels.min_by_key(|column| column.role == Role::Unknown).map(|column| column.name.clone())
}
