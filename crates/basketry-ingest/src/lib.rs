//! Encodes files and Arrow streams as transaction databases.
//!
//! Every format is read into the same batches of cells (`read`), and each requested column is dictionary-encoded
//! (`load`, `dictionary`). A wide layout is then unpivoted (`unpivot`), a lookup table is joined (`lookup`), and the
//! rows are filtered (`selected_rows`) and grouped into transactions (`database`).
//!
//! Memory use is four bytes a row for each requested column, and one copy of each distinct cell.
#![warn(missing_docs)]

mod aggregation;
mod basket_columns;
mod cell;
mod cell_batch;
mod column;
mod column_parser;
mod contiguous_groups;
mod corrupted_values;
mod database;
mod dates;
mod dictionary;
mod encode;
mod expression;
mod grouping;
mod header;
mod holdout;
mod inference;
mod input;
mod item_counts;
mod keys;
mod limits;
mod load;
mod long_table;
mod lookup;
mod numbers;
mod options;
mod raw_table;
mod read;
mod request;
mod sample;
mod selected_rows;
mod settings;
mod source;
mod source_map;
mod statistics;
mod table;
#[cfg(test)]
mod tests;
mod unpivot;
mod validation;
mod warning;

pub use basketry_core::NameOrder;
pub use encode::{EncodedInput, encode_input};
pub use inference::{Inference, InferenceScope, infer_options};
pub use input::Input;
pub use options::{DecimalMark, EncodeOptions, Layout};
pub use source::arrow_stream::TableProvider;
pub use statistics::{DroppedTransactions, RowStatistics};
pub use warning::{EncodeWarning, SkippedKind};
