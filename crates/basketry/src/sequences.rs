//! Mines sequential patterns.

use std::str::FromStr;
use std::sync::atomic::AtomicU64;

use basketry_core::wording::format_quantity;
use basketry_core::{Context, Error, Hierarchy, ProgressEvent, Result, ensure_parameter, report_progress};
use basketry_mining::{
    DefaultSupport, LimitExceeded, Segment, SequenceDatabase, SequenceQuery, SequentialPatterns, Support,
};
use basketry_storage::{Command, FileKind, SequenceRows};
use rayon::prelude::*;

use crate::columns::RuleColumnOptions;
use crate::database::Database;
use crate::destination::Destination;
use crate::destination_checks::validate_destination;
use crate::filters::RuleFilters;
use crate::itemset_hints::make_limit_error;
use crate::mining_input::{LoadScope, MiningInput, record_support, validate_max_items, validate_mining_limits};
use crate::outcome::{Outcome, Warning};
use crate::pairs::MiningStatistics;
use crate::result_table::ResultTable;
use crate::sequence_writer::SequenceWriter;

/// Options of [`mine_sequences`].
#[derive(Clone)]
pub struct SequenceOptions {
    /// The default is 2% of the transactions, rounded down.
    pub min_support: Support,
    /// The maximum number of items in a pattern. The default is 2.
    pub max_items: usize,
    /// Each element comes more than this after the one before. The default is 0.
    pub min_gap: TimeSpan,
    /// The last element comes at most this after the first.
    pub max_span: Option<TimeSpan>,
    /// Fail rather than find more patterns than this.
    pub max_pattern_count: usize,
    /// The last element is the consequent. See [`Self::default_filters`].
    pub filters: RuleFilters,
    /// The columns to write.
    pub columns: RuleColumnOptions,
    /// Where the patterns go.
    pub output: Destination,
}

impl Default for SequenceOptions {
    fn default() -> Self {
        let (min_support, max_span, filters, columns, output) = Default::default();
        let min_gap = TimeSpan { length: 0.0, has_unit: false, text: "0".into() };
        Self {
            min_support,
            max_items: 2,
            min_gap,
            max_span,
            max_pattern_count: crate::DEFAULT_MAX_PATTERN_COUNT,
            filters,
            columns,
            output,
        }
    }
}

impl SequenceOptions {
    /// Returns what applies where `filters` has `None`: sorted by support count.
    pub fn default_filters() -> RuleFilters {
        RuleFilters::sorted_by("count".parse().expect("COUNT is a measure"))
    }
}

/// A difference of visit times. It parses from a number, or for dates from a span such as `90m`, `12h`, `30d` or `2w`.
#[derive(Clone, Debug)]
pub struct TimeSpan {
    /// In seconds if it has a unit.
    length: f64,
    has_unit: bool,
    text: String,
}

impl FromStr for TimeSpan {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const ERROR: &str = "expected a number, or a span in s, m, h, d or w, such as 30d";
        let text = text.trim();
        let (number, unit) =
            text.split_at(text.find(|it: char| !it.is_ascii_digit() && it != '.').unwrap_or(text.len()));
        let seconds = match unit.trim().to_lowercase().as_str() {
            "" | "s" | "sec" | "second" | "seconds" => 1.0,
            // A capital M could be months, which have no fixed length.
            "m" if unit.contains('M') => return Err(ERROR),
            "m" | "min" | "minute" | "minutes" => 60.0,
            "h" | "hour" | "hours" => 3600.0,
            "d" | "day" | "days" => 86_400.0,
            "w" | "week" | "weeks" => 604_800.0,
            _ => return Err(ERROR),
        };
        Ok(Self {
            length: number.parse::<f64>().or(Err(ERROR))? * seconds,
            has_unit: !unit.is_empty(),
            text: text.to_owned(),
        })
    }
}

