//! Finds the pairs whose association differs between two databases, or between a segment and the rest.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use basketry_core::{Context, ProgressEvent, Result, ensure_parameter, report_progress};
use basketry_mining::Change;
use basketry_storage::columns::{build_batch, count_array, float_array};
use basketry_storage::{Command, FileKind, Footer, RuleColumns, RuleRows, Step};

use crate::comparison_input::ComparisonInput;
use crate::database::Database;
use crate::destination::{Destination, Format};
use crate::destination_checks::{ensure_not_source, validate_destination};
use crate::filters::find_segment;
use crate::outcome::{Outcome, Warning};
use crate::output::Output;
use crate::result_table::ResultTable;
use crate::significance::{TestOptions, stratify_segments};

const HIGHLIGHT_COUNT: usize = 10;
const TABLE_COLUMNS: [&str; 8] =
    ["SEGMENT", "ITEM1", "ITEM2", "COUNT_A", "ADJ_LIFT_A", "COUNT_B", "ADJ_LIFT_B", "RATIO"];

/// What [`compare_associations`] compares.
#[derive(Clone, Copy, Debug)]
pub enum Comparison<'a> {
    /// A with B. If both have segments, each is compared with its namesake.
    Databases(&'a Database, &'a Database),
    /// Each segment, as B, with all the others, as A.
    Segments(&'a Database),
}

/// Options of [`compare_associations`].
#[derive(Clone, Default)]
pub struct ComparisonOptions {
    /// How large and how certain a change must be.
    pub test: TestOptions,
    /// Report only this segment.
    pub segment: Option<String>,
    /// Test only the items of this hierarchy level. `product` is the lowest.
    pub level: Option<String>,
    /// Keep this many changes of each segment.
    pub top: Option<usize>,
    /// Where the changes go.
    pub output: Destination,
}

/// What [`compare_associations`] counted.
#[derive(Clone, Debug, serde::Serialize)]
pub struct ComparisonStatistics {
    /// The number of transactions in A and in B. For segments, A has all of them and B none.
    pub transaction_counts: [usize; 2],
    /// The number of segments that were compared, or 0 for whole databases.
    pub segment_count: usize,
    /// The segments that only one database has, which were left out.
    pub unmatched_segments: Vec<String>,
    /// The products that only A has, because they were discontinued or are rare; the most frequent first.
    pub discontinued_items: Vec<String>,
    /// The same for B.
    pub new_items: Vec<String>,
    /// The number of changes.
    pub change_count: usize,
    /// The number of those that `top` kept.
    pub kept_count: usize,
    /// Up to ten, the strongest first.
    pub highlights: Vec<ChangeHighlight>,
}

/// A change by its items' names.
#[derive(Clone, Debug, serde::Serialize)]
pub struct ChangeHighlight {
    /// Its segment, if there are any.
    pub segment: Option<String>,
    /// The names of its items.
    pub items: [String; 2],
    /// In A and in B.
    pub adjusted_lifts: [f64; 2],
}

