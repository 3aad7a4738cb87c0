//! The data that a page embeds, as `scripts/types.d.ts` declares it.

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::{DataType, Float64Type};
use basketry_core::{Error, Result, ResultExt};
use basketry_rules::{Measure, RuleView, SortKey};
use basketry_storage::{ResultMetadata, Step};
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::heading::{describe_settings, describe_sides, describe_source};

/// The rows of one or two tables, which share their items and segments by name.
#[derive(Default)]
pub struct Report {
    source: String,
    /// Each item's code, where that is not its name.
    codes_by_name: IndexMap<String, Option<String>>,
    /// Each segment's number of transactions.
    sizes_by_segment: IndexMap<Option<String>, u32>,
    tables: Vec<Table>,
}

#[derive(Default, Serialize)]
struct Table {
    lhs: Vec<Vec<usize>>,
    rhs: Vec<Vec<usize>>,
    segment: Vec<usize>,
    columns: Vec<(String, Vec<Value>)>,
    #[serde(flatten)]
    description: Value,
}

impl Report {
    /// `source` is shown if the provenance names no input file.
    pub fn new(source: &str) -> Self {
        Self { source: source.into(), ..Self::default() }
    }

    fn add_item(&mut self, name: &str, code: &str) -> usize {
        let index = self.codes_by_name.get_index_of(name);
        index.unwrap_or_else(|| self.codes_by_name.insert_full(name.into(), (code != name).then(|| code.into())).0)
    }

    /// Adds a table of rules, each with its segment. `extras` are its columns beyond the basic ones.
    pub fn add_rules<'a>(
        &mut self,
        metadata: &ResultMetadata,
        rules: impl Iterator<Item = (u32, RuleView<'a>)> + Clone,
        extras: &[Measure],
    ) {
        let mut table = Table::default();
        for (segment, rule) in rules.clone() {
            for (items, side) in [(rule.antecedent, &mut table.lhs), (rule.consequent, &mut table.rhs)] {
                let items = items.iter().map(|&item| &metadata.catalog.items[item as usize]);
                side.push(items.map(|item| self.add_item(&item.name, &item.code)).collect());
            }
            let name = metadata.segments[segment as usize].name.clone();
            table.segment.push(self.sizes_by_segment.insert_full(name, rule.counts.total).0);
        }
        let mut add_column = |name: &str, compute: &dyn Fn(&RuleView) -> f64| {
            table.columns.push((name.into(), rules.clone().map(|(_, rule)| encode_float(compute(&rule))).collect()));
        };
        add_column("COUNT", &|rule| rule.counts.support_count.into());
        add_column("LHS_COUNT", &|rule| rule.counts.antecedent.into());
        add_column("RHS_COUNT", &|rule| rule.counts.consequent.into());
        extras.iter().for_each(|measure| add_column(measure.name, &|rule| measure.compute(rule)));
        self.tables.push(table);
    }

    /// Adds the `max_count` changes of highest score, and returns their number.
    pub fn add_changes(&mut self, changes: &RecordBatch, max_count: usize) -> Result<usize> {
        let get_column = |name: &str| {
            changes.column_by_name(name).ok_or_else(|| Error::invalid_input(format!("it has no column {name}")))
        };
        let read_floats = |name: &str| {
            let floats = arrow::compute::cast(get_column(name)?, &DataType::Float64).convert_error()?;
            Ok(Vec::from_iter(floats.as_primitive::<Float64Type>().iter().map(|float| float.unwrap_or(f64::NAN))))
        };
        let (scores, mut rows): (Result<Vec<f64>>, _) = (read_floats("SCORE"), Vec::from_iter(0..changes.num_rows()));
        let (scores, mut table) = (scores?, Table::default());
        rows.sort_by(|&first, &second| scores[second].total_cmp(&scores[first]));
        rows.truncate(max_count);
        for (name, side) in [("LHS", &mut table.lhs), ("RHS", &mut table.rhs)] {
            let names = get_column(name)?.as_list::<i32>();
            let codes = get_column(&format!("{name}_CODES")).map_or(names, |codes| codes.as_list());
            for (name, code) in rows.iter().map(|&row| (names.value(row), codes.value(row))) {
                side.push(vec![self.add_item(name.as_string::<i32>().value(0), code.as_string::<i32>().value(0))]);
            }
        }
        let segments = changes.column_by_name("SEGMENT").map(|names| names.as_string::<i32>());
        let names = rows.iter().map(|&row| segments.map(|names| names.value(row).to_owned()));
        table.segment = names.map(|name| self.sizes_by_segment.insert_full(name, 0).0).collect();
        for field in changes.schema_ref().fields().iter().filter(|field| field.data_type().is_numeric()) {
            let floats = read_floats(field.name())?;
            table.columns.push((field.name().clone(), rows.iter().map(|&row| encode_float(floats[row])).collect()));
        }
        self.tables.push(table);
        Ok(rows.len())
    }

    /// Describes the table that was added last. `counts` are those of its file's rows, and of those that pass the filters.
    pub fn describe_table(&mut self, steps: &[Step], kind: &str, order: Option<SortKey>, counts: [u64; 2]) {
        self.source = describe_source(steps).unwrap_or_else(|| self.source.clone());
        let (name, ascending) = order.map_or(("SCORE", false), |order| (order.measure.name, order.is_ascending));
        self.tables.last_mut().expect("a table was added").description = json!({
            "kind": kind,
            "sources": describe_sides(steps),
            "settings": describe_settings(steps),
            "order": { "name": name, "ascending": ascending },
            "stored": counts[0],
            "passed": counts[1],
        });
    }

    pub(super) fn into_json(self) -> String {
        let segments =
            Vec::from_iter(self.sizes_by_segment.iter().map(|(name, size)| json!({ "name": name, "baskets": size })));
        let (names, codes): (Vec<_>, Vec<_>) = self.codes_by_name.into_iter().unzip();
        let heading = json!({ "source": self.source, "names": names, "codes": codes, "segments": segments });
        serde_json::to_string(&(heading, self.tables)).expect("the data is plain")
    }
}

/// JSON has no infinity, so it becomes the string that JavaScript parses. NaN becomes null.
fn encode_float(value: f64) -> Value {
    match value {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ if value.fract() == 0.0 && value.abs() < 1e15 => (value as i64).into(),
        _ => value.into(),
    }
}
