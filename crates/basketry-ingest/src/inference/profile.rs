//! The shape of one column of a sample, and its relations to others.

use std::sync::OnceLock;

use basketry_core::JaggedArray;
use hashbrown::HashMap;

use super::names::{Role, find_role};
use crate::cell::{Cell, MICROS_PER_DAY};
use crate::dates::{parse_bare_time, parse_timestamps};
use crate::dictionary::MISSING;
use crate::numbers::{parse_any_number, parse_boolean};
use crate::sample::Sample;

/// The number of distinct cells from which a column's kind is judged.
const MAX_CLASSIFIED_COUNT: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Empty,
    Boolean,
    Integer,
    Decimal,
    Date,
    TimeOfDay,
    List,
    /// Text with a digit and no space, such as `85123A`.
    Code,
    Words,
}

impl Kind {
    pub fn classify(cell: Cell) -> Self {
        match (cell, parse_any_number(cell)) {
            (Cell::Missing, _) => Self::Empty,
            (Cell::List, _) => Self::List,
            (Cell::Bool(_), _) => Self::Boolean,
            (Cell::Time(_), _) => Self::Date,
            (_, Some(number)) if number.fract() == 0.0 => Self::Integer,
            (Cell::Text(text), None) if parse_boolean(text).is_some() => Self::Boolean,
            (Cell::Text(text), None) if !text.contains(|it: char| it.is_ascii_digit()) => Self::Words,
            (Cell::Text(_), None) if parse_timestamps(cell, None) != [None; 2] => Self::Date,
            (Cell::Text(text), None) if parse_bare_time(text).is_some() => Self::TimeOfDay,
            (Cell::Text(text), None) => {
                if text.contains(' ') {
                    Self::Words
                } else {
                    Self::Code
                }
            }
            _ => Self::Decimal,
        }
    }

    /// Returns the kind of a column with these cells.
    pub fn combine(kinds: &[Self]) -> Self {
        let count = |selected: &[Self]| kinds.iter().filter(|kind| selected.contains(kind)).count();
        let is_mostly = |selected: &[Self]| count(selected) * 10 >= kinds.len() * 9;
        match [Self::Empty, Self::Boolean, Self::Integer].into_iter().find(|&kind| count(&[kind]) == kinds.len()) {
            Some(kind) => kind,
            None if count(&[Self::Decimal]) > 0 && is_mostly(&[Self::Integer, Self::Decimal]) => Self::Decimal,
            None if let Some(kind) =
                [Self::Date, Self::TimeOfDay, Self::List].into_iter().find(|&it| is_mostly(&[it])) =>
            {
                kind
            }
            None if count(&[Self::Words, Self::Boolean]) * 2 > kinds.len() => Self::Words,
            None => Self::Code,
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Decimal)
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::Code | Self::Words | Self::Boolean)
    }
}

/// Returns the text with each run of digits as `9`, if it has any: `T9` for `T104`.
pub fn find_pattern(cell: Cell) -> Option<String> {
    let mut pattern = Vec::from_iter(cell.to_text().chars().map(|it| if it.is_ascii_digit() { '9' } else { it }));
    pattern.dedup_by(|first, second| (*first, *second) == ('9', '9'));
    pattern.contains(&'9').then(|| String::from_iter(pattern))
}

/// A partition of the sample's rows by equal cells.
#[derive(Clone)]
pub struct Partition {
    /// Each row's group, numbered from 1 in order of appearance, or `MISSING`.
    pub ids: Vec<u32>,
    pub group_count: usize,
    pub present_count: usize,
    /// The rows of each group.
    groups: OnceLock<JaggedArray>,
}

