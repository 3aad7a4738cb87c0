//! Finds the columns that could be the transaction key of a long table.

use rayon::prelude::*;

use super::grid::Grid;
use super::names::Role;
use super::profile::{ColumnProfile, Kind, Partition};

const MAX_KEY_COUNT: usize = 8;
/// The evidence of an item column cannot make up for more.
const MAX_SCORE_DEFICIT: i32 = 8;
const MAX_DATE_COUNT: usize = 4;

pub struct Key<'a> {
    pub columns: Vec<&'a ColumnProfile<'a>>,
    pub partition: Partition,
    pub score: i32,
}

impl<'a> Key<'a> {
    pub fn new(columns: Vec<&'a ColumnProfile<'a>>, score: i32) -> Self {
        let partition = columns[1..].iter().fold(columns[0].partition.clone(), |all, it| all.intersect(&it.partition));
        Self { columns, partition, score }
    }

    /// Returns true if this key leaves no reason to choose `other`: an invoice rather than its customer or its day.
    pub fn dominates(&self, other: &Self) -> bool {
        let is_evident = self.columns.len() == 1
            || self.partition.is_in_runs()
            || matches!(self.columns[0].role, Role::Customer | Role::Order);
        let get_rank = |key: &Self| {
            (key.score, usize::MAX - key.columns.len(), key.partition.group_count, usize::MAX - key.columns[0].index)
        };
        let is_better = match other.partition.determines(&self.partition) {
            true => get_rank(self) > get_rank(other),
            false => self.score + 1 >= other.score && other.columns[0].role != Role::Order || self.score > other.score,
        };
        is_evident && is_better && self.partition.determines(&other.partition)
    }
}

/// Returns the columns of dates, that of the sale first.
pub fn list_dates<'a>(grid: &'a Grid) -> Vec<&'a ColumnProfile<'a>> {
    let is_date =
        |column: &&ColumnProfile| column.kind == Kind::Date && column.role != Role::Other && grid.is_nameable(column);
    let mut dates = Vec::from_iter(grid.columns.iter().filter(is_date));
    dates.sort_by_key(|column| column.partition.missing_fraction() > 0.0);
    dates.truncate(MAX_DATE_COUNT);
    dates
}

/// Returns the best keys, the best first.
pub fn list_keys<'a>(grid: &'a Grid) -> Vec<Key<'a>> {
    let dates = list_dates(grid);
    let is_possible = |column: &&ColumnProfile| {
        let Partition { group_count, .. } = column.partition;
        matches!(column.kind, Kind::Integer | Kind::Code | Kind::Words | Kind::Date)
            && (column.partition.repeat_count() > 0 || column.role == Role::Order)
            && (group_count > 1 || matches!(column.role, Role::Order | Role::Customer))
            && grid.is_nameable(column)
    };
    let score_column = |column| {
        let key = add_store(Key::new(vec![column], 0), grid);
        let has_date = dates.iter().any(|date| {
            date.index != column.index && date.partition.group_count > 1 && key.partition.determines(&date.partition)
        });
        Key { score: score_key(&key) + i32::from(has_date), ..key }
    };
    let mut keys: Vec<_> = grid.columns.par_iter().filter(is_possible).map(score_column).collect();
    keys.sort_by_key(|key| -key.score);
    let min_score = keys.first().map_or(0, |best| best.score - MAX_SCORE_DEFICIT);
    keys.retain(|key| key.score >= min_score);
    keys.truncate(MAX_KEY_COUNT);
    let days = Vec::from_iter(
        dates
            .iter()
            .filter(|date| date.partition.missing_fraction() < 0.05)
            .map(|&date| (date, date.partition_by_day())),
    );
    let mut keys =
        Vec::from_par_iter(keys.into_par_iter().flat_map_iter(|key| add_date(key, &days, grid.sample.is_truncated)));
    keys.sort_by_key(|key| -key.score);
    keys
}