/// Lists the pairs whose adjusted lift has changed, as `assoc compare` does.
///
/// A change in an item's popularity or in the size of transactions is no change of association.
///
/// ```
#[doc = include_str!("doc_setup.txt")]
/// let comparison = basketry::Comparison::Databases(&database, &database);
/// assert_eq!(basketry::compare_associations(&context, comparison, &Default::default())?.statistics.change_count, 0);
/// # Ok::<(), basketry::Error>(())
/// ```
pub fn compare_associations(
    context: &Context,
    comparison: Comparison,
    options: &ComparisonOptions,
) -> Result<Outcome<ResultTable, ComparisonStatistics>> {
    let (first, second) = match comparison {
        Comparison::Databases(first, second) => (first, Some(second)),
        Comparison::Segments(database) => (database, None),
    };
    let paths = [first].into_iter().chain(second).flat_map(Database::paths);
    let is_table = validate_destination(&options.output, FileKind::Changes, paths)? == Format::Table;
    let (settings, segment_name) = (options.test.to_settings()?, options.segment.as_deref());
    ensure_parameter!(options.top != Some(0), "top", 0, "expected 1 or more");
    context.run(|| {
        let ComparisonInput {
            input,
            groups,
            exclusive_products: [discontinued_items, new_items],
            unmatched_segments,
            is_pooled,
        } = match second {
            Some(second) => ComparisonInput::from_databases([first, second], segment_name)?,
            None => ComparisonInput::from_segments(first)?,
        };
        let metadata = &input.metadata;
        let segment_names = metadata.segments.iter().flat_map(|segment| &segment.name);
        let selected_segment = segment_name.map(|name| find_segment(segment_names.clone(), name)).transpose()?;
        let columns = RuleColumns::new(metadata);
        let schema = build_change_batch(&columns, &[], is_table)?.schema();
        ensure_not_source(&options.output, &schema, &metadata.steps)?;
        let output = Output::create(&options.output, schema)?;

        report_progress(ProgressEvent::Phase("Comparing pairs"));
        let databases = stratify_segments(&input, options.level.as_deref(), |index| groups[index].clone())?;
        let found = basketry_mining::compare_groups(&databases, usize::from(second.is_some()), settings);
        let found = found.ok_or_else(|| options.test.make_limit_error(first, "change"))?;
        let mut changes = Vec::from_iter(found.iter().zip(0..).flat_map(|(changes, index)| {
            changes.iter().map(move |change| (if second.is_some() { index } else { change.group as u32 }, change))
        }));
        changes.retain(|&(segment, _)| selected_segment.is_none_or(|selected| selected == segment));
        let by_segment = changes.chunk_by(|first, second| first.0 == second.0);
        let mut kept =
            Vec::from_iter(by_segment.flat_map(|it| it.iter().take(options.top.unwrap_or(usize::MAX)).copied()));

        for (index, chunk) in kept.chunks(columns.max_batch_rows()).enumerate() {
            output.write(index, build_change_batch(&columns, chunk, is_table)?)?;
        }
        let step = Step::new(Command::AssocCompare)
            .with_setting("alpha", settings.alpha)
            .with_setting("min-effect", settings.min_effect)
            .with_setting("segment", segment_name)
            .with_setting("level", options.level.clone())
            .with_setting("top", options.top);
        let value =
            ResultTable(output.finish(Footer::new(FileKind::Changes, [&metadata.steps[..], &[step]].concat()))?);

        kept.sort_by(|first, second| second.1.score().total_cmp(&first.1.score()));
        let to_highlight = |&(segment, change): &(u32, &Change)| ChangeHighlight {
            segment: metadata.segments[segment as usize].name.clone(),
            items: change.items.map(|item| metadata.catalog.name(item).to_owned()),
            adjusted_lifts: change.sides.map(|side| side.adjusted_lift()),
        };
        let total: usize = groups.iter().map(|groups| groups.values().len()).sum();
        let second_count: usize = groups.iter().filter(|_| second.is_some()).map(|groups| groups[1].len()).sum();
        let statistics = ComparisonStatistics {
            transaction_counts: [total - second_count, second_count],
            segment_count: segment_names.count(),
            unmatched_segments,
            discontinued_items,
            new_items,
            change_count: changes.len(),
            kept_count: kept.len(),
            highlights: kept.iter().take(HIGHLIGHT_COUNT).map(to_highlight).collect(),
        };
        Ok(Outcome { value, statistics, warnings: Vec::from_iter(is_pooled.then_some(Warning::SegmentsPooled)) })
    })
}

/// Takes each change with its segment.
fn build_change_batch(columns: &RuleColumns, changes: &[(u32, &Change)], is_table: bool) -> Result<RecordBatch> {
    let [antecedents, consequents] =
        [0, 1].map(|side| changes.iter().map(|(_, change)| [change.items[side]]).collect());
    let rows =
        RuleRows { segments: changes.iter().map(|it| it.0).collect(), antecedents, consequents, ..RuleRows::default() };
    let builder = columns.bind_rows(&rows);
    let build_floats = |compute: &dyn Fn(&Change) -> f64| {
        Some(Arc::new(float_array(changes.iter().map(|it| compute(it.1)).collect())) as ArrayRef)
    };
    let build_counts = |side: usize| Some(count_array(changes.iter().map(|it| it.1.sides[side].count as u32)));
    let arrays = [
        ("SEGMENT", builder.build_column("SEGMENT")),
        ("ITEM1", builder.build_column("_LHAND")),
        ("ITEM2", builder.build_column("_RHAND")),
        ("COUNT_A", build_counts(0)),
        ("EXPECTED_A", build_floats(&|change| change.sides[0].expected_count)),
        ("ADJ_LIFT_A", build_floats(&|change| change.sides[0].adjusted_lift())),
        ("COUNT_B", build_counts(1)),
        ("EXPECTED_B", build_floats(&|change| change.sides[1].expected_count)),
        ("ADJ_LIFT_B", build_floats(&|change| change.sides[1].adjusted_lift())),
        ("RATIO", build_floats(&Change::ratio)),
        ("ADJ_P_VALUE", build_floats(&|change| change.adjusted_p_value)),
        ("SCORE", build_floats(&Change::score)),
    ];
    let lists = ["LHS", "RHS", "LHS_CODES", "RHS_CODES"].map(|name| (name, builder.build_column(name)));
    let arrays = arrays.into_iter().chain(lists).filter(|(name, _)| !is_table || TABLE_COLUMNS.contains(name));
    build_batch(arrays.filter_map(|(name, array)| Some((name, array?))))
}