impl Partition {
    /// Also returns each group's value.
    pub fn new<T: Copy + Eq + std::hash::Hash>(values: impl Iterator<Item = Option<T>>) -> (Self, Vec<T>) {
        let (mut ids_by_value, mut distinct_values) = (HashMap::new(), Vec::new());
        let mut find_id = |value| {
            *ids_by_value.entry(value).or_insert_with(|| {
                distinct_values.push(value);
                distinct_values.len() as u32
            })
        };
        let ids = Vec::from_iter(values.map(|value| value.map_or(MISSING, &mut find_id)));
        let present_count = ids.iter().filter(|&&id| id != MISSING).count();
        (Self { ids, group_count: distinct_values.len(), present_count, groups: OnceLock::new() }, distinct_values)
    }

    pub fn intersect(&self, other: &Self) -> Self {
        let pairs = self.ids.iter().zip(&other.ids);
        Self::new(pairs.map(|(&first, &second)| (first != MISSING && second != MISSING).then_some((first, second)))).0
    }

    pub fn iterate_groups(&self) -> impl Iterator<Item = &[u32]> {
        let entries = self.ids.iter().map(|&id| id as usize).zip(0..);
        self.groups.get_or_init(|| JaggedArray::from_entries(self.group_count + 1, entries)).iter().skip(1)
    }

    /// Returns the number of rows whose value occurred in an earlier row.
    pub fn repeat_count(&self) -> usize {
        self.present_count - self.group_count
    }

    pub fn is_unique(&self) -> bool {
        self.group_count == self.ids.len()
    }

    pub fn missing_fraction(&self) -> f64 {
        1.0 - self.present_count as f64 / self.ids.len() as f64
    }

    pub fn count_runs(&self) -> usize {
        self.ids.chunk_by(u32::eq).filter(|run| run[0] != MISSING).count()
    }

    /// Returns true if nearly every value occurs in one run of rows.
    pub fn is_in_runs(&self) -> bool {
        let interruption_count = self.count_runs() - self.group_count;
        self.repeat_count() > 0
            && interruption_count * 10 <= self.repeat_count()
            && interruption_count * 4 <= self.group_count
    }

    /// Returns true if `dependent` is the same in nearly all rows of a group where it is set, and groups have several.
    pub fn determines(&self, dependent: &Self) -> bool {
        let (mut first_ids, mut equal_count, mut repeat_count) = (vec![MISSING; self.group_count + 1], 0, 0);
        for (&group, &id) in
            self.ids.iter().zip(&dependent.ids).filter(|(group, id)| **group != MISSING && **id != MISSING)
        {
            let previous_id = std::mem::replace(&mut first_ids[group as usize], id);
            repeat_count += usize::from(previous_id != MISSING);
            equal_count += usize::from(previous_id == id);
        }
        self.repeat_count() > 0 && equal_count * 20 >= repeat_count * 19
    }

    /// Returns the number of rows that repeat a value of `other` within their group, and about how many would by chance.
    pub fn count_duplicates(&self, other: &Self) -> (usize, f64) {
        let pair_count = |size: usize| (size * size.saturating_sub(1)) as f64;
        let collision_rate = other.iterate_groups().map(|rows| pair_count(rows.len())).sum::<f64>()
            / pair_count(other.present_count).max(1.0);
        let (mut last_groups, mut count, mut expected_count) = (vec![usize::MAX; other.group_count + 1], 0, 0.0);
        for (group, rows) in self.iterate_groups().enumerate() {
            let mut collision_free_rate = 1.0;
            for id in rows.iter().map(|&row| other.ids[row as usize]).filter(|&id| id != MISSING) {
                count += usize::from(std::mem::replace(&mut last_groups[id as usize], group) == group);
                expected_count += 1.0 - collision_free_rate;
                collision_free_rate *= 1.0 - collision_rate;
            }
        }
        (count, expected_count)
    }
}

pub struct ColumnProfile<'a> {
    pub index: usize,
    /// The name by which a flag refers to it.
    pub name: String,
    pub role: Role,
    pub kind: Kind,
    /// The pattern of nearly all its cells, if they have digits.
    pub pattern: Option<String>,
    pub partition: Partition,
    /// The sample's cell ID of each group.
    pub cell_ids: Vec<u32>,
    numbers: OnceLock<Vec<f64>>,
    sample: &'a Sample,
}