impl std::fmt::Display for TimeSpan {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl TimeSpan {
    fn resolve_length(&self, are_dates: bool, parameter: &'static str) -> Result<f64> {
        let lacks_unit = are_dates && !self.has_unit && self.length > 0.0;
        ensure_parameter!(
            !lacks_unit,
            parameter,
            self,
            "the visits are dates, so give a unit, such as {self}d or {self}h"
        );
        ensure_parameter!(
            are_dates || !self.has_unit,
            parameter,
            self,
            "the visits are plain numbers, so give a number in their own unit"
        );
        Ok(self.length)
    }
}

/// Finds patterns such as `A & B ==> C ==> D` in a database with visit times, as `assoc sequences` does.
///
/// ```
#[doc = include_str!("doc_setup.txt")]
/// let options = basketry::SequenceOptions { max_span: "30d".parse().ok(), ..Default::default() };
/// assert!(basketry::mine_sequences(&context, &database, &options)?.statistics.filters.kept_count > 0);
/// # Ok::<(), basketry::Error>(())
/// ```
pub fn mine_sequences(
    context: &Context,
    database: &Database,
    options: &SequenceOptions,
) -> Result<Outcome<ResultTable, MiningStatistics>> {
    validate_destination(&options.output, FileKind::Sequences, database.paths())?;
    validate_mining_limits(&options.min_support, options.max_pattern_count)?;
    validate_max_items(options.max_items, 2)?;
    let filters = options.filters.with_defaults(SequenceOptions::default_filters())?;
    context.run(|| {
        let mut input = MiningInput::load(
            database,
            filters.segment.as_deref(),
            LoadScope::Columns(basketry_storage::Projection { visits: true, ..Default::default() }),
        )?;
        let are_dates = input.segments.iter().find_map(|segment| Some(segment.visits.as_ref()?.dated));
        let are_dates = are_dates.ok_or_else(|| {
            Error::invalid_input("it has no times; encode it with `dmdb --visit COL`").in_source(database)
        })?;
        let gap = options.min_gap.resolve_length(are_dates, "same")?;
        let window =
            options.max_span.as_ref().map_or(Ok(f64::INFINITY), |span| span.resolve_length(are_dates, "window"))?;
        ensure_parameter!(
            gap < window,
            "same",
            &options.min_gap,
            "no second step fits, as --window must be longer than --same"
        );
        let [gap, window] = convert_to_integer_times(&mut input.segments, [gap, window]);
        input.metadata.coverage.max_items = options.max_items;
        let mut warnings = Vec::new();
        let writer =
            SequenceWriter::create(&options.output, &input.metadata, &filters, &options.columns, &mut warnings)?;

        report_progress(ProgressEvent::Phase("Mining chains"));
        let supports = input.resolve_supports(&options.min_support, DefaultSupport::SEQUENCES);
        let query = SequenceQuery {
            min_support: 1,
            max_items: options.max_items,
            min_gap: gap,
            max_span: window,
            hierarchy: &Hierarchy::default(),
        };
        let limit = options.max_pattern_count;
        let patterns = find_patterns(&input.segments, query, &supports, limit).map_err(|_| {
            let support = find_support_within_limit(&input.segments, query, &supports, limit);
            let hint = format!("--support {support} would fit, and a lower --items or a --window also helps");
            let message = format!("there are more than {} (--max-sets); {hint}", format_quantity(limit, "chain"));
            make_limit_error("max-sets", limit as u64, database, message)
        })?;
        warnings.extend(
            patterns.iter().all(|rows| rows.counts.is_empty()).then_some(Warning::SupportTooHigh { suggestion: None }),
        );

        let support = input.summarize_supports(&supports);
        input.metadata.retain_items(&input.mark_frequent_items(&supports));
        let step = (filters.to_step(Command::AssocSequences).with_setting("items", options.max_items))
            .with_setting("same", options.min_gap.to_string())
            .with_setting("window", options.max_span.as_ref().map(TimeSpan::to_string));
        let step = record_support(step, &options.min_support, &supports);
        let (value, filters) = writer.write(&Vec::from_iter((0..).zip(patterns)), &input.metadata, step)?;
        Ok(Outcome { value, statistics: MiningStatistics { support, filters }, warnings })
    })
}

/// Where times or spans have decimals, counts all in millionths, so that 0.3 comes exactly 0.2 after 0.1.
fn convert_to_integer_times(segments: &mut [Segment], mut spans: [f64; 2]) -> [f64; 2] {
    let mut all_times =
        Vec::from_iter(segments.iter_mut().flat_map(|it| &mut it.visits).map(|visits| &mut visits.times[..]));
    all_times.push(&mut spans);
    if all_times.iter().any(|times| times.iter().any(|time| time.fract().abs() > 0.0)) {
        all_times.into_iter().flatten().for_each(|time| *time = (*time * 1e6).round());
    }
    spans
}

/// Patterns are buffered for sorting. Past a few million they are first only counted, so that a refusal costs little memory.
fn find_patterns(
    segments: &[Segment],
    query: SequenceQuery,
    supports: &[u32],
    limit: usize,
) -> Result<Vec<SequenceRows>, LimitExceeded> {
    const FIRST_PASS_BYTES: usize = 200_000_000;
    match search_segments(segments, query, supports, limit, FIRST_PASS_BYTES / (24 + 4 * query.max_items))? {
        Some(patterns) => Ok(patterns),
        None => {
            Ok(search_segments(segments, query, supports, limit, limit)?.expect("all within the limit are buffered"))
        }
    }
}

/// Returns `None` if there are more patterns than `buffer_limit`.
fn search_segments(
    segments: &[Segment],
    query: SequenceQuery,
    supports: &[u32],
    limit: usize,
    buffer_limit: usize,
) -> Result<Option<Vec<SequenceRows>>, LimitExceeded> {
    let (budget, reserve) = (AtomicU64::new(limit as u64), limit.saturating_sub(buffer_limit) as u64);
    let search = |(segment, &support): (&Segment, &u32)| {
        let Some(visits) = &segment.visits else { return Ok(SequenceRows::default()) };
        let query = SequenceQuery { min_support: support, hierarchy: &segment.hierarchy, ..query };
        let SequentialPatterns { mut items, element_starts: starts, counts } =
            SequenceDatabase::new(&visits.items, &visits.times, &segment.counts, query)
                .mine_patterns(&budget, reserve)?;
        segment.convert_to_catalog_ids(items.values_mut());
        Ok(SequenceRows { items, element_starts: starts, counts })
    };
    let patterns = segments.par_iter().zip(supports).map(search).collect::<Result<_, _>>()?;
    Ok((budget.into_inner() >= reserve).then_some(patterns))
}

/// Halves a support that nothing reaches, while the patterns are few enough to count quickly.
fn find_support_within_limit(segments: &[Segment], query: SequenceQuery, supports: &[u32], limit: usize) -> u32 {
    const MAX_COUNTED_PATTERNS: usize = 3_000_000;
    let unreachable = segments.iter().map(Segment::size).max().unwrap_or(0) + 1;
    let halve = |support: &u32| Some(support / 2).filter(|&half| supports.iter().any(|&given| given < half));
    let fits = |&support: &u32| {
        search_segments(segments, query, &vec![support; supports.len()], limit.min(MAX_COUNTED_PATTERNS), 0).is_ok()
    };
    std::iter::successors(Some(unreachable), halve).take_while(fits).last().unwrap_or(unreachable)
}