fn score_key(Key { columns, partition, .. }: &Key) -> i32 {
    let name = match columns[0].role {
        Role::Order => 4,
        Role::Customer => 2,
        Role::Unknown | Role::Name | Role::Date => 0,
        _ => -4,
    };
    let form = match columns[0].kind {
        Kind::Date => -2,
        // Scattered small numbers are more often quantities.
        Kind::Integer
            if columns[0].role == Role::Unknown
                && !columns[0].partition.is_in_runs()
                && columns[0].get_numbers().iter().all(|&it| it <= 12.0) =>
        {
            -3
        }
        Kind::Words if columns[0].pattern.is_none() => -1,
        _ => 1,
    };
    let (is_nearly_unique, missing_fraction) =
        (partition.repeat_count() * 7 < partition.present_count, partition.missing_fraction());
    name + form + 3 * i32::from(partition.is_in_runs())
        - 2 * i32::from(is_nearly_unique)
        - (missing_fraction * 8.0).ceil() as i32
}

/// Receipts may be numbered within each store, which a sample of one store can show only by starting from 1.
fn add_store<'a>(key: Key<'a>, grid: &'a Grid) -> Key<'a> {
    let (number, run_count) = (key.columns[0], key.partition.count_runs());
    let may_restart = grid.sample.is_truncated && number.get_numbers().first().is_some_and(|&first| first <= 1.0);
    let is_interrupted = run_count * 5 < number.partition.present_count * 4 && !key.partition.is_in_runs();
    let is_possible = |it: &&ColumnProfile| {
        let is_unnamed =
            it.role == Role::Unknown && is_interrupted && it.kind != Kind::Date && it.partition.group_count <= 50;
        number.role == Role::Order
            && (it.role == Role::Store || is_unnamed)
            && it.partition.missing_fraction() == 0.0
            && grid.is_nameable(it)
    };
    grid.columns.iter().filter(is_possible).fold(key, |key, store| {
        let scoped = Key::new([&key.columns[..], &[store]].concat(), 0);
        let splits = scoped.partition.group_count > key.partition.group_count
            && scoped.partition.repeat_count() * 4 > key.partition.repeat_count();
        let keeps_runs = (scoped.partition.count_runs() - run_count) * 10 <= run_count;
        if splits && keeps_runs || may_restart && store.partition.group_count == 1 { scoped } else { key }
    })
}

/// A customer who returns on another day has another basket. Returns the key, the key with a date, or both.
fn add_date<'a>(key: Key<'a>, days: &[(&'a ColumnProfile<'a>, Partition)], is_truncated: bool) -> Vec<Key<'a>> {
    let (column, group_count) = (key.columns[0], key.partition.group_count);
    let is_split_by = |days: &Partition| key.partition.intersect(days).group_count > group_count;
    let splitting = days.iter().find(|(_, days)| is_split_by(days));
    let is_eligible =
        column.kind != Kind::Date && matches!(column.role, Role::Order | Role::Customer | Role::Name | Role::Unknown);
    let Some((date, date_days)) = splitting.or(days.first()).filter(|_| is_eligible) else { return vec![key] };
    let mut dated = Key::new([&key.columns[..], &[date]].concat(), 0);
    dated.score = score_key(&dated).max(key.score);
    let retained_fraction = dated.partition.repeat_count() as f64 / key.partition.repeat_count().max(1) as f64;
    // A sample of a few days cannot show whether a customer returns, and the date does not divide an order.
    let may_split_later = is_truncated && date_days.group_count <= 7 && !column.is_ascending();
    let has_own_date = days.iter().any(|(_, days)| days.group_count > 1 && !is_split_by(days));
    match column.role {
        // Some tills number their receipts from 1 each day.
        Role::Order if splitting.is_some() && !key.partition.is_in_runs() && dated.partition.is_in_runs() => {
            vec![dated]
        }
        Role::Order => vec![key],
        _ if retained_fraction < 0.03 => vec![key],
        Role::Customer if dated.partition.group_count == group_count && !is_truncated => vec![key],
        _ if splitting.is_none() && column.role != Role::Customer => {
            vec![if may_split_later && date_days.group_count == date.partition.group_count { dated } else { key }]
        }
        _ if retained_fraction < 0.15 && !dated.partition.is_in_runs()
            || has_own_date && splitting.is_some() && column.role != Role::Customer =>
        {
            vec![Key { score: dated.score, ..key }, dated]
        }
        _ => vec![dated],
    }
}