impl<'a> ColumnProfile<'a> {
    pub fn new(sample: &'a Sample, rows: &[&[u32]], index: usize) -> Self {
        let (partition, cell_ids) =
            Partition::new(rows.iter().map(|row| row.get(index).copied().filter(|&id| id != MISSING)));
        let step = cell_ids.len().div_ceil(MAX_CLASSIFIED_COUNT).max(1);
        let cells = cell_ids.iter().step_by(step).map(|&id| sample.get_cell(id));
        let kind = Kind::combine(&Vec::from_iter(cells.clone().map(Kind::classify)));
        let mut patterns = Vec::from_iter(cells.map(find_pattern));
        patterns.sort_unstable();
        let is_common = |equal: &&[Option<String>]| equal.len() * 10 >= patterns.len() * 8;
        let pattern = patterns.chunk_by(PartialEq::eq).find(is_common).and_then(|equal| equal[0].clone());
        Self {
            index,
            name: String::new(),
            role: Role::Unknown,
            kind,
            pattern,
            partition,
            cell_ids,
            numbers: OnceLock::new(),
            sample,
        }
    }

    pub fn set_name(&mut self, name: String) {
        (self.role, self.name) = (find_role(&name), name);
        let is_date = |cell| parse_timestamps(cell, None) != [None; 2];
        if (self.kind, self.role) == (Kind::Integer, Role::Date)
            && self.iterate_cells().take(MAX_CLASSIFIED_COUNT).all(is_date)
        {
            self.kind = Kind::Date;
        }
    }

    /// Returns the distinct cells in order of appearance.
    pub fn iterate_cells(&self) -> impl Iterator<Item = Cell<'a>> + Clone {
        self.cell_ids.iter().map(|&id| self.sample.get_cell(id))
    }

    /// Returns each group's number, which is NaN if it has none.
    pub fn get_numbers(&self) -> &[f64] {
        self.numbers
            .get_or_init(|| self.iterate_cells().map(|cell| parse_any_number(cell).unwrap_or(f64::NAN)).collect())
    }

    pub fn get_number(&self, row: usize) -> f64 {
        self.partition.ids[row].checked_sub(1).map_or(f64::NAN, |group| self.get_numbers()[group as usize])
    }

    pub fn is_ascending(&self) -> bool {
        self.get_numbers().is_sorted_by(|first, second| first < second)
    }

    /// Returns true for numbers or text that look like identifiers rather than amounts or words.
    pub fn is_code(&self) -> bool {
        let get_length = |cell: Cell| cell.to_text().len();
        let mut lengths = self.iterate_cells().take(MAX_CLASSIFIED_COUNT).map(get_length);
        match self.kind {
            Kind::Integer => self.role == Role::Item || lengths.all(|length| length >= 5),
            kind => kind == Kind::Code,
        }
    }

    /// Partitions a column of dates by calendar day.
    pub fn partition_by_day(&self) -> Partition {
        let find_day = |cell| parse_timestamps(cell, None).map(|micros| Some(micros?.div_euclid(MICROS_PER_DAY)));
        let days = Vec::from_iter(self.iterate_cells().map(find_day));
        Partition::new(self.partition.ids.iter().map(|id| id.checked_sub(1).map(|group| days[group as usize]))).0
    }

    /// Returns true if it numbers the rows within each group of `key`.
    pub fn is_line_number(&self, key: &Partition) -> bool {
        if self.kind != Kind::Integer || self.partition.group_count < 2 {
            return false;
        }
        let mut sorted = self.get_numbers().to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let is_numbered = |rows: &&[u32]| {
            let sum: f64 = rows.iter().map(|&row| self.get_number(row as usize)).sum();
            sorted.get(..rows.len()).is_some_and(|first| sum == first.iter().sum::<f64>())
        };
        key.iterate_groups().filter(is_numbered).count() * 10 >= key.group_count * 9
    }
}
