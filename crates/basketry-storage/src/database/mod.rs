//! A dmdb: a directory with one Parquet file of items and one of transactions.

mod data_set;
mod merge;
mod model;
mod overlap;
mod reader;
mod sample;
mod writer;

pub use data_set::DataSet;
pub use merge::IdMapping;
pub use model::{Segments, TransactionDatabase};
pub use reader::Projection;
pub use sample::TransactionSample;
