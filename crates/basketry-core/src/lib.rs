//! The types that every Basketry crate shares: items, transactions, counts, errors, the context and ordered parallelism.

mod bisect;
mod catalog;
mod context;
mod error;
mod finding_kind;
mod hierarchy;
mod interpretation;
mod item_lookup;
mod itemset_columns;
mod jagged_array;
mod kernels;
mod ordered_batches;
mod percent;
mod progress;
mod progress_event;
mod reorder_buffer;
pub mod rule_counts;
mod sort;
mod transactions;
pub mod wording;

pub use bisect::find_lower_bound;
pub use catalog::{Catalog, Item, NameOrder, fold_case};
pub use context::{CancellationToken, Context, ContextBuilder, check_cancelled, update_temporary_paths};
pub use error::{Error, Location, Result, ResultExt};
pub use finding_kind::FindingKind;
pub use hierarchy::Hierarchy;
pub use interpretation::{Flag, Interpretation};
pub use itemset_columns::ItemsetColumns;
pub use jagged_array::JaggedArray;
pub use kernels::{append_short, compute_bitmask, for_each_unrolled, poll_cancelled};
pub use ordered_batches::{Chunk, ChunkSink, Stopped, TaskResult, run_ordered_batches};
pub use percent::Percent;
pub use progress::{ProgressCounter, report_progress, track_progress};
pub use progress_event::ProgressEvent;
pub use reorder_buffer::ReorderBuffer;
pub use rule_counts::RuleCounts;
pub use sort::{par_sort_by, sort_ranges};
pub use transactions::{Transactions, Visits};

/// The maximum number of items in an itemset.
pub const MAX_ITEMSET_SIZE: usize = 32;
