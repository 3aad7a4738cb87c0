//! Finds what is bought together: frequent itemsets, association rules and sequential patterns, counted exactly.
//!
//! Each operation is one function. It takes a [`Context`], its input and an options struct, and returns an [`Outcome`]:
//! a value for the next stage, statistics and warnings. Results stay in memory unless the options name a
//! [`Destination`].
//!
//! ```
//! use basketry::{Context, EncodeOptions, Input, ItemsetOptions, RuleOptions, Support};
//!
//! let context = Context::builder().thread_count(2).build()?;
//! let input = Input::path("../../data/groceries.csv");
//! let database = basketry::encode_transactions(&context, input, &EncodeOptions::new("customer", "product"))?.value;
//! let options = ItemsetOptions { min_support: Support::Count(50), ..Default::default() };
//! let itemsets = basketry::mine_itemsets(&context, &database, &options)?.value;
//! let rules = basketry::generate_rules(&context, &itemsets, &RuleOptions::default())?;
//! assert!(rules.statistics.rule_count > 0);
//! # Ok::<(), basketry::Error>(())
//! ```
//!
//! The library has no process-wide state, prints nothing and installs no handler.
//!
//! | Feature | Adds |
//! |---|---|
//! | `ingest` (default) | `encode_transactions` and `infer_options`, with the readers and Polars |
//! | `export` (default) | `write_report`, and every output format but Parquet. `analyze_input` needs both |
#![warn(missing_docs)]

#[cfg(all(feature = "ingest", feature = "export"))]
mod analysis_directory;
#[cfg(all(feature = "ingest", feature = "export"))]
mod analyze;
mod columns;
mod compare;
mod comparison_input;
mod database;
mod describe;
mod destination;
mod destination_checks;
mod discover;
#[cfg(feature = "ingest")]
mod encode;
mod evaluate;
mod evaluate_recommender;
mod filters;
mod fit;
mod generate;
mod item_matching;
mod itemset_hints;
mod itemsets;
mod list_builder;
mod loaded_recommender;
mod mining_input;
mod model;
mod outcome;
mod output;
#[cfg(all(test, feature = "export"))]
mod output_tests;
mod pairs;
mod recommend;
#[cfg(feature = "export")]
mod report;
#[cfg(feature = "export")]
mod report_rules;
mod result_table;
mod rule_batches;
mod rule_reader;
mod rule_writer;
mod select;
mod sequence_writer;
mod sequences;
mod significance;
mod top_k_scan;
mod transaction_search;
mod trials;
mod user_history;

#[cfg(all(feature = "ingest", feature = "export"))]
pub use analysis_directory::AnalysisPaths;
#[cfg(all(feature = "ingest", feature = "export"))]
pub use analyze::{Analysis, AnalysisOptions, AnalysisStatistics, analyze_input};
pub use arrow;
#[doc(hidden)]
pub use basketry_core::wording;
pub use basketry_core::{
    CancellationToken, Context, ContextBuilder, Error, FindingKind, Flag, Interpretation, Location, MAX_ITEMSET_SIZE,
    Percent, ProgressEvent, Result,
};
#[cfg(feature = "ingest")]
pub use basketry_ingest::{
    DecimalMark, DroppedTransactions, EncodeOptions, EncodeWarning, Inference, Input, Layout, NameOrder, RowStatistics,
    SkippedKind, TableProvider,
};
pub use basketry_mining::{ItemsetKind, MAX_PROFILED_ITEMSET_COUNT, Shard, Support, SupportLevel};
pub use basketry_rules::{Measure, MeasureRange, SortKey};
pub use basketry_storage::{is_decoding_parquet, remove_temporary_path};
pub use columns::RuleColumnOptions;
pub use compare::{ChangeHighlight, Comparison, ComparisonOptions, ComparisonStatistics, compare_associations};
pub use database::{Database, DatabaseSize};
pub use describe::{DescribeOptions, Description, LargeTransaction, describe_transactions};
pub use destination::{Destination, Format};
pub use discover::{DiscoveryOptions, DiscoveryStatistics, Highlight, discover_associations};
#[cfg(feature = "ingest")]
pub use encode::{EncodeStatistics, derive_output_name, encode_transactions, infer_options};
pub use evaluate::{EvaluationOptions, EvaluationStatistics, EvaluationSummary, HitRate, evaluate_rules};
pub use evaluate_recommender::{Accuracy, AccuracyOptions, AccuracyStatistics, evaluate_recommender};
pub use filters::{RuleFilters, RuleOrder};
pub use fit::{FitOptions, FitStatistics, fit_recommender};
pub use generate::{RuleOptions, RuleStatistics, generate_rules};
pub use itemset_hints::ItemsetStatistics;
pub use itemsets::{ItemsetOptions, mine_itemsets};
pub use loaded_recommender::Recommender;
pub use mining_input::SupportStatistics;
pub use model::{Model, Recommendation};
pub use outcome::{FilterStatistics, Outcome, Warning};
pub use pairs::{MiningStatistics, PairOptions, mine_pairs};
pub use recommend::{Recipients, RecommendOptions, RecommendStatistics, recommend_items};
#[cfg(feature = "export")]
pub use report::{ReportOptions, ReportStatistics, write_report};
pub use result_table::ResultTable;
pub use select::{SelectOptions, SelectStatistics, select_rules};
pub use sequences::{SequenceOptions, TimeSpan, mine_sequences};
pub use significance::TestOptions;
pub use transaction_search::{TransactionQuery, find_transactions};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct ManualExamples;

/// The default limit on the number of itemsets, pairs or sequential patterns.
pub const DEFAULT_MAX_PATTERN_COUNT: usize = 100_000_000;
